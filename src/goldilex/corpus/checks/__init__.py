"""Detecting a source that must not be trained on: swapped, shifted, copied or mislabeled."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from goldilex.corpus.checks.alignment import extract_features, find_shift
from goldilex.corpus.checks.content import ContentCheck, list_content_checks
from goldilex.corpus.checks.runs import find_best_run, sum_suffixes
from goldilex.corpus.manifest import Source
from goldilex.corpus.pairs import Pair
from goldilex.corpus.readers.base import Reader
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.utils.errors import GoldilexError

BLOCK_PAIR_COUNT = 4096
MAX_SAMPLE_SIZE = 1000
# A run of pairs fails a content check if its total score reaches both of these.
MIN_RUN_SCORE, MIN_RUN_SCORE_PER_PAIR = 8, 0.05
FILE_START_BONUS = 3  # A fault more often begins at the first line than just after it.
REFINEMENT_STRIDES = 4  # How far around the sampled start of a run its exact start is searched.


class SourceChecker:
    """Collects the lengths of all pairs and an evenly spaced sample, while a source is read."""

    def __init__(self, source: Source, options: ReaderOptions, reader: Reader, label: str) -> None:
        self.options, self.reader, self.label = options, reader, label
        self.enabled = {
            name
            for name in ("check_language", "check_alignment", "check_copies")
            if getattr(source, name) and getattr(options, name)
        }
        self.features: list[np.ndarray] = []
        self.sample: list[Pair] = []
        self.stride, self.pair_count = 1, 0

    def add_block(self, pairs: Sequence[Pair]) -> None:
        if "check_alignment" in self.enabled:
            self.features.append(extract_features(pairs))
        self.sample += pairs[-self.pair_count % self.stride :: self.stride]
        self.pair_count += len(pairs)
        while len(self.sample) > MAX_SAMPLE_SIZE:
            self.sample, self.stride = self.sample[::2], 2 * self.stride

    def run_checks(self) -> None:
        min_score = max(MIN_RUN_SCORE, MIN_RUN_SCORE_PER_PAIR * len(self.sample))
        for check in list_content_checks(*self.options.languages):
            if check.parameter in self.enabled and len(self.sample) >= min_score:
                scores = np.fromiter(map(check.score_pair, self.sample), float)
                if scores[run := find_best_run(scores)].sum() >= min_score:
                    problem = check.describe(self.sample[run])
                    raise self._create_error(
                        check.parameter, self._refine_start(check, run), problem
                    )
        if self.features and (shift := find_shift(np.concatenate(self.features, axis=-1))):
            distance = f"{abs(shift.offset)} line{'s' * (abs(shift.offset) > 1)}"
            problem = (
                f"the sides are misaligned: each {self.options.tgt} translation is {distance} "
                f"{'below' if shift.offset > 0 else 'above'} its source"
            )
            raise self._create_error("check_alignment", shift.start, problem)

    def _refine_start(self, check: ContentCheck, run: slice) -> int:
        """Read the pairs around the start of a run in the sample, and return its exact index."""
        start, stop = (max(0, run.start + d) * self.stride for d in (-REFINEMENT_STRIDES, 1))
        pairs = list(islice(self.reader, start, stop))
        step = 1 + len(pairs) // (5 * MAX_SAMPLE_SIZE)
        scores = np.fromiter(map(check.score_pair, pairs[::step]), float)
        totals = sum_suffixes(scores)
        totals[0] += FILE_START_BONUS * (start == 0)
        return start + step * int(totals.argmax())

    def _create_error(self, parameter: str, index: int, problem: str) -> GoldilexError:
        return GoldilexError(
            f"from about {self.reader.locate_pair(index)} of {self.label}, {problem}. "
            f"If the text is correct, set corpus.{parameter} to false"
        )
