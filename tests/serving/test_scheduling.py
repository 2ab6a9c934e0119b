"""Batching, fairness, cancellation and the queue's limit, by the order of calls and not by time."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from starlette.exceptions import HTTPException

from goldilex import Translator
from goldilex.config.decode import DecodeParams
from goldilex.preprocessing.segment import Segment
from goldilex.serving.app import create_app
from goldilex.serving.batcher import SLICE_CHARS, Batcher
from goldilex.serving.service import ServedModel, Service
from helpers.corpora import generate_toy_pairs
from helpers.models import FORMAT_3


def create_batcher(batches):
    def translate_segments(segments):
        batches.append([int(segment.masked_text) for segment in segments])
        return [1 / number for number in batches[-1]]

    return Batcher(translate_segments, ThreadPoolExecutor(1))


def create_segments(numbers, length=1):
    return [Segment(str(number).ljust(length)) for number in numbers]


def test_pending_requests_share_batch_and_failure_is_isolated():
    async def send_requests(batcher):
        with pytest.raises(ZeroDivisionError):
            await batcher.translate(create_segments([0]))
        return await asyncio.gather(*(batcher.translate(create_segments(n)) for n in ([1, 2], [4])))

    assert asyncio.run(send_requests(create_batcher(batches := []))) == [[1, 0.5], [0.25]]
    assert batches == [[0], [1, 2, 4]]


def test_short_request_waits_for_one_slice_of_many_long_requests():
    async def send_requests(batcher):
        segments = create_segments(range(1, 6), SLICE_CHARS)
        long_requests = asyncio.gather(*(batcher.translate(segments) for _ in range(4)))
        while not batches:
            await asyncio.sleep(0)
        await batcher.translate(create_segments([100]))
        return await long_requests

    results = asyncio.run(send_requests(create_batcher(batches := [])))
    assert results == [[1 / number for number in range(1, 6)]] * 4
    assert 100 in batches[1]


def test_disconnection_stops_translation():
    translator, batches = Translator(FORMAT_3), []
    translate_segments = translator.search.translate_segments
    translator.search.translate_segments = lambda segments, **options: (
        batches.append(segments) or translate_segments(segments, **options)
    )
    app = create_app(
        [
            ServedModel(
                translator, DecodeParams(**DecodeParams.get_defaults()), None, ThreadPoolExecutor(1)
            )
        ],
        10_000,
    )
    text = " ".join(source for source, _ in generate_toy_pairs(200))
    bodies = [json.dumps({"q": text, "source": "en", "target": "de"}).encode()]

    async def receive():
        if bodies:
            return {"type": "http.request", "body": bodies.pop()}
        while not batches:
            await asyncio.sleep(0)
        return {"type": "http.disconnect"}

    async def send_request():
        scope = {"type": "http", "method": "POST", "path": "/translate", "query_string": b""}
        scope["headers"] = [(b"content-type", b"application/json")]
        await app(scope, receive, lambda _: asyncio.sleep(0))
        await asyncio.gather(
            *asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True
        )

    asyncio.run(send_request())
    assert 1 <= len(batches) <= 2 < len(text) // SLICE_CHARS


def test_full_queue_rejects_long_requests_first():
    service = Service([])
    with ExitStack() as stack:
        for char_count, accepted_count in ((10_000, 50), (10, 100)):
            for _ in range(accepted_count):
                stack.enter_context(service.reserve_capacity(char_count))
            with pytest.raises(HTTPException, match="429"):
                stack.enter_context(service.reserve_capacity(char_count))
    with service.reserve_capacity(10_000), service.reserve_capacity(10_000):
        pass
