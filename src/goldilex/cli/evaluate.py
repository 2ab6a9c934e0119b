"""`goldilex evaluate`: BLEU and chrF of a model on any test set."""

import json
import logging
from itertools import chain
from pathlib import Path
from typing import Any

from goldilex.cli.inference_options import (
    convert_parameter_names,
    load_translator,
    print_lines,
)
from goldilex.cli.output_file import validate_output, write_output_lines
from goldilex.config.corpus import validate_encoding_option
from goldilex.corpus.entries import get_single_entry
from goldilex.corpus.loading import open_corpus
from goldilex.corpus.pairs import join_references
from goldilex.corpus.readers.aligned import AlignedReader
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.corpus.splits import NAMED_TEST_PREFIX, EvaluationSet
from goldilex.evaluation.metrics import compute_metrics
from goldilex.utils.errors import GoldilexError
from goldilex.utils.languages import require_bleu_tokenizer
from goldilex.utils.text import has_text

logger = logging.getLogger(__name__)


@convert_parameter_names()
def run(
    source: Path,
    references: list[Path],
    output: Path | None,
    model: list[Path] | None,
    device: str | None,
    beam: int | None,
    length_penalty: float | str | None,
    mbr_samples: int | None,
    **reader_arguments: Any,
) -> None:
    validate_encoding_option(reader_arguments["encoding"])
    if output:
        validate_output(output)
    if references[1:] and source.is_fifo():
        raise GoldilexError("with several references, the source must be a file, not a pipe")
    translator, params = load_translator(
        model, device, beam=beam, length_penalty=length_penalty, mbr_samples=mbr_samples
    )
    require_bleu_tokenizer(tgt := translator.config.tgt)
    reader_options = ReaderOptions(translator.config.src, tgt, **reader_arguments)
    sets = _read_test_sets(source, references, reader_options)
    main_name = next(iter(sets))
    if not (main_references := sets[main_name].references):
        if not output:
            raise GoldilexError(f"{source} has no reference; --output writes its translations")
    elif not any(map(has_text, chain(*main_references))):
        raise GoldilexError(f"no line of {source} has a non-blank reference")
    lines = list(dict.fromkeys(line for sources, _ in sets.values() for line in sources))
    translations = dict(zip(lines, translator.translate(lines, **params.model_dump()), strict=True))
    results = {name: _score_set(test_set, translations, tgt) for name, test_set in sets.items()}
    if output:
        write_output_lines(output, [translations[line] for line in sets[main_name].sources])
    result = results.pop(main_name)
    if results:
        result["tests"] = {name.removeprefix(NAMED_TEST_PREFIX): r for name, r in results.items()}
    print_lines([json.dumps(result, indent=2)])


def _read_test_sets(
    source: Path, references: list[Path], options: ReaderOptions
) -> dict[str, EvaluationSet]:
    """Read aligned files, or a corpus's test sets, or else its dev set."""
    if references:
        readers = [
            AlignedReader(get_single_entry(source), get_single_entry(path), options.encoding)
            for path in references
        ]
        if not (rows := join_references(map(list, readers))):
            raise GoldilexError(f"{source} is empty")
        return {"test": EvaluationSet.from_rows(rows)}
    with open_corpus([source], options, default_split="test") as corpus:
        sets = corpus.read_evaluation_sets("test") or corpus.read_evaluation_sets("dev")
    if not sets:
        raise GoldilexError(
            f"{source} has only training text; to score a file regardless, pass that file"
        )
    if "dev" in sets:
        logger.warning("%s has no test set, so its dev set is scored", source)
    return sets


def _score_set(test_set: EvaluationSet, translations: dict[str, str], lang: str) -> dict[str, Any]:
    rows = zip(test_set.sources, *test_set.references, strict=True)
    scored_rows = [row for row in rows if any(map(has_text, row[1:]))]
    unscored_count = len(test_set.sources) - len(scored_rows)
    result: dict[str, Any] = {"lines": len(scored_rows), "lines_without_reference": unscored_count}
    if scored_rows:
        sources, references = EvaluationSet.from_rows(scored_rows)
        result |= compute_metrics([translations[s] for s in sources], references, sources, lang)
    return result
