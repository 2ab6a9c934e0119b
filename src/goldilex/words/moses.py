"""The Moses rules. SacreMoses runs once for each punctuation pattern, not for each word."""

import re
from functools import cache, lru_cache
from itertools import islice

import regex
from sacremoses import MosesTokenizer

from goldilex.utils.languages import get_base_language

# The languages that write an apostrophe for an elision or before a suffix. In the others, such as
# Guarani, Quechua, Swahili, Ukrainian and Uzbek, one inside a word is a letter or part of one.
APOSTROPHE_PUNCTUATION_LANGUAGES = (
    "af ar az bg bs ca co cs cy da de el en eo es et eu fa fi fr fur fy ga gd gl hr ht hu id is it "
    "ja ko la lb lt lv mk ms nb nl nn no oc pl pt rm ro ru sc sk sl sq sr sv fil tr vi wa zh"
)
SYMBOL_LETTERS = {"hch": "+"}  # Wixarika's vowel /ɨ/.


def get_context_marker(next_chunk: str) -> str:
    """Reduce the next chunk to what Moses tests after a period: lowercase, a digit, or neither."""
    return "a" if next_chunk[0].islower() else "0" if next_chunk[0].isdigit() else "A"


class MosesSplitter:
    """Splits whitespace-delimited chunks into words.

    Moses never splits a run of letters or digits and, except for abbreviations, treats all runs of
    one kind alike. `(Hund),` therefore splits like `(Xq),`, and the result can be cached.
    """

    def __init__(self, lang: str) -> None:
        self.moses = moses = MosesTokenizer(get_base_language(lang))
        # The same pattern with ranges. SacreMoses lists single characters, and `re` searches those
        # above U+FFFF linearly, of which Chinese and Japanese have over 50,000.
        unpadded = _build_character_class(moses.IsAlnum + ".'`,-")
        moses.PAD_NOT_ISALNUM = re.compile(rf"(?!\s|{unpadded})(.)"), r" \1 "
        self.is_context_free = frozenset(moses.IsAlnum + "-").issuperset
        # For Chinese, Japanese and Korean, Moses adds letters that only some of its rules use.
        letters = MosesTokenizer.IsAlpha
        self.cjk_letters = "".join(sorted({*moses.IsAlpha[len(letters) :]} - {*letters}))
        letter, letter_or_hyphen = (
            _build_character_class(letters),
            _build_character_class(letters + "-"),
        )
        patterns = [f"{letter}{letter_or_hyphen}*{letter}", "[0-9]{3,}"]
        patterns += (
            [f"{_build_character_class(self.cjk_letters)}{{2,}}"] if self.cjk_letters else []
        )
        self.run_pattern = re.compile(f"({'|'.join(patterns)})")
        self.abbreviations = {*self.run_pattern.findall(" ".join(moses.NONBREAKING_PREFIXES))}
        self.letter_pattern = _compile_letter_pattern(get_base_language(lang))
        self.get_placeholder = cache(self._get_placeholder)
        self.build_template = lru_cache(maxsize=2**17)(self._build_template)

    def split_chunk(self, before: str, chunk: str, after: str) -> list[str]:
        """Split `chunk`. `before` and `after` mark its neighbours, and are empty at line ends."""
        if self.is_context_free(chunk):
            return [" " + chunk]
        masked = self.letter_pattern.sub("x", chunk)
        words = self._apply_rules(before, masked, after)
        if masked == chunk:
            return words
        characters = iter(" " + chunk)
        return ["".join(islice(characters, len(word))) for word in words]

    def _apply_rules(self, before: str, chunk: str, after: str) -> list[str]:
        parts = self.run_pattern.split(chunk)
        runs = parts[1::2]
        if "." not in chunk or self.abbreviations.isdisjoint(runs):
            parts[1::2] = [self.get_placeholder(run[0]) for run in runs]
        return self.build_template(before, "".join(parts), after).format(*runs).split("\n")

    def _get_placeholder(self, first_character: str) -> str:
        """Return a run of the same kind that is no abbreviation. An initial s matters: 1990's."""
        if first_character in "0123456789":
            return "0000"
        if first_character in self.cjk_letters:
            return self.cjk_letters[-1] * 2
        return (
            "sqx"
            if first_character == "s"
            else "xq"
            if self.moses.islower(first_character)
            else "Xq"
        )

    def _build_template(self, before: str, chunk: str, after: str) -> str:
        """Return the words of `chunk`, one per line, with {} in place of each run."""
        tokens: list[str] = self.moses.tokenize(f"{before} {chunk} {after}", escape=False)
        tokens = tokens[len(before) : len(tokens) - len(after)]
        words = "\n".join(tokens)
        # Moses deletes control characters, and corrupts text that contains its DOTMULTI marker.
        if "".join(tokens) != chunk or self.run_pattern.findall(words) != self.run_pattern.findall(
            chunk
        ):
            words = chunk
        return " " + self.run_pattern.sub("{}", words.replace("{", "{{").replace("}", "}}"))


def _compile_letter_pattern(lang: str) -> regex.Pattern[str]:
    """Match the characters that belong to a word, although Moses splits at them."""
    patterns = [r"(?<=[\p{L}\p{M}])(?!\p{Variation_Selector})\p{M}", "[ʻʼꞋꞌ]"]
    if lang not in APOSTROPHE_PUNCTUATION_LANGUAGES.split():
        patterns.append(r"(?<=[\p{L}\p{M}+])['’‘`´](?=[\p{L}+])")
    if symbol := regex.escape(SYMBOL_LETTERS.get(lang, "")):
        patterns.append(rf"(?<=\p{{L}}[{symbol}'’]*){symbol}|{symbol}(?=[{symbol}'’]*\p{{L}})")
    return regex.compile("|".join(patterns))


def _build_character_class(characters: str) -> str:
    """Return a regex class of ranges, which compiles much faster than single characters."""
    code_points = set(map(ord, characters))
    starts = sorted(point for point in code_points if point - 1 not in code_points)
    ends = sorted(point for point in code_points if point + 1 not in code_points)
    return "[" + "".join(map("\\U{:08x}-\\U{:08x}".format, starts, ends, strict=True)) + "]"
