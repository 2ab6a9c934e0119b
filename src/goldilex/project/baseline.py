"""Distinguishing what a Goldilex release wrote into a project from what the user edited."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML

from goldilex.project import template
from goldilex.project.pinning import read_pinned_wheels
from goldilex.project.pipeline import PIPELINE_PATH

# `name digest` lines for everything that releases 0.2.0 and 0.3.0 copied into a project.
COPIED_FILES_MANIFEST = Path(__file__).with_name("copied_files.txt")


class Baseline:
    """The digests of unedited items: files, and the stages and plots in dvc.yaml."""

    def __init__(self, items: set[tuple[str, str]]) -> None:
        self._items = items
        self.names = {name for name, _ in items}

    @classmethod
    def load(cls, directory: Path) -> Self:
        items: set[tuple[str, str]] = set()
        if has_copied_library(directory):
            lines = COPIED_FILES_MANIFEST.read_text(encoding="utf-8").splitlines()
            items = {(name, digest) for name, digest in map(str.split, lines)}
        for wheel in read_pinned_wheels(directory):
            for path in template.get_project_templates():
                member = (
                    "template_files" if str(path) in template.SHARED_FILES else "project/templates"
                )
                if content := wheel.get(f"goldilex/{member}/{path}"):
                    items.update(list_digests(str(path), content))
        return cls(items)

    def contains(self, name: str | Path, content: Any) -> bool:
        return (str(name), compute_digest(content)) in self._items


def has_copied_library(directory: Path) -> bool:
    """Releases before 0.4.0 copied the library into each project."""
    return (directory / template.LIBRARY / "__init__.py").is_file()


def compute_digest(content: Any) -> str:
    """Hash a file's bytes, or a YAML node regardless of its formatting."""
    if not isinstance(content, bytes):
        content = json.dumps(content, sort_keys=True, default=str).encode()
    return hashlib.sha256(content).hexdigest()[:12]


def list_digests(name: str, content: bytes) -> Iterator[tuple[str, str]]:
    yield name, compute_digest(content)
    if Path(name) == PIPELINE_PATH:
        pipeline = YAML(typ="safe").load(content)
        for stage_name, stage in pipeline["stages"].items():
            yield f"{name}:{stage_name}", compute_digest(stage)
        for plot in pipeline["plots"]:
            yield f"{name}#plots", compute_digest(plot)
