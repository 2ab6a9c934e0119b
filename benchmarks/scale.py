"""Time each stage up to the first update, on a generated corpus, in a new project.

Usage: python -m benchmarks.scale PAIRS DIRECTORY
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.synthetic import generate_sentences
from goldilex.config.editing import apply_overrides, write_yaml
from goldilex.config.loading import read_yaml
from goldilex.utils.files import write_lines

STAGES = ("download", "clean", "tokenize", "survey", "bpe")


def measure_command(command: list[str], directory: Path) -> tuple[float, float]:
    """Seconds, and the most GB that all its processes held at once, mapped files included."""
    start, peak = time.perf_counter(), 0
    with (directory / "log").open("a") as log:
        process = psutil.Popen(command, cwd=directory, stdout=log, stderr=log)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            processes = process, *process.children(recursive=True)
            peak = max(peak, sum(child.memory_full_info().pss for child in processes))
        time.sleep(0.5)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed; see {directory / 'log'}")
    return time.perf_counter() - start, peak / 1e9


def main(pairs: int, directory: Path) -> None:
    corpus, project = directory / f"{pairs}.tsv", directory / f"project-{time.time_ns()}"
    if not corpus.exists():
        write_lines(
            corpus,
            map(
                "{}\t{}".format,
                generate_sentences(pairs, 1),
                generate_sentences(pairs, 2),
                strict=True,
            ),
        )
    subprocess.run(["goldilex", "init", project], check=True, capture_output=True)
    settings = {"corpus.path": str(corpus), "train.max_steps": 1}
    write_yaml(
        project / "params.yaml", apply_overrides(read_yaml(project / "params.yaml"), settings)
    )

    results = {}
    for stage in STAGES:
        results[stage] = measure_command(["dvc", "repro", stage], project)
        print("{}: {:.0f} s, {:.2f} GB".format(stage, *results[stage]), flush=True)
    seconds, memory = zip(*results.values(), strict=True)
    print(f"In all: {sum(seconds):.0f} s, {max(memory):.2f} GB")
    train = measure_command([sys.executable, "-m", "stages.train"], project)
    print("train, for one update and a dev loss: {:.0f} s, {:.2f} GB".format(*train))


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]).resolve())
