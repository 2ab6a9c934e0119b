"""The outputs of one run, and the comparison of two revisions' runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from goldilex.config.loading import PARAMS_PATH, read_yaml
from goldilex.corpus.manifest import is_public
from goldilex.corpus.splits import read_evaluation_sets
from goldilex.evaluation.metrics import compute_min_score, compute_score
from goldilex.evaluation.significance import Ranking
from goldilex.evaluation.translations import TranslatedSplit, select_shared_lines
from goldilex.reporting.markdown import SplitDifference
from goldilex.utils.files import read_json, read_lines

SAMPLE_COUNT = 3
SPLITS = ("dev", "test")


@dataclass(frozen=True)
class RunResult:
    language: str
    is_public: bool
    splits: dict[str, TranslatedSplit]
    metrics: dict[str, Any]  # The content of each JSON file in metrics/, by its stem.

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Read only the files that every release writes, since the base may use an old one."""
        corpus = read_yaml(directory / PARAMS_PATH)["corpus"]
        outputs = directory / "data/generated"
        if not outputs.is_dir():  # Release 0.3.0 and earlier write directly to data/.
            outputs = outputs.parent
        splits = {split: read_translated_split(outputs, split) for split in SPLITS}
        metrics = {path.stem: read_json(path) for path in directory.glob("metrics/*.json")}
        return cls(corpus["tgt"], is_public(directory / corpus["path"]), splits, metrics)


def read_translated_split(outputs: Path, split: str) -> TranslatedSplit:
    translations = list(read_lines(outputs / f"decode/{split}.hyp"))
    return TranslatedSplit(*read_evaluation_sets(outputs / "clean")[split], translations)


def compare_split(
    base: list[RunResult], head: list[RunResult], split: str, metric: str
) -> SplitDifference | None:
    """Score each seed of both revisions on the lines that they share, or return None if too few."""
    splits = [result.splits[split] for result in base + head]
    if (shared := select_shared_lines(splits)) is None:
        return None
    language, sides = head[0].language, (shared[: len(base)], shared[len(base) :])
    rankings = {}
    for key in dict.fromkeys(("bleu", "chrf", metric)):
        copy_score = compute_score(key, shared[0].sources, shared[0].references, language)
        scores = [[run.resample_score(key, language) for run in side] for side in sides]
        rankings[key] = Ranking(scores, compute_min_score(key, copy_score))
    return SplitDifference(
        rankings,
        line_count=len(shared[0].sources),
        is_partial=shared != splits,
        has_changed=any(old != new for old, new in zip(*sides, strict=False)),
    )


def sample_changed_translations(base: RunResult, head: RunResult) -> list[tuple[str, ...]]:
    """Return evenly spaced (source, reference, old, new) rows of dev, if the corpus is public."""
    shared = select_shared_lines([base.splits["dev"], head.splits["dev"]])
    if not (base.is_public and head.is_public and shared):
        return []
    old, new = shared
    rows = zip(new.sources, new.references[0], old.translations, new.translations, strict=True)
    changed = [row for row in rows if row[2] != row[3]]
    return [*changed[:: max(1, len(changed) // SAMPLE_COUNT)][:SAMPLE_COUNT]]
