"""The comparison of two revisions, in GitHub's Markdown."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from goldilex.evaluation.metrics import METRIC_NAMES
from goldilex.evaluation.significance import Ranking
from goldilex.evaluation.translations import MIN_SHARED_LINE_COUNT
from goldilex.utils.text import normalize_text
from goldilex.utils.urls import redact_urls

METRIC_ROWS = {  # Each metric's file, keys and format specification.
    "Test lines with spans intact (%)": ("bleu.test.spans_intact", ".1f"),
    "Test lines with numbers intact (%)": ("bleu.test.numbers_intact", ".1f"),
    "Pieces": ("imbalance.vocab", ",d"),
    "D": ("imbalance.D", ".3f"),
    "F95": ("imbalance.F95", ",d"),
    "mu": ("imbalance.mu", ".2f"),
    "Weights": ("train.weights", ",d"),
    "Kept pairs": ("clean.kept", ",d"),
}
MAX_QUOTE_LENGTH = 300


@dataclass(frozen=True)
class SplitDifference:
    rankings: dict[str, Ranking]  # Of the base and the head, by metric.
    line_count: int
    is_partial: bool  # Whether lines were omitted because only one revision has them.
    has_changed: bool  # Whether any translation differs.


@dataclass(frozen=True)
class Diff:
    params: dict[str, tuple[Any, Any]]  # The old and new value of each one that changed.
    metrics: tuple[dict[str, Any], dict[str, Any]]  # Those of each revision's first seed.
    # None for a split with too few shared lines. Empty if the base has no pipeline.
    splits: dict[str, SplitDifference | None]
    samples: list[tuple[str, ...]]
    metric: str = "bleu"
    # The inputs with edits that the head lacks, and the command that records each.
    unrecorded_inputs: dict[Path, str] = field(default_factory=dict)

    def get_deciding_split(self) -> tuple[str, SplitDifference] | None:
        """Return dev, or test if only that has enough shared lines."""
        return next(((name, split) for name, split in self.splits.items() if split), None)


def compute_change(ranking: Ranking) -> float:
    base, head = ranking.means
    return head.score - base.score


def render_diff(diff: Diff, method: str) -> str:
    blocks = [f"### Goldilex: {_format_headline(diff)}", method]
    for path, command in diff.unrecorded_inputs.items():
        blocks.append(
            f"An edit to {_format_code_span(str(path))} is not recorded, so this comparison "
            f"excludes it. To record it, run:\n\n    {' '.join(command.splitlines())}"
        )
    if diff.params:
        rows = [
            [_format_code_span(value) for value in (name, *values)]
            for name, values in sorted(diff.params.items())
        ]
        blocks.append(_format_table(["Parameter", "Before", "After"], rows))
    rows = [*_format_score_rows(diff), *_format_metric_rows(diff)]
    blocks.append(_format_table(["Metric", "Before", "After", "Change", "p"], rows))
    blocks += _format_notes(diff)
    if diff.samples:
        blocks += ["Some dev translations that changed:", _format_samples(diff.samples)]
    return "\n\n".join(blocks) + "\n"


def _format_headline(diff: Diff) -> str:
    if not diff.splits:
        return "the base has no pipeline, so there is nothing to compare with"
    if not (deciding := diff.get_deciding_split()):
        return "the dev and test sets changed, so the scores are not comparable"
    name, split = deciding
    if any(other.has_changed for other in diff.splits.values() if other):
        ranking = split.rankings[diff.metric]
        verdict = "significant" if ranking.worse else "inconclusive"
        return f"{name} {METRIC_NAMES[diff.metric]} {compute_change(ranking):+.2f}, {verdict}"
    if diff.unrecorded_inputs:
        return "an edit is not recorded, and the committed revisions translate identically"
    if diff.params or diff.metrics[0] != diff.metrics[1]:
        return "the translations are the same"
    return "no change"


def _format_score_rows(diff: Diff) -> Iterator[list[str]]:
    for metric in dict.fromkeys(("bleu", "chrf", diff.metric)):
        for name in ("dev", "test"):
            heading = f"{name.capitalize()} {METRIC_NAMES[metric]}"
            if split := diff.splits.get(name):
                change = compute_change(ranking := split.rankings[metric])
                scores = [f"{mean.score:.2f}" for mean in ranking.means]
                p = f"{min(ranking.p_values):.3f}" if change and ranking.has_verdict else ""
                yield [heading, *scores, f"{change:+.2f}" if change else "", p]
            else:  # The scores are on different text, so their difference has no meaning.
                values = _get_metric_values(diff, f"bleu.{name}.{metric}")
                yield [heading, *(_format_number(value, ".2f") for value in values), "", ""]


def _format_metric_rows(diff: Diff) -> Iterator[list[str]]:
    has_same_test = (test := diff.splits.get("test")) and not test.is_partial
    for name, (path, format_spec) in METRIC_ROWS.items():
        old, new = _get_metric_values(diff, path)
        is_comparable = None not in (old, new) and (has_same_test or ".test." not in path)
        change = format(new - old, f"+{format_spec}") if is_comparable and old != new else ""
        yield [name, _format_number(old, format_spec), _format_number(new, format_spec), change, ""]


def _format_notes(diff: Diff) -> Iterator[str]:
    for name, split in diff.splits.items():
        if split is None:
            yield f"The revisions share fewer than {MIN_SHARED_LINE_COUNT} {name} lines."
        elif split.is_partial:
            yield (
                f"The {name} set changed, so both revisions are scored on the "
                f"{split.line_count:,} lines that they share."
            )
    if (deciding := diff.get_deciding_split()) and deciding[1].has_changed:
        ranking = deciding[1].rankings[diff.metric]
        if ranking.has_verdict:
            yield (
                "Scores are means over seeds: {} before, and {} after. p allows for the sampling "
                "of sentences and for the variance between seeds.".format(*ranking.seed_counts)
            )
        if not ranking.worse:
            yield ranking.format_inconclusive_reason()


def _get_metric_values(diff: Diff, path: str) -> list[Any]:
    """Return the old and new value, with None where a revision lacks that metric."""
    values: list[Any] = list(diff.metrics)
    for key in path.split("."):
        values = [(value or {}).get(key) for value in values]
    return values


def _format_number(value: float | None, format_spec: str) -> str:
    return "" if value is None else format(value, format_spec)


def _format_table(headings: list[str], rows: list[list[str]]) -> str:
    alignments = ["---", *["---:"] * (len(headings) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, alignments, *rows))


def _format_code_span(value: object) -> str:
    """In a code span nothing is markup or a mention. The value cannot end the span or its cell."""
    text = normalize_text(json.dumps(value, ensure_ascii=False, default=str).strip('"'))
    text = redact_urls(text)[:MAX_QUOTE_LENGTH]
    return "`{}`".format(text.replace("`", "\\u0060").replace("|", "\\u007c") or '""')


def _format_samples(samples: list[tuple[str, ...]]) -> str:
    """Format a code block. Each line starts with a label, so no text can close the fence."""
    labels = ("  source:    ", "  reference: ", "- before:    ", "+ after:     ")
    blocks = (
        "\n".join(
            label + normalize_text(text)[:MAX_QUOTE_LENGTH]
            for label, text in zip(labels, sample, strict=True)
        )
        for sample in samples
    )
    return "```diff\n{}\n```".format("\n\n".join(blocks))
