"""OpenMP settings, which take effect only before torch is imported."""

import os


def limit_spin_wait() -> None:
    """Make idle threads sleep after about 0.1 ms rather than several milliseconds.

    On a busy machine, a spinning thread uses up its time slice while the thread that it waits for
    is descheduled. Most gaps between operators are shorter than this limit, so an idle machine
    loses nothing. The number of threads, and so every result, stays the same.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "5000")
