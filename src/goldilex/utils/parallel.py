"""A streaming, order-preserving map over a process pool."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from itertools import chain, islice
from multiprocessing import get_context, parent_process
from threading import Thread

from goldilex.utils.errors import GoldilexError

MAX_WORKERS = 16  # The parent does all I/O, and cannot keep more workers busy.


def map_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[tuple[Item, Result]]:
    """Yield each item with its result, in order, reading about one item ahead for each worker.

    With a single item or a single core, `function` runs in this process.
    """
    remaining = iter(items)
    first_items = list(islice(remaining, 2))
    items = chain(first_items, remaining)
    if len(first_items) < 2 or (worker_count := min(count_usable_cores(), MAX_WORKERS)) < 2:
        yield from ((item, function(item)) for item in items)
        return

    pending: deque[Item] = deque()  # itertools.tee would retain dozens of finished items.

    def record_item(item: Item) -> Item:
        pending.append(item)
        return item

    # The default start method, forkserver, imports the caller's script again in every worker.
    # That is slow, and fails for a script that has no `if __name__ == "__main__"` guard.
    context = get_context("fork")
    try:
        with ProcessPoolExecutor(worker_count, context, _initialize_worker) as pool:
            for result in pool.map(function, map(record_item, items), buffersize=worker_count + 1):
                yield pending.popleft(), result
    except BrokenExecutor:
        raise GoldilexError("a worker process was killed, possibly for lack of memory") from None


def count_usable_cores() -> int:
    from joblib import cpu_count  # It respects a container's CPU quota, but is slow to import.

    return cpu_count()


def _initialize_worker() -> None:
    """Leave SIGINT to the parent process, and exit when the parent does."""

    def exit_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=exit_with_parent, daemon=True).start()
