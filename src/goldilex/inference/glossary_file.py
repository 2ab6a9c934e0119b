"""Reading a glossary from any file format that a corpus can have."""

import logging
from pathlib import Path

from goldilex.corpus.entries import get_single_entry
from goldilex.corpus.pairs import Pair
from goldilex.corpus.readers.formats import READER_FACTORIES, detect_format
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.utils.errors import GoldilexError
from goldilex.utils.text import has_text

logger = logging.getLogger(__name__)


def read_glossary_terms(path: Path, src: str, tgt: str) -> dict[str, str]:
    """If a source term has several target terms, the first one applies."""
    terms: dict[str, str] = {}
    for index, (source, target) in enumerate(
        map(str.strip, pair) for pair in _read_pairs(path, src, tgt)
    ):
        if not index and target.lower() == "translation" and source.lower().endswith("term"):
            continue  # A header that a corpus does not have.
        if has_text(source) and has_text(target):
            if (first := terms.setdefault(source, target)) != target:
                logger.warning("%s lists %r again; using %r, not %r", path, source, first, target)
        elif has_text(source):
            logger.warning("%s has no target term for %r; skipping it", path, source)
    if not terms:
        raise GoldilexError(f"the glossary {path} has no pair of terms")
    return terms


def _read_pairs(path: Path, src: str, tgt: str) -> list[Pair]:
    entry = get_single_entry(path)
    try:
        return list(READER_FACTORIES[detect_format(entry)](entry, ReaderOptions(src, tgt)))
    except GoldilexError as error:  # The corpus parameters that it names do not apply here.
        problem = str(error).partition("; ")[0]
        raise GoldilexError(
            f"{problem}; a glossary can be a UTF-8 table with the header {src} and {tgt}"
        ) from None
