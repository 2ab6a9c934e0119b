"""Parsing TSV and CSV rows, with detection of the delimiter and the quoting convention."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from goldilex.utils.errors import GoldilexError
from goldilex.utils.lines import MAX_LINE_CHARS
from goldilex.utils.text import has_text

Row = tuple[int, list[str]]  # The line number and the cells.

DELIMITERS = {"\t": "a tab", ",": "a comma", ";": "a semicolon"}

# A spreadsheet doubles every quotation mark except those that enclose a cell.
UNESCAPED_QUOTE_PATTERN = re.compile(r'[^\t"]"(?:"")*[^\t"]')
# Some writers quote every cell except for numbers and missing values.
FULLY_QUOTED_ROW_PATTERN = re.compile(r'(?:(?:"[^\t]*"|"[^"]*"|[\d.eE+-]*|NA)(?:\t|$))++')


def find_delimiter(
    sample_lines: list[str], is_header: Callable[[list[str]], bool], is_csv: bool, label: str
) -> str:
    """Return the delimiter that yields a header, or else the most consistent column count."""
    match_rates = {}
    for delimiter in DELIMITERS:
        rows: list[list[str]] = []
        with suppress(GoldilexError):
            rows.extend(
                row for _, row in read_rows(sample_lines, delimiter, delimiter != "\t", label)
            )
        if any(map(is_header, rows[:10])):
            return delimiter
        widths = Counter(len(row) for row in rows if len(row) > 1).values()
        # Sentences often contain commas, but rarely tabs.
        consistent_count = sum(widths) if delimiter == "\t" else max(widths, default=0)
        match_rates[delimiter] = consistent_count / max(1, len(rows))
    for delimiter in ",;":
        if match_rates[delimiter] > 0.9 and _is_delimited_by(delimiter, sample_lines, is_csv):
            match_rates["\t"] = 0  # Any tabs are inside the cells.
    best = max(match_rates, key=match_rates.__getitem__)
    if match_rates["\t"] > 0.5 or match_rates[best] < (0.5 if is_csv else 0.9):
        return "," if is_csv and not match_rates["\t"] else "\t"
    if match_rates[","] != match_rates[";"]:
        return best
    # Punctuation within a sentence is followed by a space, and a delimiter is not.
    unspaced_delimiters = [
        delimiter
        for delimiter in ",;"
        if all(re.search(rf"{delimiter}\S", line) for line in sample_lines[-5:])
    ]
    if len(unspaced_delimiters) != 1:
        raise GoldilexError(
            f"cannot determine whether {label} is delimited by commas or semicolons; add a header "
            "with the languages or the names in corpus.src_column and corpus.tgt_column"
        )
    return unspaced_delimiters[0]


def _is_delimited_by(delimiter: str, lines: list[str], is_csv: bool) -> bool:
    """Return whether most lines have quoted cells, or an unspaced delimiter in a .csv file."""
    quoted_cell = rf'(?:^|(?<={delimiter})) ?"(?:[^"]|"")*"(?={delimiter}|$)'
    return sum(
        "\t" not in re.sub(quoted_cell, "", line)
        or bool(is_csv and re.search(rf"{delimiter}\S", line))
        for line in lines
    ) > 0.8 * len(lines)


def is_quoted(read_lines: Callable[[], Iterable[str]]) -> bool:
    """Return whether a TSV file uses CSV-style quoting. In most corpora, quotes are literal text.

    Each check reads the file again, and stops at the first line that decides it.
    """

    def read_nonblank_lines() -> Iterator[str]:
        return filter(has_text, read_lines())

    if all(map(FULLY_QUOTED_ROW_PATTERN.fullmatch, read_nonblank_lines())):
        return True
    if not any('"' in line for line in read_lines()):
        return False
    if any(map(UNESCAPED_QUOTE_PATTERN.search, read_lines())):
        return False
    # Excel also quotes each cell that contains its locale's list separator.
    return _has_escaped_cell(read_nonblank_lines()) or any(
        _quotes_only_separator(read_nonblank_lines(), separator) for separator in ",;"
    )


def _has_escaped_cell(lines: Iterable[str]) -> bool:
    """Return whether a cell contains a doubled quote or a quoted line break."""
    expected_tab_count = 1
    for index, line in enumerate(lines):
        tab_count, quote_count = line.count("\t"), line.count('"')
        if '""' in line or (tab_count < expected_tab_count and quote_count % 2):
            return True
        if index < 3 and not quote_count:  # The first lines may be a title.
            expected_tab_count = max(expected_tab_count, tab_count)
    return False


def _quotes_only_separator(lines: Iterable[str], separator: str) -> bool:
    """Return whether the quoted cells are exactly those that contain `separator`."""
    return all(
        cell[0] == cell[-1] == '"' if separator in cell else '"' not in cell
        for line in lines
        for cell in line.split("\t")
    )


def read_rows(lines: Iterable[str], delimiter: str, quoted: bool, label: str) -> Iterator[Row]:
    """Yield the non-blank rows."""
    if not quoted:
        numbered_lines = enumerate(lines, 1)
        yield from (
            (number, line.split(delimiter)) for number, line in numbered_lines if has_text(line)
        )
        return
    csv.field_size_limit(MAX_LINE_CHARS)
    terminated_lines = (line.replace("\r", " ") + "\n" for line in lines)
    reader = csv.reader(terminated_lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    start_line = 1
    try:
        for cells in reader:
            is_multiline = delimiter == "\t" and reader.line_num > start_line
            if is_multiline and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("one cell would span entire rows")
            if has_text("".join(cells)):
                yield start_line, [cell.replace("\n", " ") for cell in cells]
            start_line = reader.line_num + 1
    except csv.Error as error:
        raise GoldilexError(
            f"the quotation marks in the row at line {start_line} of {label} are unbalanced "
            f"({error}); "
            "enclose the cell in quotes, and double the quotes inside it"
        ) from None
