"""Translating text that contains inline markup, which the model reads as numbered tags."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from goldilex.preprocessing.segment import LETTER_PATTERN
from goldilex.utils.errors import GoldilexError
from goldilex.utils.languages import is_language_code, is_same_language

logger = logging.getLogger(__name__)

MAX_TAG_COUNT = 1000  # The preprocessor recognizes tag numbers of up to three digits.
TAG_PATTERN = re.compile(r"(</?\d{1,3}/?>)")
# Each line, and each column after a tab or three spaces, is translated separately.
SEPARATOR_PATTERN = re.compile(r"((?<!\s)\s*(?:[\n\t]|   )\s*)")


@dataclass(frozen=True, eq=False)
class Code:
    """Inline markup. An opening code pairs with the closing code of the same `name`."""

    value: Any  # What the format needs to write the markup again.
    nesting: int = 0  # 1 opens an element, -1 closes one, and 0 stands alone.
    name: str = ""
    is_positional: bool = False  # Such codes keep their order, as %s and %d must.


type Part = str | Code


class Context(NamedTuple):
    src: str
    tgt: str
    translate_line: Callable[[str], str]

    def check_languages(self, src: str | None, tgt: str | None) -> None:
        """Raise if the document declares other languages than the model's."""
        for side, declared, expected in (("source", src, self.src), ("target", tgt, self.tgt)):
            code = (declared or "").partition("@")[0].replace("_", "-")
            if is_language_code(code) and not is_same_language(code, expected):
                raise GoldilexError(
                    f"its {side} language is {declared}, and the model's is {expected}"
                )

    def translate_parts(self, parts: Sequence[Part]) -> list[Part]:
        """Return translated text with each code once, nested as in `parts`."""
        result: list[Part] = []
        line: list[Part] = []
        for part in merge_texts(parts):
            first, *others = SEPARATOR_PATTERN.split(part) if isinstance(part, str) else [part]
            line.append(first)
            for separator, text in zip(others[::2], others[1::2], strict=True):
                result += *self._translate_run(line), separator
                line = [text]
        return merge_texts(result + self._translate_run(line))

    def _translate_run(self, parts: list[Part]) -> list[Part]:
        if not any(isinstance(part, str) and LETTER_PATTERN.search(part) for part in parts):
            return parts
        prefix, content, suffix = _split_margins(parts)
        # Text that looks like a numbered tag is passed as a code too.
        content = [piece for part in content for piece in _protect_literal_tags(part)]
        tags = _number_codes(content)
        if len(tags) > MAX_TAG_COUNT:
            middle = len(parts) // 2
            if not middle:
                return parts
            return self._translate_run(parts[:middle]) + self._translate_run(parts[middle:])
        line = _move_spaces("".join(p if isinstance(p, str) else tags[p] for p in content))
        if (translation := self.translate_line(line)) == line:
            return parts
        pieces = TAG_PATTERN.split(_move_spaces(translation))
        if sorted(pieces[1::2]) != sorted(tags.values()) or not translation:
            logger.warning("Keeping %.60r, whose translation is empty or lacks a tag", line)
            return parts
        pieces[1::2] = _order_tags(pieces[1::2], tags)
        codes = {tag: c.value if c.name == "literal" else c for c, tag in tags.items()}
        return [*prefix, *(codes.get(piece, piece) for piece in pieces), *suffix]


def merge_texts(parts: Sequence[Part]) -> list[Part]:
    """Join adjacent texts, and drop empty ones."""
    merged: list[Part] = []
    for part_type, group in groupby(filter(None, parts), type):
        items = list(group)
        merged += ["".join(map(str, items))] if part_type is str else items
    return merged


def _pair_codes(parts: Sequence[Part]) -> dict[Code, Code]:
    """Map each code that is properly nested with a partner to that partner."""
    partners: dict[Code, Code] = {}
    open_codes: list[Code] = []
    for code in (part for part in parts if isinstance(part, Code)):
        if code.nesting > 0:
            open_codes.append(code)
        elif code.nesting < 0 and open_codes and open_codes[-1].name == code.name:
            partners[code] = opening = open_codes.pop()
            partners[opening] = code
    return partners


def _split_margins(parts: list[Part]) -> tuple[list[Part], list[Part], list[Part]]:
    """Separate the outer spaces, and the codes that enclose all the text or have no partner."""
    pieces: list[Part] = []
    for part in parts:
        if isinstance(part, str) and (text := part.strip()):
            pieces += filter(None, part.partition(text))
        else:
            pieces.append(part)
    partners, start, end = _pair_codes(pieces), 0, len(pieces)

    def is_margin(part: Part) -> bool:
        if isinstance(part, str):
            return not part.strip()
        return part.nesting != 0 and part not in partners

    while True:
        first, last = pieces[start], pieces[end - 1]
        if is_margin(first):
            start += 1
        elif is_margin(last):
            end -= 1
        elif isinstance(first, Code) and partners.get(first) is last:
            start, end = start + 1, end - 1
        else:
            return pieces[:start], pieces[start:end], pieces[end:]


def _protect_literal_tags(part: Part) -> Iterator[Part]:
    if isinstance(part, Code):
        yield part
        return
    for index, text in enumerate(TAG_PATTERN.split(part)):
        yield Code(text, name="literal") if index % 2 else text


def _number_codes(parts: list[Part]) -> dict[Code, str]:
    partners, tags = _pair_codes(parts), dict[Code, str]()
    for index, code in enumerate(part for part in parts if isinstance(part, Code)):
        if code.nesting < 0 and code in partners:
            tags[code] = tags[partners[code]].replace("<", "</")
        else:
            tags[code] = {1: "<{}>", 0: "<{}/>", -1: "</{}>"}[code.nesting].format(index)
    return tags


def _move_spaces(line: str) -> str:
    """Move spaces out of elements. The model expects none there, and Markdown allows none."""
    line = re.sub(r"((?:<\d+>)+) ", r" \1", " ".join(line.split()))
    return " ".join(re.sub(r" ((?:</\d+>)+)", r"\1 ", line).split())


def _order_tags(translated: list[str], tags: dict[Code, str]) -> list[str]:
    """Return the source's order if `translated` changes the nesting or the positional codes."""
    positional = [tag for code, tag in tags.items() if code.is_positional]
    is_order_kept = list(filter(set(positional).__contains__, translated)) == positional
    original = list(tags.values())
    is_nesting_kept = _describe_nesting(translated) == _describe_nesting(original)
    return translated if is_order_kept and is_nesting_kept else original


def _describe_nesting(tags: list[str]) -> dict[str, str]:
    """Map each tag to the tag that determines its position: its parent's or partner's."""
    open_tags, parents = [""], {}
    for tag in tags:
        parents[tag] = open_tags[-1]
        if tag.replace("</", "<") == open_tags[-1]:
            open_tags.pop()
        elif not tag.endswith("/>"):
            open_tags.append(tag)
    return parents
