"""`goldilex advise`: vocabulary statistics and the recommended size, without DVC or training."""

import gc
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from goldilex.analysis.advice import advise_vocabulary_size, format_advice, survey_sides
from goldilex.config.loading import validate_section
from goldilex.config.params import SECTION_TYPES, load_params
from goldilex.corpus.cleaning import Cleaner
from goldilex.corpus.loading import detect_manifest, open_corpus
from goldilex.corpus.manifest import MANIFEST_SUFFIXES
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.preprocessing.preprocessor import Preprocessor
from goldilex.preprocessing.training_text import encode_training_pairs
from goldilex.project.discovery import is_project
from goldilex.tokenization.pretokenization import tokenize_lines
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import read_lines, replace_atomically, write_pairs


def run(paths: list[Path], manifest_path: Path | None, as_json: bool, **options: Any) -> None:
    gc.disable()  # Nothing here creates cycles, and scanning the many lists is slow.
    values = _resolve_params(bool(paths), options)
    corpus, clean_params, survey_params = (
        validate_section(SECTION_TYPES[name], values[name])
        for name in ("corpus", "clean", "survey")
    )
    joint, reader_options = values["bpe"]["joint"], ReaderOptions.from_params(corpus)
    # A project's corpus is split as in the pipeline, so that the advice matches bpe.vocab: auto.
    seed, paths = None if paths else corpus.seed, paths or [Path(corpus.path)]
    if manifest_path:
        _write_manifest(manifest_path, paths, reader_options)
        return
    with open_corpus(paths, reader_options) as opened_corpus, TemporaryDirectory() as name:
        cleaner, directory = Cleaner(opened_corpus.read_splits(seed), clean_params), Path(name)
        pairs = cleaner.clean_pairs(corpus.size, corpus.seed)
        preprocessor = Preprocessor.create(corpus.src, corpus.tgt)
        # Through files, so that neither side is held in memory as text.
        write_pairs(directory, "train", encode_training_pairs(preprocessor, pairs))
        source = tokenize_lines(read_lines(directory / "train.src"), corpus.src)
        target = tokenize_lines(read_lines(directory / "train.tgt"), corpus.tgt)
    surveys = survey_sides(source, target, survey_params, joint)
    advice = advise_vocabulary_size(*surveys, survey_params)
    if as_json:
        counts = cleaner.get_counts()
        print(json.dumps({"pairs": counts.pop("read"), **counts, **advice}, indent=2))
    else:
        print(f"{cleaner.format_summary()}\nThe {corpus.tgt} side:\n\n{format_advice(advice)}")


def _write_manifest(path: Path, corpus_paths: list[Path], options: ReaderOptions) -> None:
    if path.exists() or path.suffix not in MANIFEST_SUFFIXES:
        raise GoldilexError(f"--write-manifest must name a new .yaml file, not {path}")
    manifest = detect_manifest(corpus_paths, options)
    manifest = manifest.map_paths(lambda source: os.path.relpath(source, path.parent))
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(manifest.serialize())
    print(f"Wrote {path}. Edit it, and use it as corpus.path or as the corpus of any command.")


def _resolve_params(has_paths: bool, options: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Apply the command-line options to the current project's parameters, or to the defaults."""
    values = {name: schema.get_defaults() for name, schema in SECTION_TYPES.items()}
    if is_project():
        values = {section.section_name: section.model_dump() for section in load_params()}
    elif not (has_paths and options["src"] and options["tgt"]):
        raise GoldilexError("outside a project, give the corpus, --src and --tgt")
    if has_paths:  # The other values describe the project's own corpus.
        kept = {key: values["corpus"][key] for key in ("src", "tgt", "seed")}
        values["corpus"] = SECTION_TYPES["corpus"].get_defaults() | kept
    for name in ("corpus", "clean", "survey"):
        section = values[name]
        section |= {
            key: value for key, value in options.items() if key in section and value is not None
        }
    return values
