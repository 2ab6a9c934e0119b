"""Replaying a function as a CUDA graph. A small model is otherwise bound by kernel launches."""

from collections import deque
from collections.abc import Callable

import torch
from torch import Tensor

MAX_PENDING_CALLS = 4  # Bounds the pinned memory of the inputs that the host has queued.


class GraphedFunction:
    """Captures `function` once per input shape, and replays it on later calls.

    `function` must act only by writing to existing tensors, and must not synchronize with the
    host. Its input arrives on the host, and is copied to the device.
    """

    def __init__(self, function: Callable[[Tensor], None], device: torch.device) -> None:
        self.function, self.device = function, device
        self.graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor]] = {}
        self.memory_pool = torch.cuda.graph_pool_handle()  # No two graphs run at once.
        self.capture_stream = torch.cuda.Stream(device)
        self.pending_calls: deque[torch.Event] = deque()

    def __call__(self, host_input: Tensor) -> None:
        if len(self.pending_calls) == MAX_PENDING_CALLS:
            self.pending_calls.popleft().synchronize()
        if host_input.shape in self.graphs:
            graph, device_input = self.graphs[host_input.shape]
            device_input.copy_(host_input.pin_memory(), non_blocking=True)
            graph.replay()
        elif self.graphs:
            self._capture_graph(host_input.to(self.device)).replay()
        else:
            self._run_first_call(host_input.to(self.device))
        self.pending_calls.append(torch.cuda.current_stream().record_event())

    def _run_first_call(self, device_input: Tensor) -> None:
        """Run eagerly, because libraries cannot create their handles during a capture."""
        self.capture_stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.capture_stream):
            self.function(device_input)
        torch.cuda.synchronize()
        torch.cuda.empty_cache()  # The graphs' pool cannot reuse the eager call's memory.
        self._capture_graph(device_input)

    def _capture_graph(self, device_input: Tensor) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        # Unlike this, `torch.cuda.graph` empties the allocator's cache at each capture.
        with torch.cuda.stream(self.capture_stream):
            # NCCL's watchdog thread calls CUDA, which the default mode forbids during a capture.
            graph.capture_begin(self.memory_pool, capture_error_mode="thread_local")
            try:
                self.function(device_input)
            finally:
                graph.capture_end()
        self.graphs[device_input.shape] = graph, device_input
        return graph
