"""Detecting which table columns or record fields contain the source and the target."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import langcodes

from goldilex.corpus.entries import Entry
from goldilex.corpus.pairs import Pair
from goldilex.corpus.readers.language_names import (
    ROLE_PATTERNS,
    MatchLevel,
    ReaderOptions,
    has_other_language_pair,
    has_reversed_direction,
    is_language_name,
    match_name,
    mentions_language,
    normalize_name,
)
from goldilex.utils.errors import GoldilexError

CODE_PAIR_PATTERN = re.compile(
    r"([a-z]{2}|[A-Z]{2})([-_][A-Za-z]{2})? (?!\1)([a-z]{2}|[A-Z]{2})([-_]\w+)?"
)
LANGUAGE_SUFFIX_PATTERN = "[ _.-]?(lang|language|locale)([ _.-]?(code|id))?"


class Columns(NamedTuple):
    """Zero-based column indices."""

    src: int
    tgt: int
    language_columns: tuple[int, ...] = ()  # Columns that give each row's two language codes.

    def extract_pair(self, row: Sequence[str], options: ReaderOptions) -> Pair:
        """Return the row's pair. A row in other languages gives a blank pair, which is counted."""
        pair = row[self.src], row[self.tgt]
        if not self.language_columns:
            return pair
        codes = [row[column].strip() for column in self.language_columns]
        if all(map(is_language_name, codes, options.languages, strict=True)):
            return pair
        return (
            (pair[1], pair[0])
            if all(map(is_language_name, codes, options.languages[::-1], strict=True))
            else ("", "")
        )


def matches_both_sides(row: list[str], options: ReaderOptions) -> bool:
    return all(_match_columns(row, options, side) for side in ROLE_PATTERNS)


def is_header(row: list[str], options: ReaderOptions) -> bool:
    # "Hi" and "No" are valid language codes, but are more likely one-word sentences.
    unambiguous_cells = [cell for cell in row if len(cell) > 3 or not cell.istitle()]
    if matches_both_sides(row, options) or _find_language_mentions(row, options):
        return True
    if any(_match_columns(unambiguous_cells, options, side) for side in ROLE_PATTERNS):
        return True
    other_codes = CODE_PAIR_PATTERN.fullmatch(" ".join(row[:2])) and map(
        langcodes.tag_is_valid, row[:2]
    )
    return bool(other_codes and all(other_codes))


def find_columns(
    sample_rows: list[list[str]], has_header: bool, options: ReaderOptions, entry: Entry
) -> Columns:
    """Detect the columns from the first rows of a table, including the header if it has one."""
    header = sample_rows[0] if has_header else []
    src, tgt = (
        _find_column(sample_rows, header, options, side, entry.label) for side in ROLE_PATTERNS
    )
    if src == tgt:
        raise GoldilexError(
            f"corpus.src_column and corpus.tgt_column are both column {src + 1} of {entry.label}"
        )
    roles = [_get_role(header[column], options) for column in (src, tgt) if header]
    language_columns = _find_language_columns(header, roles)
    is_direction_implicit = (
        not language_columns
        and (not header or roles == [*ROLE_PATTERNS])
        and options.columns == (None, None)
    )
    if is_direction_implicit and not options.order:
        _reject_conflicting_file_name(entry, options)
    elif is_direction_implicit and header and options.get_default_columns() == (1, 0):
        src, tgt = tgt, src
    return Columns(src, tgt, language_columns)


def _find_column(
    sample_rows: list[list[str]], header: list[str], options: ReaderOptions, side: str, label: str
) -> int:
    column, width, side_index = (
        getattr(options, f"{side}_column"),
        len(sample_rows[0]),
        [*ROLE_PATTERNS].index(side),
    )
    if isinstance(column, int):
        match_levels = {column - 1: MatchLevel.CODE}
    elif not header:
        match_levels = {
            options.get_default_columns()[side_index]: MatchLevel.CODE
            if options.order
            else MatchLevel.ROLE
        }
    else:
        match_levels = _match_columns(header, options, side)
        if (
            column is None
            and not match_levels
            and (mention_columns := _find_language_mentions(header, options))
        ):
            match_levels = {mention_columns[side_index]: MatchLevel.LANGUAGE}
    if column is None and width > 2:
        match_levels = {
            index: level
            for index, level in match_levels.items()
            if _may_be_text(sample_rows[1:] or sample_rows, index, level)
        }
    best = [
        index
        for index, level in match_levels.items()
        if level == max(match_levels.values()) and index < width
    ]
    if len(best) != 1:
        raise GoldilexError(
            f"cannot determine which of the {width} columns of {label} is "
            f"{getattr(options, side)}; set corpus.{side}_column"
        )
    return best[0]


def _reject_conflicting_file_name(entry: Entry, options: ReaderOptions) -> None:
    if has_reversed_direction(entry.name.name, options):
        problem = f"puts {options.tgt} before {options.src}"
    elif has_other_language_pair(entry.name.name, options):
        problem = f"is for other languages than {options.src} and {options.tgt}"
    else:
        return
    raise GoldilexError(
        f"no header gives the languages of {entry.label}, and its name {problem}; set "
        "corpus.src_column and corpus.tgt_column"
    )


def _find_language_mentions(row: list[str], options: ReaderOptions) -> list[int]:
    """Return the source and target columns, if each language is mentioned in exactly one cell.

    The cells must differ, because a sentence and its translation mention the same language.
    """
    src, tgt = (
        {index for index, cell in enumerate(row) if mentions_language(cell, lang, options)}
        for lang in options.languages
    )
    return [*src, *tgt] if len(src) == len(tgt) == 1 and src != tgt else []


def _get_role(name: str, options: ReaderOptions) -> str | None:
    return next(
        (side for side in ROLE_PATTERNS if match_name(name, options, side) == MatchLevel.ROLE), None
    )


def _match_columns(row: list[str], options: ReaderOptions, side: str) -> dict[int, MatchLevel]:
    if isinstance(name := getattr(options, f"{side}_column"), str):
        return {
            index: MatchLevel.CODE
            for index, cell in enumerate(row)
            if cell.strip().lower() == name.lower()
        }
    return {
        index: level for index, cell in enumerate(row) if (level := match_name(cell, options, side))
    }


def _may_be_text(rows: list[list[str]], column: int, level: MatchLevel) -> bool:
    """Return False for a numeric column.

    A column that is matched only by role must also not contain keys (s12, app.title) or labels.
    """
    cells = [cell for row in rows if row[column:] and (cell := row[column].strip())]
    pattern = r"\S*(\d|_|\w\.\w)\S*" if level == MatchLevel.ROLE else r"[\d.,-]+"
    is_categorical = level == MatchLevel.ROLE and len(cells) >= 10 and len({*cells}) <= 2
    return not is_categorical and 2 * sum(
        bool(re.fullmatch(pattern, cell)) for cell in cells
    ) <= len(cells)


def _find_language_columns(header: list[str], roles: list[str | None]) -> tuple[int, ...]:
    columns = tuple(
        index
        for role in filter(None, roles)
        for index, name in enumerate(header)
        if re.fullmatch(rf"({ROLE_PATTERNS[role]}){LANGUAGE_SUFFIX_PATTERN}", normalize_name(name))
    )
    return columns if len(columns) == 2 else ()
