"""Running a backend on any number of sequences, in batches of similar length."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from goldilex.inference.backends.protocol import Backend, Hypothesis, SearchOptions
from goldilex.models.model_directory import ModelDirectory
from goldilex.tokenization.sequences import IntArray, Sequences, find_batch_boundaries
from goldilex.utils.errors import GoldilexError
from goldilex.utils.extras import require_extra

MIN_HYPOTHESIS_COST = 16  # In tokens: however short, a hypothesis needs a row of logits.
SCORING_COST = 4  # Per token, because scoring computes all positions at once.


class BatchedBackend:
    def __init__(self, directories: list[ModelDirectory], device_name: str) -> None:
        self.config, self.backend = directories[0].config, _load_backend(directories, device_name)
        self.can_prune = self.backend.can_prune

    def generate_hypotheses(
        self, sources: Sequences, options: SearchOptions
    ) -> list[list[Hypothesis]]:
        def run_batch(indices: IntArray) -> list[list[Hypothesis]]:
            batch = sources.take(indices)
            max_lengths = self.config.get_max_target_lengths(batch.lengths)
            return self.backend.generate_hypotheses(batch, max_lengths, options)

        costs = np.maximum(sources.lengths + 1, MIN_HYPOTHESIS_COST) * options.beam
        return self._map_batches(run_batch, costs)

    def compute_log_probs(self, sources: Sequences, targets: Sequences) -> list[float]:
        def run_batch(indices: IntArray) -> list[float]:
            return self.backend.compute_log_probs(sources.take(indices), targets.take(indices))

        costs = SCORING_COST * (np.maximum(sources.lengths, targets.lengths) + 1)
        return self._map_batches(run_batch, costs)

    def _map_batches[Result](
        self, run_batch: Callable[[IntArray], list[Result]], costs: IntArray
    ) -> list[Result]:
        """Return the results in the order of `costs`."""
        results: list[Any] = [None] * len(costs)
        order = np.argsort(costs, kind="stable")
        boundaries = find_batch_boundaries(costs[order], self.backend.max_batch_tokens)
        batches: list[IntArray] = list(filter(len, np.split(order, boundaries)))
        outputs = chain.from_iterable(self.backend.map_batches(run_batch, batches))
        for index, result in zip(order.tolist(), outputs, strict=True):
            results[index] = result
        return results


def _load_backend(directories: list[ModelDirectory], device_name: str) -> Backend:
    """Import only the backend's own library, since each takes up to a second."""
    if device_name not in ("auto", "cpu", "cuda"):
        raise GoldilexError(f"device must be auto, cpu or cuda, not {device_name!r}")
    directory, *others = directories
    for other in others:
        _require_compatible_models(directory, other)
    if directory.config.engine == "ctranslate2":
        require_extra("export", f"{directory.path}, a CTranslate2 model,")
        from goldilex.inference.backends.ctranslate import CTranslateBackend

        return CTranslateBackend(directory)
    from goldilex.inference.backends.pytorch import TorchBackend

    return TorchBackend(directories, device_name)


def _require_compatible_models(first: ModelDirectory, other: ModelDirectory) -> None:
    for directory in (first, other):
        if directory.config.engine != "torch":
            raise GoldilexError(f"{directory.path} is an export, and cannot be part of an ensemble")
    properties: dict[str, Callable[[ModelDirectory], object]] = {
        "languages": lambda model: (model.config.src, model.config.tgt),
        "source vocabularies": lambda model: model.source_vocabulary.get_pieces(),
        "target vocabularies": lambda model: model.target_vocabulary.get_pieces(),
        "corpus tags": lambda model: model.preprocessor.tags,
    }
    for name, get_value in properties.items():
        if get_value(first) != get_value(other):
            raise GoldilexError(
                f"{first.path} and {other.path} have different {name}, so they cannot form an "
                "ensemble; train both on one corpus with one bpe.vocab, and vary train.seed"
            )
