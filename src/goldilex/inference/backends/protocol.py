"""The interface between the translator and the library that runs the model."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from goldilex.tokenization.sequences import IntArray, Sequences


class SearchOptions(NamedTuple):
    beam: int
    alpha: float  # Of the length penalty.
    sampling_seed: int | None = None  # If set, each token is sampled, and `beam` must be 1.
    is_pruned: bool = False  # If set, only the best hypothesis is required.


class Hypothesis(NamedTuple):
    ids: list[int]  # Without </s>.
    log_prob: float | None  # Including </s>. None if the backend truncated the hypothesis.


class Backend(Protocol):
    max_batch_tokens: int  # Source pieces times the beam size.
    can_prune: bool  # Whether `SearchOptions.is_pruned` has any effect.

    def map_batches[Result](
        self, run_batch: Callable[[IntArray], Result], batches: list[IntArray]
    ) -> list[Result]:
        """Call `run_batch` on each of `batches`, concurrently if that is faster."""

    def generate_hypotheses(
        self, sources: Sequences, max_lengths: IntArray, options: SearchOptions
    ) -> list[list[Hypothesis]]:
        """Return up to `options.beam` hypotheses for each source, best first."""

    def compute_log_probs(self, sources: Sequences, targets: Sequences) -> list[float]:
        """Return the log-probability of each target, including </s>."""


def compute_length_penalty(length: int, alpha: float) -> float:
    """Return GNMT's divisor for the log-probability of `length` pieces, including </s>."""
    return ((5 + length) / 6) ** alpha
