"""Connecting the processes of a run through Lightning Fabric, under any launcher."""

import logging
import os
import warnings

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments.cluster_environment import ClusterEnvironment
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.plugins.environments.slurm import SLURMEnvironment
from lightning_fabric.plugins.environments.torchelastic import TorchElasticEnvironment

from goldilex.config.train import TrainSettings
from goldilex.utils.errors import GoldilexError

MPI_SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE")
MIN_RESERVED_STEP_ID = 0xFFFFFFF0  # SLURM's ids for a batch script and an interactive shell.


def launch_fabric(device: torch.device, params: TrainSettings) -> Fabric:
    # Lightning's hints concern settings that are deliberate here.
    logging.getLogger("lightning_fabric").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="lightning_fabric")
    if device.type == "cuda" and params.devices > (gpu_count := torch.cuda.device_count()):
        raise GoldilexError(f"train.devices must be at most {gpu_count}, the GPUs on this machine")
    fabric = Fabric(
        accelerator=device.type,
        devices=params.devices,
        num_nodes=params.nodes,
        strategy="ddp" if params.devices * params.nodes > 1 else "auto",
        plugins=[detect_cluster_environment(params)],
    )
    fabric.launch()
    return fabric


def detect_cluster_environment(params: TrainSettings) -> ClusterEnvironment:
    environment: ClusterEnvironment
    if TorchElasticEnvironment.detect():
        environment = TorchElasticEnvironment()
    elif _is_started_by_srun(params.launcher):
        environment = _create_slurm_environment(params)
    elif params.nodes > 1 or (params.launcher and _is_started_by_mpirun()):
        raise GoldilexError(
            f"train.launcher must use srun or torchrun, and {params.launcher!r} does not"
        )
    else:  # Fabric starts this machine's processes itself, even inside a SLURM job.
        return LightningEnvironment()
    if environment.world_size() != params.devices * params.nodes:
        raise GoldilexError(
            f"train.launcher started {environment.world_size()} processes, but train.devices "
            f"times train.nodes is {params.devices * params.nodes}"
        )
    return environment


def _is_started_by_srun(launcher: str) -> bool:
    """Lightning's own test fails in both directions: it depends on the job's name.

    A job's shell has the task variables too, so they do not show that srun started this process.
    """
    if not (launcher and "SLURM_PROCID" in os.environ and "SLURM_NTASKS" in os.environ):
        return False
    step_id = int(os.environ.get("SLURM_STEP_ID", MIN_RESERVED_STEP_ID))
    is_step = step_id < MIN_RESERVED_STEP_ID and "SLURM_PTY_PORT" not in os.environ
    return "srun" in launcher or (is_step and not _is_started_by_mpirun())


def _is_started_by_mpirun() -> bool:
    return any(int(os.environ.get(name, 1)) > 1 for name in MPI_SIZE_VARIABLES)


def _create_slurm_environment(params: TrainSettings) -> SLURMEnvironment:
    tasks_per_node = os.environ.get("SLURM_NTASKS_PER_NODE")
    if os.environ["SLURM_NTASKS"] == "1":
        tasks_per_node = tasks_per_node or "1"
    node_count = int(os.environ.get("SLURM_NNODES", params.nodes))
    if tasks_per_node != str(params.devices) or node_count != params.nodes:
        raise GoldilexError(
            f"to match train.nodes and train.devices, srun needs --nodes={params.nodes} "
            f"--ntasks-per-node={params.devices}"
        )
    return SLURMEnvironment(auto_requeue=False)
