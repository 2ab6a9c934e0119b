"""Installing the release of Goldilex that a revision uses, on top of the installed libraries."""

import logging
import os
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import PackageNotFoundError, distributions, version
from pathlib import Path

from packaging.requirements import Requirement

from goldilex.project import template
from goldilex.project.baseline import has_copied_library
from goldilex.project.pinning import read_pinned_requirement
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import write_lines
from goldilex.utils.urls import redact_urls

logger = logging.getLogger(__name__)


def install_revision(directory: Path, prefix: Path) -> dict[str, str]:
    """Install what the checkout in `directory` needs under `prefix`.

    Return the environment variables with which `python` runs that checkout's Goldilex.
    """
    requirements: list[str] = []
    if has_copied_library(directory):
        import_path = directory / "src"
        if (directory / "pyproject.toml").is_file():
            requirements = template.read_pyproject(directory)["project"]["dependencies"]
    elif requirement := read_pinned_requirement(directory):
        import_path = prefix / "goldilex"
        _run_pip(sys.executable, directory, "--no-deps", f"--target={import_path}", requirement)
        [distribution] = distributions(path=[str(import_path)])
        requirements = distribution.requires or []
    else:
        raise GoldilexError("requirements.txt pins no Goldilex; `goldilex update` adds the pin")

    python = Path(sys.executable)
    if missing := [text for text in requirements if not _is_satisfied(Requirement(text))]:
        logger.info("Installing %s in a temporary environment.", ", ".join(missing))
        python = _create_overlay_environment(prefix / "environment")
        _run_pip(python, directory, *missing)
    return {
        "PATH": _prepend_path("PATH", python.parent),
        "PYTHONPATH": _prepend_path("PYTHONPATH", import_path),
    }


def _is_satisfied(requirement: Requirement) -> bool:
    if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
        return True
    try:
        return requirement.specifier.contains(version(requirement.name), prereleases=True)
    except PackageNotFoundError:
        return False


def _create_overlay_environment(directory: Path) -> Path:
    """Create a virtual environment that also sees this one's libraries. Return its interpreter."""
    venv.create(directory, symlinks=True)
    site_packages = sysconfig.get_path("purelib", "venv", {"base": str(directory)})
    write_lines(Path(site_packages, "parent.pth"), sys.path[1:])
    return directory / "bin/python"


def _run_pip(python: str | Path, directory: Path, *arguments: str) -> None:
    command = [python, "-m", "pip", "install", "--quiet", "--no-compile", "--no-input", *arguments]
    environment = os.environ | {"PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    result = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise GoldilexError(redact_urls(f"pip install failed: {' '.join(result.stderr.split())}"))


def _prepend_path(variable: str, directory: Path) -> str:
    return os.pathsep.join(filter(None, [str(directory), os.environ.get(variable)]))
