"""Reading pairs from the visible worksheets of an XLSX workbook."""

import logging
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any
from zipfile import BadZipFile, ZipFile

from goldilex.corpus.entries import Entry
from goldilex.corpus.pairs import Pair, replace_newlines
from goldilex.corpus.readers.base import Reader
from goldilex.corpus.readers.columns import matches_both_sides
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.corpus.readers.rows import Row
from goldilex.corpus.readers.table import SAMPLE_ROW_COUNT, TableReader
from goldilex.utils.errors import GoldilexError
from goldilex.utils.text import has_text

logger = logging.getLogger(__name__)


class WorkbookReader(Reader):
    """If the header of any worksheet names both sides, those without such a header are skipped."""

    def __init__(self, entry: Entry, options: ReaderOptions) -> None:
        sheets = _read_worksheets(entry)
        titles = [
            title
            for title, rows in sheets.items()
            if any(matches_both_sides(row, options) for _, row in islice(rows, SAMPLE_ROW_COUNT))
        ] or list(sheets)
        for title in sheets.keys() - titles:
            logger.warning(
                "Not reading sheet %s of %s: no header names both languages", title, entry.label
            )
        self.tables = {
            title: TableReader(
                partial(iter, sheets[title]),
                replace(entry, label=f"sheet {title} of {entry.label}"),
                options,
            )
            for title in titles
        }
        if len(column_names := {table.column_names for table in self.tables.values()}) == 1:
            [self.column_names] = column_names

    def __iter__(self) -> Iterator[Pair]:
        return chain.from_iterable(self.tables.values())

    def locate_pair(self, index: int) -> str:
        for title, table in self.tables.items():
            if index < (pair_count := sum(1 for _ in table)):
                return f"{table.locate_pair(index)} of sheet {title}"
            index -= pair_count
        raise IndexError(index)


def _read_worksheets(entry: Entry) -> dict[str, list[Row]]:
    """Return the non-blank rows of each visible worksheet that has any."""
    from openpyxl import load_workbook  # Slow to import, and seldom needed.

    # openpyxl warns about styles and extensions that it does not support.
    with entry.open() as stream, warnings.catch_warnings(action="ignore"):
        try:
            entry.enforce_size_limit(sum(info.file_size for info in ZipFile(stream).infolist()))
            workbook = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            sheets = {
                sheet.title: list(_read_rows(sheet, entry.label))
                for sheet in workbook.worksheets
                if sheet.sheet_state == "visible"
            }
        except (BadZipFile, LookupError, SyntaxError, TypeError, ValueError) as error:
            problem = str(error).partition("\n")[0]
            raise GoldilexError(f"{entry.label} is not a valid XLSX file: {problem}") from None
    return {title: rows for title, rows in sheets.items() if rows}


def _read_rows(sheet: Any, label: str) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some writers record a wrong range, which would truncate the sheet.
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = [
            # Type "e" is an error value, such as #N/A.
            "" if cell.value is None or cell.data_type == "e" else unescape(str(cell.value))
            for cell in cells
        ]
        while row and not has_text(row[-1]):
            row.pop()
        if row:
            yield number, [replace_newlines(text, label) for text in row]
