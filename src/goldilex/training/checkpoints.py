"""The saved weights of a run: the last few checkpoints and the best one."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from safetensors.torch import load_file
from torch import Tensor

from goldilex.training.history import History
from goldilex.utils.files import read_json, write_json


@dataclass(frozen=True)
class Checkpoints:
    directory: Path
    last_steps: list[int]
    best_step: int

    @classmethod
    def from_history(cls, history: History, directory: Path, keep_count: int) -> Self:
        last_steps = [point.step for point in history.curve[-keep_count:]]
        return cls(directory, last_steps, history.best_point.step)

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        index = read_json(directory / "index.json")
        return cls(directory, index["last"], index["best"])

    def copy_files(self, output_directory: Path) -> None:
        write_json(
            output_directory / "index.json", {"last": self.last_steps, "best": self.best_step}
        )
        for path in self.paths:
            shutil.copyfile(path, output_directory / path.name)

    def load_weights(self, step: int) -> dict[str, Tensor]:
        return load_file(self.get_path(step))

    def get_path(self, step: int) -> Path:
        return self.directory / f"step-{step}.safetensors"

    @property
    def paths(self) -> set[Path]:
        return set(map(self.get_path, [*self.last_steps, self.best_step]))
