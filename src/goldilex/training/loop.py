"""The training loop. Every rank runs it, and every decision uses sums over all ranks."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import torch
from torch import Tensor

from goldilex.training.augmentation import BatchAugmenter
from goldilex.training.dev_loss import DevLoss, DevSet
from goldilex.training.divergence import check_divergence, check_improvement
from goldilex.training.history import CurvePoint, History
from goldilex.training.sampler import BatchSampler, EncodedPairs
from goldilex.training.schedule import get_rate_factor
from goldilex.training.state import StateStore, TrainingState
from goldilex.training.update import Updater

logger = logging.getLogger(__name__)

OVERHEAD_FACTOR = 1.25  # Adds the optimizer and validation to the time of the gradients.


@dataclass
class TrainingLoop:
    updater: Updater
    sampler: BatchSampler
    augmenter: BatchAugmenter
    dev_set: DevSet
    store: StateStore | None  # Only rank 0 uses the disk.
    history: History = field(default_factory=History)

    def __post_init__(self) -> None:
        self.group, self.params = self.updater.group, self.updater.params
        self.total_steps = self.params.max_steps or self.params.epochs * len(self.sampler)
        if self.params.initial_model_directory:  # The loss of a uniform distribution.
            self.untrained_loss = math.log(len(self.updater.model.output_projection))
        else:
            self.untrained_loss = self._compute_dev_loss().nats_per_piece

    def restore_state(self) -> None:
        group, rank = self.group, self.group.rank
        state = group.broadcast_object(self.store and self.store.load_latest_state())
        if state:
            self.history = state.history
            self.updater.optimizer.load_state(state.weights, state.tensors)
            torch.set_rng_state(state.tensors[f"random.{rank}.cpu"])
            if group.device.type == "cuda":
                torch.cuda.set_rng_state(state.tensors[f"random.{rank}.cuda"], group.device)
            if self.store:
                logger.info("Resuming after update %d.", state.history.step)
        elif rank:  # The ranks share their initial weights, but not their dropout masks.
            torch.manual_seed(self.params.seed + (rank << 16) + 1)

    def iterate_updates(self) -> Iterator[History]:
        """Train to the end, and yield after each update and after each validation."""
        params, history = self.params, self.history
        while history.step < self.total_steps and not history.should_stop_early(params.patience):
            token_count = 0
            for step in range(
                history.step, min(history.step + params.validate_every, self.total_steps)
            ):
                batch, is_reversed = self._get_batch(step)
                rate_factor = get_rate_factor(params, step + 1, self.total_steps)
                self.updater.run_update(batch, rate_factor, is_reversed)
                history.learning_rates.append(params.learning_rate * rate_factor)
                history.target_token_count += batch.target_token_count
                token_count += batch.target_token_count
                yield history
            self._validate_model(token_count)
            self._save_state()
            yield history
        check_improvement(history, self.untrained_loss)

    def estimate_remaining_seconds(self) -> float:
        batch, _ = self._get_batch(self.history.step // 2 * 2)  # An even update is not reversed.
        seconds = OVERHEAD_FACTOR * self.updater.measure_gradient_seconds(batch)
        return seconds * (self.total_steps - self.history.step)

    def _get_batch(self, step: int) -> tuple[EncodedPairs, bool]:
        return self.augmenter.augment_batch(self.sampler.get_batch(step), step, self.total_steps)

    def _compute_dev_loss(self) -> DevLoss:
        shard = slice(self.group.rank, None, self.group.world_size)
        return self.dev_set.compute_loss(self.updater.model, shard, self._sum_over_ranks)

    def _validate_model(self, token_count: int) -> None:
        history, step = self.history, self.history.step
        train_loss = self._sum_over_ranks(self.updater.loss_sum) / token_count
        self.updater.loss_sum.zero_()
        point = CurvePoint(step, history.learning_rates[-1], train_loss, *self._compute_dev_loss())
        check_divergence(point, self.untrained_loss)
        history.curve.append(point)

    def _save_state(self) -> None:
        device, optimizer = self.group.device, self.updater.optimizer
        random_states = {"cpu": torch.get_rng_state()}
        if device.type == "cuda":
            random_states["cuda"] = torch.cuda.get_rng_state(device)
        tensors = dict(optimizer.state)
        for rank, states in enumerate(self.group.gather_objects(random_states)):
            tensors |= {f"random.{rank}.{kind}": value for kind, value in states.items()}
        if self.store:
            self.store.save_state(
                TrainingState(self.history, optimizer.get_master_weights(), tensors)
            )

    def _sum_over_ranks(self, value: Tensor) -> float:
        return float(self.group.all_reduce(value.clone()))
