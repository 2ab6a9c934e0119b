"""The user's Git and DVC repository, for the commands that run experiments."""

import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from goldilex.project.discovery import require_project
from goldilex.utils.errors import GoldilexError
from goldilex.utils.git import get_git_environment, require_supported_repository, run_git
from goldilex.utils.urls import redact_urls


def run_dvc(directory: Path, *arguments: str, environment: dict[str, str] | None = None) -> str:
    """Run a short DVC command, and return its standard output."""
    result = subprocess.run(
        [sys.executable, "-m", "dvc", *arguments],
        cwd=directory,
        env=environment or get_git_environment(),
        capture_output=True,
        text=True,
    )
    if result.returncode:
        message = redact_urls(" ".join(result.stderr.split()))
        raise GoldilexError(f"dvc {arguments[0]} failed: {message}")
    return result.stdout.rstrip("\n")


class Workspace:
    def __init__(self) -> None:
        self.directory = require_project()
        self.repository_root = Path(run_git(self.directory, "rev-parse", "--show-toplevel"))
        require_supported_repository(self.repository_root)

    def resolve_commit(self, revision: str) -> str:
        options = ["--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"]
        if not (commit := run_git(self.directory, "rev-parse", *options, check=False)):
            raise GoldilexError(f"the Git repository has no commit {revision}")
        return commit

    @contextmanager
    def lock_temporary_directory(self, command: str) -> Iterator[Path]:
        """Yield an empty directory under .dvc/tmp, which is removed when `command` ends."""
        parent = self.directory / ".dvc" / "tmp" / command
        try:
            lock = FileLock(parent.with_suffix(".lock")).acquire(blocking=False)
        except Timeout:
            raise GoldilexError(f"another {command} is running in this project") from None
        for signal_number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(signal_number) != signal.SIG_IGN:  # nohup ignores SIGHUP.
                signal.signal(signal_number, signal.default_int_handler)
        with lock:
            shutil.rmtree(parent, ignore_errors=True)  # A killed command leaves it behind.
            parent.mkdir(exist_ok=True)
            with TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as directory:
                yield Path(directory)
