"""Detecting from file names whether a part of a corpus is train, dev or test."""

import re
from collections import defaultdict
from itertools import islice
from pathlib import PurePosixPath

from goldilex.corpus.entries import Entry
from goldilex.corpus.file_pairing import Part, detect_side, find_parts, format_entry_names
from goldilex.corpus.manifest import Split
from goldilex.corpus.readers.formats import READER_FACTORIES, XLIFF_SUFFIXES, detect_format
from goldilex.corpus.readers.language_names import (
    ReaderOptions,
    has_other_language_pair,
    is_language_name,
)
from goldilex.utils.errors import GoldilexError

SPLIT_PATTERNS: dict[Split, str] = {
    "train": "train(ing|set)?",
    "dev": "(news)?dev(set|elopment)?|val|valid(ation)?|tun(e|ing)",
    "test": "(news|dev)?test(set|ing)?|tst|eval(uation)?",
}
# Preprocessed copies that other toolkits create, and names that mean test only if no other does.
PREPROCESSED_PATTERN = re.compile(
    "(?<![a-z])(tok|tokeni[sz]ed|bpe|spm|tc|true|lc|norm|clean)(?![a-z])"
)
FALLBACK_TEST_PATTERN = re.compile("(?<![a-z])(devtest|eval|evaluation)(?![a-z])")
METADATA_WORD_PATTERN = re.compile(
    "(?<![a-z])((result|stat|score|metric|log|hyp|prediction)s?|meta(data)?|config|info)(?![a-z])"
)
DOCUMENTATION_PATTERN = re.compile("^_|(?<![a-z])(readme|licen[cs]e)(?![a-z])")
NEUTRAL_WORDS = {"set", "data", "split", "corpus", "pairs"}


def assign_splits(
    entries: list[Entry], options: ReaderOptions, default_split: Split, is_file: bool
) -> dict[Split, list[Part]]:
    """Return the parts of each non-empty split.

    A file that the user names is `default_split`, and so are parts that name no split.
    """
    if len(entries) == 1:
        is_train = not is_file and _detect_split(entries[0].name) == "train"
        return {"train" if is_train else default_split: [Part(entries[0].name, (entries[0],))]}
    parts, unpaired = find_text_parts(entries, options)
    if (
        default_split == "train"
        and len(parts) == 1
        and not any(_detect_split(e.name) for e in unpaired)
    ):
        return {"train": parts}
    by_split = _group_parts_by_split(parts, options, default_split)
    for split in SPLIT_PATTERNS:
        candidates = [
            (entry, label.side)
            for entry in unpaired
            if _detect_split(entry.name) == split and (label := detect_side(entry.name, options))
            if not has_other_language_pair(entry.name.name, options)
        ]
        # Unpaired files in one language only may be monolingual text, and are allowed.
        is_mismatched = len({side for _, side in candidates}) == 2
        if is_mismatched and split in by_split:
            raise GoldilexError(
                f"{format_entry_names([entry for entry, _ in candidates])} have no counterparts; "
                "give the two files of a pair the same name apart from the language code, or "
                "remove these files"
            )
        is_required = split == "train" and (default_split == "train" or not (by_split or unpaired))
        if split == "test" and not is_mismatched:  # A test set may have no reference.
            if blind := [Part(e.name, (e,), True) for e, side in candidates if side == "src"]:
                by_split["test"] = by_split.get("test", []) + blind
        elif split not in by_split and (candidates or is_required):
            raise GoldilexError(
                f"corpus.path has no {split}.{options.src} and {split}.{options.tgt} with the same "
                f"stem, nor a bilingual {split} file; check corpus.src and corpus.tgt against its "
                f"files: {format_entry_names(entries) or 'none'}"
            )
    return by_split


def has_all_splits(entries: list[Entry], options: ReaderOptions) -> bool:
    splits = {_detect_split(part.name) or "train" for part in find_text_parts(entries, options)[0]}
    return splits == SPLIT_PATTERNS.keys()


def find_text_parts(entries: list[Entry], options: ReaderOptions) -> tuple[list[Part], list[Entry]]:
    """Like `find_parts`, but without documentation and tables of results."""
    parts, unpaired = find_parts(entries, options)
    return [part for part in parts if part.is_aligned or not _is_metadata(part, options)], unpaired


