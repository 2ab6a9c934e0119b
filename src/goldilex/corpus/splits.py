"""A corpus after reading, and the files in which the pipeline stores it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, islice, takewhile, zip_longest
from pathlib import Path
from typing import NamedTuple

from goldilex.corpus.pairs import Pair
from goldilex.utils.files import (
    read_json,
    read_lines,
    read_pairs,
    write_json,
    write_lines,
    write_pairs,
)

NAMED_TEST_PREFIX = "tests/"


class TrainingSource(NamedTuple):
    name: str
    pairs: Iterable[Pair]
    weight: float = 1.0
    tag: str | None = None
    is_synthetic: bool = False


class EvaluationSet(NamedTuple):
    sources: list[str]
    references: list[list[str]]  # A complete list of lines for each translator. It may be empty.

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[str]]) -> EvaluationSet:
        """Each row is a source and its references. Shorter rows are padded with blank lines."""
        sources, *references = map(list, zip_longest(*rows, fillvalue=""))
        return cls(sources, references)


class Splits(NamedTuple):
    train: list[TrainingSource]
    evaluation_sets: dict[str, EvaluationSet]  # Keyed by dev, test and tests/NAME.


def write_splits(directory: Path, splits: Splits) -> int:
    """Return the number of training pairs. In sources.json, `pairs` is each source's count."""
    write_evaluation_sets(directory, splits.evaluation_sets)
    pair_counts = write_pairs(directory, "train", *(source.pairs for source in splits.train))
    rows = zip(splits.train, pair_counts, strict=True)
    write_json(directory / "sources.json", [s._asdict() | {"pairs": count} for s, count in rows])
    return sum(pair_counts)


def read_splits(directory: Path) -> Splits:
    """The training sources share one pass over the files, so they must be read in order."""
    pairs = read_pairs(directory, "train")
    train = [
        TrainingSource(**fields | {"pairs": islice(pairs, fields["pairs"])})
        for fields in read_json(directory / "sources.json")
    ]
    return Splits(train, read_evaluation_sets(directory))


def write_evaluation_sets(directory: Path, sets: Mapping[str, EvaluationSet]) -> None:
    for name, (sources, references) in sets.items():
        write_lines(directory / f"{name}.src", sources)
        for lines, path in zip(references, _iterate_reference_paths(directory, name), strict=False):
            write_lines(path, lines)


def read_evaluation_sets(directory: Path) -> dict[str, EvaluationSet]:
    named_tests = sorted(directory.glob(f"{NAMED_TEST_PREFIX}*.src"))
    sets = {}
    for name in ("dev", "test", *(NAMED_TEST_PREFIX + path.stem for path in named_tests)):
        paths = takewhile(Path.exists, _iterate_reference_paths(directory, name))
        references = [list(read_lines(path)) for path in paths]
        sets[name] = EvaluationSet(list(read_lines(directory / f"{name}.src")), references)
    return sets


def _iterate_reference_paths(directory: Path, name: str) -> Iterator[Path]:
    yield directory / f"{name}.tgt"
    yield from (directory / f"{name}.tgt.{number}" for number in count(2))
