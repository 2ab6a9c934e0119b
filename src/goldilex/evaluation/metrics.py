"""BLEU and chrF by sacreBLEU, and MacroF1, on plain text."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from goldilex.evaluation.sanity import compute_intact_shares
from goldilex.evaluation.significance import BootstrapScores
from goldilex.utils.errors import GoldilexError
from goldilex.utils.languages import get_base_language, get_script
from goldilex.utils.text import has_text

RESAMPLE_COUNT = 1000
BOOTSTRAP_SEED = 12345  # sacreBLEU's default, so intervals match its command line.
DECIMAL_PLACES = 4
METRIC_NAMES = {"bleu": "BLEU", "chrf": "chrF", "chrf++": "chrF++"}
# Up to these scores, matches of punctuation and frequent words decide the order of two models.
MIN_SCORES = {"bleu": 3.0, "chrf": 10.0, "chrf++": 10.0}
MIN_RELIABLE_BLEU = 10  # A weaker model is usually judged by chrF.

# sacreBLEU selects a tokenizer for zh, ja and ko. Its default would not split these scripts.
TOKENIZERS_BY_SCRIPT = dict.fromkeys(("Hans", "Hant"), "zh") | dict.fromkeys(
    ("Thai", "Laoo", "Khmr", "Mymr", "Tibt"), "char"
)


class DevScore(NamedTuple):
    bleu: float
    chrf: float
    length_ratio: float  # Tokens in the hypotheses, divided by tokens in the references.

    @property
    def total(self) -> float:
        """BLEU alone is noisy near 0, and chrF favours length."""
        return self.bleu + self.chrf


def compute_metrics(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    sources: Sequence[str],
    lang: str,
) -> dict[str, float | str]:
    """Compute each metric with its 95% interval (±), signature and copy-the-source baseline.

    `references` contains one complete list of reference lines for each translator.
    """
    for reference in references:
        if len(reference) != len(hypotheses):
            raise GoldilexError(
                f"there are {len(hypotheses)} translations but {len(reference)} references"
            )
    reference_sets = _mask_blank_references(references)
    bleu = _create_bleu(reference_sets, lang)
    scores: dict[str, float | str] = {}
    for name, metric in {"bleu": bleu, "chrf": CHRF(references=reference_sets)}.items():
        copy_baseline = metric.corpus_score(sources, None)
        result = _run_bootstrap(metric, hypotheses)
        vars(metric).update(n_bootstrap=RESAMPLE_COUNT, seed=BOOTSTRAP_SEED)  # For the signature.
        scores[name] = round(result.score, DECIMAL_PLACES)
        scores[f"{name}_ci"] = round(result.interval, DECIMAL_PLACES)
        scores[f"{name}_copy"] = round(copy_baseline.score, DECIMAL_PLACES)
        scores[f"{name}_signature"] = metric.get_signature().format()
    scores["macro_f1"] = round(_compute_macro_f1(bleu, hypotheses, references), DECIMAL_PLACES)
    shares = compute_intact_shares(sources, hypotheses)
    return scores | {name: round(share, DECIMAL_PLACES) for name, share in shares.items()}


def create_scorer(reference: Sequence[str], lang: str) -> Callable[[Sequence[str]], DevScore]:
    bleu, chrf = _create_bleu([reference], lang), CHRF(references=[reference])

    def score_hypotheses(hypotheses: Sequence[str]) -> DevScore:
        result = bleu.corpus_score(hypotheses, None)
        return DevScore(result.score, chrf.corpus_score(hypotheses, None).score, result.ratio)

    return score_hypotheses


def compute_score(
    metric: str, hypotheses: Sequence[str], references: Sequence[Sequence[str]], lang: str
) -> float:
    """`metric` is a key of METRIC_NAMES."""
    return _create_metric(metric, references, lang).corpus_score(hypotheses, None).score


def resample_score(
    metric: str, hypotheses: Sequence[str], references: Sequence[Sequence[str]], lang: str
) -> BootstrapScores:
    return _run_bootstrap(_create_metric(metric, references, lang), hypotheses)


def compute_min_score(metric: str, copy_score: float) -> float:
    """Return the score up to which a model counts as undertrained."""
    return max(MIN_SCORES[metric], copy_score)


def create_word_splitter(lang: str) -> Callable[[str], list[str]]:
    """Return BLEU's tokenizer for `lang`."""
    bleu = _create_bleu([[""]], lang)
    return lambda text: bleu._preprocess_segment(text).split()


def _create_metric(metric: str, references: Sequence[Sequence[str]], lang: str) -> Metric:
    reference_sets = _mask_blank_references(references)
    if metric == "bleu":
        return _create_bleu(reference_sets, lang)
    return CHRF(word_order=metric.count("+"), references=reference_sets)


def _mask_blank_references(references: Sequence[Sequence[str]]) -> Any:
    """A blank line would count as a reference of length 0 and weaken the brevity penalty."""
    rows = (
        [line if has_text(line) or not any(map(has_text, row)) else None for line in row]
        for row in zip(*references, strict=True)
    )
    return list(zip(*rows, strict=True))


def _create_bleu(references: Sequence[Sequence[str]], lang: str) -> BLEU:
    tokenize = TOKENIZERS_BY_SCRIPT.get(get_script(lang))
    return BLEU(tokenize=tokenize, trg_lang=get_base_language(lang), references=references)


def _run_bootstrap(metric: Metric, hypotheses: Sequence[str]) -> BootstrapScores:
    """Run sacreBLEU's bootstrap, one resample at a time.

    Its own implementation stores all resamples (110 MB per 1,000 lines), and fails if only some of
    them score zero.
    """
    statistics = np.array(
        metric._extract_corpus_statistics(hypotheses, None)
    )  # [lines, statistics]
    generator = np.random.default_rng(BOOTSTRAP_SEED)
    resamples = (
        statistics[generator.choice(len(statistics), len(statistics))]
        for _ in range(RESAMPLE_COUNT)
    )

    def compute_score(lines: np.ndarray) -> float:
        return metric._compute_score_from_stats(lines.sum(axis=0).tolist()).score

    return BootstrapScores(compute_score(statistics), [compute_score(lines) for lines in resamples])


def _compute_macro_f1(
    bleu: BLEU, hypotheses: Sequence[str], references: Sequence[Sequence[str]]
) -> float:
    """Return the mean F1 over BLEU's word types, which weights rare and frequent words equally."""
    matches: Counter[str] = Counter()
    occurrences: Counter[str] = Counter()  # In translations and references together.
    for lines in zip(hypotheses, *references, strict=True):
        predicted, *reference_counts = (
            Counter(bleu._preprocess_segment(line).split()) for line in lines
        )
        expected = reduce(or_, reference_counts)  # As in BLEU, the maximum over references.
        matches.update(predicted & expected)
        occurrences.update(predicted + expected)
    return 100 * fmean([2 * matches[word] / count for word, count in occurrences.items()] or [0])
