"""Ranking the configurations that were trained on one corpus, by dev score only."""

from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, NamedTuple

from goldilex.analysis.advice import Advice
from goldilex.evaluation.metrics import METRIC_NAMES, compute_min_score
from goldilex.evaluation.significance import BootstrapScores, Ranking, average_scores
from goldilex.reporting.record import RunRecord

VOCAB = "bpe.vocab"


class Run(NamedTuple):
    name: str  # Of its DVC experiment.
    seed: int | None
    record: RunRecord
    dev: BootstrapScores  # This and the following are in the comparison's metric.
    test: float
    dev_copy: float  # The score of copying the source.
    test_copy: float

    def get_measurements(self) -> dict[str, float]:
        metrics = self.record.metrics
        return {
            "dev_score": self.dev.score,
            "test_score": self.test,
            **{f"test_{key}": metrics["bleu"]["test"][key] for key in ("bleu", "chrf", "macro_f1")},
            "dev_bits_per_byte": self.record.bits_per_byte,
        }


@dataclass(frozen=True)
class Trial:
    """One configuration, trained once for each seed."""

    values: dict[str, Any]  # Of the parameters that vary within the comparison.
    runs: list[Run]

    @property
    def record(self) -> RunRecord:
        """The first seed's, so that the choice does not depend on the scores."""
        return self.runs[0].record

    @property
    def dev(self) -> BootstrapScores:
        return average_scores([run.dev for run in self.runs])

    @property
    def actual_values(self) -> dict[str, Any]:
        """`values`, with the size that the corpus supports in place of the requested one."""
        if VOCAB not in self.values:
            return self.values
        is_characters = self.record.vocab == self.record.advice["sizes"][0]["vocab"]
        return self.values | {VOCAB: "char" if is_characters else self.record.vocab}

    @property
    def label(self) -> str:
        size, others = (values := dict(self.actual_values)).pop(VOCAB, None), format_values(values)
        return ", ".join(filter(None, [f"{size:,}" if isinstance(size, int) else size, others]))

    @property
    def description(self) -> str:
        """`label` as a noun phrase."""
        if VOCAB not in self.values:
            return self.label or "the project's parameters"
        size, *others = self.label.split(", ")
        return ", ".join(["characters" if size == "char" else f"{size} pieces", *others])

    def summarize_runs(self) -> dict[str, tuple[float, float | None]]:
        """Return each measurement's mean, and its standard deviation if there are several seeds."""
        rows = [run.get_measurements() for run in self.runs]
        columns = {key: [row[key] for row in rows] for key in rows[0]}
        return {key: (fmean(xs), stdev(xs) if xs[1:] else None) for key, xs in columns.items()}


