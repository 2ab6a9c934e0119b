import pytest

from goldilex.training.launchers import detect_cluster_environment
from goldilex.utils.errors import GoldilexError
from helpers.params import build_params

BATCH_JOB = {"SLURM_NTASKS": "2", "SLURM_PROCID": "0", "SLURM_JOB_NAME": "mt"}
SRUN_STEP = BATCH_JOB | {"SLURM_NTASKS_PER_NODE": "2", "SLURM_STEP_ID": "0"}


def detect_environment_name(monkeypatch, launcher, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    params = build_params({"train.launcher": launcher, "train.devices": 2}).train
    return type(detect_cluster_environment(params)).__name__


@pytest.mark.parametrize(
    ("launcher", "variables", "expected"),
    [
        ("srun", SRUN_STEP | {"SLURM_JOB_NAME": "bash"}, "SLURMEnvironment"),
        ("./wrapper.sh", SRUN_STEP, "SLURMEnvironment"),
        ("", SRUN_STEP, "LightningEnvironment"),
        ("nice", BATCH_JOB, "LightningEnvironment"),
        ("nice", SRUN_STEP | {"SLURM_STEP_ID": "4294967290"}, "LightningEnvironment"),
        ("nice", SRUN_STEP | {"SLURM_PTY_PORT": "1"}, "LightningEnvironment"),
    ],
)
def test_slurm_is_used_only_if_srun_started_the_process(monkeypatch, launcher, variables, expected):
    assert detect_environment_name(monkeypatch, launcher, variables) == expected


@pytest.mark.parametrize(
    ("launcher", "variables", "expected"),
    [
        ("srun", BATCH_JOB, "--ntasks-per-node=2"),
        ("srun", SRUN_STEP | {"SLURM_NNODES": "2"}, "--nodes=1"),
        ("srun", SRUN_STEP | {"SLURM_NTASKS": "4"}, "started 4 processes"),
        ("mpirun -n 2", {"OMPI_COMM_WORLD_SIZE": "2"}, "must use srun or torchrun"),
        ("mpiexec -n 2", SRUN_STEP | {"PMI_SIZE": "2"}, "must use srun or torchrun"),
    ],
)
def test_an_inconsistent_launch_is_rejected(monkeypatch, launcher, variables, expected):
    with pytest.raises(GoldilexError, match=expected):
        detect_environment_name(monkeypatch, launcher, variables)
