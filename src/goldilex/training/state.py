"""Saving and loading the state of a run, so that a kill at any moment leaves a complete one."""

import logging
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from goldilex.training.checkpoints import Checkpoints
from goldilex.training.history import History
from goldilex.utils.files import replace_atomically

logger = logging.getLogger(__name__)


class TrainingState(NamedTuple):
    history: History
    weights: dict[str, Tensor]
    tensors: dict[str, Tensor]  # The optimizer's state, and each rank's random state.


class StateStore:
    """Keeps the last two states of a run, and the checkpoints that either one refers to."""

    def __init__(self, directory: Path, keep_count: int) -> None:
        self.directory, self.keep_count = directory, keep_count
        self._latest_paths: set[Path] = set()

    def get_checkpoints(self, history: History) -> Checkpoints:
        return Checkpoints.from_history(history, self.directory, self.keep_count)

    def save_state(self, state: TrainingState) -> None:
        history = state.history
        checkpoints = self.get_checkpoints(history)
        state_path = self.directory / f"state-{history.step}.safetensors"
        _write_file(checkpoints.get_path(history.step), save(state.weights))
        _write_file(state_path, save(state.tensors, {"history": history.to_json()}))
        previous_paths, self._latest_paths = self._latest_paths, {state_path, *checkpoints.paths}
        for path in {*self.directory.glob("*.safetensors")} - previous_paths - self._latest_paths:
            path.unlink()

    def load_latest_state(self) -> TrainingState | None:
        paths = {int(p.stem.split("-")[1]): p for p in self.directory.glob("state-*.safetensors")}
        for step, state_path in sorted(paths.items(), reverse=True):
            try:
                history = History.from_json(_read_metadata(state_path)["history"])
                checkpoints = self.get_checkpoints(history)
                for path in checkpoints.paths:
                    _read_metadata(path)
            except SafetensorError, FileNotFoundError:
                logger.warning("Skipping the checkpoint of update %d, which is corrupt.", step)
                continue
            self._latest_paths = {state_path, *checkpoints.paths}
            return TrainingState(history, checkpoints.load_weights(step), load_file(state_path))
        return None


def _read_metadata(path: Path) -> dict[str, str]:
    """Opening the file also verifies its size against its header."""
    with safe_open(path, "pt") as file:
        return file.metadata()


def _write_file(path: Path, content: bytes) -> None:
    try:
        with replace_atomically(path) as temporary_path:
            temporary_path.write_bytes(content)
    except OSError as error:
        message = f"{error.strerror}; once that is fixed, the same command resumes"
        raise OSError(error.errno, message, str(path)) from None
