"""Directories for the state of unfinished runs, outside the outputs that DVC deletes."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from goldilex.utils.files import read_json, replace_atomically, write_json

logger = logging.getLogger(__name__)

MAX_UNFINISHED_RUNS = 8  # Enough for an interrupted sweep.
FINISHED_FILE_NAME, SETTINGS_FILE_NAME = "finished", "settings.json"

# Everything that must be equal for one run to resume another, by name.
type RunSettings = Mapping[str, object]


def get_run_key(settings: RunSettings) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def lock_run_directory(root: Path, settings: RunSettings) -> Iterator[Path]:
    """Lock and yield the directory for `settings`. Concurrent runs get distinct suffixes."""
    for suffix in count(1):
        directory = root / f"{get_run_key(settings)}-{suffix}"
        with _get_root_lock(root), suppress(Timeout):
            lock = _get_run_lock(directory).acquire()
            break
    with lock:
        with replace_atomically(directory / SETTINGS_FILE_NAME) as path:
            write_json(path, settings)
        interrupted = remove_stale_runs(root)
        if interrupted and not _has_state(directory):
            differences = min((_list_differences(old, settings) for old in interrupted), key=len)
            logger.info("Not resuming the interrupted run: %s.", "; ".join(differences))
        yield directory


def remove_stale_runs(root: Path) -> list[RunSettings]:
    """Remove finished runs and the oldest interrupted ones. Return the settings of those kept."""
    with _get_root_lock(root):
        idle = [path for path in root.iterdir() if path.is_dir() and _is_idle(path)]
        unfinished = [p for p in idle if _has_state(p) and not (p / FINISHED_FILE_NAME).exists()]
        kept = sorted(unfinished, key=lambda path: path.stat().st_mtime)[-MAX_UNFINISHED_RUNS:]
        for directory in {*idle} - {*kept}:
            shutil.rmtree(directory)
        return [read_json(file) for path in kept for file in path.glob(SETTINGS_FILE_NAME)]


def _list_differences(old: RunSettings, new: RunSettings) -> list[str]:
    return [
        f"{name} was {json.dumps(old.get(name))} and is now {json.dumps(value)}"
        for name, value in new.items()
        if old.get(name) != value
    ] or ["it was a concurrent copy of this run"]


def _has_state(directory: Path) -> bool:
    return any(directory.glob("state-*"))


def _is_idle(directory: Path) -> bool:
    with suppress(Timeout), _get_run_lock(directory):
        return True
    return False


def _get_run_lock(directory: Path) -> FileLock:
    """The operating system releases this lock however its process ends."""
    return FileLock(directory / "lock", blocking=False)


def _get_root_lock(root: Path) -> FileLock:
    """Prevents one process from removing a directory that another is about to lock."""
    return FileLock(root / "lock")
