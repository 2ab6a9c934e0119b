"""Resolving a manifest's sources to files, and filling in what it leaves to detection."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from goldilex.corpus.download.cache import fetch_downloads
from goldilex.corpus.entries import (
    Entry,
    create_entry,
    list_entries,
    list_files,
    list_top_level_entries,
)
from goldilex.corpus.file_pairing import Part, detect_side, find_parts, format_entry_names
from goldilex.corpus.inputs import (
    is_download_pattern,
    match_local_paths,
    matches_pattern,
    may_match_download,
)
from goldilex.corpus.manifest import (
    Manifest,
    Source,
    Split,
    convert_to_list,
    get_lock_path,
    is_manifest,
    load_manifest,
)
from goldilex.corpus.readers.formats import FORMATS_BY_SUFFIX
from goldilex.corpus.readers.home_assistant import read_home_assistant
from goldilex.corpus.readers.language_names import (
    LanguageMismatchError,
    ReaderOptions,
    match_language_code,
    select_by_language,
)
from goldilex.corpus.source_reader import SourceReader, get_part_name
from goldilex.corpus.split_detection import assign_splits, find_text_parts, has_all_splits
from goldilex.utils.errors import GoldilexError
from goldilex.utils.urls import redact_urls

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Resolver:
    """Resolves the sources of one manifest, whose relative paths start in `directory`."""

    manifest: Manifest
    directory: Path
    options: ReaderOptions
    default_split: Split  # For text whose split neither the manifest nor a file name gives.
    stack: ExitStack  # Records the checksums of new downloads when it closes without an error.
    downloads: tuple[Entry, ...] = ()
    manifest_paths: tuple[Path, ...] = ()  # Those that include this manifest, and its own.

    def resolve_sources(self) -> Iterator[SourceReader]:
        for source in self.manifest.sources:
            if isinstance(source.path, dict):
                yield self._resolve_aligned_files(source, source.path)
            elif is_manifest(self.directory / source.path):
                yield from self._include_manifest(source, self.directory / source.path)
            elif source.format == "home-assistant":
                yield from self._resolve_home_assistant(source, source.path)
            else:
                yield from self._detect_sources(source, source.path)

    def _include_manifest(self, source: Source, path: Path) -> Iterator[SourceReader]:
        """The fields that `source` sets override those of the included sources."""
        if path.resolve() in self.manifest_paths:
            raise GoldilexError(f"{path} lists itself as a source")
        manifest = load_manifest(path)
        self._require_languages(manifest, path)
        if manifest.credit:
            name, licence = manifest.name or path, manifest.licence or "not stated"
            logger.info("%s, by %s. Licence: %s.", name, manifest.credit, licence)
        files = self.stack.enter_context(fetch_downloads(manifest.downloads, get_lock_path(path)))
        overrides = source.model_dump(exclude_unset=True, exclude={"name", "path"})
        manifest.sources = [
            inner.model_copy(update=overrides)
            for inner in manifest.sources
            if not (source.is_synthetic and inner.split in ("dev", "test"))
        ]
        yield from Resolver(
            manifest,
            path.parent,
            self.options._replace(order=tuple(manifest.languages)),
            "train",
            self.stack,
            tuple(create_entry(file, name) for name, file in files.items()),
            (*self.manifest_paths, path.resolve()),
        ).resolve_sources()

    def _require_languages(self, manifest: Manifest, path: Path) -> None:
        """Check corpus.src and corpus.tgt before anything is downloaded."""
        for side, lang in {"src": self.options.src, "tgt": self.options.tgt}.items():
            codes = manifest.languages
            if codes and not any(match_language_code(code, lang) for code in codes):
                raise GoldilexError(
                    f"corpus.{side} must be {' or '.join(codes)} for {manifest.name or path}"
                )

    def _resolve_aligned_files(
        self, source: Source, paths: dict[str, str | list[str]]
    ) -> SourceReader:
        src, tgt = (
            convert_to_list(select_by_language(paths, lang) or [])
            for lang in self.options.languages
        )
        if not src or not (tgt or source.split == "test"):
            raise GoldilexError(
                f"the path of source {source.name or source.patterns[0]} must have the keys "
                f"{self.options.src} and {self.options.tgt}, not {', '.join(paths)}"
            )
        entries = tuple(map(self._find_single_entry, (src[0], *tgt)))
        label = detect_side(entries[0].name, self.options)
        part = Part(label.stem if label else entries[0].name, entries, is_aligned=True)
        return SourceReader.from_part(
            part, source, source.split or self.default_split, self.options
        )

    def _resolve_home_assistant(self, source: Source, pattern: str) -> Iterator[SourceReader]:
        wheel = self._find_single_entry(pattern)
        for split, reader in read_home_assistant(wheel, *self.options.languages).items():
            resolved = source.model_copy(update={"name": split, "split": split})
            yield SourceReader(resolved, [reader], wheel.stored_name.name, self.options)

    def _detect_sources(self, source: Source, pattern: str) -> list[SourceReader]:
        entries, directory = [], self.directory / pattern
        if directory.is_dir() and not source.split:
            entries = list_top_level_entries(directory)
        # Archives and subdirectories are not even listed if the top level has every split.
        if not has_all_splits(entries, self.options):
            entries = self._find_entries(pattern)
        parts_by_split = self._assign_parts(source, pattern, entries)
        readers, mismatch = [], None
        has_several_parts = sum(map(len, parts_by_split.values())) > 1
        for split, parts in parts_by_split.items():
            for part in parts:
                named = source
                if source.name and has_several_parts:
                    named = source.model_copy(
                        update={"name": f"{source.name}-{get_part_name(part)}"}
                    )
                try:
                    readers.append(SourceReader.from_part(part, named, split, self.options))
                except LanguageMismatchError as error:  # A directory may have many locales.
                    mismatch = error
        if mismatch and not readers:
            raise mismatch
        used_paths = {path for reader in readers for path in reader.source.patterns}
        if unused := [entry for entry in entries if str(entry.path) not in used_paths]:
            logger.warning(
                "Not reading %s; to use a file, list it in a manifest or pass it separately",
                format_entry_names(unused),
            )
        return readers

    def _assign_parts(
        self, source: Source, pattern: str, entries: list[Entry]
    ) -> dict[Split, list[Part]]:
        if not (split := source.split):
            is_file = len(entries) == 1 and not (self.directory / pattern).is_dir()
            parts_by_split = assign_splits(entries, self.options, self.default_split, is_file)
            return {"train": parts_by_split["train"]} if source.is_synthetic else parts_by_split
        parts, unpaired = find_parts(entries, self.options)
        if not pattern.endswith(tuple(FORMATS_BY_SUFFIX)):  # Unlike *.tsv, it may match a README.
            parts = find_text_parts(entries, self.options)[0]
        if len(entries) == 1:
            label = detect_side(entries[0].name, self.options) if unpaired else None
            is_blind = split == "test" and not source.format and bool(label and label.side == "src")
            parts = [Part(entries[0].name, (entries[0],), is_aligned=is_blind)]
        if not parts:
            raise GoldilexError(
                f"{pattern} has no {self.options.src} and {self.options.tgt} text; its files are "
                f"{format_entry_names(entries) or 'none'}"
            )
        return {split: parts}

    def _find_single_entry(self, pattern: str) -> Entry:
        if len(entries := self._find_entries(pattern)) != 1:
            raise GoldilexError(f"{pattern} must be one file, not {len(entries)}")
        return entries[0]

    def _find_entries(self, pattern: str) -> list[Entry]:
        if is_download_pattern(pattern, self.manifest):
            downloads = (
                d for d in self.downloads if may_match_download(pattern, str(d.stored_name))
            )
            entries = [e for d in downloads for e in list_entries(d.path, str(d.stored_name))]
            matches = [
                entry for entry in entries if matches_pattern(str(entry.stored_name), pattern)
            ]
        else:
            path = self.directory / pattern
            if path.exists():
                return list_entries(path)
            paths = [self.directory / match for match in match_local_paths(pattern, self.directory)]
            if not paths[0].exists():
                subject = (
                    f"a source of {self.manifest_paths[-1]}"
                    if self.manifest_paths
                    else "corpus.path"
                )
                raise GoldilexError(f"{subject} must exist, and {redact_urls(str(path))} does not")
            root = os.path.commonpath(match.absolute().parent for match in paths)
            files = [
                f for match in paths for f in (list_files(match) if match.is_dir() else [match])
            ]
            entries = [
                e for f in dict.fromkeys(files) for e in list_entries(f, os.path.relpath(f, root))
            ]
            is_archive = paths[0] in path.parents
            matches = [
                e for e in entries if not is_archive or matches_pattern(str(e.path), str(path))
            ]
        if not matches:
            raise GoldilexError(f"no file matches {pattern} among {format_entry_names(entries)}")
        return matches
