"""Running Git commands."""

import os
import subprocess
from pathlib import Path

from goldilex.utils.errors import GoldilexError

FALLBACK_IDENTITY = {"user.name": "Goldilex", "user.email": "goldilex@localhost"}

# Git sets these for hooks. If inherited, a clone's commands would act on the user's repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# DVC reads only these formats, and the user's Git may default to others.
_FORMAT_VARIABLES = {"GIT_DEFAULT_HASH": "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}


def get_git_environment() -> dict[str, str]:
    inherited = {k: value for k, value in os.environ.items() if k not in _REPOSITORY_VARIABLES}
    return inherited | _FORMAT_VARIABLES


def run_git(directory: Path, *arguments: str | Path, check: bool = True) -> str:
    """Return the standard output. A non-zero exit status raises only if `check` is true."""
    command = ["git", *arguments]
    result = subprocess.run(command, cwd=directory, env=get_git_environment(), capture_output=True)
    if check and result.returncode:
        message = " ".join(os.fsdecode(result.stderr).split())
        raise GoldilexError(f"git {arguments[0]} failed: {message}")
    return os.fsdecode(result.stdout).rstrip("\n")


def list_git_files(directory: Path, *arguments: str) -> list[str]:
    """Return the entries that `git ls-files` prints for `arguments`."""
    return run_git(directory, "ls-files", "-z", *arguments).split("\0")[:-1]


def get_git_identity(directory: Path) -> dict[str, str]:
    """Return the configured user.name and user.email, or else the fallback values."""
    return {
        key: run_git(directory, "config", key, check=False) or fallback
        for key, fallback in FALLBACK_IDENTITY.items()
    }


def require_supported_repository(directory: Path) -> None:
    """DVC's experiments fail with an unrelated message in a SHA-256 or reftable repository."""
    for key, supported in {"objectFormat": "sha1", "refStorage": "files"}.items():
        value = run_git(directory, "config", "--local", f"extensions.{key}", check=False)
        if value not in ("", supported):
            raise GoldilexError(
                f"the Git repository in {directory} has extensions.{key}={value}, and DVC "
                f"supports only {supported}"
            )
