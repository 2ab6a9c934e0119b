"""Filters that depend on one sentence pair only, and so can run in parallel."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import regex

from goldilex.config.clean import CleanParams
from goldilex.corpus.pairs import Pair
from goldilex.corpus.similarity import SimilaritySet
from goldilex.utils.text import count_words, has_text, normalize_text

URL_PATTERN = regex.compile(r"\w://|\bwww\.\w", regex.IGNORECASE)


class Block(NamedTuple):
    source_index: int
    is_synthetic: bool
    pairs: Sequence[Pair]


class HeldOutLines(NamedTuple):
    """The lines of every dev and test set."""

    sources: SimilaritySet
    references: SimilaritySet


class FilterResults(NamedTuple):
    """The results for a block of pairs. Unchanged text is omitted, to reduce pickling."""

    reasons: list[str | None]  # None for an accepted pair.
    fingerprints: list[bytes]  # Seeded hashes: for deduplication and random sampling.
    normalized: dict[int, Pair]  # By index, only the pairs that normalization changes.


def apply_filters(
    block: Block, params: CleanParams, held_out: HeldOutLines, seed: int
) -> FilterResults:
    results = FilterResults([], [], {})
    for index, raw_pair in enumerate(block.pairs):
        src, tgt = pair = normalize_text(raw_pair[0]), normalize_text(raw_pair[1])
        if pair != raw_pair:
            results.normalized[index] = pair
        reason = _get_drop_reason(src, tgt, params)
        # A back-translated reference has a new source, but still reveals the reference.
        if not reason and (
            src in held_out.sources or (block.is_synthetic and tgt in held_out.references)
        ):
            reason = "held_out"
        results.reasons.append(reason)
        digest = hashlib.blake2b(f"{seed}\n{src}\n{tgt}".encode(), digest_size=12)
        results.fingerprints.append(digest.digest())
    return results


def _get_drop_reason(src: str, tgt: str, params: CleanParams) -> str | None:
    if not (has_text(src) and has_text(tgt)):
        return "empty"
    if _has_url(src) or _has_url(tgt):
        return "url"
    min_word_count, max_word_count = count_words(src), count_words(tgt)
    if min_word_count > max_word_count:
        min_word_count, max_word_count = max_word_count, min_word_count
    if (
        max_word_count > params.max_words
        or len(src) > params.max_chars
        or len(tgt) > params.max_chars
    ):
        return "too_long"
    return "ratio" if max_word_count / min_word_count > params.max_ratio else None


def _has_url(text: str) -> bool:
    return ("://" in text or "w." in text or "W." in text) and bool(URL_PATTERN.search(text))
