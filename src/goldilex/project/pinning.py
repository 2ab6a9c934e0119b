"""Pinning Goldilex and its libraries in a project.

The project commits a wheel of the running Goldilex. Unlike the path or URL that Goldilex was
installed from, the wheel is available in every clone, needs no credentials, and cannot change.
"""

import re
import shutil
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from goldilex.config.editing import write_yaml
from goldilex.config.loading import PARAMS_PATH
from goldilex.project import template
from goldilex.project.default_params import build_default_document
from goldilex.utils.errors import GoldilexError

REQUIREMENTS_PATH, CONSTRAINTS_PATH = Path("requirements.txt"), Path("constraints.txt")
WHEEL_DIRECTORY = Path("vendor")
WHEEL_PATTERN = "goldilex-*.whl"
EXTRAS = "export,serve,ja,ko,tensorboard"

REQUIREMENT_PATTERN = re.compile(r"^(?:\./vendor/)?goldilex(?:-\d|[^\w-]).*", re.MULTILINE)
CONSTRAINTS_HEADER = "# The library versions that `make` installs. `goldilex update` renews them."


def build_wheel() -> tuple[Path, bytes]:
    """Return the path in a project and the content of a reproducible wheel of this Goldilex."""
    from hatchling.builders.wheel import WheelBuilder  # The check stage does not need it.

    with TemporaryDirectory() as directory:
        for relative_path, source in template.get_wheel_sources().items():
            Path(directory, relative_path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, Path(directory, relative_path))
        write_yaml(Path(directory, PARAMS_PATH), build_default_document())
        [wheel] = map(Path, WheelBuilder(directory).build(versions=["standard"]))
        return WHEEL_DIRECTORY / wheel.name, wheel.read_bytes()


def format_requirements(wheel_path: Path, existing: str = "") -> str:
    """Add the requirement on Goldilex to `existing`, or replace the one that it has."""
    requirement = f"./{wheel_path}[{EXTRAS}]"
    text, count = REQUIREMENT_PATTERN.subn(requirement, existing)
    return text if count else f"--constraint {CONSTRAINTS_PATH}\n{requirement}\n{existing}"


def format_constraints(existing: str = "") -> str:
    """Pin the installed versions, so that a clone has the same code hashes. Keep other pins."""
    shipped = (template.ROOT / CONSTRAINTS_PATH).read_text(encoding="utf-8")
    names = {_parse_library_name(line) for line in shipped.splitlines()} - {""}
    lines = [CONSTRAINTS_HEADER]
    for name in sorted(names):
        with suppress(PackageNotFoundError):
            lines.append(f"{name}=={version(name).partition('+')[0]}")
    for line in existing.splitlines():
        if line != CONSTRAINTS_HEADER and _parse_library_name(line) not in names:
            lines.append(line)
    return "\n".join(lines) + "\n"


def read_pinned_requirement(directory: Path) -> str | None:
    path = directory / REQUIREMENTS_PATH
    match = REQUIREMENT_PATTERN.search(path.read_text(encoding="utf-8")) if path.is_file() else None
    return match[0].partition(" #")[0].strip() if match else None


def read_pinned_wheels(directory: Path) -> list[dict[str, bytes]]:
    """Return each Goldilex wheel in the project as a mapping of member names to contents."""
    wheels = []
    for path in sorted((directory / WHEEL_DIRECTORY).glob(WHEEL_PATTERN)):
        try:
            with ZipFile(path) as wheel:
                wheels.append({name: wheel.read(name) for name in wheel.namelist()})
        except BadZipFile:
            raise GoldilexError(f"{path} is not a valid wheel; restore it from Git") from None
    return wheels


def is_running_pinned_code(directory: Path) -> bool:
    """Compare the modules, since two builds from a clone can have the same version number."""
    for wheel in read_pinned_wheels(directory):
        for name, content in wheel.items():
            bundled = name.partition("/template_files/")[2]
            path = template.ROOT / bundled if bundled else template.PACKAGE.parent / name
            if name.endswith(".py") and not (path.is_file() and path.read_bytes() == content):
                return False
    return True


def _parse_library_name(line: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", line)[0]).lower()
