"""Normalizing text and counting words."""

import re
import unicodedata

import regex

# In scripts that are written without spaces, a run of about one word's length counts as a word.
UNSPACED_WORD_PATTERN = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー]{1,2}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]{1,5}"
)
VISIBLE_CHARACTER_PATTERN = regex.compile(r"[^\s\p{Cc}\p{Default_Ignorable_Code_Point}]")
UNSPACED_SCRIPT_PATTERN = re.compile("[\u0e00-\u1fff\u2e80-\U0003ffff]")  # A fast pre-check.


def normalize_text(text: str) -> str:
    """Apply Unicode NFC, strip the text, and collapse each run of whitespace into one space."""
    text = unicodedata.normalize("NFC", text)
    # Fast path: U+0020 is the only printable whitespace character.
    if text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join(text.split())


def has_text(line: str | None) -> bool:
    """Return whether `line` has a visible character. U+200B, for example, is not one."""
    return bool(line and ("!" <= line[0] <= "~" or VISIBLE_CHARACTER_PATTERN.search(line)))


def count_words(normalized: str) -> int:
    if normalized.isascii() or not UNSPACED_SCRIPT_PATTERN.search(normalized):
        return normalized.count(" ") + 1
    return len(UNSPACED_WORD_PATTERN.sub(" w ", normalized).split())
