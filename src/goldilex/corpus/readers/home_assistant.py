"""Reading Home Assistant's user interface strings from its wheel, as a parallel corpus."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from zipfile import ZipFile

from goldilex.corpus.entries import Entry
from goldilex.corpus.pairs import Pair
from goldilex.corpus.readers.base import Reader
from goldilex.corpus.readers.language_names import match_language_code
from goldilex.utils.errors import GoldilexError
from goldilex.utils.text import normalize_text

TRANSLATION_FILE_PATTERN = re.compile(
    r"homeassistant/components/([^/]+)/translations/([^/]+)\.json"
)
HELD_OUT_PAIR_COUNT = 1000  # For each of dev and test, capped at a tenth of the corpus.
MAX_HELD_OUT_COMPONENT_SIZE = 100  # Prevents one component from dominating a score.

Strings = dict[tuple[str, ...], str]  # By key path in the JSON file.


@dataclass(frozen=True)
class PairList(Reader):
    pairs: list[Pair]

    def __iter__(self) -> Iterator[Pair]:
        return iter(self.pairs)


def read_home_assistant(wheel: Entry, src: str, tgt: str) -> dict[str, Reader]:
    """Return the train, dev and test splits."""
    with wheel.open() as stream, ZipFile(stream) as archive:
        sources = _read_component_strings(archive, src, "corpus.src")
        targets = _read_component_strings(archive, tgt, "corpus.tgt")
    components = {
        name: [(text, targets[name][key]) for key, text in strings.items() if key in targets[name]]
        for name, strings in sources.items()
        if name in targets
    }
    splits = hold_out_components(components)
    if not all(splits.values()):
        raise GoldilexError(
            f"corpus.src and corpus.tgt: Home Assistant has too few strings in both {src} and "
            f"{tgt} to create train, dev and test"
        )
    return {split: PairList(pairs) for split, pairs in splits.items()}


def hold_out_components(components: dict[str, list[Pair]]) -> dict[str, list[Pair]]:
    """Assign whole components to dev and test, because strings within a component are similar."""
    distinct_pairs = {pair for pairs in components.values() for pair in pairs}
    split_size = min(HELD_OUT_PAIR_COUNT, len(distinct_pairs) // 10)
    splits: dict[str, list[Pair]] = {"train": [], "dev": [], "test": []}
    held_out: set[Pair] = set()
    for name in sorted(components, key=lambda name: hashlib.sha256(name.encode()).digest()):
        pairs = components[name]
        smaller_split = min(splits["dev"], splits["test"], key=len)
        if len(smaller_split) < split_size and len(pairs) <= min(
            split_size, MAX_HELD_OUT_COMPONENT_SIZE
        ):
            # Common strings recur across components; each is scored once.
            smaller_split += [pair for pair in dict.fromkeys(pairs) if pair not in held_out]
            held_out.update(pairs)
        else:
            splits["train"] += pairs
    return splits


def _read_component_strings(archive: ZipFile, lang: str, parameter: str) -> dict[str, Strings]:
    files = defaultdict(list)
    for match in filter(None, map(TRANSLATION_FILE_PATTERN.fullmatch, archive.namelist())):
        files[match[2]].append(match)
    code = max(sorted(files), key=lambda code: match_language_code(code, lang))
    if not match_language_code(code, lang):
        raise GoldilexError(
            f"{parameter} must be one of Home Assistant's languages, not {lang}: "
            f"{', '.join(sorted(files))}"
        )
    return {
        match[1]: dict(_flatten_strings(json.loads(archive.read(match[0]))))
        for match in files[code]
    }


def _flatten_strings(
    node: Any, keys: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(node, dict):
        for key, child in node.items():
            yield from _flatten_strings(child, (*keys, key))
    elif isinstance(node, str) and (text := normalize_text(node)):
        yield keys, text
