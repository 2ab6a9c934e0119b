"""A sentence as the model reads it, with the state that restores its translation."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

import regex

from goldilex.preprocessing.casing import convert_to_upper
from goldilex.preprocessing.spans import Span, SpanKind, find_spans
from goldilex.tokenization.special_ids import MARK_PATTERN, MARKS

SLOT = "\ufdd3"  # Stands for a protected span until the spans of a segment are numbered.
LETTER_PATTERN = regex.compile(r"\p{L}")


@dataclass(frozen=True)
class Segment:
    masked_text: str  # With one SLOT for each span. A leading space separates it from the last.
    spans: tuple[Span, ...] = ()
    is_upper_case: bool = False  # Whether the source was in capitals, before it was recased.
    tag_character: str = ""
    needs_alternatives: bool = False  # If not, the search returns one translation, without scores.

    @property
    def has_letters(self) -> bool:
        return bool(LETTER_PATTERN.search(self.masked_text))

    @property
    def marks(self) -> str:
        """One for each span. A segment that the model reads has no more spans than MARKS."""
        return MARKS[: len(self.spans)]

    @property
    def marked_text(self) -> str:
        if not self.spans:
            return self.masked_text.strip()
        first, *others = self.masked_text.strip().split(SLOT)
        return first + "".join(
            mark + " " * span.is_word_prefix(part) + part
            for mark, span, part in zip(self.marks, self.spans, others, strict=True)
        )

    @property
    def model_input(self) -> str:
        return f"{self.tag_character} {self.marked_text}".lstrip()

    def is_complete(self, translation: str) -> bool:
        return not self.spans or all(mark in translation for mark in self.marks)

    def split_into(self, parts: Iterable[str]) -> list[Segment]:
        """Return a segment for each of `parts`, which concatenate to `masked_text`."""
        spans = iter(self.spans)
        return [
            replace(self, masked_text=part, spans=tuple(islice(spans, part.count(SLOT))))
            for part in parts
            if part.strip()
        ]

    def restore_translation(self, translation: str, lang: str) -> str:
        """Replace each of `marks`, which must occur once in `translation`, with its span."""
        spans = dict(zip(self.marks, self.spans, strict=True))
        if self.is_upper_case:
            translation = convert_to_upper(translation, lang)
            for mark, span in spans.items():
                if span.kind == SpanKind.WORD:
                    spans[mark] = span._replace(text=convert_to_upper(span.text, lang))
        if not spans:
            return translation
        parts = self.masked_text.split(SLOT)
        for (mark, span), before, after in zip(spans.items(), parts, parts[1:], strict=False):
            if span.is_word_prefix(after):
                needs_space = before.endswith(" ") and f" {mark}" not in f" {translation}"
                translation = translation.replace(f"{mark} ", " " * needs_space + mark)
        return _fill_marks(_separate_spans(translation, spans), spans)


def _fill_marks(text: str, spans: dict[str, Span]) -> str:
    return MARK_PATTERN.sub(lambda match: spans[match[0]].text, text)


def _separate_spans(text: str, spans: dict[str, Span]) -> str:
    """Add spaces where a neighbour would absorb a span, as a digit does a number."""

    def list_absorbed_marks(text: str) -> list[str]:
        found = {(span.start, span.text) for span in find_spans(_fill_marks(text, spans))}
        return [
            mark
            for mark, span in spans.items()
            if span.kind != SpanKind.WORD
            and (len(_fill_marks(text[: text.index(mark)], spans)), span.text) not in found
        ]

    while absorbed_marks := list_absorbed_marks(text):
        candidates = (
            text.replace(mark, padded)
            for mark in absorbed_marks
            for padded in (f" {mark}", f"{mark} ", f" {mark} ")
        )
        best = min(candidates, key=lambda candidate: len(list_absorbed_marks(candidate)))
        if len(list_absorbed_marks(best)) >= len(absorbed_marks):
            break
        text = best
    return text
