"""Opening a corpus, and reading it as train, dev and test."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from goldilex.corpus.entries import create_entry
from goldilex.corpus.file_pairing import find_parts
from goldilex.corpus.holdout import hold_out_splits
from goldilex.corpus.manifest import Manifest, Source, Split, is_manifest
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.corpus.resolution import Resolver
from goldilex.corpus.source_reader import SourceReader
from goldilex.corpus.splits import NAMED_TEST_PREFIX, EvaluationSet, Splits, TrainingSource
from goldilex.utils.errors import GoldilexError
from goldilex.utils.text import normalize_text

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    readers: list[SourceReader]

    def read_splits(self, seed: int | None) -> Splits:
        """A missing dev or test set is drawn from train, unless `seed` is None."""
        train = [
            TrainingSource(str(source.name), reader, source.weight, source.tag, source.is_synthetic)
            for reader in self.readers
            if (source := reader.source).split == "train"
        ]
        if not train:
            raise GoldilexError("the corpus has no source with `split: train`")
        splits = Splits(train, self.read_evaluation_sets("dev") | self.read_evaluation_sets("test"))
        return splits if seed is None else hold_out_splits(splits, seed)

    def read_evaluation_sets(self, split: Split) -> dict[str, EvaluationSet]:
        """Join the sources of `split`. Each of several test sources is also a set of its own."""
        rows_by_name = {
            r.source.name: r.read_rows() for r in self.readers if r.source.split == split
        }
        scored = [rows for rows in rows_by_name.values() if rows[0][1:]]
        sets = {str(split): EvaluationSet.from_rows(_join_rows(scored))} if scored else {}
        for name, rows in rows_by_name.items():
            if split == "test" and (len(scored) > 1 or not rows[0][1:]):
                sets[f"{NAMED_TEST_PREFIX}{name}"] = EvaluationSet.from_rows(rows)
        return sets


@contextmanager
def open_corpus(
    paths: Sequence[Path], options: ReaderOptions, default_split: Split = "train"
) -> Iterator[Corpus]:
    """Open files, directories and manifests as one corpus.

    Read it inside the block: a new download's checksum is recorded only if that succeeds.
    """
    manifest = Manifest(sources=_create_sources(paths, options))
    with ExitStack() as stack:
        readers = list(Resolver(manifest, Path(), options, default_split, stack).resolve_sources())
        _assign_unique_names([reader.source for reader in readers])
        for reader in readers:
            logger.info("Reading %s", reader.describe())
        yield Corpus(readers)


def detect_manifest(paths: Sequence[Path], options: ReaderOptions) -> Manifest:
    """Return a manifest that states everything that was detected. It includes other manifests."""
    sources = [Source(path=str(path)) for path in paths if is_manifest(path)]
    if others := [path for path in paths if not is_manifest(path)]:
        with open_corpus(others, options) as corpus:
            sources += [reader.source for reader in corpus.readers]
    return Manifest(sources=sources)


def _create_sources(paths: Sequence[Path], options: ReaderOptions) -> list[Source]:
    """Create a source for each path, except that aligned files together form one."""
    sources = {path: Source(path=str(path)) for path in paths}
    files = [create_entry(path, str(path)) for path in sources if path.is_file()]
    for part in find_parts(files, options)[0] if len(files) > 1 else ():
        if part.is_aligned:
            first, *targets = (entry.path for entry in part.entries)
            sources[first] = Source(
                path={options.src: str(first), options.tgt: [*map(str, targets)]}
            )
            for target in targets:
                del sources[target]
    return list(sources.values())


def _assign_unique_names(sources: list[Source]) -> None:
    """The names become file names and keys of metrics."""
    used_names: set[str] = set()
    for source in sources:
        base = re.sub(r"[^\w.-]+", "-", source.name or "").strip(".-")[:80] or str(source.split)
        candidates = (f"{base}-{number}" if number > 1 else base for number in count(1))
        source.name = next(name for name in candidates if name.lower() not in used_names)
        used_names.add(source.name.lower())


def _join_rows(row_lists: list[list[tuple[str, ...]]]) -> Iterator[tuple[str, ...]]:
    """Skip the rows that an earlier list has. Repeats within a list are part of a published set."""
    seen: set[tuple[str, ...]] = set()
    for rows in row_lists:
        keys = [tuple(map(normalize_text, row[:2])) for row in rows]
        yield from (row for row, key in zip(rows, keys, strict=True) if key not in seen)
        seen.update(keys)
