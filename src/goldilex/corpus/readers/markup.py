"""Reading pairs from XML: a TMX translation memory, an XLIFF file or a WMT test set."""

from collections.abc import Iterable, Iterator
from typing import Any

from lxml import etree

from goldilex.corpus.entries import Entry
from goldilex.corpus.pairs import Pair, replace_newlines
from goldilex.corpus.readers.base import Reader
from goldilex.corpus.readers.inline_codes import extract_text, get_local_name
from goldilex.corpus.readers.language_names import (
    LanguageMismatchError,
    ReaderOptions,
    is_reversed,
    match_language_code,
)
from goldilex.utils.errors import GoldilexError

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
UNTRANSLATED_STATES = {"new", "needs-translation", "initial"}


def create_xml_reader(entry: Entry, options: ReaderOptions) -> Reader:
    root = get_local_name(next(_parse_elements(entry, options, "start")))
    if root not in READERS_BY_ROOT:
        raise GoldilexError(f"{entry.label} is XML, but neither TMX, XLIFF nor a WMT test set")
    return READERS_BY_ROOT[root](entry, options)


class XmlReader(Reader):
    def __init__(self, entry: Entry, options: ReaderOptions) -> None:
        self.entry, self.options = entry, options

    def _iterate_units(self, *tags: str) -> Iterator[Any]:
        """Yield the complete elements with these tags, and free each one afterwards."""
        for unit in _parse_elements(self.entry, self.options, "end", tags):
            yield unit
            unit.clear()
            while unit.getprevious() is not None:
                del unit.getparent()[0]

    def _get_text(self, segment: Any, original_data: dict[str, str] | None = None) -> str:
        text = extract_text(segment, original_data or {})
        return replace_newlines(text, self.entry.label).strip()


class TmxReader(XmlReader):
    def __iter__(self) -> Iterator[Pair]:
        codes: set[str] = set()
        src, tgt = self.options.languages
        for unit in self._iterate_units("{*}tu"):
            segments: dict[str, Any] = {}
            for variant in unit.iterchildren("{*}tuv"):  # The first of each language.
                code = variant.get(XML_LANG) or variant.get("lang", "")
                segments.setdefault(code, variant.find("{*}seg"))
            codes.update(segments)
            yield (
                self._get_text(segments.get(_select_code(segments, src, tgt))),
                self._get_text(segments.get(_select_code(segments, tgt, src))),
            )
        for side, lang in {"src": src, "tgt": tgt}.items():
            if not any(match_language_code(code, lang) for code in codes):
                raise GoldilexError(
                    f"corpus.{side} is {lang}, but the languages of {self.entry.label} are: "
                    f"{', '.join(sorted(codes)) or 'none'}"
                )


def _select_code(codes: Iterable[str], lang: str, other_lang: str) -> str:
    candidates = (
        code
        for code in codes
        if match_language_code(code, lang) > match_language_code(code, other_lang)
    )
    return max(candidates, key=lambda code: match_language_code(code, lang), default="none")


class XliffReader(XmlReader):
    """Reads the <trans-unit> elements of XLIFF 1.2, and the <segment> elements of XLIFF 2."""

    def __init__(self, entry: Entry, options: ReaderOptions) -> None:
        super().__init__(entry, options)
        mismatch = None
        for file in _parse_elements(entry, options, "start", ("{*}file",)):
            try:
                self._is_reversed(file)
                return
            except LanguageMismatchError as error:
                mismatch = error
        raise mismatch or GoldilexError(f"{entry.label} has no <file> element")

    def __iter__(self) -> Iterator[Pair]:
        for unit in self._iterate_units("{*}trans-unit", "{*}unit"):
            try:
                is_swapped = self._is_reversed(next(unit.iterancestors("{*}file"), unit))
            except LanguageMismatchError:  # Another <file> of XLIFF 1.2 has the languages.
                yield "", ""
                continue
            data = {code.get("id"): code.text or "" for code in unit.iterfind("*/{*}data")}
            for segment in unit.findall("{*}segment") or [unit]:
                src, tgt = (
                    self._get_text(segment.find(tag), data) for tag in ("{*}source", "{*}target")
                )
                states = {
                    node.get("state") for node in (segment, *segment.iterchildren("{*}target"))
                }
                # Tools fill the target of an untranslated unit with its source.
                if src == tgt and (unit.get("translate") == "no" or states & UNTRANSLATED_STATES):
                    tgt = ""
                yield (tgt, src) if is_swapped else (src, tgt)

    def _is_reversed(self, file: Any) -> bool:
        root = file.getroottree().getroot()
        source_code = file.get("source-language") or root.get("srcLang")
        target_code = file.get("target-language") or root.get("trgLang")
        return is_reversed(source_code, target_code, self.options, self.entry.label)


class WmtReader(XmlReader):
    """Reads what sacreBLEU scores: no test suites, and only segments that have a reference.

    The column option of the reference's language selects a translator. The default is the first
    in alphabetical order.
    """

    def __init__(self, entry: Entry, options: ReaderOptions) -> None:
        super().__init__(entry, options)
        codes: dict[str, str] = {}
        translators = set()
        for document in self._iterate_documents():
            codes |= {node.tag: node.get("lang") for node in document.iter("src", "ref")}
            translators |= {node.get("translator", "") for node in document.iter("ref")}
        self.is_reversed = is_reversed(codes.get("src"), codes.get("ref"), options, entry.label)
        requested = options.src_column if self.is_reversed else options.tgt_column
        self.translator = min(translators, default=None) if requested is None else str(requested)
        if translators and self.translator not in translators:
            raise GoldilexError(
                f"{entry.label} has no translator {self.translator}, only "
                f"{', '.join(sorted(translators))}"
            )

    def __iter__(self) -> Iterator[Pair]:
        for document in self._iterate_documents():
            references = {
                node.get("translator", ""): self._get_segments(node.iter("seg"))
                for node in document.iter("ref")
            }
            for key, src in self._get_segments(document.iterfind(".//src//seg")).items():
                if self.translator is None or any(texts.get(key) for texts in references.values()):
                    tgt = references.get(self.translator, {}).get(key, "")
                    yield (tgt, src) if self.is_reversed else (src, tgt)

    def _iterate_documents(self) -> Iterator[Any]:
        return (node for node in self._iterate_units("doc") if "testsuite" not in node.attrib)

    def _get_segments(self, segments: Iterable[Any]) -> dict[int | str, str]:
        texts: dict[int | str, str] = {}
        for index, segment in enumerate(segments):
            key = segment.get("id", index)
            texts[index if key in texts else key] = self._get_text(segment)
        return texts


READERS_BY_ROOT: dict[str, type[XmlReader]] = {
    "tmx": TmxReader,
    "xliff": XliffReader,
    "dataset": WmtReader,
}


def _parse_elements(
    entry: Entry, options: ReaderOptions, event: str, tags: tuple[str, ...] | None = None
) -> Iterator[Any]:
    # libxml2 limits internal entity expansion. These options disable external entities.
    parser_options: dict[str, Any] = {"resolve_entities": "internal", "load_dtd": False}
    parser_options |= {"remove_comments": True, "remove_pis": True, "encoding": options.encoding}
    try:
        with entry.open() as stream:
            events = etree.iterparse(stream, (event,), tag=tags, **parser_options)
            yield from (element for _, element in events)
    except (etree.XMLSyntaxError, LookupError) as error:
        problem = " ".join(str(error).split())
        hint = (
            "; corpus.encoding overrides the declared one" if "encoding" in problem.lower() else ""
        )
        raise GoldilexError(f"{entry.label} is not well-formed XML: {problem}{hint}") from None
