"""Keeping DVC's record of a running stage true.

DVC hashes a stage's dependencies after the command ends. If one changed in the meantime, the run
cache would store the outputs under values that did not produce them.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from threading import Thread
from typing import Any

import psutil

from goldilex.config.loading import PARAMS_PATH, read_yaml
from goldilex.project.code_hash import CODE_HASH_DIRECTORY, CodeIndex
from goldilex.project.pipeline import PIPELINE_PATH, get_param, interpolate_params, read_stages
from goldilex.utils.errors import GoldilexError

POLL_INTERVAL_SECONDS = 0.2


def list_stage_processes() -> list[psutil.Process]:
    """List this process and its ancestors up to DVC. A shell or a launcher may be between them."""
    processes = [psutil.Process()]
    with suppress(psutil.Error):
        while "DVC_STAGE" in processes[-1].environ() and (parent := processes[-1].parent()):
            processes.append(parent)
    return processes


@contextmanager
def supervise_stage(stage_name: str, processes: list[psutil.Process]) -> Iterator[None]:
    """Exit if DVC is killed, and fail if the stage's parameters, code or inputs change."""
    Thread(target=_exit_with_ancestors, args=(processes,), daemon=True).start()
    stage = read_stages().get(stage_name, {}) if PIPELINE_PATH.is_file() else {}
    initial_state = _read_dependency_state(stage)
    yield
    final_state = _read_dependency_state(stage)
    names = initial_state.keys() | final_state.keys()
    changed = sorted(name for name in names if initial_state.get(name) != final_state.get(name))
    if changed:
        raise GoldilexError(
            f"{', '.join(changed)} changed while the {stage_name} stage was running, so its "
            "outputs are not recorded; run `dvc repro` again"
        )


def _exit_with_ancestors(processes: list[psutil.Process]) -> None:
    """An orphaned stage would overwrite the outputs of the next run."""
    with suppress(psutil.NoSuchProcess):
        while all(child.ppid() == parent.pid for child, parent in pairwise(processes)):
            time.sleep(POLL_INTERVAL_SECONDS)
    os._exit(1)


def _read_dependency_state(stage: dict[str, Any]) -> dict[str, object]:
    """Map each declared parameter to its value, and each input to its files' metadata."""
    document = read_yaml(PARAMS_PATH)
    state: dict[str, object] = {}
    for name in stage.get("params", ()):
        if isinstance(name, dict):  # The keys of other parameter files.
            state |= {file_name: _stat_files(Path(file_name)) for file_name in name}
        elif isinstance(value := get_param(document, name), dict):
            state |= {f"{name}.{key}": item for key, item in value.items()}
        else:
            state[name] = value
    for dependency in stage.get("deps", ()):
        path = Path(interpolate_params(dependency, document))
        if path.parent == CODE_HASH_DIRECTORY:
            _require_recorded_code(path)
        else:
            state[str(path)] = _stat_files(path)
    return state


def _require_recorded_code(hash_path: Path) -> None:
    if hash_path.read_text().strip() != CodeIndex(Path.cwd()).compute_hash(hash_path.name):
        raise GoldilexError(
            f"the code of stages.{hash_path.name} changed after the check stage hashed it, so "
            "its outputs are not recorded; run `dvc repro` again"
        )


def _stat_files(path: Path) -> dict[Path, tuple[int, int]]:
    files = (file for file in (path, *path.rglob("*")) if file.is_file())
    return {
        file: ((status := file.stat()).st_size, status.st_mtime_ns)
        for file in files
        if not {"__pycache__", ".DS_Store"} & set(file.parts)  # As in .dvcignore.
    }
