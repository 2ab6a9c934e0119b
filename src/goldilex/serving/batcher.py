"""Dynamic batching of the requests that arrive while the model is busy."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from itertools import islice
from typing import NamedTuple

from goldilex.inference.pair_scoring import Translation
from goldilex.preprocessing.segment import Segment

MAX_BATCH_CHARS = 5000
SLICE_CHARS = 600  # A longer request is translated in slices, between which others take a turn.

type Results = list[list[Translation]]


class _PendingSlice(NamedTuple):
    segments: list[Segment]
    future: asyncio.Future[Results]


class Batcher:
    """A cancelled request's remaining segments are never translated."""

    def __init__(self, translate: Callable[[list[Segment]], Results], executor: Executor) -> None:
        self._translate, self._executor = translate, executor
        self._queue: deque[_PendingSlice] = deque()
        self._worker: asyncio.Task[None] | None = None
        # Long requests take turns, so a short one waits for one slice however many there are.
        self._slice_lock = asyncio.Lock()

    async def translate(self, segments: list[Segment]) -> Results:
        if _count_chars(segments) <= SLICE_CHARS:
            return await self._enqueue_slice(segments)
        # A batch takes as many steps as its longest segment, so similar lengths go together.
        remaining = deque(sorted(segments, key=lambda segment: len(segment.masked_text)))
        results: dict[Segment, list[Translation]] = {}
        while remaining:
            group = [remaining.popleft()]
            while remaining and _count_chars([*group, remaining[0]]) <= SLICE_CHARS:
                group.append(remaining.popleft())
            async with self._slice_lock:
                results.update(zip(group, await self._enqueue_slice(group), strict=True))
        return [results[segment] for segment in segments]

    def _enqueue_slice(self, segments: list[Segment]) -> asyncio.Future[Results]:
        self._queue.append(pending := _PendingSlice(segments, asyncio.Future()))
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._process_queue())
        return pending.future

    async def _process_queue(self) -> None:
        while self._queue:
            batch, char_count = [], 0
            while self._queue and char_count < MAX_BATCH_CHARS:
                if not (pending := self._queue.popleft()).future.cancelled():
                    batch.append(pending)
                    char_count += _count_chars(pending.segments)
            if batch:
                await self._translate_batch(batch)

    async def _translate_batch(self, batch: list[_PendingSlice]) -> None:
        segments = [segment for pending in batch for segment in pending.segments]
        try:
            future = self._executor.submit(self._translate, segments)
            results = iter(await asyncio.wrap_future(future))
        except Exception as error:  # Only this batch's requests fail; the service continues.
            for pending in batch:
                if not pending.future.cancelled():
                    pending.future.set_exception(error)
            return
        for pending in batch:
            slice_results = list(islice(results, len(pending.segments)))
            if not pending.future.cancelled():
                pending.future.set_result(slice_results)


def _count_chars(segments: Sequence[Segment]) -> int:
    return sum(len(segment.masked_text) for segment in segments)
