"""The steps from raw lines to segments and back. The caller schedules the search itself."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from goldilex.inference.pair_scoring import Translation
from goldilex.inference.segment_search import SegmentSearch
from goldilex.preprocessing.glossary import Glossary, capitalize_initial_term, list_missing_targets
from goldilex.preprocessing.normalization import remove_invisibles
from goldilex.preprocessing.segment import Segment
from goldilex.preprocessing.spans import Span


class LineJob:
    """Pass the translations of `pending_segments` to `advance` until `is_finished`.

    A line is first translated freely, since the model then inflects the words around a glossary
    term. If every hypothesis lacks a term, the line is translated again with that term as a span.
    """

    def __init__(
        self, search: SegmentSearch, lines: Sequence[str], n: int, glossary: Glossary | None = None
    ) -> None:
        self._search, self._preprocessor, self._n = search, search.directory.preprocessor, n
        self._lines = list(map(remove_invisibles, lines))
        # For each line, the terms that the model may translate, and those that it must copy.
        self._free_terms = [glossary.find_terms(line) if glossary else [] for line in self._lines]
        self._forced_terms: list[list[Span]] = [[] for _ in lines]
        self.results: list[list[Translation]] = [[] for _ in lines]  # Up to `n` for each line.
        self._split_lines(range(len(lines)))

    @property
    def is_finished(self) -> bool:
        return not self._line_segments

    def advance(self, ranked: list[list[Translation]]) -> None:
        translations = dict(zip(self.pending_segments, ranked, strict=True))
        for index, segments in self._line_segments.items():
            has_terms = self._free_terms[index] or self._forced_terms[index]
            limit = None if has_terms else self._n
            candidates = self._join_segments(self._lines[index], segments, translations, limit)
            if has_terms:
                candidates = self._apply_terms(index, candidates)
            self.results[index] = candidates[: self._n]
        self._split_lines([index for index in self._line_segments if not self.results[index]])

    def _split_lines(self, indices: Sequence[int]) -> None:
        split_line = self._preprocessor.split_line
        sentences = [split_line(self._lines[n], self._forced_terms[n]) for n in indices]
        parts = iter(self._search.split_long_segments(list(chain(*sentences))))
        self._line_segments = {
            index: [part for _ in group for part in next(parts)]
            for index, group in zip(indices, sentences, strict=True)
        }
        for index, segments in self._line_segments.items():
            if len(segments) == 1 and (self._n > 1 or self._free_terms[index]):
                segments[0] = replace(segments[0], needs_alternatives=True)
        # A repeated segment is translated once.
        distinct = dict.fromkeys(chain(*self._line_segments.values()))
        self.pending_segments = [segment for segment in distinct if segment.has_letters]

    def _join_segments(
        self,
        line: str,
        segments: list[Segment],
        translations: dict[Segment, list[Translation]],
        limit: int | None,
    ) -> list[Translation]:
        join_translations = self._preprocessor.join_translations
        if len(segments) == 1 and segments[0] in translations:
            distinct: dict[str, Translation] = {}  # Capitals can make two candidates equal.
            for candidate in translations[segments[0]][:limit]:
                text = join_translations(line, segments, [candidate.text])
                distinct.setdefault(text, candidate._replace(text=text))
            return list(distinct.values())
        texts = [translations[s][0].text if s.has_letters else s.marked_text for s in segments]
        return [Translation(join_translations(line, segments, texts), None, None)]

    def _apply_terms(self, index: int, candidates: list[Translation]) -> list[Translation]:
        """Return the candidates with every term. If there is none, force the missing terms."""
        free, forced = self._free_terms[index], self._forced_terms[index]
        missing = [list_missing_targets(free, candidate.text) for candidate in candidates]
        if all(missing):
            self._forced_terms[index] = forced + [t for t in free if t.text in missing[0]]
            self._free_terms[index] = [t for t in free if t.text not in missing[0]]
        return [
            c._replace(text=capitalize_initial_term(c.text, self._lines[index], forced))
            for c, targets in zip(candidates, missing, strict=True)
            if not targets
        ]
