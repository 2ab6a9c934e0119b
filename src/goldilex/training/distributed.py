"""The processes of a data-parallel run, and the collective operations between them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

from goldilex.config.train import TrainSettings
from goldilex.utils.errors import GoldilexError


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    world_size: int = 1

    def all_reduce(self, tensor: Tensor) -> Tensor:
        """Sum `tensor` over all ranks, in place."""
        if self.world_size > 1:
            distributed.all_reduce(tensor)
        return tensor

    def gather_objects[T](self, value: T) -> list[T]:
        """Return every rank's `value`, in rank order."""
        values = [value] * self.world_size
        if self.world_size > 1:
            distributed.all_gather_object(values, value)
        return values

    def broadcast_object(self, value: object) -> Any:
        """Return rank 0's `value`."""
        values = [value]
        if self.world_size > 1:
            distributed.broadcast_object_list(values, 0)
        return values[0]


@contextmanager
def open_process_group(device: torch.device, params: TrainSettings) -> Iterator[ProcessGroup]:
    """Start the other processes, or join those that a launcher started."""
    if params.devices == 1 and not params.launcher and "TORCHELASTIC_RUN_ID" not in os.environ:
        yield ProcessGroup(device)
        return
    # Lightning takes twice as long to import as torch, and one process does not need it.
    from goldilex.training.launchers import launch_fabric

    try:
        fabric = launch_fabric(device, params)
        yield ProcessGroup(fabric.device, fabric.global_rank, fabric.world_size)
    except RuntimeError as error:
        if not re.search(r"gloo/transport|ncclRemoteError", str(error)):
            raise
        raise GoldilexError("another process of this run ended; the same command resumes") from None