class Comparison:
    def __init__(
        self, trials: list[Trial], metric: str = "bleu", corpus_values: dict[str, Any] | None = None
    ) -> None:
        """`corpus_values` distinguishes this comparison from the others of its sweep."""
        self.is_by_size = all(trial.values.keys() == {VOCAB} for trial in trials)
        self.trials = sorted(trials, key=lambda t: t.record.vocab if VOCAB in t.values else 0)
        self.metric, self.metric_name = metric, METRIC_NAMES[metric]
        self.corpus_values = corpus_values or {}
        min_score = compute_min_score(metric, trials[0].runs[0].dev_copy)
        self.ranking = Ranking([[run.dev for run in t.runs] for t in self.trials], min_score)
        self.leader = self.trials[self.ranking.leader]
        self.worse = [self.trials[index] for index in self.ranking.worse]
        self.advice: Advice = self.leader.record.advice
        self.pair_count: int = self.leader.record.metrics["clean"]["kept"]

    @property
    def title(self) -> str:
        values = {k: value for k, value in self.corpus_values.items() if k != "corpus.size"}
        return ", ".join(
            filter(None, [f"{self.pair_count:,} training pairs", format_values(values)])
        )

    @property
    def label_heading(self) -> str:
        return "Pieces" if self.is_by_size else "Configuration"

    def get_p_value(self, trial: Trial) -> float | None:
        if trial is self.leader or not self.ranking.has_verdict:
            return None
        return self.ranking.p_values[self.trials.index(trial)]

    def format_table(self) -> list[dict[str, str]]:
        rows = [self._format_row(trial) for trial in self.trials]
        return [{key: row[key] for key in row if any(r[key] for r in rows)} for row in rows]

    def _format_row(self, trial: Trial) -> dict[str, str]:
        metrics, summary, p = trial.record.metrics, trial.summarize_runs(), self.get_p_value(trial)

        def format_mean(key: str) -> str:
            mean, deviation = summary[key]
            return f"{mean:.1f}" + ("" if deviation is None else f" ({deviation:.2f})")

        return {
            self.label_heading: trial.label,
            "Seeds": str(len(trial.runs)),
            f"Dev {self.metric_name}": format_mean("dev_score"),
            "95% CI": f"± {trial.dev.interval:.1f}",
            "p": "" if p is None else f"{p:.3f}",
            "Bits/byte": f"{summary['dev_bits_per_byte'][0]:.3f}",
            "Test BLEU": format_mean("test_bleu"),
            "Test chrF": format_mean("test_chrf"),
            f"Test {self.metric_name}": format_mean("test_score"),
            "MacroF1": f"{summary['test_macro_f1'][0]:.1f}",
            "Weights": f"{metrics['train']['weights']:,}",
            "Updates": f"{metrics['train']['steps']:,}",
            "D": f"{metrics['imbalance']['D']:.3f}",
            "F95": f"{metrics['imbalance']['F95']:,}",
            "mu": f"{metrics['imbalance']['mu']:.1f}",
        }

    def format_caption(self) -> str:
        sentences = ["The 95% confidence interval (CI) is from resampling the dev sentences."]
        if self.ranking.degrees_of_freedom:
            sentences.append(
                "Scores are means over seeds, with standard deviations in parentheses."
            )
        if self.ranking.has_verdict and len(self.trials) > 1:
            sentences.append(
                "p tests the gap to the best dev score, and allows for the sampling of sentences, "
                "the variance between seeds and the number of comparisons."
            )
        return " ".join([*sentences, self.format_copy_scores()])

    def format_copy_scores(self) -> str:
        run = self.leader.runs[0]
        return (
            f"Copying the source scores {run.dev_copy:.1f} {self.metric_name} on dev and "
            f"{run.test_copy:.1f} on test."
        )

    def format_conclusion(self) -> list[str]:
        """Return a sentence that states the result, followed by its qualifications."""
        leader, ranking = self.leader, self.ranking
        dev, test = (leader.summarize_runs()[f"{split}_score"][0] for split in ("dev", "test"))
        scores = f"{dev:.1f} {self.metric_name} on dev and {test:.1f} on test"
        if len(self.trials) == 1:
            return [f"With {leader.description}, the model scores {scores}.", *self._cite_advice()]
        if ranking.is_undertrained:
            return [
                f"Inconclusive: the highest dev {self.metric_name} is only {dev:.1f}.",
                ranking.format_inconclusive_reason(),
                "Train for longer or on more text"
                + (", or compare with --metric chrf." if self.metric == "bleu" else "."),
            ]
        if ranking.best is not None:
            sentences = [
                f"The winner is {leader.description}, with {scores}.",
                "All others are significantly worse.",
            ]
        else:
            others = [trial for trial in self.trials if trial is not leader]
            groups = {
                "Not significantly worse": [t.label for t in others if t not in self.worse],
                "Significantly worse": [trial.label for trial in self.worse],
            }
            sentences = [
                f"Inconclusive: the leader is {leader.description}, with {scores}.",
                *(f"{name}: {'; '.join(labels)}." for name, labels in groups.items() if labels),
                ranking.format_inconclusive_reason(),
            ]
        return [*sentences, *self._cite_advice(), *self._note_edge()]

    def _cite_advice(self) -> list[str]:
        if not self.is_by_size:
            return []
        vocab = self.advice["vocab"]
        # The source's characters can raise the advice above the target's largest size.
        trained_size = min(vocab, self.advice["largest"])
        advised = next((t for t in self.trials if t.record.vocab == trained_size), None)
        if advised is None:
            return [f"The advised size, {vocab:,}, was not trained."]
        if advised is self.leader:
            return ["It has the advised size."]
        return [f"The advised {vocab:,} is {self.leader.dev.score - advised.dev.score:.1f} behind."]

    def _note_edge(self) -> list[str]:
        vocab = self.leader.record.vocab
        if self.is_by_size and self.leader is self.trials[-1] and vocab < self.advice["largest"]:
            return ["The largest size leads, so a larger one may be better still."]
        if self.is_by_size and self.leader is self.trials[0] and self.leader.label != "char":
            return ["The smallest size leads, so a smaller one may be better still."]
        return []


def format_values(values: dict[str, Any]) -> str:
    """Format parameters as `-S` takes them."""
    texts = {True: "true", False: "false", None: "null"}
    return ", ".join(
        f"{name}={texts[value] if value is None or isinstance(value, bool) else value}"
        for name, value in values.items()
    )
