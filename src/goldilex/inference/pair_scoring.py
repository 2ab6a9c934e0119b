"""Encoding preprocessed text, and scoring a target as a translation of its source."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from goldilex.inference.backends.protocol import Hypothesis, compute_length_penalty
from goldilex.inference.batching import BatchedBackend
from goldilex.models.model_directory import ModelDirectory
from goldilex.tokenization.pretokenization import tokenize_block
from goldilex.tokenization.sequences import Sequences
from goldilex.tokenization.special_ids import MAX_SEQUENCE_LENGTH


class Translation(NamedTuple):
    """A target text and its scores, which are None if the model did not score the pair."""

    text: str
    score: float | None  # `log_prob` divided by the length penalty. It ranks translations.
    log_prob: float | None  # Natural logarithm, over the text's pieces and </s>.


class PairScorer:
    def __init__(self, directory: ModelDirectory, backend: BatchedBackend) -> None:
        self.directory, self.config, self.backend = directory, directory.config, backend

    def encode_sources(self, texts: Sequence[str]) -> Sequences:
        words = tokenize_block(texts, self.config.src, self.config.src_rules)
        return self.directory.source_vocabulary.encode(words, max_length=None)

    def score_targets(
        self,
        sources: Sequences,
        texts: Sequence[str],
        alpha: float,
        hypotheses: Sequence[Hypothesis] = (),
    ) -> list[Translation]:
        """Score the canonical encoding of each text. Its hypothesis usually has that score."""
        words = tokenize_block(texts, self.config.tgt, self.config.tgt_rules)
        targets = self.directory.target_vocabulary.encode(words, max_length=None)
        log_probs: list[float | None] = [None] * len(texts)
        for index, (hypothesis, ids) in enumerate(zip(hypotheses, targets, strict=False)):
            if hypothesis.ids == ids:
                log_probs[index] = hypothesis.log_prob
        is_scorable = (sources.lengths > 0) & (sources.lengths <= MAX_SEQUENCE_LENGTH)
        is_scorable &= targets.lengths <= self.config.max_target_length
        indices = np.flatnonzero(is_scorable & np.array([p is None for p in log_probs], bool))
        computed = self.backend.compute_log_probs(sources.take(indices), targets.take(indices))
        for index, log_prob in zip(indices.tolist(), computed, strict=True):
            log_probs[index] = log_prob
        penalties = [compute_length_penalty(n + 1, alpha) for n in targets.lengths.tolist()]
        return [
            Translation(text, log_prob and log_prob / penalty, log_prob)
            for text, log_prob, penalty in zip(texts, log_probs, penalties, strict=True)
        ]

    def rank_targets(
        self,
        sources: Sequences,
        candidates: Sequence[Sequence[str]],
        alpha: float,
        hypotheses: Sequence[Hypothesis] = (),
    ) -> list[list[Translation]]:
        """Sort each source's candidates, best first. `hypotheses` follows all of them in order."""
        counts = list(map(len, candidates))
        texts = [text for group in candidates for text in group]
        repeated = sources.take(np.repeat(np.arange(len(sources)), counts))
        scored = iter(self.score_targets(repeated, texts, alpha, hypotheses))
        return [sorted(islice(scored, count), key=_get_sort_key) for count in counts]


def _get_sort_key(translation: Translation) -> float:
    return np.inf if translation.score is None else -translation.score
