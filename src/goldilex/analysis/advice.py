"""Choosing the vocabulary size.

A merge that occurs n times shortens the text by n tokens, and creates a class with n examples.
Merges come in descending order of n, so the size that minimizes `tokens + threshold * size` is the
one at which new classes fall below `threshold` examples. Unlike a quantile of the class counts,
that size is continuous in the corpus, and rare characters do not affect it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

from goldilex.analysis.survey import (
    CANDIDATE_SIZES,
    STUDY_SIZES,
    SizeStatistics,
    SizeSummary,
    summarize_sizes,
    survey_sizes,
)
from goldilex.config.survey import SurveyParams
from goldilex.tokenization.bpe import get_min_vocabulary_size, learn_merges
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.tokenization.vocabulary import Vocabulary
from goldilex.utils.interpolation import interpolate_log_log

# docs/advice.md has the measurements behind these.
BASE_THRESHOLD = 20
# Multiples of BASE_THRESHOLD by target words, interpolated on logarithmic scales. A small corpus is
# trained for more epochs and with BPE dropout, so its classes need fewer examples.
THRESHOLD_FACTORS = {35_000: 0.25, 250_000: 1, 4_000_000: 1, 1_600_000_000: 20}
PAPER_THRESHOLD = 250
RANGE_FACTOR = 2.5  # Thresholds this far apart give sizes that score about the same.
RECIPE_NAMES = {"auto": "the default recipe", "paper": "the study's model"}


class Advice(TypedDict):
    vocab: int
    src_vocab: int  # The same criterion, applied to the source side.
    reason: str
    recipe: str
    threshold: int  # The number of examples that a merge needs.
    range: list[int]  # The smallest and the largest size that are likely to be as good.
    rule: int | None  # The size that the study's rule selects, if any.
    min_count: int
    min_share: float
    smallest: int  # The minimum size that covers the characters of either side.
    largest: int  # The maximum size that the target text supports, up to survey.max_vocab.
    is_capped: bool  # Whether survey.max_vocab determined `largest`.
    sizes: list[SizeSummary]


@dataclass
class SideSurvey:
    text: TokenizedText
    merges: Vocabulary
    params: SurveyParams

    @cached_property
    def rows(self) -> list[SizeStatistics]:
        """The statistics of each size, characters first."""
        return survey_sizes(self.text, self.merges, self.params)

    @property
    def candidates(self) -> list[SizeStatistics]:
        """Smaller sizes lose BLEU however frequent their classes are."""
        return [row for row in self.rows[1:] if row["vocab"] in CANDIDATE_SIZES] or self.rows[-1:]

    def select_size(self, threshold: float) -> int:
        """Return the size at which a new piece has fewer than `threshold` examples."""
        sentence_count = len(self.text.sentences)
        return min(
            self.candidates, key=lambda row: row["mu"] * sentence_count + threshold * row["vocab"]
        )["vocab"]


def survey_sides(
    source: TokenizedText, target: TokenizedText, params: SurveyParams, is_joint: bool
) -> tuple[SideSurvey, SideSurvey]:
    """Learn the merges of both sides."""
    joint_merges = learn_merges(target, params.max_vocab, source) if is_joint else None

    def survey_side(text: TokenizedText) -> SideSurvey:
        return SideSurvey(text, joint_merges or learn_merges(text, params.max_vocab), params)

    return survey_side(source), survey_side(target)


def advise_vocabulary_size(source: SideSurvey, target: SideSurvey, params: SurveyParams) -> Advice:
    """Choose the target's size, which must also hold the source's characters, and the source's."""
    rows, candidates, merges = target.rows, target.candidates, target.merges
    min_source_size = get_min_vocabulary_size(source.text.types)
    rule_size = max((row["vocab"] for row in candidates if row["meets_rule"]), default=None)
    threshold = PAPER_THRESHOLD if params.recipe == "paper" else compute_threshold(target.text)
    vocab = target.select_size(threshold)
    reason = (
        f"beyond that size, a new piece has fewer than {threshold} training examples, which is "
        f"too few for {RECIPE_NAMES[params.recipe]}"
    )
    if vocab == candidates[-1]["vocab"]:
        reason = "it is the largest size available for this corpus"
    if vocab < min_source_size:
        reason = f"the source's characters need that many, though {vocab:,} would suit the target"
        vocab = min_source_size
    return Advice(
        vocab=vocab,
        src_vocab=vocab if source.merges is merges else source.select_size(threshold),
        reason=f"Use {vocab:,} pieces: {reason}.",
        recipe=params.recipe,
        threshold=threshold,
        range=[
            max(min_source_size, target.select_size(threshold * factor))
            for factor in (RANGE_FACTOR, 1 / RANGE_FACTOR)
        ],
        rule=rule_size,
        min_count=params.min_count,
        min_share=params.min_share,
        smallest=max(min_source_size, rows[0]["vocab"]),
        largest=len(merges),
        is_capped=len(merges) >= params.max_vocab,
        sizes=summarize_sizes(rows, vocab),
    )


def compute_threshold(target: TokenizedText, base: int = BASE_THRESHOLD) -> int:
    """Return the number of examples that the default recipe needs for a new piece."""
    word_count = int(target.counts @ target.count_type_words())
    return round(base * interpolate_log_log(word_count, THRESHOLD_FACTORS))


def format_advice(advice: Advice) -> str:
    """Format the statistics of each size as a table, followed by the recommendation."""
    lines = [
        f"{'vocab':>10} {'classes':>8} {'D':>6} {'F95':>7} {'mu':>7} "
        f"{str(advice['min_count']) + '+':>7} {'Renyi':>6} {'utility':>9}"
    ]
    for index, row in enumerate(advice["sizes"]):
        name = f"{row['vocab']:,}" if index else f"char {row['vocab']:,}"
        renyi = "" if row["renyi"] is None else f"{row['renyi']:.3f}"
        utility = "" if row["utility"] is None else f"{row['utility']:.1e}"
        marker = "<- advised" if row["vocab"] == advice["vocab"] else ""
        lines.append(
            f"{name:>10} {row['classes']:8,} {row['D']:6.3f} {row['F95']:7,} {row['mu']:7.1f} "
            f"{row['frequent']:7.1%} {renyi:>6} {utility:>9}  {marker}".rstrip()
        )
    if advice["largest"] < STUDY_SIZES[-1]:
        lines.append(format_size_limit(advice))
    criterion = (
        f"{100 * advice['min_share']:g}% of the classes with {advice['min_count']:,} examples"
    )
    outcome = f"selects {advice['rule']:,} pieces" if advice["rule"] else "accepts no size"
    lines += ["", f"The study's rule ({criterion}) {outcome}."]
    lines.append(f"The source side's size (bpe.src_vocab: auto) is {advice['src_vocab']:,} pieces.")
    if len(set(advice["range"])) > 1:
        lines.append("Sizes from {:,} to {:,} are likely to score alike.".format(*advice["range"]))
    return "\n".join([*lines, advice["reason"]])


def format_size_limit(advice: Advice) -> str:
    if advice["is_capped"]:
        return f"survey.max_vocab limits the vocabulary to {advice['largest']:,} pieces."
    return f"The corpus supports at most {advice['largest']:,} pieces."
