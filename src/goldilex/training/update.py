"""One update: gradient accumulation, one all-reduce, and the optimizer step."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from goldilex.config.train import TrainSettings
from goldilex.models.batching import Batch, collate_pairs
from goldilex.models.ops.cross_entropy import compute_loss_sum
from goldilex.models.transformer import Transformer
from goldilex.training.collator import create_packed_batch, pack_pairs
from goldilex.training.cuda_graph import GraphedFunction
from goldilex.training.distributed import ProcessGroup
from goldilex.training.optimizer import MixedPrecisionOptimizer
from goldilex.training.sampler import EncodedPairs, split_batch
from goldilex.training.worker_pool import WorkerPool, select_worker_count

AUTO_CPU_TOKENS = 4000
# The rest is for weights, optimizer state, logits, row padding and fragmentation.
ACTIVATION_MEMORY_FRACTION = 0.4


class MicroBatchResult(NamedTuple):
    loss_sum: Tensor
    gradients: Sequence[Tensor]


class Updater:
    """Never reads a tensor on the host, so the host prepares a batch while the GPU computes."""

    def __init__(
        self, group: ProcessGroup, model: Transformer, params: TrainSettings, dtype: torch.dtype
    ) -> None:
        self.group, self.params, device = group, params, group.device
        self.model = model.to(device)
        self.optimizer = MixedPrecisionOptimizer(model, params, dtype)
        self.device_tokens = _resolve_device_tokens(model, params)
        self.loss_sum = torch.zeros((), dtype=torch.float64, device=device)  # This rank's, in nats.
        self._token_count = torch.ones((), device=device)
        self._apply_update: Callable[[Tensor], None] = self.optimizer.apply_update
        if device.type == "cuda":
            self._apply_update = GraphedFunction(self.optimizer.apply_update, device)
            self.worker_count = 1
        else:
            token_count = params.batch_tokens // group.world_size
            token_count = min(token_count, self.device_tokens or token_count)
            self.worker_count = select_worker_count(torch.get_num_threads(), token_count)
        self._pool = WorkerPool(self.worker_count)
        self._accumulators = {
            False: self._create_accumulator(model),
            True: self._create_accumulator(model.reverse_direction()),
        }

    def run_update(
        self, batch: EncodedPairs, rate_factor: float, is_reversed: bool = False
    ) -> None:
        """Every rank gets the whole batch, and the loss is the mean over all its target tokens."""
        self._token_count.fill_(batch.target_token_count)
        self._accumulators[is_reversed](self._split_batch(batch))
        self.group.all_reduce(self.optimizer.gradient)
        self._apply_update(torch.tensor(rate_factor, dtype=torch.float64))

    def compute_gradients(self, model: Transformer, batch: Batch) -> MicroBatchResult:
        """Write no shared tensor, so that several threads can call this at once."""
        smoothing = self.params.label_smoothing
        loss_sum = compute_loss_sum(model(batch), model.output_projection, batch.labels, smoothing)
        gradients = torch.autograd.grad(loss_sum / self._token_count, self.optimizer.parameters)
        return MicroBatchResult(loss_sum.detach(), gradients)

    def accumulate_result(self, result: MicroBatchResult) -> None:
        self.optimizer.accumulate_gradients(result.gradients)
        self.loss_sum += result.loss_sum

    def measure_gradient_seconds(self, batch: EncodedPairs) -> float:
        """Estimate the time of this rank's forward and backward passes, and change no state."""
        device, micro_batches = self.group.device, self._split_batch(batch)
        with torch.random.fork_rng([device] * (device.type == "cuda")):
            for _ in range(2):  # The first pass includes the warm-up.
                start = time.perf_counter()
                self._accumulators[False](micro_batches[: self.worker_count])
                self.loss_sum.item()  # Waits for the device.
                seconds = time.perf_counter() - start
        self.optimizer.gradient.zero_()
        self.loss_sum.zero_()
        return seconds * math.ceil(len(micro_batches) / self.worker_count)

    def _split_batch(self, batch: EncodedPairs) -> list[EncodedPairs]:
        """The micro-batches that run concurrently share the limit of `device_tokens`."""
        group, token_count = self.group, int(batch.lengths.sum())
        step_count = math.ceil(token_count / group.world_size / (self.device_tokens or token_count))
        return split_batch(batch, group.rank, group.world_size, step_count * self.worker_count)

    def _create_accumulator(self, model: Transformer) -> Callable[[list[EncodedPairs]], None]:
        device = self.group.device

        def compute_on_cpu(pairs: EncodedPairs) -> MicroBatchResult:
            return self.compute_gradients(model, collate_pairs(*pairs, device))

        def accumulate_on_cpu(micro_batches: list[EncodedPairs]) -> None:
            for result in self._pool.map_items(compute_on_cpu, micro_batches):
                self.accumulate_result(result)

        def accumulate_packed(packed: Tensor) -> None:
            self.accumulate_result(self.compute_gradients(model, create_packed_batch(packed)))

        def accumulate_on_gpu(micro_batches: list[EncodedPairs]) -> None:
            for pairs in micro_batches:
                graphed(torch.from_numpy(pack_pairs(pairs)))

        if device.type != "cuda":
            return accumulate_on_cpu
        graphed = GraphedFunction(accumulate_packed, device)
        return accumulate_on_gpu


def _resolve_device_tokens(model: Transformer, params: TrainSettings) -> int | None:
    if params.device_tokens != "auto":
        return params.device_tokens
    shape, weight = model.shape, model.output_projection
    if weight.is_cpu:
        return AUTO_CPU_TOKENS
    # The activations that one source token and one target token keep for the backward pass.
    layer_size = 12 * shape.width + 2 * shape.feed_forward
    token_bytes = (shape.encoder_layers + shape.decoder_layers) * layer_size * weight.element_size()
    # Total memory, not free memory, so that the result does not depend on other processes.
    memory = torch.cuda.get_device_properties(weight.device).total_memory
    return max(1, int(ACTIVATION_MEMORY_FRACTION * memory / token_bytes))
