"""Reading pairs from JSON or Parquet records, flat or nested as {"translation": {...}}."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from types import SimpleNamespace
from typing import Any

import ijson
from pydantic_core import from_json

from goldilex.corpus.entries import Entry
from goldilex.corpus.pairs import Pair, replace_newlines
from goldilex.corpus.readers.base import Reader
from goldilex.corpus.readers.columns import find_columns
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.corpus.readers.rows import Row
from goldilex.corpus.readers.table import TableReader
from goldilex.utils.errors import GoldilexError
from goldilex.utils.text import has_text

SAMPLE_RECORD_COUNT = 50  # Records that are inspected to detect the fields.
PARQUET_BATCH_SIZE = 256

Record = dict[str, Any]


def create_json_reader(entry: Entry, options: ReaderOptions) -> Reader:
    """Read JSON Lines, or an array of objects or of rows."""
    with entry.open() as stream:
        encoding = options.encoding or json.detect_encoding(stream.peek())
        head = stream.read(4096).decode(encoding, "ignore").lstrip("\ufeff \t\r\n")
    if not head.startswith("["):
        return RecordReader(lambda: _read_json_lines(entry, options.encoding), entry, options)
    if not head[1:].lstrip().startswith("["):
        return RecordReader(lambda: _read_json_array(entry, encoding, dict), entry, options)

    def read_rows() -> Iterator[Row]:
        for number, row in enumerate(_read_json_array(entry, encoding, list), 1):
            yield number, [_convert_value(value, "a cell", number, entry.label) for value in row]

    return TableReader(read_rows, entry, options)


def create_parquet_reader(entry: Entry, options: ReaderOptions) -> Reader:
    return RecordReader(lambda: _read_parquet(entry), entry, options)


class RecordReader(Reader):
    def __init__(
        self, read_records: Callable[[], Iterator[Record]], entry: Entry, options: ReaderOptions
    ) -> None:
        self.read_records, self.entry, self.options = read_records, entry, options
        sample_records = list(map(_flatten_record, islice(read_records(), SAMPLE_RECORD_COUNT)))
        self.fields = list(dict.fromkeys(field for record in sample_records for field in record))
        if not self.fields:
            raise GoldilexError(f"{entry.label} has no records")
        rows = [[str(record.get(field, "")) for field in self.fields] for record in sample_records]
        self.columns = find_columns([self.fields, *rows], True, options, entry)
        self.column_names = self.fields[self.columns.src], self.fields[self.columns.tgt]

    def __iter__(self) -> Iterator[Pair]:
        row, label = [""] * len(self.fields), self.entry.label
        used_columns = self.columns.src, self.columns.tgt, *self.columns.language_columns
        for number, record in enumerate(map(_flatten_record, self.read_records()), 1):
            for column in used_columns:
                field = self.fields[column]
                row[column] = _convert_value(record.get(field), field, number, label)
            yield self.columns.extract_pair(row, self.options)


def _convert_value(value: Any, field: str, number: int, label: str) -> str:
    if isinstance(value, bytes):  # Older Parquet writers do not mark their string columns.
        with suppress(UnicodeError):
            value = value.decode()
    if isinstance(value, list | dict | bytes):
        raise GoldilexError(f"{field} is not text in record {number} of {label}")
    is_missing = value is None or value != value  # pandas writes NaN for null.
    return "" if is_missing else replace_newlines(str(value), label)


def _flatten_record(record: Record, prefix: str = "") -> Record:
    flat: Record = {}
    for key, value in record.items():
        name = f"{prefix}{key}"
        flat |= _flatten_record(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat


def _read_json_lines(entry: Entry, encoding: str | None) -> Iterator[Record]:
    for number, line in enumerate(entry.read_lines(encoding), 1):
        if has_text(line):
            try:
                if not isinstance(record := from_json(line), dict):
                    raise ValueError("it is a scalar or an array")
            except ValueError as error:
                problem = str(error).replace("line 1 ", "")
                raise GoldilexError(
                    f"line {number} of {entry.label} is not a JSON object: {problem}"
                ) from None
            yield record


def _read_json_array[Item](entry: Entry, encoding: str, item_type: type[Item]) -> Iterator[Item]:
    try:
        with entry.open() as stream:
            # ijson needs UTF-8, and would bypass the recoder if it found its `readinto`.
            recoded = SimpleNamespace(read=codecs.EncodedFile(stream, "utf-8", encoding).read)
            items = ijson.items(recoded, "item")
            for number, item in enumerate(items, 1):
                if not isinstance(item, item_type):
                    expected = "an object" if item_type is dict else "an array"
                    raise GoldilexError(f"element {number} of {entry.label} is not {expected}")
                yield item
    except ijson.JSONError as error:
        problem = re.split(r"\n|\\n", str(error))[0]
        raise GoldilexError(f"{entry.label} is not a valid JSON array: {problem}") from None
    except UnicodeError:
        raise GoldilexError(
            f"{entry.label} is not {encoding.upper()} text; save it as UTF-8, or set "
            "corpus.encoding"
        ) from None


def _read_parquet(entry: Entry) -> Iterator[Record]:
    from pyarrow import ArrowException, parquet  # Slow to import, and seldom needed.

    try:
        with entry.open() as stream:
            file = parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            entry.enforce_size_limit(sum(group.total_byte_size for group in groups))
            byte_count = 0  # Dictionary encoding makes the sizes above underestimates.
            for batch in file.iter_batches(PARQUET_BATCH_SIZE, use_threads=False):
                entry.enforce_size_limit(byte_count := byte_count + batch.nbytes)
                yield from batch.to_pylist(maps_as_pydicts="lossy")
    except (ArrowException, UnicodeError) as error:
        raise GoldilexError(f"{entry.label} is not a valid Parquet file: {error}") from None
