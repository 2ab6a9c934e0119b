"""Several real processes compute the same update as one process."""

import shutil
import socket

import pytest
import torch
from safetensors.torch import load_file

from goldilex.utils.files import read_csv
from helpers.projects import Project

EXACT = {"train.precision": "fp32", "train.dropout": 0, "train.max_steps": 1}
TRAIN = ("python", "-m", "stages.train")


def read_first_update(project):
    """The optimizer's moments, which unlike Adam's step show a gradient's scale."""
    [state] = project.directory.glob(".dvc/tmp/unfinished/*/state-1.safetensors")
    moments = {name: value for name, value in load_file(state).items() if "random" not in name}
    [point] = read_csv(project.directory / "metrics/curves.csv")
    return moments, point, project.read_metrics("train")["target_tokens"]


@pytest.fixture(scope="module")
def single_process_update(trained, tmp_path_factory):
    project = Project(
        shutil.copytree(trained.directory, tmp_path_factory.mktemp("single_process_update") / "p")
    )
    project.set_params(EXACT)
    project.run("dvc", "repro", "train")
    return read_first_update(project)


def assert_same_update(update, expected):
    torch.testing.assert_close(update[0], expected[0], rtol=1e-4, atol=1e-7)
    assert update[1] == pytest.approx(expected[1], rel=1e-4)
    assert update[2] == expected[2]


@pytest.mark.parametrize(
    "split",
    [
        {"train.device_tokens": 170},
        {"train.devices": 2},
        {"train.devices": 2, "train.device_tokens": 5},  # More micro-batches than there are pairs.
    ],
)
def test_an_update_is_the_same_however_it_is_split(project, single_process_update, split):
    project.set_params(EXACT | split)
    assert project.run("dvc", "repro", "train").count("Training ") == 1
    assert_same_update(read_first_update(project), single_process_update)


def test_two_nodes_under_torchrun_and_only_the_first_writes(
    project, single_process_update, tmp_path
):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    torchrun = f"torchrun --nnodes 2 --master-addr 127.0.0.1 --master-port {port} --node-rank"
    project.set_params(EXACT | {"train.nodes": 2, "train.launcher": f"{torchrun} 0"})
    other = Project(shutil.copytree(project.directory, tmp_path / "other node"))
    before = other.take_snapshot()
    with other.start(*torchrun.split(), "1", *TRAIN[1:]) as node:
        try:
            project.run("dvc", "repro", "train")
            assert node.wait() == 0
        finally:
            node.terminate()
    assert_same_update(read_first_update(project), single_process_update)
    assert other.take_snapshot() == before


def test_two_srun_tasks_under_salloc_train_one_model(project, single_process_update):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    (project.directory / "srun").write_text(f"""
        export SLURM_NTASKS=2 SLURM_NTASKS_PER_NODE=2 SLURM_NODEID=0 SLURM_JOB_NAME=interactive
        export SLURM_NODELIST=127.0.0.1 MASTER_PORT={port}
        SLURM_PROCID=1 SLURM_LOCALID=1 "$@" &
        SLURM_PROCID=0 SLURM_LOCALID=0 "$@" && wait $!
    """)
    project.set_params(EXACT | {"train.devices": 2, "train.launcher": "sh srun"})
    project.run("dvc", "repro", "train")
    assert_same_update(read_first_update(project), single_process_update)
