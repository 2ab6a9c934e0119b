"""Reading pairs from two columns of a table: TSV, CSV, a worksheet or a JSON array of rows."""

import logging
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Self

from goldilex.corpus.entries import Entry
from goldilex.corpus.pairs import Pair
from goldilex.corpus.readers.base import Reader
from goldilex.corpus.readers.columns import find_columns, is_header, matches_both_sides
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.corpus.readers.rows import DELIMITERS, Row, find_delimiter, is_quoted, read_rows
from goldilex.utils.errors import GoldilexError
from goldilex.utils.text import has_text

logger = logging.getLogger(__name__)

SAMPLE_ROW_COUNT = 50  # Rows that are inspected to detect the delimiter and the header.


class TableReader(Reader):
    @classmethod
    def from_delimited_text(cls, entry: Entry, options: ReaderOptions) -> Self:
        def read_lines() -> Iterator[str]:
            return entry.read_lines(options.encoding)

        delimiter = find_delimiter(
            list(islice(filter(has_text, read_lines()), SAMPLE_ROW_COUNT)),
            lambda row: matches_both_sides(row, options),
            entry.suffix == ".csv",
            entry.label,
        )
        quoted = delimiter != "\t" or is_quoted(read_lines)
        return cls(
            lambda: read_rows(read_lines(), delimiter, quoted, entry.label),
            entry,
            options,
            delimiter,
        )

    def __init__(
        self,
        read_rows: Callable[[], Iterator[Row]],
        entry: Entry,
        options: ReaderOptions,
        delimiter: str | None = None,
    ) -> None:
        self._read_rows, self.entry, self.options = read_rows, entry, options
        self.delimiter = delimiter
        sample_rows = list(islice(read_rows(), SAMPLE_ROW_COUNT))
        (line, row), has_header = self._find_first_row(sample_rows)
        if not has_header:  # Then only a line with no delimiter can be a title.
            line = next(number for number, cells in sample_rows if cells[1:] and cells[0] != "sep=")
        if line > sample_rows[0][0]:
            logger.info("Skipping the title above line %d of %s", line, entry.label)
        self.first_line, self.width = line + has_header, len(row)
        self.header = row if has_header else []
        rows = [row, *(cells for number, cells in sample_rows if number > line)]
        self.columns = find_columns(rows, has_header, options, entry)
        self.column_names = tuple(
            row[column].strip()
            if has_header and has_text(row[column]) and row.count(row[column]) == 1
            else column + 1
            for column in (self.columns.src, self.columns.tgt)
        )
        # Corpora such as Europarl append a varying number of metadata columns to each pair.
        is_headerless_and_wide = self.delimiter == "\t" and not has_header and self.width > 2
        self.allows_ragged_rows = (
            is_headerless_and_wide or options.src_column is not None or bool(options.order)
        )

    def __iter__(self) -> Iterator[Pair]:
        for number, row in self._read_rows():
            if number < self.first_line:
                continue
            if len(row) != self.width:
                has_extra_cells = any(map(has_text, row[self.width :]))
                if self.delimiter and has_extra_cells and not self.allows_ragged_rows:
                    raise GoldilexError(
                        f"line {number} of {self.entry.label} has {len(row)} columns, not "
                        f"{self.width}, so {DELIMITERS[self.delimiter]} may be inside a sentence; "
                        "correct the line, or set corpus.src_column to ignore extra columns"
                    )
                row += [""] * (self.width - len(row))
            if row[0] in self.header and row != self.header and {*row} == {*self.header}:
                raise GoldilexError(
                    f"line {number} of {self.entry.label} is a second header, in another order; "
                    "put each part in a separate file, and pass their directory"
                )
            yield self.columns.extract_pair(row, self.options)

    def locate_pair(self, index: int) -> str:
        numbers = (number for number, _ in self._read_rows() if number >= self.first_line)
        return f"{'line' if self.delimiter else 'row'} {next(islice(numbers, index, None))}"

    def _find_first_row(self, sample_rows: list[Row]) -> tuple[Row, bool]:
        """Return the first row after any title, and whether that row is a header."""
        multicolumn_rows = [
            (number, row) for number, row in sample_rows if _count_nonblank_cells(row) > 1
        ]
        if not multicolumn_rows:
            raise GoldilexError(
                f"{self.entry.label} does not start with two columns of text, with a tab, comma or "
                "semicolon between them; for one file per language, pass their directory"
            )
        headers = [
            (number, row)
            for number, row in multicolumn_rows
            if matches_both_sides(row, self.options)
        ]
        if not headers or isinstance(self.options.src_column, int):
            has_named_column = any(isinstance(column, str) for column in self.options.columns)
            return multicolumn_rows[0], has_named_column or is_header(
                multicolumn_rows[0][1], self.options
            )
        line, header = headers[0]
        if any(
            _count_nonblank_cells(row) >= _count_nonblank_cells(header)
            for number, row in sample_rows[1:]
            if number < line
        ):
            raise GoldilexError(
                f"line {line} of {self.entry.label} looks like a header; remove the rows above it, "
                "or set corpus.src_column to a number to read them all as text"
            )
        return headers[0], True


def _count_nonblank_cells(row: list[str]) -> int:
    return sum(map(has_text, row))
