"""Removing differences that must not change a translation."""

import re

import regex

_CURSIVE_OR_BRAHMIC = (
    r"[\p{scx=Arab}\p{Syriac}\p{Nko}\p{Mongolian}\u0900-\u0dff\p{Khmer}\p{Myanmar}]"
)
_UNSPACED = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_MEANINGFUL_INVISIBLES = [
    rf"(?<={_CURSIVE_OR_BRAHMIC})[\u200c\u200d\u180b-\u180f]",  # They select letter forms.
    rf"(?<={_UNSPACED})\u200b(?={_UNSPACED})",  # A word boundary.
    r"(?<=\p{Emoji})\ufe0f",
    r"(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f])\u200d",
    r"(?<=[\U0001f3f4\U000e0020-\U000e007e])[\U000e0020-\U000e007f]",  # The flag of a region.
]
_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\p{Noncharacter_Code_Point}\0-\x08\x0e-\x1b\x7f]"
INVISIBLE_PATTERN = regex.compile(
    rf"(?={_INVISIBLE})(?!{'|'.join(_MEANINGFUL_INVISIBLES)}){_INVISIBLE}"
)
# For a fast pre-check: `str.isprintable` accepts fillers and variation selectors.
PRINTABLE_INVISIBLE_PATTERN = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
LINE_BREAK_PATTERN = regex.compile(r"[\n-\r\x1c-\x1e\x85\u2028\u2029]")

ASCII_QUOTES = dict.fromkeys("‘’‚‛‹›ʼ＇", "'") | dict.fromkeys("“”„‟«»＂", '"')
ACCENT_PATTERN = regex.compile(r"(?<=\p{L})[´`′](?=\p{L})")  # Typed in place of an apostrophe.
PADDED_GUILLEMET_PATTERN = regex.compile(r"(?<!\S)«\s|\s»(?!\w)")  # As in French.


def remove_invisibles(text: str) -> str:
    """Remove invisible characters that carry no meaning, and replace line breaks with spaces."""
    if text.isprintable() and (text.isascii() or not PRINTABLE_INVISIBLE_PATTERN.search(text)):
        return text
    return INVISIBLE_PATTERN.sub("", LINE_BREAK_PATTERN.sub(" ", text))


def fold_quotes(text: str) -> str:
    """Replace typographic apostrophes and quotation marks with their ASCII forms."""
    if any(map(text.__contains__, "´`′")):
        text = ACCENT_PATTERN.sub("'", text)
    if text.isascii():
        return text
    if "«" in text or "»" in text:
        text = PADDED_GUILLEMET_PATTERN.sub('"', text)
    for quote, replacement in ASCII_QUOTES.items():
        text = text.replace(quote, replacement)
    return text
