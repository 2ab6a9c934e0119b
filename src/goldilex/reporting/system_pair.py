"""The report of `goldilex compare`: two systems' translations of the same lines."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from pathlib import Path

import regex

from goldilex.evaluation.breakdown import (
    Bucket,
    score_by_frequency,
    score_by_length,
    select_changed_lines,
)
from goldilex.evaluation.metrics import METRIC_NAMES, compute_score
from goldilex.evaluation.significance import SIGNIFICANCE_LEVEL, Ranking
from goldilex.evaluation.translations import TranslatedSplit
from goldilex.reporting.page import write_template

CHANGED_LINE_COUNT = 50
MAX_QUOTE_LENGTH = 2000
# A word, or one grapheme cluster of anything else, including the scripts that have no spaces.
TOKEN_PATTERN = regex.compile(
    r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]]+|\X", regex.VERSION1
)

Table = list[dict[str, str]]


class SystemPair:
    def __init__(
        self,
        names: list[str],
        systems: list[TranslatedSplit],
        metric: str,
        language: str,
        training_lines: Iterable[str] | None,
    ) -> None:
        """Without `training_lines`, words are counted in the references."""
        self.names, self.systems, self.metric, self.language = names, systems, metric, language
        self.rankings = {
            key: Ranking([[system.resample_score(key, language)] for system in systems])
            for key in METRIC_NAMES
        }
        by_length = score_by_length(systems, metric, language)
        counted_lines = systems[0].references[0] if training_lines is None else training_lines
        by_frequency = score_by_frequency(systems, counted_lines, language)
        counted_text = "references" if training_lines is None else "training text"
        self.tables: dict[str, Table] = {
            f"Scores on {len(systems[0].sources):,} lines, with 95% confidence intervals": [
                self._format_score_row(key) for key in METRIC_NAMES
            ],
            f"{METRIC_NAMES[metric]} by the length of the reference": [
                _format_bucket(bucket, "Words", "Lines") for bucket in by_length
            ],
            f"F1 of words, by their count in the {counted_text}": [
                _format_bucket(bucket, "Count", "Words") for bucket in by_frequency
            ],
        }

    def format_conclusion(self) -> list[str]:
        ranking, metric_name = self.rankings[self.metric], METRIC_NAMES[self.metric]
        gap, p = abs(ranking.means[0].score - ranking.means[1].score), min(ranking.p_values)
        verdict = "significant" if p < SIGNIFICANCE_LEVEL else "not significant"
        return [
            f"{'AB'[ranking.leader]} scores {gap:.2f} {metric_name} higher, which is {verdict}."
            if gap
            else f"A and B have the same {metric_name}.",
            "p is from a paired bootstrap of the lines. It compares these two outputs, and does "
            "not allow for the variance between training runs; sweep and diff do.",
        ]

    def write_page(self, path: Path) -> None:
        lines = select_changed_lines(self.systems[0], self.systems[1], CHANGED_LINE_COUNT)
        write_template(path, "system_pair.html", pair=self, lines=lines, mark=mark_differences)

    def _format_score_row(self, metric: str) -> dict[str, str]:
        first, second = self.rankings[metric].means
        sources, references, _ = self.systems[0]
        row = {
            "Metric": METRIC_NAMES[metric],
            "A": f"{first.score:.2f} ± {first.interval:.2f}",
            "B": f"{second.score:.2f} ± {second.interval:.2f}",
            "B - A": f"{second.score - first.score:+.2f}",
            "p": f"{min(self.rankings[metric].p_values):.3f}",
        }
        if any(sources):
            copy_score = compute_score(metric, sources, references, self.language)
            row["Copying the source"] = f"{copy_score:.2f}"
        return row


def mark_differences(first: str, second: str) -> Iterator[list[tuple[str, bool]]]:
    """Yield each text as consecutive parts, each with whether the other text lacks it."""
    one, other = (TOKEN_PATTERN.findall(text[:MAX_QUOTE_LENGTH]) for text in (first, second))
    # Spaces must not anchor a match by themselves.
    operations = SequenceMatcher(str.isspace, one, other, autojunk=False).get_opcodes()
    yield [("".join(one[i:j]), tag != "equal") for tag, i, j, _, _ in operations if j > i]
    yield [("".join(other[i:j]), tag != "equal") for tag, _, _, i, j in operations if j > i]


def _format_bucket(bucket: Bucket, label_heading: str, size_heading: str) -> dict[str, str]:
    first, second = bucket.scores
    return {
        label_heading: bucket.label,
        size_heading: f"{bucket.size:,}",
        "A": f"{first:.1f}",
        "B": f"{second:.1f}",
        "B - A": f"{second - first:+.1f}",
    }
