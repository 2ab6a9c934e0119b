"""Finding protected spans: the parts of a text that a translation must copy unchanged."""

import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple

import regex


class SpanKind(StrEnum):
    CODE = auto()
    TAG = auto()
    ADDRESS = auto()
    PLACEHOLDER = auto()
    IDENTIFIER = auto()
    NUMBER = auto()
    SYMBOL = auto()
    WORD = auto()  # A word that the model cannot spell. No pattern finds these.


class Span(NamedTuple):
    start: int
    end: int
    kind: SpanKind
    text: str

    def is_word_prefix(self, following_text: str) -> bool:
        """The model reads a space after such a tag, so that the word has its usual pieces."""
        is_opening = self.kind == SpanKind.TAG and not self.text.startswith(("</", "]"))
        return is_opening and following_text[:1].isalpha()

    @property
    def key(self) -> str:
        """Equal for a span and its translation. Separators and digit scripts vary by language."""
        if self.kind != SpanKind.NUMBER:
            return self.text
        return "".join(str(unicodedata.digit(c)) for c in self.text if c.isdecimal())


def _nest_braces(depth: int) -> str:
    return rf"\{{(?:[^{{}}]++|{_nest_braces(depth - 1)})*+\}}" if depth else r"\{[^{}]*+\}"


