"""An interrupted run ends with the bytes of an uninterrupted one."""

import os
import resource
import signal
import time

import psutil
import pytest
import torch

from goldilex.training import run_directories
from goldilex.training.state import StateStore
from helpers.training import mock_dev_losses, run_training

SHORT = {"max_steps": 12, "validate_every": 3, "keep_checkpoints": 2}


class SimulatedInterrupt(Exception):
    pass


def interrupt_training(directory, step, **overrides):
    def save_and_stop(self, state, save=StateStore.save_state):
        save(self, state)
        if state.history.step == step:
            raise SimulatedInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SimulatedInterrupt):
        patch.setattr(StateStore, "save_state", save_and_stop)
        run_training(directory, **SHORT | overrides)


def get_final_result(directory, **overrides):
    outcome = run_training(directory, **SHORT | overrides)
    return outcome, {path.name: path.read_bytes() for path in directory.glob("*.*")}


@pytest.mark.parametrize(
    "recipe",
    [
        {"precision": "bf16"},
        {"precision": "fp32", "optimizer": "adam", "device_tokens": 250},
        {"bpe_dropout": 0.1, "join_pairs": 0.5, "reverse_pairs": 0.5, "batch_unit": "words"},
        {"batch_tokens": 800},  # Enough for two workers.
    ],
)
def test_resuming_gives_the_same_bytes(tmp_path, caplog, monkeypatch, recipe):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    for step in (3, 9, 12):
        interrupt_training(tmp_path / "interrupted", step, **recipe)
    assert get_final_result(tmp_path / "interrupted", **recipe) == get_final_result(
        tmp_path / "uninterrupted", **recipe
    )
    assert caplog.text.count("Resuming after update") == 3


@pytest.mark.parametrize("name", ["state-9", "step-9"])
def test_a_truncated_checkpoint_is_skipped(tmp_path, caplog, name):
    interrupt_training(tmp_path / "interrupted", 9)
    [path] = tmp_path.glob(f"interrupted/unfinished/*/{name}.safetensors")
    assert len([*path.parent.glob("*.safetensors")]) <= 2 + 4
    os.truncate(path, path.stat().st_size - 1)
    assert get_final_result(tmp_path / "interrupted") == get_final_result(
        tmp_path / "uninterrupted"
    )
    assert "update 9, which is corrupt" in caplog.text and "after update 6." in caplog.text


def test_the_early_stopping_counter_is_restored(tmp_path, monkeypatch):
    mock_dev_losses(monkeypatch, 9, 1, 2, 9, 3, 9)
    interrupt_training(tmp_path, 6, patience=2)
    interrupt_training(tmp_path, 9, patience=2)
    assert run_training(tmp_path, **SHORT, patience=2)[0]["steps"] == 9


def test_changed_settings_restart_training_and_are_named(tmp_path, caplog):
    interrupt_training(tmp_path, 6)
    run_training(tmp_path, **SHORT, seed=2)
    output = caplog.text
    assert "interrupted run: train.seed was 1 and is now 2." in output
    assert "Resuming" not in output


def test_a_run_resumes_after_device_tokens_changes(tmp_path, caplog):
    interrupt_training(tmp_path, 6)
    assert run_training(tmp_path, **SHORT, device_tokens=100)[0]["steps"] == 12
    assert "Resuming after update 6." in caplog.text


def test_a_failed_write_loses_nothing(tmp_path):
    interrupt_training(tmp_path / "interrupted", 6)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match="the same command resumes"):
            run_training(tmp_path / "interrupted", **SHORT)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert get_final_result(tmp_path / "interrupted") == get_final_result(
        tmp_path / "uninterrupted"
    )


def test_concurrent_runs_get_distinct_directories_and_old_ones_are_removed(tmp_path):
    with (
        run_directories.lock_run_directory(tmp_path, {"seed": 0}) as one,
        run_directories.lock_run_directory(tmp_path, {"seed": 0}) as other,
    ):
        assert one != other
        assert one.is_dir()
    for key in range(run_directories.MAX_UNFINISHED_RUNS + 3):
        with run_directories.lock_run_directory(tmp_path, {"seed": key}) as directory:
            (directory / "state-1.safetensors").touch()
    run_directories.remove_stale_runs(tmp_path)
    assert len([*tmp_path.glob("*-1")]) == run_directories.MAX_UNFINISHED_RUNS


def stop_in_training(project, command, stop):
    with project.start(*command) as dvc:
        while dvc.poll() is None and not any(
            project.directory.glob(".dvc/tmp/unfinished/*/state-*")
        ):
            time.sleep(0.01)
        children = psutil.Process(dvc.pid).children(recursive=True)
        stop(dvc, [child for child in children if "stages.train" in child.cmdline()])
        output = dvc.stdout.read()  # It ends only when every process has.
    assert dvc.returncode
    assert "Traceback" not in output, output


def test_a_killed_temporary_experiment_resumes(trained, project):
    command = ["dvc", "exp", "run", "--temp", "-n", "again", "average"]
    command += ["-S", f"corpus.path={project.directory / 'my corpus'}", "-S", "train.patience=99"]
    stop_in_training(project, command, lambda dvc, _: dvc.kill())
    assert "Resuming after update" in project.run(*command)
    project.run("dvc", "exp", "apply", "again")
    assert project.read_files("data/model") == trained.read_files("data/model")


def test_a_run_resumes_after_a_rank_dies(project):
    project.set_params({"train.devices": 2, "train.max_steps": 40, "train.validate_every": 5})
    command = ("dvc", "repro", "--force", "--single-item", "train")
    stop_in_training(project, command, lambda _, ranks: ranks[-1].send_signal(signal.SIGTERM))
    assert "Resuming after update" in project.run(*command)
    resumed = project.read_files("data/generated/train")
    run_directories.remove_stale_runs(project.directory / ".dvc/tmp/unfinished")
    assert "Resuming" not in project.run(*command)
    assert project.read_files("data/generated/train") == resumed


def test_a_finished_pipeline_leaves_no_state(trained):
    assert [*trained.directory.glob(".dvc/tmp/unfinished/*/*")] == []


@pytest.mark.parametrize("length", [0, 3000])
def test_a_lock_file_that_is_truncated_causes_no_retraining(project, length):
    os.truncate(project.directory / "dvc.lock", length)
    project.run("goldilex", "check")
    assert project.list_executed_stages("dvc", "repro") == []
