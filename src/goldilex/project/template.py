"""The files that Goldilex ships besides its modules. A wheel has them inside the package."""

import tomllib
from collections.abc import MutableSequence
from pathlib import Path
from typing import Any

import goldilex

PACKAGE = Path(__file__).resolve().parents[1]
BUNDLED_ROOT = PACKAGE / "template_files"
ROOT = BUNDLED_ROOT if BUNDLED_ROOT.is_dir() else PACKAGE.parents[1]
LIBRARY = Path("src/goldilex")

# A project has the same copies of these as Goldilex's own repository.
SHARED_FILES = (
    ".dvc/.gitignore",
    ".dvc/config",
    ".dvcignore",
    ".github/workflows/diff.yml",
    ".gitignore",
    ".python-version",
    "dvc.yaml",
    "models/none",
    "stages/__init__.py",
)


def get_project_templates() -> dict[Path, Path]:
    """Map each path in a project to the file that is copied there unchanged."""
    shared = {Path(name): ROOT / name for name in SHARED_FILES}
    return shared | {Path(p.name): p for p in list_files(Path(__file__).with_name("templates"))}


def get_wheel_sources() -> dict[Path, Path]:
    """Map each source path that a wheel is built from to the file in this installation."""
    names = read_pyproject()["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    sources = {file.relative_to(ROOT): file for name in names for file in list_files(ROOT / name)}
    modules = (file for file in list_files(PACKAGE) if not file.is_relative_to(BUNDLED_ROOT))
    return sources | {LIBRARY / file.relative_to(PACKAGE): file for file in modules}


def read_pyproject(root: Path = ROOT) -> dict[str, Any]:
    return tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))


def list_files(path: Path) -> list[Path]:
    """List `path` if it is a file, or else the files under it, without Python's bytecode."""
    paths = [path, *sorted(path.rglob("*"))]
    return [file for file in paths if file.is_file() and "__pycache__" not in file.parts]


def extend_import_paths(stages_path: MutableSequence[str]) -> None:
    """Add the installed stages to a project's `stages` package, and its modules to `goldilex`."""
    project_directory = Path(stages_path[0]).parent
    stages_path.append(str(ROOT / "stages"))
    goldilex.__path__.append(str(project_directory / LIBRARY))
