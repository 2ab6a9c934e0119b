"""`goldilex compare A B`: two models, experiments or files of translations, line by line."""

import logging
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill

from tabulate import tabulate

from goldilex.cli.inference_options import convert_parameter_names, load_translator
from goldilex.config.corpus import CorpusParams, validate_encoding_option
from goldilex.config.loading import PARAMS_PATH, load_section
from goldilex.corpus.entries import get_single_entry
from goldilex.corpus.splits import EvaluationSet, read_evaluation_sets
from goldilex.evaluation.translations import (
    MIN_SHARED_LINE_COUNT,
    TranslatedSplit,
    select_shared_lines,
)
from goldilex.experiments.results import read_translated_split
from goldilex.experiments.stored import copy_experiment_files, find_experiment
from goldilex.project.discovery import is_project
from goldilex.project.workspace import Workspace
from goldilex.reporting.system_pair import SystemPair
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import read_lines
from goldilex.utils.languages import require_bleu_tokenizer
from goldilex.utils.text import has_text

logger = logging.getLogger(__name__)

GENERATED, MODEL = Path("data/generated"), Path("data/model")


@convert_parameter_names()
def run(
    first: str,
    second: str,
    source: Path | None,
    references: list[Path],
    split: str,
    train: Path | None,
    tgt: str | None,
    metric: str,
    output: Path | None,
    encoding: str | None,
    device: str | None,
) -> None:
    validate_encoding_option(encoding)
    if output and (output.is_dir() or output.suffix.lower() not in (".html", ".htm")):
        raise GoldilexError(f"--output must name an .html file, not {output}")
    if source and not references:
        raise GoldilexError("--source needs --reference")
    names = [first, second]
    with TemporaryDirectory() as directory:
        roots = [Path(directory, key) for key in "AB"]
        experiments = {
            name: _copy_experiment(name, root, needs_model=bool(references))
            for name, root in zip(names, roots, strict=True)
            if not Path(name).exists()
        }
        # The first experiment, or else the project, supplies whatever no option gives.
        project = next(iter(experiments.values()), Path() if is_project() else None)
        if references:
            test_set = _read_test_set(source, references, encoding)
        elif project and (project / GENERATED / "clean").is_dir():
            test_set = read_evaluation_sets(project / GENERATED / "clean")[split]
        else:
            raise GoldilexError("give --source and --reference, or run `dvc repro` in a project")

        systems, model_language = [], None
        for name in names:
            path = experiments[name] / MODEL if name in experiments else Path(name)
            if name in experiments and not references:
                systems.append(read_translated_split(experiments[name] / GENERATED, split))
            elif path.is_dir():
                translations, model_language = _translate_lines(path, test_set.sources, device)
                systems.append(TranslatedSplit(*test_set, translations))
            else:
                lines = _read_aligned_lines(path, len(test_set.sources), encoding)
                systems.append(TranslatedSplit(*test_set, lines))

        language = tgt or model_language
        if not language and project:
            language = load_section(CorpusParams, project / PARAMS_PATH).tgt
        if not language:
            raise GoldilexError("give the language of the translations with --tgt")
        require_bleu_tokenizer(language)
        training_lines = _read_training_lines(train, project, encoding)
        pair = SystemPair(names, _select_scored_lines(systems), metric, language, training_lines)

    print(f"A: {first}\nB: {second}")
    for caption, rows in pair.tables.items():
        print(f"\n{caption}\n\n{tabulate(rows, 'keys', stralign='right', disable_numparse=True)}")
    print("", *(fill(sentence, 100) for sentence in pair.format_conclusion()), sep="\n")
    pair.write_page(page := output or Path("data" if is_project() else "", "compare.html"))
    print(f"The lines that differ most are in {page}")


def _copy_experiment(name: str, root: Path, needs_model: bool) -> Path:
    if not (is_project() and find_experiment(workspace := Workspace(), name)):
        raise GoldilexError(f"{name} is not a file, a model directory or a project's experiment")
    paths = PARAMS_PATH, GENERATED / "clean", MODEL if needs_model else GENERATED / "decode"
    copy_experiment_files(workspace, name, list(map(str, paths)), root)
    return root


def _read_test_set(
    source: Path | None, references: list[Path], encoding: str | None
) -> EvaluationSet:
    first = list(get_single_entry(references[0]).read_lines(encoding))
    while first and not has_text(first[-1]):
        first.pop()
    others = [_read_aligned_lines(path, len(first), encoding) for path in references[1:]]
    sources = _read_aligned_lines(source, len(first), encoding) if source else [""] * len(first)
    return EvaluationSet(sources, [first, *others])


def _read_aligned_lines(path: Path, line_count: int, encoding: str | None) -> list[str]:
    """Blank lines after `line_count` are ignored."""
    lines = list(get_single_entry(path).read_lines(encoding))
    if len(lines) < line_count or any(map(has_text, lines[line_count:])):
        raise GoldilexError(
            f"{path} has {len(lines):,} lines, but the reference has {line_count:,}; "
            "--split or --reference selects another reference"
        )
    return lines[:line_count]


def _read_training_lines(
    path: Path | None, project: Path | None, encoding: str | None
) -> Iterable[str] | None:
    if path:
        return get_single_entry(path).read_lines(encoding)
    if project and (cleaned := project / GENERATED / "clean/train.tgt").is_file():
        return read_lines(cleaned)
    return None


def _translate_lines(model: Path, sources: list[str], device: str | None) -> tuple[list[str], str]:
    """Return the translations and their language."""
    if not any(sources):
        raise GoldilexError("a model or an experiment needs --source beside --reference")
    translator, params = load_translator([model], device)
    return translator.translate(sources, **params.model_dump()), translator.config.tgt


def _select_scored_lines(systems: list[TranslatedSplit]) -> list[TranslatedSplit]:
    """Keep the lines that both systems translated, and that have a reference."""
    if (shared := select_shared_lines(systems)) is None:
        raise GoldilexError(
            f"A and B share fewer than {MIN_SHARED_LINE_COUNT} lines of that split; "
            "give a test set with --source and --reference"
        )
    if shared != systems:
        logger.warning("A and B translated different lines, so only the shared ones are scored.")
    rows = enumerate(zip(*shared[0].references, strict=True))
    if not (indices := [index for index, row in rows if any(map(has_text, row))]):
        raise GoldilexError("every line of the reference is blank")
    return [system.select_lines(indices) for system in shared]
