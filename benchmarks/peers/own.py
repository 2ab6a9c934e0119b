"""Goldilex, through the commands that users run."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.peers.common import Workspace, build_document, run_command, watch_output
from goldilex.config.editing import write_yaml


def create_project(workspace: Workspace, preset: str, overrides: dict[str, object]) -> Path:
    run_command("goldilex", "init", project := workspace.create_directory())
    overrides = overrides | {"corpus.path": str(workspace.corpus)}
    write_yaml(project / "params.yaml", build_document(preset, overrides))
    return project


def watch_progress(project: Path) -> Iterator[tuple[float, float]]:
    """The bar of the train stage shows the rate since it opened, without padding."""
    pattern, start = r"Training [\d,]+ weights|([\d,]+) tokens/s", 0.0
    for time, match in watch_output([sys.executable, "-m", "stages.train"], pattern, project):
        if match[1]:
            yield time, (time - start) * int(match[1].replace(",", ""))
        else:
            start = time


def translate_file(model: Path, raw: Path) -> list[str]:
    return run_command("goldilex", "translate", "--model", model, raw, cwd=raw.parent).splitlines()
