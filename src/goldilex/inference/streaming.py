"""Batching a stream of lines: large batches from a file, and single lines from a terminal."""

from collections.abc import Iterable, Iterator
from queue import Empty, Queue
from threading import Thread

from goldilex.inference.translator import CHUNK_LINE_COUNT

MAX_BATCH_CHARS = 2_000_000
QUEUE_SIZE = 64
IDLE_TIMEOUT_SECONDS = 0.02  # After this long without a line, the writer may await the output.


def batch_stream(lines: Iterable[str]) -> Iterator[list[str]]:
    """Yield the lines in batches. If reading raises, the earlier lines are yielded first."""
    queue: Queue[str | Exception | None] = Queue(QUEUE_SIZE)

    def enqueue_lines() -> None:
        try:
            for line in lines:
                queue.put(line)
            queue.put(None)
        except Exception as error:
            queue.put(error)

    Thread(target=enqueue_lines, daemon=True).start()
    batch: list[str] = []
    char_count = 0
    while True:
        try:
            item = queue.get(timeout=IDLE_TIMEOUT_SECONDS if batch else None)
        except Empty:
            char_count = MAX_BATCH_CHARS
        else:
            if not isinstance(item, str):
                break
            batch.append(item)
            char_count += len(item)
        if char_count >= MAX_BATCH_CHARS or len(batch) == CHUNK_LINE_COUNT:
            yield batch
            batch, char_count = [], 0
    yield batch
    if item:
        raise item
