"""Detecting from file names which files contain parallel text, and pairing aligned files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from goldilex.corpus.entries import Entry
from goldilex.corpus.readers.formats import FORMATS_BY_SUFFIX
from goldilex.corpus.readers.language_names import (
    ROLE_PATTERNS,
    MatchLevel,
    ReaderOptions,
    has_reversed_direction,
    match_name,
)
from goldilex.utils.errors import GoldilexError

MAX_LISTED_NAMES = 12
# Marks one of several references: test.de.0, test.ref1, test.ref.A.de, test.A.de or test.de.ref2.
REFERENCE_MARKER_PATTERN = re.compile(
    r"(?<=[._-]ref)[._-]?([0-9]+|[A-Z])(?=[._-]|$)"
    r"|[._-]([0-9]{1,2}|[A-Z])(?=\.|$)|\.[a-z]$"
    r"|(?<=[a-z])[0-9](?=(\.txt)?$)"
)


class Part(NamedTuple):
    """One bilingual file, or a source file and an aligned file for each reference."""

    name: PurePosixPath  # For aligned files, with .* instead of the language code.
    entries: tuple[Entry, ...]
    is_aligned: bool = False


class SideLabel(NamedTuple):
    stem: PurePosixPath  # The name without the label.
    side: str
    level: MatchLevel


def find_parts(entries: list[Entry], options: ReaderOptions) -> tuple[list[Part], list[Entry]]:
    """Return the parts of a corpus, and the monolingual files that have no counterpart."""
    entries = sorted(entries, key=lambda entry: entry.is_compressed)  # Prefer uncompressed copies.
    sides: dict[PurePosixPath, dict[str, list[tuple[MatchLevel, Entry]]]] = defaultdict(dict)
    for entry in entries:
        if label := detect_side(entry.name, options):
            sides[label.stem].setdefault(label.side, []).append((label.level, entry))
    files = {
        stem: {
            side: [_select_best_match(matches, options) if len(by_side) == 2 else matches[0][1]]
            for side, matches in by_side.items()
        }
        for stem, by_side in sides.items()
    }
    _attach_marked_references(entries, files, options)
    parts = {
        stem: Part(stem, (by_side["src"][0], *by_side["tgt"]), is_aligned=True)
        for stem, by_side in files.items()
        if len(by_side) == 2
    }
    paired = {
        entry.name for stem in parts for group in sides.get(stem, {}).values() for _, entry in group
    }
    paired |= {entry.name for part in parts.values() for entry in part.entries}
    for entry in entries:
        if entry.name not in paired and _is_bilingual(entry):
            parts.setdefault(entry.name, Part(entry.name, (entry,)))
    unpaired = [
        group[0]
        for by_side in files.values()
        for group in by_side.values()
        if group[0].name not in paired and group[0].name not in parts
    ]
    return [parts[name] for name in sorted(parts)], unpaired


def _attach_marked_references(
    entries: list[Entry], files: dict[PurePosixPath, dict[str, list[Entry]]], options: ReaderOptions
) -> None:
    """Add each file with a reference marker and no counterpart to the unmarked file's group."""
    for name, entry in sorted({entry.name: entry for entry in reversed(entries)}.items()):
        own_label = detect_side(name, options)
        if own_label and len(files.get(own_label.stem, ())) == 2:
            continue
        for marker in reversed(list(REFERENCE_MARKER_PATTERN.finditer(name.name))):
            unmarked = name.name[: marker.start()] + name.name[marker.end() :]
            # In test.de.ref, the language identifies the side.
            unmarked = re.sub(r"(\.[a-z]{2,3})\.ref$", r"\1", unmarked)
            label = detect_side(name.parent / unmarked, options)
            if label and files.get(label.stem, {}).keys() - {label.side}:
                if own_label:
                    files.pop(own_label.stem, None)
                files[label.stem].setdefault(label.side, []).append(entry)
                break


def format_entry_names(entries: list[Entry]) -> str:
    names = [str(entry.stored_name) for entry in entries]
    shown, omitted = names[:MAX_LISTED_NAMES], names[MAX_LISTED_NAMES:]
    return ", ".join(shown) + (f" and {len(omitted):,} more" if omitted else "")


def detect_side(name: PurePosixPath, options: ReaderOptions) -> SideLabel | None:
    """Find the language or role in the name of a monolingual file."""
    suffix = name.suffix.lower()
    if suffix in FORMATS_BY_SUFFIX and suffix[1:] not in options.languages:
        return None
    if re.fullmatch(r"\.\d+", suffix):  # A shard, as in train.en.0 and train.de.0.
        label = detect_side(name.with_suffix(""), options)
        return label and label._replace(stem=label.stem.with_suffix(f"{suffix}.*"))
    for text, remainder in _iterate_side_labels(name):
        match_levels = {side: match_name(text, options, side) for side in ROLE_PATTERNS}
        if match_levels["src"] != match_levels["tgt"]:
            side = max(match_levels, key=match_levels.__getitem__)
            stem = PurePosixPath(f"{remainder}{'.*sgm' if suffix == '.sgm' else '.*'}".lower())
            return SideLabel(stem, side, match_levels[side])
    return None


def _iterate_side_labels(path: PurePosixPath) -> Iterator[tuple[str, str]]:
    """Yield each substring that may name a side, most likely first, with the remaining path.

    Examples: `a.src`, `a-ref.de.sgm`, `a_eng.txt`, `en_a.txt` and `en/a.txt`.
    """
    directory, is_text = path.parent, path.suffix.lower() in (".txt", ".sgm")
    name = path.stem if is_text else path.name
    if role := re.fullmatch(rf"(.*)\.({'|'.join(ROLE_PATTERNS.values())})", name):
        yield role[2], f"{directory}/{role[1]}"
    separators = list(re.finditer(r"^|[ ._-]", name))
    for separator in separators:
        yield name[separator.end() :], f"{directory}/{name[: separator.start()]}"
    if is_text:
        for separator in reversed(separators[1:]):
            yield name[: separator.start()], f"{directory}/{name[separator.end() :]}"
        yield directory.name, f"{directory.parent}/{name}"


def _select_best_match(candidates: list[tuple[MatchLevel, Entry]], options: ReaderOptions) -> Entry:
    best_level = max(level for level, _ in candidates)
    best = [entry for level, entry in candidates if level == best_level]
    if len({entry.name for entry in best}) > 1:
        raise GoldilexError(
            f"{format_entry_names(best)} match the same language; make corpus.src and "
            "corpus.tgt as specific as the file names, or keep only one file"
        )
    if best_level == MatchLevel.ROLE and has_reversed_direction(best[0].name.name, options):
        raise GoldilexError(
            f"{best[0].label} is named for {options.tgt} to {options.src}; to reverse the "
            "direction, end each file name with its language code"
        )
    return best[0]


def _is_bilingual(entry: Entry) -> bool:
    if entry.suffix not in (".txt", ".xml"):
        return entry.suffix in FORMATS_BY_SUFFIX
    with entry.open() as stream:
        head = stream.peek().replace(b"\0", b"")
    return bool(re.search(rb"\t" if entry.suffix == ".txt" else rb"<tmx|<xliff|<dataset", head))
