"""Run DVC, and kill it with its descendants when standard input reaches end of file.

The parent holds the only write end of that pipe, so this also works if the parent gets SIGKILL.
It runs as a script and imports nothing of Goldilex, since a job may use another release.
"""

import os
import sys
from contextlib import suppress
from threading import Thread

import psutil


def kill_descendants() -> list[psutil.Process]:
    processes = psutil.Process().children(recursive=True)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    return processes


def _exit_at_end_of_file(descriptor: int) -> None:
    os.read(descriptor, 1)
    kill_descendants()
    os._exit(1)


if __name__ == "__main__":
    Thread(target=_exit_at_end_of_file, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # A stage must not block on the pipe.

    from dvc.cli import main

    sys.exit(main(sys.argv[1:]))