# Unbounded repetitions are possessive or start at a token boundary, so matching takes linear time.
_START, _END = "(?<![A-Za-z0-9_])", "(?![A-Za-z0-9_])"
_CONVERSION = (
    r"[-+#0',]{0,4}(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh?|ll?|[qLzjt])?[diouxXeEfFgGaAcsSrpb@]"
)
_URL_CHARACTER = r"[^\s<>\"`()\[\]{}“”„«»‘’\u3000-\u30ff\uff00-\uffef]"
_URL_PART = rf"(?:{_URL_CHARACTER}|\({_URL_CHARACTER}*+\)|\[[\w:]*+\]|\{{\w*+\}})"
_LINK_TARGET = r"\]\((?:[^\s()]|\([^\s()]*+\)){1,2000}+(?: \"[^\"]*+\")?\)"
_PRERELEASE = r"(?:[-.]?(?:alpha|beta|rc|dev|post|[ab](?=\d))(?:\.?\d++)?(?![a-z]))"
_SUFFIXES = (
    "com|org|net|edu|gov|io|dev|app|info|local|de|fr|uk|eu|ru|jp|cn|"
    "txt|json|ya?ml|xml|html?|csv|pdf|png|jpe?g|svg|zip|gz|py|js|sh|exe|conf|cfg|ini|log|md"
)
PATTERNS = {
    SpanKind.CODE: [
        rf"```.{{1,2000}}?```|``.{{1,2000}}?``|{_START}`[^`]++`|`[^`\s]++`{_END}",
        *(rf"<{name}\b[^<>]*+>.{{0,2000}}?</{name}>" for name in ("code", "script", "style")),
    ],
    SpanKind.TAG: [
        r"<!--.{0,2000}?-->|<[!?][A-Za-z][^<>]*+>|</?\d{1,3}/?>",
        r"</?[A-Za-z][\w:.-]*+(?:\s(?:[^<>\"]|\"[^\"]{0,2000}+\"){0,2000}+)?/?>",
        rf"!?\[(?=[^\[\]]*+{_LINK_TARGET})|{_LINK_TARGET}",  # A Markdown link.
    ],
    SpanKind.ADDRESS: [
        rf"{_START}(?:[a-zA-Z][a-z0-9+]{{1,15}}://|www\.|mailto:){_URL_PART}+(?<![.,;:!?'*])",
        r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]++@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)*",
        rf"(?<![A-Za-z0-9_.-])[A-Za-z0-9_-]++(?:\.[A-Za-z0-9_-]++){{0,8}}?\.(?:{_SUFFIXES}){_END}"
        rf"(?:[:/]{_URL_PART}+(?<![.,;:!?'*]))?",
        # IPv6 and MAC addresses, then file paths.
        r"(?<![A-Za-z0-9_:])(?=[\da-fA-F:]{0,39}(?:::[\da-fA-F]|[a-fA-F]|\d::))(?=[\w:]{0,39}\d)"
        rf"[\da-fA-F]{{0,4}}(?::[\da-fA-F]{{0,4}}){{2,7}}{_END}",
        r"(?<![^\s\"'(])(?:(?:~|\.{0,2})/|[A-Z]:\\)[A-Za-z0-9_.][A-Za-z0-9_./\\-]*(?<!\.)",
    ],
    SpanKind.PLACEHOLDER: [
        rf"[$%#]?{_nest_braces(5)}",  # Also double braces, and ICU arguments with their branches.
        r"%[A-Za-z_]{2,}+%(?![a-z@])|%#@\w++@|%<\w++>[a-z]?|%%",
        rf"%(?:\([\w.-]++\)|\d++\$){_CONVERSION}",
        rf"(?<!\d)%{_CONVERSION}|%{_CONVERSION}{_END}|%L?\d++|%n",
        r"\$\([\w.]++\)|\$[A-Za-z_][A-Za-z0-9_]*+|\$\d(?![.,]?\d)",
        r"&(?:[A-Za-z]{2,8}|#x?[\da-fA-F]{1,6});|\\[nrt]",
    ],
    SpanKind.IDENTIFIER: [
        rf"{_START}[\da-fA-F]{{8}}(?:-[\da-fA-F]{{4}}){{3}}-[\da-fA-F]{{12}}",
        rf"{_START}(?:[vV]\d++(?:\.\d++)++|\d++(?:\.\d++){{2,}}+)(?::\d++|{_PRERELEASE}*+)",
        rf"(?<![A-Za-z0-9_.])\d++\.\d++{_PRERELEASE}++",
        rf"{_START}(?:0x[\da-fA-F]++|[A-Za-z0-9]*+(?:_++[A-Za-z0-9]++)++_*+)",
        # Letters before a digit: MP3, IPv6, v2.1 or 3f9a1.
        rf"{_START}\d*+[A-Za-z]++\d[A-Za-z0-9]*+(?:\.\d++)*",
    ],
    SpanKind.SYMBOL: [
        r"(?:(?=[\p{So}\p{Sc}\p{Co}\p{Extended_Pictographic}]|[^\P{Sm}\0-~]|.\ufe0f?\u20e3)\X)++"
    ],
    SpanKind.NUMBER: [
        r"(?:(?<![^\s(\"':=\p{Hiragana}])[-−+])?"  # A sign, as opposed to a hyphen.
        r"(?:\d{1,3}(?: \d{3}(?!\d))++|\d++)(?:[-.,:/'\xa0\u202f\u066b\u066c]\d++)*"
    ],
}
SPAN_PATTERN = regex.compile(
    "|".join(f"(?P<{kind}>{'|'.join(patterns)})" for kind, patterns in PATTERNS.items())
)
_COMMON_LETTERS = (
    "A-Za-zÀ-ÖØ-öø-ɏ\u0300-\u03f5\u0400-\u0481\u05d0-\u05ea\u0620-\u065f\u0900-\u0965"
    "\u3041-\u30ff\u4e00-\u9fff\uac00-\ud7a3"
)
# The first word of every span contains a match of this much faster pattern.
_CANDIDATE_PATTERN = re.compile(
    rf"[^{_COMMON_LETTERS} ,;!?'\"()\-‘’“”„«»–—…¿¡、。「」（）](?:(?<![.:])|\w)"
)


def find_spans(text: str) -> list[Span]:
    spans: list[Span] = []
    matches, offset = None, 0
    while candidate := _CANDIDATE_PATTERN.search(text, offset):
        # The slow pattern skips the words before the one that contains the candidate.
        if (word_start := text.rfind(" ", offset, candidate.start()) + 1) or not matches:
            matches = SPAN_PATTERN.finditer(text, word_start)
        if not (match := next(matches, None)):
            break
        spans.append(Span(*match.span(), SpanKind(match.lastgroup or ""), match[0]))
        offset = match.end()
    return spans


def replace_spans(text: str, replacements: Iterable[tuple[Span, str]]) -> str:
    """Replace spans of `text` that do not overlap, given in any order."""
    parts: list[str] = []
    offset = 0
    for span, replacement in sorted(replacements):
        parts += text[offset : span.start], replacement
        offset = span.end
    return "".join(parts) + text[offset:]
