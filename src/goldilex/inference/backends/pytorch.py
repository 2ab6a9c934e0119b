"""Running a trained model in PyTorch."""

import math
import zlib
from collections.abc import Callable

import numpy as np
import torch

from goldilex.inference.backends.protocol import Hypothesis, SearchOptions
from goldilex.inference.beam_search import run_beam_search
from goldilex.inference.scorers import (
    EnsembleScorer,
    SamplingScorer,
    StepScorer,
    TransformerScorer,
)
from goldilex.models.batching import collate_pairs
from goldilex.models.device import select_device
from goldilex.models.model_directory import ModelDirectory
from goldilex.models.serialization import load_model
from goldilex.models.thread_pool import create_thread_pool
from goldilex.tokenization.sequences import IntArray, Sequences

CPU_BATCH_TOKENS = 16_000
GPU_BYTES_PER_TOKEN = 250_000  # Leaves room for the study's model with 64,000 pieces.
MAX_WORKER_COUNT = 8  # More workers would wait for the GIL.


class TorchBackend:
    can_prune = True

    def __init__(self, directories: list[ModelDirectory], device_name: str) -> None:
        self.device = select_device(device_name)
        self.models = [load_model(directory).to(self.device) for directory in directories]
        self.max_batch_tokens = CPU_BATCH_TOKENS
        if self.device.type == "cuda":
            memory = torch.cuda.get_device_properties(self.device).total_memory
            self.max_batch_tokens = memory // GPU_BYTES_PER_TOKEN // len(directories)

    def map_batches[Result](
        self, run_batch: Callable[[IntArray], Result], batches: list[IntArray]
    ) -> list[Result]:
        """On the CPU, run batches concurrently: most operators are too small to divide well."""
        worker_count = min(torch.get_num_threads(), len(batches), MAX_WORKER_COUNT)
        if worker_count < 2 or self.device.type != "cpu":
            return list(map(run_batch, batches))
        with create_thread_pool(worker_count) as executor:
            return list(executor.map(run_batch, batches))

    @torch.inference_mode()
    def generate_hypotheses(
        self, sources: Sequences, max_lengths: IntArray, options: SearchOptions
    ) -> list[list[Hypothesis]]:
        scorers: list[StepScorer] = [TransformerScorer(model, sources) for model in self.models]
        scorer = EnsembleScorer(scorers) if len(scorers) > 1 else scorers[0]
        if options.sampling_seed is not None:
            # The sources enter the seed, so that batches do not share their random numbers.
            seed = zlib.crc32(sources.ids.tobytes(), options.sampling_seed)
            scorer = SamplingScorer(scorer, torch.Generator(self.device).manual_seed(seed))
        limits = torch.from_numpy(max_lengths).to(self.device)
        return run_beam_search(scorer, limits, options.beam, options.alpha, options.is_pruned)

    @torch.inference_mode()
    def compute_log_probs(self, sources: Sequences, targets: Sequences) -> list[float]:
        batch = collate_pairs(sources, targets, self.device)
        by_model = torch.stack([model.compute_log_probs(batch) for model in self.models])
        log_probs = by_model.logsumexp(0) - math.log(len(self.models))  # The mean probability.
        starts = targets.offsets[:-1] + np.arange(len(targets))  # Each target gained </s>.
        return np.add.reduceat(log_probs.cpu().numpy(), starts).tolist()
