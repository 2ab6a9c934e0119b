"""The Starlette application, with LibreTranslate's routes."""

import asyncio
import secrets
from collections.abc import Coroutine, Sequence
from http import HTTPStatus
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

import langcodes
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from goldilex.documents.document import FORMATS, Document, decode_document, encode_document
from goldilex.serving.requests import (
    MAX_FILE_BYTES,
    DetectionRequest,
    TranslationRequest,
    parse_file_request,
    parse_request,
)
from goldilex.serving.service import ServedModel, Service
from goldilex.utils.errors import GoldilexError

FILE_SUFFIXES = [".txt", *FORMATS]
DOWNLOAD_TIMEOUT_SECONDS = 1800
MAX_DOWNLOAD_BYTES = 100 * MAX_FILE_BYTES  # In total. Beyond it, the oldest file is dropped.


def create_app(
    models: Sequence[ServedModel], max_chars: int, allowed_origins: Sequence[str] = ()
) -> Starlette:
    handlers = _Handlers(Service(models), max_chars)
    cors = Middleware(
        CORSMiddleware,
        allow_origins=[origin.removesuffix("/") for origin in allowed_origins],
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization"],
    )
    return Starlette(
        routes=[
            Route("/health", handlers.report_health),
            Route("/languages", handlers.list_languages, methods=["GET", "POST"]),
            Route("/frontend/settings", handlers.get_settings),
            Route("/detect", handlers.detect_language, methods=["POST"]),
            Route("/translate", handlers.translate_texts, methods=["POST"]),
            Route("/translate_file", handlers.translate_file, methods=["POST"]),
            Route("/download_file/{key}", handlers.download_file),
        ],
        middleware=[cors],
        exception_handlers=dict.fromkeys(
            (HTTPException, ClientDisconnect, GoldilexError), _handle_error
        ),
    )


class _Handlers:
    def __init__(self, service: Service, max_chars: int) -> None:
        self._service, self._max_chars = service, max_chars
        self._downloads: dict[str, bytes] = {}  # By `token.file name`, oldest first.

    async def report_health(self, _: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def list_languages(self, _: Request) -> Response:
        models = self._service.models
        return JSONResponse(
            [
                _describe_language(code) | {"targets": [m.tgt for m in models if m.src == code]}
                for code in self._service.languages
            ]
        )

    async def get_settings(self, _: Request) -> Response:
        model = self._service.models[0]
        languages = {
            "source": _describe_language(model.src),
            "target": _describe_language(model.tgt),
        }
        return JSONResponse(
            dict.fromkeys(("apiKeys", "keyRequired", "suggestions"), False)
            | {"charLimit": self._max_chars, "frontendTimeout": 500, "language": languages}
            | {"filesTranslation": True, "supportedFilesFormat": FILE_SUFFIXES}
        )

    async def detect_language(self, request: Request) -> Response:
        fields = await parse_request(request, self._max_chars, DetectionRequest)
        return JSONResponse(self._service.detect_languages("\n".join(fields.texts))[:1])

    async def translate_texts(self, request: Request) -> Response:
        fields = await parse_request(request, self._max_chars, TranslationRequest)
        with self._service.reserve_capacity(sum(map(len, fields.texts))):
            response = await _cancel_on_disconnect(request, self._build_response(fields))
        if isinstance(fields.q, str):
            return JSONResponse({key: values[0] for key, values in response.items()})
        return JSONResponse(response)

    async def translate_file(self, request: Request) -> Response:
        fields, name, content = await parse_file_request(request)
        if (path := PurePath(name)).suffix.lower() not in FILE_SUFFIXES:
            raise GoldilexError(f"the file's name must end in one of {', '.join(FILE_SUFFIXES)}")
        with self._service.reserve_capacity(len(content)):
            text, encoding = decode_document(name, content)
            model, _ = self._service.select_model(fields.source, fields.target, text)
            work = _translate_documents(model, name, [text], fields.glossary)
            [(translation, *_)] = await _cancel_on_disconnect(request, work)
        key = f"{secrets.token_hex(16)}.{path.stem}_{model.tgt}{path.suffix}"
        self._downloads[key] = encode_document(translation, encoding)
        asyncio.get_running_loop().call_later(
            DOWNLOAD_TIMEOUT_SECONDS, self._downloads.pop, key, None
        )
        while sum(map(len, self._downloads.values())) > MAX_DOWNLOAD_BYTES:
            del self._downloads[next(iter(self._downloads))]
        return JSONResponse({"translatedFileUrl": f"{request.base_url}download_file/{quote(key)}"})

    async def download_file(self, request: Request) -> Response:
        if (key := request.path_params["key"]) not in self._downloads:
            raise HTTPException(HTTPStatus.NOT_FOUND, "there is no such file, or it has expired")
        # As an attachment, an HTML file cannot run scripts in this origin.
        disposition = f"attachment; filename*=utf-8''{quote(key.partition('.')[2])}"
        headers = {"Content-Disposition": disposition}
        return Response(
            self._downloads[key], headers=headers, media_type="application/octet-stream"
        )

    async def _build_response(self, fields: TranslationRequest) -> dict[str, list[Any]]:
        """Each value has one item for each text."""
        texts = [text.replace("\r\n", "\n") for text in fields.texts]
        model, detection = self._service.select_model(
            fields.source, fields.target, "\n".join(texts)
        )
        name = "q.html" if fields.format == "html" else "q.txt"
        results = await _translate_documents(
            model, name, texts, fields.glossary, fields.alternatives
        )
        response: dict[str, list[Any]] = {"translatedText": [result[0] for result in results]}
        if fields.alternatives:
            response["alternatives"] = [result[1:] for result in results]
        if detection:
            response["detectedLanguage"] = [detection] * len(texts)
        return response


async def _translate_documents(
    model: ServedModel,
    name: str,
    texts: list[str],
    terms: dict[str, str],
    alternative_count: int = 0,
) -> list[list[str]]:
    """Return each text's translation, followed by alternatives if it has only one sentence."""
    preprocessor = model.translator.preprocessor
    documents = await asyncio.to_thread(lambda: [Document(name, t, preprocessor) for t in texts])
    lines = [line for document in documents for line in document.lines]
    results = await model.translate_lines(lines, alternative_count + 1, terms)
    ranked = {line: [t.text for t in group] for line, group in zip(lines, results, strict=True)}

    def merge_versions(document: Document) -> list[str]:
        if len(document.lines) == 1:
            versions = (document.merge_translations([text]) for text in ranked[document.lines[0]])
            return list(dict.fromkeys(versions))
        return [document.merge_translations([ranked[line][0] for line in document.lines])]

    return await asyncio.to_thread(lambda: list(map(merge_versions, documents)))


async def _cancel_on_disconnect[T](request: Request, work: Coroutine[Any, Any, T]) -> T:
    """The body must have been read, so that the only further message is the disconnection."""
    task, disconnection = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((task, disconnection), return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ClientDisconnect
        return task.result()
    finally:
        task.cancel()
        disconnection.cancel()


def _describe_language(code: str) -> dict[str, Any]:
    return {"code": code, "name": langcodes.get(code).display_name()}


async def _handle_error(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    return JSONResponse({"error": str(error)}, HTTPStatus.BAD_REQUEST)
