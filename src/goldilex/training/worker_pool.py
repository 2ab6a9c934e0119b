"""Running the micro-batches of an update concurrently on the CPU.

A small model's operators are too short for intra-op parallelism: the cores synchronize after each
one, and idle while Python dispatches the next. Workers synchronize once per update, and torch
releases the GIL within each operator.
"""

from collections.abc import Callable, Iterator, Sequence

import torch

from goldilex.models.ops.dropout import seed_dropout
from goldilex.models.thread_pool import create_thread_pool

MIN_WORKER_TOKENS = 400  # With fewer, dispatch and the dense gradients outweigh the gain.
MAX_WORKER_COUNT = 4  # Each worker holds a whole gradient, and all of them share the GIL.


def select_worker_count(thread_count: int, token_count: int) -> int:
    """Return a divisor of `thread_count`, for micro-batches that total `token_count` tokens."""
    limit = min(MAX_WORKER_COUNT, token_count // MIN_WORKER_TOKENS)
    return max((count for count in range(1, limit + 1) if thread_count % count == 0), default=1)


class WorkerPool:
    def __init__(self, worker_count: int) -> None:
        self._executor = create_thread_pool(worker_count)

    def map_items[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """Yield the results in order. Scheduling affects neither them nor torch's random state."""

        def call_seeded(item: Item, seed: int) -> Result:
            with seed_dropout(seed):
                return function(item)

        return self._executor.map(call_seeded, items, torch.randint(2**62, [len(items)]).tolist())