def _is_metadata(part: Part, options: ReaderOptions) -> bool:
    """`test_results.csv` is metadata by its name, but `results-viewer.csv` only by its content."""
    name = part.name.stem.lower()
    if DOCUMENTATION_PATTERN.search(name):
        return True
    if _is_localization_file(part) or not METADATA_WORD_PATTERN.search(name):
        return False
    if _detect_split(part.name) or not re.search("[a-z]", METADATA_WORD_PATTERN.sub("", name)):
        return True
    try:
        [entry] = part.entries
        pairs = list(islice(READER_FACTORIES[detect_format(entry)](entry, options), 20))
    except GoldilexError:
        return True
    return 2 * sum(all(any(map(str.isalpha, text)) for text in pair) for pair in pairs) <= len(
        pairs
    )


def _is_localization_file(part: Part) -> bool:
    """These formats are named for products, which may be called anything."""
    return part.name.suffix.lower() in (".tmx", ".po", *XLIFF_SUFFIXES)


def _group_parts_by_split(
    parts: list[Part], options: ReaderOptions, default_split: Split
) -> dict[Split, list[Part]]:
    labels = {part.name: _detect_split(part.name) for part in parts}
    doubtful = [
        part for part in parts if labels[part.name] and _has_doubtful_label(part, parts, options)
    ]
    has_train = any(labels[part.name] == "train" and part not in doubtful for part in parts)
    is_unlabeled_used = not has_train and None in labels.values()
    for part in doubtful:
        if labels[part.name] != "train" and (is_unlabeled_used or _is_localization_file(part)):
            raise GoldilexError(
                f"cannot determine whether {part.entries[0].label} is {labels[part.name]} or "
                f"training text; move it to a subdirectory named {labels[part.name]}, pass the "
                "files one by one to train on all, or list them in a manifest with their splits"
            )
    unlabeled_split = "train" if any(labels.values()) else default_split
    by_split: dict[Split, list[Part]] = defaultdict(list)
    for part in parts:
        if split := labels[part.name] or (unlabeled_split if is_unlabeled_used else None):
            by_split[split].append(part)
    return {
        split: _select_original_parts(by_split[split], options)
        for split in SPLIT_PATTERNS
        if by_split[split]
    }


def _detect_split(name: PurePosixPath) -> Split | None:
    """Return the first split named in the file name, or else by the nearest parent directory."""
    words = (*re.findall("[a-z]+", name.name.lower()), *reversed(name.parent.parts))
    return next(filter(None, map(_match_split, words)), None)


def _match_split(word: str) -> Split | None:
    splits = SPLIT_PATTERNS.items()
    return next((split for split, pattern in splits if re.fullmatch(pattern, word, re.I)), None)


def _has_doubtful_label(part: Part, parts: list[Part], options: ReaderOptions) -> bool:
    """`dev-tools` may be a title. `dev2019` is not, nor is `app-dev` next to `app-train`."""

    def get_other_words(name: PurePosixPath) -> set[str]:
        return {
            word
            for word in re.findall("[a-z]+", name.stem.lower())
            if not (word in NEUTRAL_WORDS or _match_split(word))
            if not any(is_language_name(word, lang) for lang in options.languages)
        }

    split, other_words = _detect_split(part.name), get_other_words(part.name)
    return not (
        not other_words
        or re.search("news(dev|test)", part.name.name)
        or split in map(_match_split, part.name.parent.parts)
        or any(
            _detect_split(other.name) != split and get_other_words(other.name) == other_words
            for other in parts
        )
    )


def _select_original_parts(parts: list[Part], options: ReaderOptions) -> list[Part]:
    """Exclude likely copies, and tables for other language pairs."""
    names = [part.name.name.lower() for part in parts]
    originals = [name for name in names if not PREPROCESSED_PATTERN.search(name)]

    def rank_part(part: Part) -> tuple[bool, bool, int]:
        is_table, name = not part.is_aligned, part.name.name.lower()
        marker = PREPROCESSED_PATTERN.search(name)
        is_copy = marker and any(
            other.startswith(name[: marker.start()][:-1]) for other in originals
        )
        is_other_pair = is_table and has_other_language_pair(name, options)
        return (
            is_other_pair,
            bool(is_copy or FALLBACK_TEST_PATTERN.search(name)),
            0 if _is_localization_file(part) else len(part.name.parts),
        )

    best_rank, by_stem = min(map(rank_part, parts)), dict[str, Part]()
    # If a stem exists in two formats, aligned files take precedence over a table.
    for part in sorted(parts, key=lambda part: -len(part.entries)):
        if rank_part(part) == best_rank:
            by_stem.setdefault(str(part.name.with_suffix("")).lower(), part)
    return sorted(by_stem.values(), key=lambda part: part.name)
