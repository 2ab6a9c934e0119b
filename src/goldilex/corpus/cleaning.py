"""Filtering and deduplicating training pairs, with a count for each reason to drop one."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import batched, chain
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from goldilex.config.clean import CleanParams
from goldilex.corpus.filters import Block, HeldOutLines, apply_filters
from goldilex.corpus.pairs import Pair
from goldilex.corpus.similarity import SimilaritySet
from goldilex.corpus.splits import Splits
from goldilex.utils.errors import GoldilexError
from goldilex.utils.parallel import map_in_processes

BLOCK_PAIR_COUNT = 20_000

# The likely cause of each filter's rejections. A pair is counted under the first that applies.
FILTER_HINTS = {
    "empty": "a side is blank, so check the columns and languages",
    "url": "they contain URLs",
    "too_long": "see clean.max_words and clean.max_chars",
    "ratio": "the sides differ in length, so check their alignment and clean.max_ratio",
    "held_out": "their sources are in dev or test",
}
DROP_REASONS = (*FILTER_HINTS, "duplicate", "subset")

AcceptedPair = tuple[bytes, int, Pair]  # With its fingerprint and the index of its source.


class DroppedPair(NamedTuple):
    line: int  # In the train.src and train.tgt that cleaning reads.
    source: str
    reason: str
    src: str
    tgt: str


class Cleaner:
    def __init__(
        self,
        splits: Splits,
        params: CleanParams,
        record_drop: Callable[[DroppedPair], object] = lambda _: None,
    ) -> None:
        self.sources, self.params, self.record_drop = splits.train, params, record_drop
        sets = splits.evaluation_sets.values()
        self._held_out = HeldOutLines(
            SimilaritySet(line for sources, _ in sets for line in sources),
            SimilaritySet(line for _, references in sets for line in chain(*references)),
        )
        self._read_counts = [0] * len(self.sources)
        self._drop_counts = [Counter[str]() for _ in self.sources]

    def clean_pairs(self, size: int | None, seed: int) -> Iterator[Pair]:
        """Yield the accepted pairs, normalized and in order: all, or a random sample of `size`.

        The sample is a prefix of one seeded permutation, so it is a subset of every larger sample.
        """
        accepted = self._filter_pairs(seed)
        return (row[2] for row in accepted) if size is None else self._sample_subset(accepted, size)

    def get_counts(self) -> dict[str, Any]:
        """Return `read`, `kept` and `dropped` by reason: in total, and under `sources` by name."""

        def summarize(read_count: int, drop_counts: Counter[str]) -> dict[str, Any]:
            dropped = {reason: drop_counts[reason] for reason in DROP_REASONS}
            return {
                "read": read_count,
                "kept": read_count - drop_counts.total(),
                "dropped": dropped,
            }

        rows = zip(self.sources, self._read_counts, self._drop_counts, strict=True)
        total = summarize(sum(self._read_counts), sum(self._drop_counts, Counter()))
        return total | {
            "sources": {source.name: summarize(read, drops) for source, read, drops in rows}
        }

    def format_summary(self) -> str:
        counts = self.get_counts()
        lines = [f"Kept {_format_counts(counts)}."]
        if len(self.sources) > 1:
            lines += [f"  {name}: {_format_counts(c)}" for name, c in counts["sources"].items()]
        return "\n".join(lines)

    def _filter_pairs(self, seed: int) -> Iterator[AcceptedPair]:
        blocks = (
            Block(index, source.is_synthetic, pairs)
            for index, source in enumerate(self.sources)
            for pairs in batched(source.pairs, BLOCK_PAIR_COUNT, strict=False)
        )
        filter_block = partial(
            apply_filters, params=self.params, held_out=self._held_out, seed=seed
        )
        seen: set[bytes] = set()
        # Compared with clean.max_dropped. Excludes blank rows and duplicates of held-out pairs.
        rejection_counts, first_lines = Counter[str](), dict[str, int]()
        for (source_index, _, pairs), results in map_in_processes(filter_block, blocks):
            first_line, name = sum(self._read_counts) + 1, self.sources[source_index].name
            self._read_counts[source_index] += len(pairs)
            rows = zip(pairs, results.reasons, results.fingerprints, strict=True)
            for index, (raw_pair, reason, fingerprint) in enumerate(rows):
                pair, is_new = results.normalized.get(index, raw_pair), fingerprint not in seen
                seen.add(fingerprint)
                if is_new and not reason:
                    yield fingerprint, source_index, pair
                    continue
                if reason:
                    rejection_counts[reason] += is_new if reason == "held_out" else any(pair)
                    first_lines.setdefault(reason, first_line + index)
                reason = reason or "duplicate"
                self._drop_counts[source_index][reason] += 1
                self.record_drop(DroppedPair(first_line + index, name, reason, *raw_pair))
        self._validate_drop_rate(rejection_counts, first_lines)

    def _validate_drop_rate(
        self, rejection_counts: Counter[str], first_lines: dict[str, int]
    ) -> None:
        counts, rejected_count = self.get_counts(), rejection_counts.total()
        kept_count = counts["kept"]
        if kept_count and rejected_count <= self.params.max_dropped * (rejected_count + kept_count):
            return
        main_reason = max(FILTER_HINTS, key=rejection_counts.__getitem__)
        message = (
            f"cleaning kept {_format_counts(counts)}. The {main_reason} filter dropped the most, "
            f"starting at pair {first_lines.get(main_reason, 1)}: {FILTER_HINTS[main_reason]}"
        )
        if kept_count:
            message += f"; to continue, raise clean.max_dropped (now {self.params.max_dropped:g})"
        raise GoldilexError(message)

    def _sample_subset(self, accepted: Iterable[AcceptedPair], size: int) -> Iterator[Pair]:
        """Yield the `size` pairs with the lowest fingerprints. Pairs are spooled to disk first."""
        fingerprints: list[bytes] = []
        with TemporaryFile() as spool:
            for block in batched(accepted, BLOCK_PAIR_COUNT, strict=False):
                fingerprints += (row[0] for row in block)
                pickle.dump(block, spool)
            max_fingerprint = sorted(fingerprints)[:size][-1]
            spool.seek(0)
            while spool.peek(1):
                for fingerprint, source_index, pair in pickle.load(spool):
                    if fingerprint <= max_fingerprint:
                        yield pair
                    else:
                        self._drop_counts[source_index]["subset"] += 1


def _format_counts(counts: dict[str, Any]) -> str:
    drops = ", ".join(f"{reason} {count:,}" for reason, count in counts["dropped"].items() if count)
    return f"{counts['kept']:,} of {counts['read']:,} pairs; dropped {drops or 'none'}"
