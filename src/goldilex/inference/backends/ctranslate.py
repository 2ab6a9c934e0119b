"""Running an exported model in CTranslate2, on the CPU and without torch."""

import os
from collections.abc import Callable
from typing import Any

import ctranslate2

from goldilex.inference.backends.protocol import Hypothesis, SearchOptions, compute_length_penalty
from goldilex.models.model_directory import ModelDirectory, convert_load_errors
from goldilex.tokenization.sequences import IntArray, Sequences
from goldilex.tokenization.special_ids import BOS, PAD
from goldilex.utils.errors import GoldilexError
from goldilex.utils.parallel import count_usable_cores

# Each thread takes one sub-batch at a time, and one of this size stays in its core's cache.
THREAD_BATCH_TOKENS = 400


class CTranslateBackend:
    max_batch_tokens = 16_000
    can_prune = False

    def __init__(self, directory: ModelDirectory) -> None:
        self.source_pieces = directory.source_vocabulary.get_pieces()
        self.target_pieces = directory.target_vocabulary.get_pieces()
        self.target_ids = {piece: index for index, piece in enumerate(self.target_pieces)}
        # OpenMP allows a list, with one count per nesting level.
        setting = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
        thread_count = int(setting) if setting.isdecimal() else count_usable_cores()
        with convert_load_errors(directory.path):
            self.model = ctranslate2.Translator(
                str(directory.path), inter_threads=max(1, thread_count), intra_threads=1
            )

    def map_batches[Result](
        self, run_batch: Callable[[IntArray], Result], batches: list[IntArray]
    ) -> list[Result]:
        return list(map(run_batch, batches))  # CTranslate2 divides each among its own threads.

    def generate_hypotheses(
        self, sources: Sequences, max_lengths: IntArray, options: SearchOptions
    ) -> list[list[Hypothesis]]:
        if options.sampling_seed is not None:
            raise GoldilexError("an export cannot sample; give the model that it was made from")
        results = self.model.translate_batch(
            _convert_to_pieces(sources, self.source_pieces),
            max_batch_size=THREAD_BATCH_TOKENS,
            batch_type="tokens",
            beam_size=options.beam,
            num_hypotheses=options.beam,
            length_penalty=0,  # CTranslate2's penalty differs from GNMT's.
            return_scores=True,
            disable_unk=True,
            suppress_sequences=[[self.target_pieces[PAD]], [self.target_pieces[BOS]]],
            max_input_length=0,
            max_decoding_length=int(max_lengths.max()) + 1,
        )
        return [
            self._rank_hypotheses(result, max_length, options.alpha)
            for result, max_length in zip(results, max_lengths.tolist(), strict=True)
        ]

    def _rank_hypotheses(self, result: Any, max_length: int, alpha: float) -> list[Hypothesis]:
        """Also truncate to `max_length`, since CTranslate2 has one limit for the whole batch."""
        scored = zip(result.hypotheses, result.scores, strict=True)
        ranked = sorted(scored, key=lambda x: -x[1] / compute_length_penalty(len(x[0]) + 1, alpha))
        return [
            Hypothesis(
                [self.target_ids[piece] for piece in pieces[:max_length]],
                log_prob if len(pieces) <= max_length else None,
            )
            for pieces, log_prob in ranked
        ]

    def compute_log_probs(self, sources: Sequences, targets: Sequences) -> list[float]:
        results = self.model.score_batch(
            _convert_to_pieces(sources, self.source_pieces),
            _convert_to_pieces(targets, self.target_pieces),
            max_batch_size=THREAD_BATCH_TOKENS,
            batch_type="tokens",
            max_input_length=0,
        )
        return [sum(result.log_probs) for result in results]


def _convert_to_pieces(sequences: Sequences, pieces: list[str]) -> list[list[str]]:
    return [[pieces[token_id] for token_id in ids] for ids in sequences]
