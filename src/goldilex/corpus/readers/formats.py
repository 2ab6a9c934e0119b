"""The formats of bilingual files, and the file extensions that imply them."""

from collections.abc import Callable

from goldilex.corpus.entries import Entry
from goldilex.corpus.readers.base import Reader
from goldilex.corpus.readers.gettext import PoReader
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.corpus.readers.markup import create_xml_reader
from goldilex.corpus.readers.records import create_json_reader, create_parquet_reader
from goldilex.corpus.readers.table import TableReader
from goldilex.corpus.readers.workbook import WorkbookReader
from goldilex.utils.errors import GoldilexError

READER_FACTORIES: dict[str, Callable[[Entry, ReaderOptions], Reader]] = {
    "table": TableReader.from_delimited_text,
    "json": create_json_reader,
    "parquet": create_parquet_reader,
    "xlsx": WorkbookReader,
    "xml": create_xml_reader,
    "po": PoReader,
}
XLIFF_SUFFIXES = (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff")
FORMATS_BY_SUFFIX = {
    **dict.fromkeys((".tsv", ".csv"), "table"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".xml", ".tmx", *XLIFF_SUFFIXES), "xml"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    ".parquet": "parquet",
    ".po": "po",
}
UNSUPPORTED_SUFFIXES = (".xls", ".ods", ".docx", ".pdf", ".7z", ".rar", ".mo")


def detect_format(entry: Entry) -> str:
    if entry.suffix in UNSUPPORTED_SUFFIXES:
        raise GoldilexError(f"{entry.label} has an unsupported format; save it as CSV or XLSX")
    return FORMATS_BY_SUFFIX.get(entry.suffix, "table")
