"""`goldilex score`: the model's log-probability of given sentence pairs."""

from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Any

from goldilex.cli.inference_options import (
    convert_parameter_names,
    format_json_line,
    get_translation_fields,
    load_translator,
    print_lines,
)
from goldilex.config.corpus import validate_encoding_option
from goldilex.corpus.entries import get_single_entry
from goldilex.corpus.loading import open_corpus
from goldilex.corpus.pairs import Pair
from goldilex.corpus.readers.aligned import AlignedReader
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.inference.translator import CHUNK_LINE_COUNT


@convert_parameter_names()
def run(
    source: Path,
    target: Path | None,
    model: list[Path] | None,
    device: str | None,
    length_penalty: float | str | None,
    **reader_arguments: Any,
) -> None:
    validate_encoding_option(reader_arguments["encoding"])
    translator, params = load_translator(model, device, length_penalty=length_penalty)
    reader_options = ReaderOptions(translator.config.src, translator.config.tgt, **reader_arguments)
    for block in batched(
        _read_pairs(source, target, reader_options), CHUNK_LINE_COUNT, strict=False
    ):
        sources, targets = zip(*block, strict=True)
        scored = translator.score(sources, targets, params.length_penalty)
        print_lines(
            format_json_line({"source": line, **get_translation_fields(translation)})
            for line, translation in zip(sources, scored, strict=True)
        )


def _read_pairs(source: Path, target: Path | None, options: ReaderOptions) -> Iterator[Pair]:
    """Read two aligned files, or the training split of a corpus."""
    if target:
        yield from AlignedReader(
            get_single_entry(source), get_single_entry(target), options.encoding
        )
        return
    with open_corpus([source], options) as corpus:
        for training_source in corpus.read_splits(seed=None).train:
            yield from training_source.pairs
