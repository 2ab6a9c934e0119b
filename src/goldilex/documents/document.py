"""A document of any format: its lines of text, and the file with their translations."""

import re
from collections.abc import Callable, Sequence
from json import detect_encoding
from pathlib import PurePath
from pkgutil import resolve_name
from typing import NamedTuple

from goldilex.documents.inline import Context
from goldilex.preprocessing.preprocessor import Preprocessor
from goldilex.utils.errors import GoldilexError


class DocumentFormat(NamedTuple):
    function_name: str  # Imported on first use, because each format has its own library.
    encoding_pattern: bytes = b""  # Finds the encoding that a file declares.
    has_character_references: bool = False  # Then the file's own encoding can hold any text.
    is_bilingual: bool = False


PO = DocumentFormat(
    "gettext:translate_po", rb'Content-Type:[^"]*charset=(?!CHARSET)([\w-]+)', is_bilingual=True
)
XLIFF = DocumentFormat(
    "xliff:translate_xliff", rb"""^<\?xml[^>]*encoding=["']([\w-]+)""", True, is_bilingual=True
)
HTML = DocumentFormat("html:translate_html", rb"""(?i)<meta[^<>]*charset=["']?([\w-]+)""", True)
JSON = DocumentFormat("json_catalog:translate_json")
MARKDOWN = DocumentFormat("markdown:translate_markdown")
FORMATS = {
    **{".po": PO, ".pot": PO, ".xlf": XLIFF, ".xliff": XLIFF, ".json": JSON, ".arb": JSON},
    **{".html": HTML, ".htm": HTML, ".md": MARKDOWN, ".markdown": MARKDOWN},
    ".srt": DocumentFormat("subtitles:translate_srt"),
}
PLAIN_TEXT = DocumentFormat("document:translate_plain_text")


class Document:
    """A format's function runs twice: to collect `lines`, and to insert their translations."""

    def __init__(self, name: str, text: str, preprocessor: Preprocessor) -> None:
        """The suffix of `name` selects the format."""
        self._name, self._text, self._languages = name, text, (preprocessor.src, preprocessor.tgt)
        self._format = get_format(name)
        if self._format is not PLAIN_TEXT:
            preprocessor.require_span_protection(f"translating {name}")
        lines: dict[str, str] = {}
        self._run_format(lambda line: lines.setdefault(line, line))
        self.lines = list(lines)

    def merge_translations(self, translations: Sequence[str]) -> str:
        return self._run_format(dict(zip(self.lines, translations, strict=True)).__getitem__)

    def _run_format(self, translate_line: Callable[[str], str]) -> str:
        translate_text = resolve_name(f"goldilex.documents.{self._format.function_name}")
        context = Context(*self._languages, translate_line)
        try:
            text = translate_text(re.sub(r"\r\n?", "\n", self._text), context)
        except GoldilexError as error:
            problem = " ".join(str(error).split())
            raise GoldilexError(f"cannot translate {self._name}: {problem}") from None
        return text.replace("\n", "\r\n") if self._text.partition("\n")[0].endswith("\r") else text


def get_format(name: str) -> DocumentFormat:
    return FORMATS.get(PurePath(name).suffix.lower(), PLAIN_TEXT)


def decode_document(name: str, content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """Return the text, and the encoding in which to write its translation."""
    document_format = get_format(name)
    if not encoding and (encoding := detect_encoding(content)) == "utf-8":
        pattern = document_format.encoding_pattern
        if pattern and (declaration := re.search(pattern, content[:10_000])):
            encoding = declaration[1].decode()
            if document_format is HTML and encoding.lower() in ("iso-8859-1", "latin1", "us-ascii"):
                encoding = "cp1252"  # As browsers read these labels.
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError, LookupError:
        raise GoldilexError(
            f"{name} is not {encoding.upper()} text; save it as UTF-8, or set --encoding"
        ) from None
    # gettext rejects a byte-order mark.
    keeps_bom = encoding == "utf-8-sig" and document_format is not PO
    return text, encoding if document_format.has_character_references or keeps_bom else "utf-8"


def encode_document(text: str, encoding: str) -> bytes:
    return text.encode(encoding, "xmlcharrefreplace")


def translate_plain_text(text: str, context: Context) -> str:
    return "\n".join(map(context.translate_line, text.split("\n")))
