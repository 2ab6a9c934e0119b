"""Dividing torch's intra-op threads among concurrent Python threads."""

from concurrent.futures import ThreadPoolExecutor
from threading import Thread

import torch


def create_thread_pool(worker_count: int) -> ThreadPoolExecutor:
    """Return a pool whose `worker_count` workers share the caller's intra-op threads equally."""
    total_count = torch.get_num_threads()
    counts = max(1, total_count // worker_count), total_count
    return ThreadPoolExecutor(worker_count, initializer=_set_thread_count, initargs=counts)


def _set_thread_count(thread_count: int, default_count: int) -> None:
    torch.get_num_threads()  # The first call in a thread resets its count to the process default.
    torch.set_num_threads(thread_count)
    # That call also changed the default for new threads. Restoring it here would undo both effects.
    thread = Thread(target=torch.set_num_threads, args=(default_count,))
    thread.start()
    thread.join()
