"""Sweeps as users run them: real DVC, real Git, real processes."""

import json
import re
import shlex
import shutil
import signal

import psutil
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import example, given
from hypothesis import strategies as st

from goldilex.experiments.override_syntax import format_experiment_command
from goldilex.experiments.stored import copy_experiment_files
from goldilex.project.workspace import Workspace
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import read_json
from helpers.corpora import write_toy_corpus
from helpers.projects import assert_no_corpus_text_in_git, is_alive, wait_until

SHORT_RUN = ("-S", "train.epochs=25", "-S", "decode.beam=1")


def read_experiments(project):
    """Return each experiment's parameters and metrics from `dvc exp show`."""
    _, baseline = json.loads(project.run("dvc", "exp", "show", "--json"))
    return {run["name"]: run["revs"][0]["data"] for run in baseline["experiments"] or []}


def test_sweep_publishes_experiments_that_other_commands_use(fresh, tmp_path, monkeypatch):
    script = fresh.directory / "stages/train.py"
    script.write_text(
        script.read_text() + "\nimport os; print('edited', os.getenv('MASTER_PORT'))\n"
    )
    write_toy_corpus(tmp_path / "a, b #1", train=300)
    before = fresh.take_snapshot()
    options = ["-S", "corpus.path=../a, b #1", "--pairs", "200", "--name", "first"]
    options += ["--no-extend", "--repeats", "0", *SHORT_RUN]
    output = fresh.run("goldilex", "sweep", "10", "60", "char", *options, succeeds=False)
    assert "vocab-10-pairs-200: failed: bpe.vocab must be auto, char or at least" in output
    assert fresh.take_snapshot() == before
    assert list((fresh.directory / ".dvc/tmp/sweep").iterdir()) == []
    logs = "".join(path.read_text() for path in fresh.directory.glob("data/sweep/logs/vocab-*"))
    assert len(set(re.findall(r"^edited (\d+)$", logs, re.MULTILINE))) == 2
    assert "Running stage 'survey'" not in logs
    assert "vocab-10" in (fresh.directory / "data/sweep/index.html").read_text()
    assert (fresh.directory / "data/sweep/bleu.svg").is_file()

    results = read_json(fresh.directory / "data/sweep/results.json")
    assert (results["best"], results["worse"]) == (None, [])
    runs = {run["bpe.vocab"]: run for run in results["comparisons"][0]["runs"]}
    names = {size: run["experiment"] for size, run in runs.items()}
    assert runs["char"]["updates"] == runs[60]["updates"]
    assert runs["char"]["dev_score"] != runs[60]["dev_score"]
    experiments = read_experiments(fresh)
    assert experiments.keys() == set(names.values())
    scores = {
        size: experiments[name]["metrics"]["metrics/bleu.json"]["data"]
        for size, name in names.items()
    }
    leader, other = sorted(scores, key=lambda size: -scores[size]["dev"]["bleu"])
    [command] = re.findall("To use the leader: (.*)", output)
    assert command.endswith(f"-S bpe.vocab={leader}")
    assert re.match(f"first .*{names[60]}", fresh.run("goldilex", "sweep", "--list"), re.DOTALL)
    comparison = fresh.run("goldilex", "compare", names[leader], names[other])
    assert re.search(rf"BLEU +{scores[leader]['test']['bleu']:.2f} ±", comparison)

    (notes := fresh.directory / "NOTES").write_text("Committed after the sweep.")
    fresh.run("git", "add", "NOTES")
    fresh.run("git", "commit", "-qm", "Add notes")
    assert fresh.list_executed_stages("sh", "-c", command) == []
    assert notes.is_file()
    assert fresh.read_metrics("bleu") == scores[leader]

    before = fresh.take_snapshot()
    output = fresh.run("goldilex", "sweep", "--take", names[other])
    assert output.startswith(f"bpe.vocab={other} replaces bpe.vocab={leader}\nThe model")
    changed = {path for path, _ in fresh.take_snapshot().items() ^ before.items()}
    model_files = set(fresh.directory.glob("data/model/*"))
    assert changed - model_files == {fresh.directory / "params.yaml"}
    assert fresh.directory / "data/model/model.safetensors" in changed
    assert_no_corpus_text_in_git(fresh)
    shutil.rmtree(fresh.directory / ".dvc/cache")
    monkeypatch.chdir(fresh.directory)
    with pytest.raises(GoldilexError, match="in neither DVC's cache nor its remote"):
        copy_experiment_files(Workspace(), names[leader], ["data/model"], tmp_path)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_killed_sweep_leaves_no_process_or_experiment(project, signal_number):
    with project.start("goldilex", "sweep", "60", "-S", "train.epochs=1000") as sweep:
        # The state is kept in the project, where the next sweep finds it.
        unfinished = project.directory / ".dvc/tmp/unfinished"
        wait_until(lambda: sweep.poll() is not None or any(unfinished.glob("*/state*")))
        assert "another sweep" in project.run("goldilex", "sweep", "60", succeeds=False)
        children = psutil.Process(sweep.pid).children(recursive=True)
        sweep.send_signal(signal_number)
    assert sweep.returncode == (130 if signal_number == signal.SIGTERM else -signal.SIGKILL)
    assert children
    wait_until(lambda: not any(map(is_alive, children)), timeout=60)
    assert read_experiments(project) == {}


def test_corpus_error_stops_the_sweep_before_training(fresh):
    output = fresh.run("goldilex", "sweep", "-S", "corpus.tgt=fr", succeeds=False)
    assert "corpus.path has no train.en and train.fr" in output
    assert "Runs:" not in output


@given(st.text(" '\"\\,=:()[]$#*Üa1.") | st.integers() | st.booleans() | st.none())
@example("Übersetzungen.csv")
@example("export(1).csv")
@example("srun --gres=gpu:4")
@example("null")
@example(2e-05)
def test_recommended_command_round_trips_through_the_shell_and_dvc(value):
    *_, argument = shlex.split(format_experiment_command({"corpus.path": value}))
    parsed = OverridesParser.create().parse_override(argument).value()
    assert (parsed, type(parsed)) == (value, type(value))
