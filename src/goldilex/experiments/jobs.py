"""Running DVC in several checkouts concurrently."""

import re
import socket
import subprocess
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from goldilex.experiments import dvc_runner
from goldilex.experiments.checkout import Checkout
from goldilex.experiments.slots import Slot
from goldilex.utils.urls import redact_urls

# A stage's own message, an uncaught exception or DVC's message. The first is nearest the cause.
ERROR_PATTERN = re.compile(r"^(?:error: |ERROR: |(?=[\w.]*Error: ))(.*)", re.MULTILINE)
KILL_TIMEOUT_SECONDS = 2


@dataclass
class Job:
    name: str
    checkout: Checkout
    dvc_arguments: list[str]
    log_path: Path

    def start(self, variables: dict[str, str]) -> None:
        self.log_path.parent.mkdir(parents=True, exist_ok=True)
        with self.log_path.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", dvc_runner.__file__, *self.dvc_arguments],
                cwd=self.checkout.directory,
                env=self.checkout.get_environment() | variables,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )

    def wait(self) -> None:
        with self._process as process:  # It closes the pipe, which must stay open until then.
            process.wait()

    def has_run_stage(self, stage_name: str) -> bool:
        """Return False if DVC skipped the stage or restored it from the run cache."""
        return f"Running stage '{stage_name}'" in self._read_log()

    def get_error(self) -> str | None:
        if not (status := self._process.returncode):
            return None
        match = ERROR_PATTERN.search(self._read_log())
        cause = redact_urls(match[1]) if match else f"DVC exited with status {status}"
        return f"{cause} (see {self.log_path})"

    def _read_log(self) -> str:
        return self.log_path.read_text(encoding="utf-8", errors="replace")


def run_jobs(jobs: Iterable[Job], slots: list[Slot]) -> Iterator[Job]:
    """Yield each job when it ends. The next is taken from `jobs` only when a slot is free."""
    pending, free_slots, ports = iter(jobs), list(slots), _generate_free_ports()
    running: dict[Future[None], tuple[Job, Slot]] = {}
    # Not a context manager: after an interrupt, that would wait for the jobs to finish.
    pool = ThreadPoolExecutor(len(slots))
    # torchrun reads the second variable. A lone job keeps its default, which other nodes expect.
    port_names = ("MASTER_PORT", "PET_MASTER_PORT") if len(slots) > 1 else ("MASTER_PORT",)
    while True:
        while free_slots and (job := next(pending, None)):
            slot = free_slots.pop(0)
            job.start(slot | dict.fromkeys(port_names, str(next(ports))))
            running[pool.submit(job.wait)] = job, slot
        if not running:
            pool.shutdown()
            return
        job, slot = running.pop(next(as_completed(running)))
        free_slots.append(slot)
        yield job


def run_job(job: Job, variables: dict[str, str] | None = None) -> Job:
    job.start(variables or {})
    job.wait()
    return job


@contextmanager
def kill_children_on_exit() -> Iterator[None]:
    """Kill the jobs before their directories are removed, however the block ends."""
    try:
        yield
    finally:
        psutil.wait_procs(dvc_runner.kill_descendants(), timeout=KILL_TIMEOUT_SECONDS)


def _generate_free_ports() -> Iterator[int]:
    """Never repeat a port, since a job binds its own only when its train stage starts."""
    used_ports = set()
    while True:
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        if port not in used_ports:
            used_ports.add(port)
            yield port
