"""Reading one file per language: line-aligned plain text, or WMT's SGM."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from html import unescape
from itertools import zip_longest

from goldilex.corpus.entries import Entry
from goldilex.corpus.pairs import Pair
from goldilex.corpus.readers.base import Reader
from goldilex.utils.errors import GoldilexError
from goldilex.utils.text import has_text

# SGM is not XML or HTML: a bare & or < is text, which those parsers reject or drop.
DOCUMENT_PATTERN = re.compile(r"""<doc\b[^>]*?\bdocid=["']?([^"'>]*)""", re.IGNORECASE)
SEGMENT_PATTERN = re.compile(r"""<seg\s+id=["']?([^"'>\s]*)[^>]*>(.*)</seg>""", re.IGNORECASE)
SYSTEM_PATTERN = re.compile(
    r"""<(?:doc|refset)\b[^>]*?\b(?:sys|ref)id=["']?([^"'>]*)""", re.IGNORECASE
)
ENTITY_PATTERN = re.compile(r"&(amp|lt|gt|quot|apos);")


@dataclass(frozen=True)
class AlignedReader(Reader):
    source: Entry
    target: Entry | None  # None for a test set that has no reference.
    encoding: str | None

    def __iter__(self) -> Iterator[Pair]:
        if self.source.suffix == ".sgm":
            return self._align_segments(self.target)
        if self.target is None:
            return ((line, "") for line in self.source.read_lines(self.encoding))
        return self._align_lines(self.target)

    def locate_pair(self, index: int) -> str:
        return f"{'segment' if self.source.suffix == '.sgm' else 'line'} {index + 1}"

    def _align_lines(self, target: Entry) -> Iterator[Pair]:
        pairs = zip_longest(self.source.read_lines(self.encoding), target.read_lines(self.encoding))
        line_counts = [0, 0]
        is_last_pair_complete = True  # Refers to the last pair with text on either side.
        for src, tgt in pairs:
            line_counts[0] += src is not None
            line_counts[1] += tgt is not None
            has_source, has_target = has_text(src), has_text(tgt)
            if has_source or has_target:
                is_last_pair_complete = has_source and has_target
            if src is not None and tgt is not None:
                yield src, tgt
            elif not is_last_pair_complete:  # Trailing blank lines in one file are allowed.
                line_counts[src is None] += sum(1 for _ in pairs)
                raise GoldilexError(
                    f"{self.source.label} has {line_counts[0]} lines but {target.label} has "
                    f"{line_counts[1]}; the files must be line-aligned"
                )

    def _align_segments(self, target: Entry | None) -> Iterator[Pair]:
        sources = self._read_segments(self.source)
        if target is None:
            return ((text, "") for text in sources.values())
        targets = self._read_segments(target)
        if unmatched := sources.keys() ^ targets.keys():
            document, _, segment_id = min(unmatched)
            raise GoldilexError(
                f"segment {segment_id} of document {document} is in only one of "
                f"{self.source.label} and {target.label}"
            )
        return ((text, targets[key]) for key, text in sources.items())

    def _read_segments(self, entry: Entry) -> dict[tuple[str, int, str], str]:
        """Return the text by document id, occurrence of that segment, and segment id.

        Of several references, which differ in `sysid` or `refid`, the first is used.
        """
        segments: dict[tuple[str, int, str], str] = {}
        occurrences: Counter[tuple[str, str, str]] = Counter()
        document, translator = "", ""
        for line_number, line in enumerate(entry.read_lines(self.encoding), 1):
            tag_count = line.lower().count("<seg ")
            if match := DOCUMENT_PATTERN.search(line):
                document = match[1]
            if match := SYSTEM_PATTERN.search(line):
                translator = match[1]
            if tag_count == 1 and (match := SEGMENT_PATTERN.search(line)):
                text = ENTITY_PATTERN.sub(lambda entity: unescape(entity[0]), match[2])
                occurrences[key := (translator, document, match[1])] += 1
                segments.setdefault((document, occurrences[key], match[1]), text.strip())
            elif tag_count:
                raise GoldilexError(
                    f"line {line_number} of {entry.label} is not one complete <seg id=...> element"
                )
        return segments
