"""`goldilex translate`: one output line for each input line, or a translated document."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from goldilex.cli.inference_options import (
    format_json_line,
    get_translation_fields,
    load_translator,
    print_lines,
    read_input_lines,
)
from goldilex.cli.output_file import validate_output, write_output, write_output_lines
from goldilex.config.corpus import validate_encoding_option
from goldilex.corpus.entries import get_single_entry
from goldilex.documents.document import (
    PLAIN_TEXT,
    Document,
    decode_document,
    encode_document,
    get_format,
)
from goldilex.inference.streaming import batch_stream
from goldilex.inference.translator import Translator
from goldilex.utils.errors import GoldilexError


def run(
    file: Path,
    output: Path | None,
    glossary: Path | None,
    nbest: int | None,
    encoding: str | None,
    **options: Any,
) -> None:
    lines = read_input_lines(file, encoding)
    # The name of a compressed file's content gives the format.
    name = get_single_entry(file).name.name if output and file != Path("-") else ""
    if output:
        _validate_arguments(file, name, output, nbest)
    translator, params = load_translator(**options)
    settings = params.model_dump() | {"glossary": translator.load_glossary(glossary)}
    blocks = (_translate_block(translator, b, nbest, settings) for b in batch_stream(lines))
    if not output:
        for block in blocks:
            print_lines(block)
    elif get_format(name) is PLAIN_TEXT:
        write_output_lines(output, chain.from_iterable(blocks))
    else:
        write_output(output, [_translate_document(translator, file, encoding, settings)])


def _validate_arguments(file: Path, name: str, output: Path, nbest: int | None) -> None:
    document_format = get_format(name)
    if nbest is not None and document_format is not PLAIN_TEXT:
        raise GoldilexError(f"--nbest applies to lines of text, and {file} is a document")
    if nbest is None and get_format(output.name) not in (document_format, PLAIN_TEXT):
        raise GoldilexError(f"the extensions of {file} and {output} must name the same format")
    # A bilingual file keeps all its content, so it can be filled in place.
    if not (document_format.is_bilingual and output.exists() and output.samefile(file)):
        validate_output(output)


def _translate_block(
    translator: Translator, lines: list[str], nbest: int | None, settings: dict[str, Any]
) -> Iterator[str]:
    if nbest is None:
        yield from translator.translate(lines, **settings)
        return
    for line, translations in zip(lines, translator.nbest(lines, nbest, **settings), strict=True):
        fields = list(map(get_translation_fields, translations))
        yield format_json_line({"source": line, "translations": fields})


def _translate_document(
    translator: Translator, file: Path, encoding: str | None, settings: dict[str, Any]
) -> bytes:
    with (entry := get_single_entry(file)).open() as stream:
        name, content = str(entry.name), stream.read()
    text, output_encoding = decode_document(name, content, validate_encoding_option(encoding))
    document = Document(name, text, translator.preprocessor)
    translations = translator.translate(document.lines, **settings)
    return encode_document(document.merge_translations(translations), output_encoding)
