"""The stored results of one run, from which a report is generated."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from goldilex.analysis.advice import Advice
from goldilex.evaluation.class_bias import ClassScore
from goldilex.utils.files import read_json, write_json

SAMPLE_COUNT = 8
DROPPED_EXAMPLE_COUNT = 5


@dataclass(frozen=True)
class RunRecord:
    src: str
    tgt: str
    advice: Advice
    metrics: dict[str, Any]  # The content of each JSON file in metrics/, by its stem.
    counts: list[int]  # Training counts of the target classes, in descending order.
    classes: list[ClassScore]  # On the test set.
    curve: list[dict[str, float]]
    rates: list[float]  # The learning rate at each update.
    dropped: list[dict[str, Any]]  # Examples of dropped pairs, for each reason.
    samples: list[list[str]]  # Source, reference and translation, from dev.

    @property
    def vocab(self) -> int:
        return self.metrics["imbalance"]["vocab"]

    @property
    def bits_per_byte(self) -> float:
        """The dev loss of the model that was saved."""
        average = self.metrics["average"]
        return average["dev_bits_per_byte"][average["saved"]]

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        fields = read_json(path)
        fields["classes"] = [ClassScore(*score) for score in fields["classes"]]
        return cls(**fields)


def select_dropped(pairs: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the first pairs that were dropped for each reason."""
    by_reason: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for pair in pairs:
        if len(examples := by_reason[pair["reason"]]) < DROPPED_EXAMPLE_COUNT:
            examples.append(pair)
    return [pair for examples in by_reason.values() for pair in examples]


def select_samples(*columns: list[str]) -> list[list[str]]:
    """Return evenly spaced rows, so that the selection does not depend on quality."""
    rows = [list(row) for row in zip(*columns, strict=True)]
    step = max(1, len(rows) // SAMPLE_COUNT)
    return rows[step // 2 :: step][:SAMPLE_COUNT]
