"""The local files that a corpus consists of, for tracking them without reading any as text."""

import glob
import hashlib
import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from goldilex.corpus.entries import list_files
from goldilex.corpus.manifest import (
    LOCK_SUFFIX,
    MANIFEST_SUFFIXES,
    Manifest,
    get_lock_path,
    is_manifest,
    load_manifest,
)


def list_input_paths(path: Path, directory: Path = Path()) -> list[Path]:
    """List `path` and, for a manifest, its lock file and local sources, which may be missing.

    Relative paths are relative to `directory`, in the result too.
    """
    paths = [path]
    for current in paths:  # It grows while manifests list further manifests.
        if not is_manifest(directory / current) or current.name.endswith(LOCK_SUFFIX):
            continue
        manifest = load_manifest(directory / current)
        found = [
            Path(os.path.normpath(current.parent / match))
            for source in manifest.sources
            for pattern in source.patterns
            if not is_download_pattern(pattern, manifest)
            for match in match_local_paths(pattern, directory / current.parent)
        ]
        if (directory / get_lock_path(current)).is_file():
            found.append(get_lock_path(current))
        paths += [match for match in dict.fromkeys(found) if match not in paths]
    return paths


def has_downloads(path: Path) -> bool:
    manifests = (p for p in list_input_paths(path) if is_manifest(p))
    return any(load_manifest(p).downloads for p in manifests if not p.name.endswith(LOCK_SUFFIX))


def hash_listed_sources(path: Path) -> str:
    """Hash what a manifest lists. DVC hashes `path` itself, and a download has a checksum."""
    digest = hashlib.sha256()
    for source in list_input_paths(path)[1:]:
        for file in list_files(source) if source.is_dir() else filter(Path.is_file, [source]):
            if not file.name.endswith(LOCK_SUFFIX):  # The download stage writes it.
                with file.open("rb") as stream:
                    digest.update(
                        os.fsencode(file) + hashlib.file_digest(stream, "sha256").digest()
                    )
    return digest.hexdigest()


def is_download_pattern(pattern: str, manifest: Manifest) -> bool:
    return any(may_match_download(pattern, name) for name in manifest.downloads)


def may_match_download(pattern: str, name: str) -> bool:
    """Return whether `pattern` can match the download `name` or one of its members."""
    prefix = re.split(r"[*?\[]", pattern)[0]
    return f"{pattern}/".startswith(f"{name}/") or (prefix != pattern and name.startswith(prefix))


def matches_pattern(name: str, pattern: str) -> bool:
    """Match a glob pattern, or a literal name of the file or of a directory above it."""
    return f"{name}/".startswith(f"{pattern.rstrip('/')}/") or fnmatchcase(name, pattern)


def match_local_paths(pattern: str, directory: Path) -> list[Path]:
    """Return the paths, relative to `directory`, that are or contain the matches of `pattern`."""
    path = Path(pattern)
    if (directory / path).exists():
        return [path]
    archives = [parent for parent in path.parents if (directory / parent).is_file()]
    matches = map(Path, glob.glob(pattern, root_dir=directory, recursive=True))  # noqa: PTH207
    return (
        archives
        or sorted(m for m in matches if m.suffix not in (".dvc", *MANIFEST_SUFFIXES))
        or [path]
    )
