"""Kill `dvc repro` at seeded moments in every stage, and check the bytes that a rerun ends with.

Usage: python benchmarks/fault_drill.py [KILLS]
"""

import os
import random
import re
import shutil
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from joblib import cpu_count

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from helpers.projects import Project

SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
STARTED = re.compile(r"Running stage '(\w+)'|^(Training) ")  # The updates get their own kills.


def results(project: Project) -> dict[Path, bytes]:
    files = (path for name in ("data", "metrics") for path in (project.directory / name).rglob("*"))
    return {
        path.relative_to(project.directory): path.read_bytes() for path in files if path.is_file()
    }


def time_phases(project: Project) -> dict[str, float]:
    """The seconds from each start to the next, so DVC's own work between stages is included."""
    with project.start("dvc", "repro") as dvc:
        matches = filter(None, map(STARTED.search, dvc.stdout))
        starts = [(match[1] or match[2], time.monotonic()) for match in matches]
    assert not dvc.returncode
    starts.append(("", time.monotonic()))
    return {name: end - start for (name, start), (_, end) in pairwise(starts)}


def kill_during(project: Project, phase: str, delay: float, how: int, whole_tree: bool) -> bool:
    """False if the pipeline had ended first."""
    with project.start("dvc", "repro") as dvc:
        next(
            match for match in map(STARTED.search, dvc.stdout) if match and phase in match.groups()
        )
        time.sleep(delay)
        if dvc.poll() is not None:
            return False
        top = psutil.Process(dvc.pid)
        for process in [top, *(top.children(recursive=True) if whole_tree else [])]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(how)
        dvc.stdout.read()
    return bool(dvc.returncode)


def rerun(project: Project) -> tuple[int, str]:
    with project.start("dvc", "repro") as dvc:
        output = dvc.stdout.read()
    return dvc.returncode, output


def drill(kills: int, scratch: Path) -> Counter[str]:
    blank = Project.create(scratch / "blank")
    blank.set_params({"train.validate_every": 10, "train.epochs": 4})
    unbroken = Project(shutil.copytree(blank.directory, scratch / "unbroken"))
    seconds, expected = time_phases(unbroken), results(unbroken)
    phases = [*seconds, "Training", "Training"]

    def trial(number: int) -> str:
        rng, phase = random.Random(number), phases[number % len(phases)]
        delay, how = rng.uniform(0, seconds[phase]), rng.choice(SIGNALS)
        whole_tree = how == signal.SIGINT or rng.random() < 0.5  # Ctrl-C reaches every process.
        while True:
            project = Project(shutil.copytree(blank.directory, scratch / str(number)))
            if kill_during(project, phase, delay, how, whole_tree):
                break
            shutil.rmtree(project.directory)
            delay /= 2
        status, output = rerun(project)
        if needs_check := bool(status) and "dvc.lock" in project.run("goldilex", "check"):
            status, output = rerun(project)
        if status or results(project) != expected:
            verdict, remark = "WRONG", f"\n{output}"
        else:
            verdict = "right after goldilex check" if needs_check else "right"
            remark = ", resumed" * ("Resuming" in output)
        target = "all" if whole_tree else "DVC"
        print(
            f"{number:2} {how.name} to {target}, {delay:.2f} s into {phase}: {verdict}{remark}",
            flush=True,
        )
        shutil.rmtree(project.directory)
        return verdict

    with ThreadPoolExecutor(cpu_count()) as pool:
        return Counter(pool.map(trial, range(kills)))


if __name__ == "__main__":
    os.environ.update(OMP_NUM_THREADS="1", PYTHONUNBUFFERED="1")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would ignore it.
    total = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    with TemporaryDirectory() as directory:
        verdicts = drill(total, Path(directory))
    for verdict, count in verdicts.most_common():
        print(f"{count} of {total}: {verdict}")
    sys.exit("WRONG" in verdicts)
