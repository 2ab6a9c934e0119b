"""A per-user download cache. Files are verified when they are stored and when they are used."""

import hashlib
import logging
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from goldilex.corpus.download.checksums import ChecksumLock
from goldilex.corpus.entries import COMPRESSED_FILE_OPENERS, list_entries
from goldilex.corpus.manifest import Download
from goldilex.utils.errors import GoldilexError
from goldilex.utils.urls import redact_url

logger = logging.getLogger(__name__)

# What servers send in place of a file.
SUBSTITUTE_PATTERNS = {
    "empty": re.compile(rb"\Z"),
    "a web page": re.compile(
        rb"(\xef\xbb\xbf)?\s*(<\?xml.*?>\s*)?<(!doctype html|html|head)\b", re.IGNORECASE
    ),
    "a Git LFS pointer": re.compile(rb"version https://git-lfs\.github\.com/spec/"),
}
# Reading a file of these formats reveals whether it is truncated.
CONTAINER_SUFFIXES = (*COMPRESSED_FILE_OPENERS, ".tgz", ".txz", ".zip", ".parquet", ".xlsx")
MAX_EVICTED_BYTES = 100_000_000


@contextmanager
def fetch_downloads(
    downloads: Mapping[str, Download], lock_path: Path
) -> Iterator[dict[str, Path]]:
    """Yield verified copies by name. First-seen checksums are recorded if the block succeeds."""
    lock = ChecksumLock(lock_path)
    unpinned = {
        name: download
        for name, download in downloads.items()
        if not (download.sha256 or download.md5 or lock.get_checksum(name, download))
    }
    new_paths = [
        path for name, d in unpinned.items() if not (path := _get_cached_path(name, d)).exists()
    ]
    paths = {name: fetch_download(name, download, lock) for name, download in downloads.items()}
    try:
        yield paths
    except GoldilexError:
        # The server may have sent an error message as the file. A large file is unlikely to be one.
        for path in new_paths:
            if path.stat().st_size < MAX_EVICTED_BYTES:
                path.unlink()
        raise
    if unpinned:
        lock.record_checksums(
            {name: (download, paths[name]) for name, download in unpinned.items()}
        )


def fetch_download(name: str, download: Download, lock: ChecksumLock) -> Path:
    """Return the path of a verified copy of `download`, fetching it if it is not cached."""
    cached_path = _get_cached_path(name, download)
    partial_path = cached_path.with_name(".partial")
    cached_path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(cached_path.with_name(".lock")):
        hint = f"if you have the file, copy it to {cached_path}"
        if cached_path.is_file():
            if not (problem := _find_integrity_problem(cached_path, name, download, lock)):
                return cached_path
            hint += f" (the existing file {problem})"
        logger.info("Downloading %s", origin := redact_url(download.origin))
        has_checksum = bool(download.sha256 or download.md5 or lock.get_checksum(name, download))
        try:
            _transfer_file(name, download, partial_path, has_checksum)
        except (OSError, ValueError, GoldilexError) as error:
            raise GoldilexError(f"could not download {origin}: {error}; {hint}") from None
        if problem := _find_integrity_problem(partial_path, name, download, lock):
            partial_path.unlink()
            raise GoldilexError(f"{origin} {problem}; {hint}")
        return partial_path.replace(cached_path)


def _get_cached_path(name: str, download: Download) -> Path:
    key = download.sha256 or download.md5 or hashlib.sha256(download.origin.encode()).hexdigest()
    directory = Path(os.environ.get("GOLDILEX_CACHE") or user_cache_path("goldilex"))
    return directory / key.lower() / Path(name).name


def _transfer_file(name: str, download: Download, path: Path, has_checksum: bool) -> None:
    from goldilex.corpus.download.transfer import Transfer, download_wheel  # Slow to import.

    if download.pip:
        download_wheel(download.pip, path)
    elif download.origin.startswith("file:"):
        shutil.copyfile(Path.from_uri(re.split("[?#]", download.origin)[0]), path)
    else:
        is_plain_text = not name.lower().endswith(CONTAINER_SUFFIXES)
        Transfer(download.origin, path, has_checksum, is_plain_text).run()


def _find_integrity_problem(
    path: Path, name: str, download: Download, lock: ChecksumLock
) -> str | None:
    """Describe why `path` is not a valid copy of `download`, or return None if it is."""
    algorithm = "md5" if download.md5 and not download.sha256 else "sha256"
    declared, recorded = download.sha256 or download.md5, lock.get_checksum(name, download)
    with path.open("rb") as file:
        head, actual = file.peek(), hashlib.file_digest(file, algorithm).hexdigest()
    if actual == (declared or recorded or "").lower():
        return None
    for description, pattern in SUBSTITUTE_PATTERNS.items():
        if pattern.match(head):
            return f"is {description}, not {name}"
    if declared:
        return f"has {algorithm} {actual}, but the manifest says {declared}"
    if recorded:
        return (
            f"has sha256 {actual}, but had {recorded} when first downloaded "
            f"(to accept the change, delete its entry in {lock.path})"
        )
    try:
        for entry in list_entries(path, name):
            entry.verify_integrity()
    except GoldilexError as error:
        return str(error).removeprefix(f"{path} ")
    return None
