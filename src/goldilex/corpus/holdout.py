"""Drawing dev and test sets by hash, so that they change little when the corpus grows."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from goldilex.corpus.pairs import Pair
from goldilex.corpus.similarity import get_similarity_key
from goldilex.corpus.splits import EvaluationSet, Splits
from goldilex.utils.errors import GoldilexError
from goldilex.utils.text import has_text, normalize_text

HELD_OUT_PAIR_COUNT = 2000  # For each of dev and test, capped at a tenth of the sources.
CANDIDATE_COUNT = 5 * HELD_OUT_PAIR_COUNT  # At each end of the range of hashes.


class Candidate(NamedTuple):
    source_index: int
    pair_index: int
    pair: Pair


def hold_out_splits(splits: Splits, seed: int) -> Splits:
    """Fill a missing test set from the lowest hashes of source sentences, and dev from the highest.

    Each sentence moves with its first translation. Its other translations stay in train, where
    cleaning drops and counts them. The training pairs are read twice.
    """
    sets = dict(splits.evaluation_sets)
    if sets.keys() >= {"dev", "test"}:
        return splits
    used_keys = {get_similarity_key(src) for sources, _ in sets.values() for src in sources}
    candidates = _collect_candidates(splits, seed)
    if not (split_size := len(candidates) // 10):
        raise GoldilexError(
            f"corpus.path has {len(candidates)} distinct source sentences, apart from tagged or "
            "synthetic ones; at least 10 are required to create train, dev and test"
        )
    held_out_indices: list[set[int]] = [set() for _ in splits.train]
    for name, ordered in {"test": candidates, "dev": candidates[::-1]}.items():
        if name in sets:
            continue
        selected = sorted(islice(_skip_used_keys(ordered, used_keys), split_size))
        if not selected:
            raise GoldilexError(f"cannot draw {name}: every source in train is in another split")
        sets[name] = EvaluationSet.from_rows(candidate.pair for candidate in selected)
        for source_index, pair_index, _ in selected:
            held_out_indices[source_index].add(pair_index)
    train = [
        source._replace(pairs=_skip_indices(source.pairs, indices))
        for source, indices in zip(splits.train, held_out_indices, strict=True)
    ]
    return Splits(train, dict(sorted(sets.items())))


def _collect_candidates(splits: Splits, seed: int) -> list[Candidate]:
    """Return the CANDIDATE_COUNT sentences at each end of the hash order, in bounded memory."""

    def sort_and_trim() -> list[tuple[bytes, Candidate]]:
        items = sorted(by_hash.items())
        del items[CANDIDATE_COUNT:-CANDIDATE_COUNT]
        return items

    by_hash: dict[bytes, Candidate] = {}
    lower_bound = upper_bound = b""  # No hash between them can be selected.
    for source_index, source in enumerate(splits.train):
        for pair_index, pair in enumerate(() if source.is_synthetic else source.pairs):
            text = f"{seed}\n{normalize_text(pair[0])}"
            digest = hashlib.blake2b(text.encode(), digest_size=8).digest()
            if not lower_bound < digest < upper_bound and all(map(has_text, pair)):
                by_hash.setdefault(digest, Candidate(source_index, pair_index, pair))
                if len(by_hash) == 4 * CANDIDATE_COUNT:
                    by_hash = dict(items := sort_and_trim())
                    lower_bound, upper_bound = (
                        items[CANDIDATE_COUNT - 1][0],
                        items[CANDIDATE_COUNT][0],
                    )
    return [candidate for _, candidate in sort_and_trim()]


def _skip_used_keys(candidates: list[Candidate], used_keys: set[str]) -> Iterator[Candidate]:
    for candidate in candidates:
        if (key := get_similarity_key(candidate.pair[0])) not in used_keys:
            used_keys.add(key)
            yield candidate


def _skip_indices(pairs: Iterable[Pair], indices: set[int]) -> Iterator[Pair]:
    return (pair for index, pair in enumerate(pairs) if index not in indices)
