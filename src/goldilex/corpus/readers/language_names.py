"""Matching column names and file names to the source or target language."""

import re
from collections.abc import Mapping
from enum import IntEnum
from functools import cache
from typing import NamedTuple, Self

import langcodes

from goldilex.config.corpus import CorpusParams
from goldilex.utils.errors import GoldilexError
from goldilex.utils.languages import get_base_language, is_same_language

ROLE_PATTERNS = {"src": "src|source", "tgt": "tgt|trg|target|ref|reference"}
LANGUAGE_PAIR_PATTERN = re.compile(
    r"(?<![a-z])(?=([a-z]{2,})(?:[-_]to[-_]|[-_2])([a-z]{2,})(?![a-z]))"
)
# A lowercase code between spaces is more likely an ordinary word (it, no, en), so it is excluded.
DELIMITED_CODE_PATTERN = re.compile(r"(?<=[_(\[])[a-z]{2,3}\b|\b[a-z]{2,3}(?=_)|\b[A-Z]{2}\b")
GENERIC_WORD_PATTERN = "(text|string|sentence|segment|translation)s?"
MAX_NAME_LENGTH = 50  # A longer cell is a sentence, not a column name.


class ReaderOptions(NamedTuple):
    """The languages to read, and the user's settings for columns, encoding and checks."""

    src: str
    tgt: str
    src_column: int | str | None = None
    tgt_column: int | str | None = None
    encoding: str | None = None
    order: tuple[str, ...] = ()  # The column order of the languages in headerless tables.
    check_language: bool = False
    check_alignment: bool = False
    check_copies: bool = False

    @classmethod
    def from_params(cls, corpus: CorpusParams) -> Self:
        return cls(**corpus.model_dump(include={*cls._fields}))

    @property
    def languages(self) -> tuple[str, str]:
        return self.src, self.tgt

    @property
    def columns(self) -> tuple[int | str | None, int | str | None]:
        return self.src_column, self.tgt_column

    def get_default_columns(self) -> tuple[int, int]:
        """Return the source and target column indices for a headerless table."""
        order = self.order or (self.src, self.tgt)
        src, tgt = (
            max(range(len(order)), key=lambda column: match_language_code(order[column], lang))
            for lang in (self.src, self.tgt)
        )
        return (src, tgt) if src != tgt else (0, 1)


class LanguageMismatchError(GoldilexError):
    """A file declares other languages than those requested."""


class MatchLevel(IntEnum):
    """How specifically a name identifies a side. Higher levels take precedence."""

    NONE = 0
    ROLE = 1  # source
    LANGUAGE = 2  # English, or en-US for en
    CODE = 3  # Exactly the configured code.


def match_name(name: str, options: ReaderOptions, side: str) -> MatchLevel:
    """Match a name such as `sourceString`, `text_en` or `Target (German)` to `side`."""
    if len(name) > MAX_NAME_LENGTH:
        return MatchLevel.NONE
    role = _remove_words(GENERIC_WORD_PATTERN, normalize_name(name))
    if re.fullmatch(ROLE_PATTERNS[side], role):
        return MatchLevel.ROLE
    language, lang = _remove_words("|".join(ROLE_PATTERNS.values()), role), getattr(options, side)
    if language.partition(" (")[0] in _get_language_names(lang, options.src, options.tgt):
        return MatchLevel.LANGUAGE
    return match_language_code(language, lang)


@cache
def match_language_code(code: str, lang: str) -> MatchLevel:
    if not is_same_language(code, lang):
        return MatchLevel.NONE
    return MatchLevel.CODE if langcodes.get(code) == langcodes.get(lang) else MatchLevel.LANGUAGE


def select_by_language[Value](values: Mapping[str, Value], lang: str) -> Value | None:
    """Return the value whose key matches `lang` best."""
    code = max(values, key=lambda code: match_language_code(code, lang), default="")
    return values[code] if code and match_language_code(code, lang) else None


@cache
def is_language_name(name: str, lang: str) -> bool:
    return bool(match_language_code(name, lang)) or name.lower() in _get_language_names(lang, lang)


def is_reversed(
    source_code: str | None, target_code: str | None, options: ReaderOptions, label: str
) -> bool:
    """Compare the languages that a file declares, if any, with the requested direction."""

    def rate_match(languages: tuple[str, ...]) -> int:
        declared = zip((source_code, target_code), languages, strict=True)
        levels = [match_language_code(code, lang) for code, lang in declared if code]
        return all(levels) and 1 + sum(levels)

    forward, backward = rate_match(options.languages), rate_match(options.languages[::-1])
    if not (forward or backward):
        raise LanguageMismatchError(
            f"corpus.src and corpus.tgt are {options.src} and {options.tgt}, but {label} "
            f"declares {' and '.join(filter(None, (source_code, target_code)))}"
        )
    return backward > forward


def mentions_language(name: str, lang: str, options: ReaderOptions) -> bool:
    """Return whether `name` includes the language, as `de_raw` and `German phrase` do."""
    if len(name) > MAX_NAME_LENGTH:
        return False
    words = {*re.findall(r"[^\W_]+", normalize_name(name))}
    named_languages = words & _get_language_names(lang, options.src, options.tgt)
    return bool(named_languages) or any(
        match_language_code(code, lang) for code in DELIMITED_CODE_PATTERN.findall(name)
    )


def has_reversed_direction(file_name: str, options: ReaderOptions) -> bool:
    """Return whether the target language precedes the source, as in `de-en.tsv` for en to de."""
    return any(
        is_language_name(first, options.tgt) and is_language_name(second, options.src)
        for first, second in LANGUAGE_PAIR_PATTERN.findall(file_name.lower())
    )


def has_other_language_pair(file_name: str, options: ReaderOptions) -> bool:
    """Return whether the name has another language pair, as `train.en-fr.tsv` has for en to de."""
    match_counts = {
        sum(any(match_language_code(code, lang) for lang in options.languages) for code in codes)
        for codes in LANGUAGE_PAIR_PATTERN.findall(file_name.lower())
        if all(len(code) == 2 and langcodes.tag_is_valid(code) for code in codes)
    }
    return 1 in match_counts and 2 not in match_counts


def normalize_name(name: str) -> str:
    """Split camelCase into words, and convert to lowercase."""
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower().strip()


def _remove_words(pattern: str, name: str) -> str:
    remainder = re.sub(rf"[ _.:-]*(?<![a-z])({pattern})(?![a-z])[ _.:-]*", "", name)
    return remainder.lstrip("([").rstrip(")]")


@cache
def _get_language_names(lang: str, *display_languages: str) -> set[str]:
    """Return the lowercase names of `lang` in English and in each of `display_languages`."""
    language = langcodes.get(get_base_language(lang))
    return {
        language.display_name(get_base_language(code)).lower()
        for code in ("en", *display_languages)
    }
