"""Reading one resolved source of a corpus."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import batched
from typing import Any, Self

from goldilex.corpus.checks import BLOCK_PAIR_COUNT, SourceChecker
from goldilex.corpus.file_pairing import Part
from goldilex.corpus.manifest import Source, Split, convert_to_list
from goldilex.corpus.pairs import Pair, join_references
from goldilex.corpus.readers.aligned import AlignedReader
from goldilex.corpus.readers.base import Reader
from goldilex.corpus.readers.formats import READER_FACTORIES, detect_format
from goldilex.corpus.readers.language_names import ReaderOptions, select_by_language
from goldilex.utils.errors import GoldilexError
from goldilex.utils.text import has_text

logger = logging.getLogger(__name__)


@dataclass
class SourceReader:
    source: Source  # With its name, split and files filled in.
    readers: list[Reader]  # One for each reference.
    label: str  # Identifies the files in messages.
    options: ReaderOptions
    _is_checked: bool = field(default=False, init=False)

    @classmethod
    def from_part(cls, part: Part, source: Source, split: Split, options: ReaderOptions) -> Self:
        options = options._replace(encoding=source.encoding or options.encoding)
        first, *targets = part.entries
        fields: dict[str, Any] = {"split": split, "name": source.name or get_part_name(part)}
        if part.is_aligned:
            readers: list[Reader] = [AlignedReader(first, t, options.encoding) for t in targets]
            readers = readers or [AlignedReader(first, None, options.encoding)]
            fields["path"] = {options.src: str(first.path)}
            if paths := [str(target.path) for target in targets]:
                fields["path"][options.tgt] = paths if paths[1:] else paths[0]
        else:
            fields |= {"path": str(first.path), "format": source.format or detect_format(first)}
            readers = [
                READER_FACTORIES[fields["format"]](first, column_options)
                for column_options in _apply_columns(source, options)
            ]
            if len(readers) == 1 and (names := readers[0].column_names):
                fields["columns"] = dict(zip(options.languages, names, strict=True))
        label = " and ".join(entry.label for entry in part.entries)
        return cls(source.model_copy(update=fields), readers, label, options)

    def describe(self) -> str:
        columns = [f"{lang} in column {column}" for lang, column in self.source.columns.items()]
        return f"{self.label} as {self.source.split}" + (
            f" ({', '.join(columns)})" if columns else ""
        )

    def __iter__(self) -> Iterator[Pair]:
        """Yield a pair for each reference. The first complete pass also checks the content."""
        for reader in self.readers:
            yield from self._read_pairs(reader)
        self._is_checked = True

    def read_rows(self) -> list[tuple[str, ...]]:
        """Read a dev or test set, as rows of a source and its references, if it has any.

        Incomplete rows are skipped, except in line-aligned files.
        """
        rows = join_references(list(self._read_pairs(reader)) for reader in self.readers)
        if not any(has_text(reference) for row in rows for reference in row[1:]):
            logger.warning("%s has no reference, so it is translated but not scored", self.label)
            return [row[:1] for row in rows]
        if isinstance(self.readers[0], AlignedReader):
            return rows
        complete_rows = [row for row in rows if has_text(row[0]) and any(map(has_text, row[1:]))]
        if incomplete_count := len(rows) - len(complete_rows):
            logger.warning(
                "Skipping %d pairs of %s that have an empty side", incomplete_count, self.label
            )
        return complete_rows

    def _read_pairs(self, reader: Reader) -> Iterator[Pair]:
        if self._is_checked:
            yield from reader
            return
        checker = SourceChecker(self.source, self.options, reader, self.label)
        side_count = 1 if self.source.split == "test" else 2  # A test set needs no reference.
        has_complete_pair = False
        for block in batched(reader, BLOCK_PAIR_COUNT, strict=False):
            has_complete_pair |= any(all(map(has_text, pair[:side_count])) for pair in block)
            checker.add_block(block)
            yield from block
        if not has_complete_pair:
            raise GoldilexError(f"no pair in {self.label} has text in both languages")
        checker.run_checks()


def _apply_columns(source: Source, options: ReaderOptions) -> list[ReaderOptions]:
    """Return the options for each reference. A source's columns override the global ones."""
    if not source.columns:
        return [options]
    src: Any = select_by_language(source.columns, options.src)
    tgt: Any = select_by_language(source.columns, options.tgt)
    if not (src or tgt):
        raise GoldilexError(
            f"the columns of {source.path} must have the key {options.src} or {options.tgt}"
        )
    src_column = convert_to_list(src)[0]
    return [options._replace(src_column=src_column, tgt_column=c) for c in convert_to_list(tgt)]


def get_part_name(part: Part) -> str:
    """Name a source after its file, without the extension and any enclosing archive."""
    return re.sub(r"^.*\.(zip|tar|tgz|txz)(\.\w+)?/|\.[^./]*$", "", str(part.name))
