"""The served models: choosing one by language, and translating within the queue's limit."""

import asyncio
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import TypedDict

import langcodes
from py3langid.langid import MODEL_FILE, LanguageIdentifier
from starlette.exceptions import HTTPException

from goldilex.config.decode import DecodeParams
from goldilex.inference.line_job import LineJob
from goldilex.inference.translator import Translator, create_search_options
from goldilex.serving.batcher import Batcher, Results
from goldilex.utils.errors import GoldilexError
from goldilex.utils.languages import get_base_language, is_same_language

MAX_PENDING_CHARS = 500_000
MIN_REQUEST_CHARS, MAX_REQUEST_CHARS = 1000, 100_000  # The bounds of what one request counts as.
RESERVED_CHARS = 100_000  # A further share of the queue, which only short requests can use.
MAX_DETECTION_CHARS = 2000
LANGUAGE_ALIASES = {"pb": "pt-BR", "zt": "zh-Hant"}  # LibreTranslate's own codes.


class Detection(TypedDict):
    language: str
    confidence: int  # A percentage.


class ServedModel:
    def __init__(
        self,
        translator: Translator,
        params: DecodeParams,
        glossary: Path | None,
        executor: Executor,
    ) -> None:
        config, self.translator = translator.config, translator
        self.src, self.tgt = map(langcodes.standardize_tag, (config.src, config.tgt))
        self._glossary = translator.load_glossary(glossary)
        options = create_search_options(config, **params.model_dump())
        search = partial(
            translator.search.translate_segments, options=options, mbr_samples=params.mbr_samples
        )
        self._batcher = Batcher(search, executor)
        if params.mbr_samples:  # An export cannot sample, so fail at start-up.
            executor.submit(translator.sample, ["a"]).result()

    async def translate_lines(self, lines: list[str], n: int, terms: dict[str, str]) -> Results:
        """`terms` add to the server's glossary, and take precedence over it."""

        def create_job() -> LineJob:
            glossary = self._glossary
            if terms:
                glossary = self.translator.load_glossary(
                    (glossary.terms if glossary else {}) | terms
                )
            return LineJob(self.translator.search, lines, n, glossary)

        job = await asyncio.to_thread(create_job)
        while not job.is_finished:
            await asyncio.to_thread(
                job.advance, await self._batcher.translate(job.pending_segments)
            )
        return job.results


class Service:
    def __init__(self, models: Sequence[ServedModel]) -> None:
        self.models = models
        self.languages = list(dict.fromkeys(code for m in models for code in (m.src, m.tgt)))
        self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
        self._pending_chars = 0

    def detect_languages(self, text: str) -> list[Detection]:
        """Rank the served languages. One that py3langid does not know has confidence 0."""
        ranking = self._identifier.rank(text[:MAX_DETECTION_CHARS])
        probabilities = {code: float(probability) for code, probability in ranking}

        def get_probability(code: str) -> float:
            return probabilities.get(get_base_language(code).replace("nb", "no"), 0)

        return [
            Detection(language=code, confidence=round(100 * get_probability(code)))
            for code in sorted(self.languages, key=get_probability, reverse=True)
        ]

    def select_model(
        self, source: str, target: str, text: str
    ) -> tuple[ServedModel, Detection | None]:
        """For `source` auto, choose the likeliest source language that has a model for `target`."""
        source, target = (LANGUAGE_ALIASES.get(code, code) for code in (source, target))
        models = [model for model in self.models if is_same_language(target, model.tgt)]
        models.sort(key=lambda model: (model.tgt != target, model.src != source))  # Exact first.
        if source == "auto":
            matches = (
                (m, d)
                for d in self.detect_languages(text)
                for m in models
                if m.src == d["language"]
            )
            if match := next(matches, None):
                return match
        elif models := [model for model in models if is_same_language(source, model.src)]:
            return models[0], None
        pairs = ", ".join(f"{model.src} to {model.tgt}" for model in self.models)
        raise GoldilexError(f"this server translates {pairs} only")

    @contextmanager
    def reserve_capacity(self, char_count: int) -> Iterator[None]:
        cost = min(max(char_count, MIN_REQUEST_CHARS), MAX_REQUEST_CHARS)
        limit = MAX_PENDING_CHARS + RESERVED_CHARS * (cost == MIN_REQUEST_CHARS)
        if self._pending_chars and self._pending_chars + cost > limit:
            message = "the server's queue is full; retry later"
            raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, message, {"Retry-After": "5"})
        self._pending_chars += cost
        try:
            yield
        finally:
            self._pending_chars -= cost
