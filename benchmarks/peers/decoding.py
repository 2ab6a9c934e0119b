"""Beam search through each toolkit's own command, with briefly trained models of one shape."""

from collections.abc import Callable
from functools import partial
from itertools import chain, islice
from pathlib import Path

from benchmarks.peers import eole, own, sockeye
from benchmarks.peers.common import (
    PEER_RECIPE,
    SHAPE,
    EncodedCorpus,
    Workspace,
    build_params,
    run_command,
)
from benchmarks.peers.timing import compare_candidates, create_timer
from goldilex.utils.files import read_lines, write_lines

# Enough updates for translations of a normal length, which determines the cost of search.
SCHEDULE = {"train.max_steps": 400, "train.warmup_steps": 100}

type TranslateFunction = Callable[[Path], list[str]]


def measure_decoding(workspace: Workspace, line_counts: list[int]) -> None:
    """The input is the 1,000 test sources, followed by training sources."""
    functions, path = _train_models(workspace), workspace.directory / "input.src"
    word_counts: dict[str, int] = {}

    def measure_rate(name: str, line_count: int) -> float:
        def translate_input() -> None:
            word_counts[name] = sum(len(line.split()) for line in functions[name](path))

        return line_count / create_timer(translate_input)()

    for line_count in line_counts:
        splits = (read_lines(workspace.raw_directory / f"{name}.src") for name in ("test", "train"))
        write_lines(path, islice(chain(*splits), line_count))
        compare_candidates(
            f"Beam 4, {line_count:,} lines, start-up included: sentences/s",
            {name: partial(measure_rate, name, line_count) for name in functions},
            workspace.repeat_count,
        )
        lengths = (f"{name} {count / line_count:.1f}" for name, count in word_counts.items())
        print(f"  Words per translation: {', '.join(lengths)}")


def _train_models(workspace: Workspace) -> dict[str, TranslateFunction]:
    project = own.create_project(workspace, "ci", SHAPE | SCHEDULE)
    run_command("dvc", "repro", "average", cwd=project)
    run_command("goldilex", "export", "--model", project / "data/model", project / "export")
    functions: dict[str, TranslateFunction] = {
        "Goldilex": partial(own.translate_file, project / "data/model"),
        "CTranslate2 float32": partial(own.translate_file, project / "export"),
    }
    pieces = EncodedCorpus.learn(workspace.raw_directory, workspace.create_directory())
    params = build_params("default", PEER_RECIPE | SCHEDULE)
    for name, peer in {"Eole": eole, "Sockeye": sockeye}.items():
        directory = workspace.create_directory()
        run_command(*peer.build_train_command(pieces, params, directory))
        functions[name] = partial(peer.translate_file, pieces, directory)
    return functions
