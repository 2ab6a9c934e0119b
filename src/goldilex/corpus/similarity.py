"""Matching sentences that differ only in case, punctuation or spacing."""

import unicodedata
from collections.abc import Iterable

import regex

ASCII_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum())
# U+0307 is what case folding leaves of the dot of the Turkish İ.
SEPARATOR_PATTERN = regex.compile(r"[\p{P}\p{Z}\p{C}\p{Sk}\p{DI}\u0307]+")
PREFIX_LENGTH = 16


def get_similarity_key(text: str) -> str:
    """Return `text` without case, punctuation and spaces, unless it consists of nothing else."""
    return _remove_separators(text) or "".join(text.split())


class SimilaritySet:
    """Contains every near-duplicate of `lines`."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.keys = set(map(get_similarity_key, lines))
        self.prefixes = {key[:PREFIX_LENGTH] for key in self.keys}

    def __contains__(self, text: str) -> bool:
        # The start of a sentence usually decides, in a quarter of the time.
        start = _remove_separators(text[: 2 * PREFIX_LENGTH])
        if len(start) > PREFIX_LENGTH and start[:PREFIX_LENGTH] not in self.prefixes:
            return False
        return get_similarity_key(text) in self.keys


def _remove_separators(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    # Deleting the ASCII separators as bytes is several times faster, and usually suffices.
    key = folded.encode().translate(None, ASCII_SEPARATORS).decode().replace("ı", "i")
    return key if key.isalnum() else SEPARATOR_PATTERN.sub("", key)
