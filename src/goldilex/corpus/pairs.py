"""Sentence pairs."""

from collections.abc import Iterable

from goldilex.utils.errors import GoldilexError
from goldilex.utils.lines import MAX_LINE_CHARS

Pair = tuple[str, str]


def replace_newlines(text: str, label: str) -> str:
    if len(text) > MAX_LINE_CHARS:
        raise GoldilexError(f"{label} has a segment of over {MAX_LINE_CHARS:,} characters")
    return text.replace("\r\n", " ").replace("\n", " ")


def join_references(pair_lists: Iterable[list[Pair]]) -> list[tuple[str, ...]]:
    """Return each source with its references. The lists may differ by trailing blank lines."""
    return [(row[0][0], *(tgt for _, tgt in row)) for row in zip(*pair_lists, strict=False)]
