"""The interface between beam search and a model."""

from functools import reduce
from typing import Protocol

import torch
from torch import Tensor

from goldilex.models.batching import collate_sequences
from goldilex.models.ops.linear import apply_linear
from goldilex.models.transformer import Transformer
from goldilex.tokenization.sequences import Sequences
from goldilex.tokenization.special_ids import BOS, EOS, PAD, UNK

SAMPLING_MIN_PROBABILITY = 0.02  # Epsilon sampling (Hewitt et al., 2022) draws no rarer token.


class StepScorer(Protocol):
    """The incremental state of a batch of hypotheses. Initially each sentence has one."""

    def predict_next_tokens(self, prefixes: Tensor) -> Tensor:
        """Map [hypotheses, length] ids to a new tensor of [hypotheses, vocabulary] probabilities.

        Each call's prefixes are one token longer than the previous call's.
        """

    def select_hypotheses(self, parents: Tensor) -> None:
        """`parents` is [new hypotheses]: the hypothesis that each one extends."""


class TransformerScorer:
    def __init__(self, model: Transformer, sources: Sequences) -> None:
        self.model = model
        self.state = model.start_decoding(
            collate_sequences(sources, model.output_projection.device)
        )

    def predict_next_tokens(self, prefixes: Tensor) -> Tensor:
        states = self.model.decode_step(prefixes[:, -1], self.state)
        logits = apply_linear(states, self.model.output_projection)
        return torch.softmax(logits, 1, out=logits)

    def select_hypotheses(self, parents: Tensor) -> None:
        self.state.select_hypotheses(parents)


class EnsembleScorer:
    """Averages the probabilities of scorers that share a vocabulary."""

    def __init__(self, scorers: list[StepScorer]) -> None:
        self.scorers = scorers

    def predict_next_tokens(self, prefixes: Tensor) -> Tensor:
        predictions = (scorer.predict_next_tokens(prefixes) for scorer in self.scorers)
        return reduce(Tensor.add_, predictions).div_(len(self.scorers))

    def select_hypotheses(self, parents: Tensor) -> None:
        for scorer in self.scorers:
            scorer.select_hypotheses(parents)


class SamplingScorer:
    """Masks all tokens but one random draw, so that a search with a beam of 1 yields a sample."""

    def __init__(self, scorer: StepScorer, generator: torch.Generator) -> None:
        self.scorer, self.generator = scorer, generator

    def predict_next_tokens(self, prefixes: Tensor) -> Tensor:
        probabilities = self.scorer.predict_next_tokens(prefixes)
        probabilities[:, [PAD, UNK, BOS, *[EOS] * (prefixes.size(1) == 1)]] = 0
        # [hypotheses, candidates]. No more tokens than these can reach the minimum.
        top = probabilities.topk(min(probabilities.size(1), int(1 / SAMPLING_MIN_PROBABILITY)))
        weights = top.values.clamp(min=1e-20)
        weights[:, 1:] *= weights[:, 1:] >= SAMPLING_MIN_PROBABILITY
        draws = torch.multinomial(weights, 1, generator=self.generator)
        return probabilities.zero_().scatter_(
            1, top.indices.gather(1, draws), weights.gather(1, draws)
        )

    def select_hypotheses(self, parents: Tensor) -> None:
        self.scorer.select_hypotheses(parents)
