"""Parsing a request from JSON, a form or a query string."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Annotated, Literal
from urllib.parse import parse_qsl

from pydantic import BaseModel, Field, Json, ValidationError
from pydantic_core import from_json
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from goldilex.utils.errors import GoldilexError
from goldilex.utils.validation import format_validation_error

MAX_BYTES_PER_CHAR = 12  # For a character outside the BMP, escaped in JSON or in a form.
OVERHEAD_BYTES = 10_000  # For the fields other than q and file.
MAX_FILE_BYTES = 1_000_000
MAX_NAME_CHARS = 200
MAX_TERM_COUNT = 200  # As in LibreTranslate.

Terms = Annotated[dict[str, str], Field(max_length=MAX_TERM_COUNT)]


class DetectionRequest(BaseModel):
    q: str | list[str] = Field(description="a text or a list of texts")

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q


class FileRequest(BaseModel):
    source: str = Field(max_length=50, description="a language code, or auto")
    target: str = Field(max_length=50, description="a language code")
    glossary: Terms | Json[Terms] = Field(
        default={}, description=f"a JSON object of up to {MAX_TERM_COUNT} pairs of terms"
    )


class TranslationRequest(FileRequest, DetectionRequest):
    format: Literal["text", "html"] = Field(default="text", description="text or html")
    alternatives: int = Field(default=0, ge=0, description="a whole number, 0 or more")


async def parse_request[T: DetectionRequest](
    request: Request, max_chars: int, schema: type[T]
) -> T:
    limit = f"{max_chars:,} characters"
    limited = _limit_body(request, MAX_BYTES_PER_CHAR * max_chars, limit)
    fields = _validate_fields(await _parse_fields(limited), schema)
    if sum(max(1, len(text)) for text in fields.texts) > max_chars:
        raise _create_size_error(limit)
    return fields


async def parse_file_request(request: Request) -> tuple[FileRequest, str, bytes]:
    """Return the fields, and the file's name and content."""
    limited = _limit_body(request, MAX_FILE_BYTES, f"{MAX_FILE_BYTES:,} bytes")
    async with limited.form(max_files=1) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            raise GoldilexError("file is missing; it must be a file in a multipart form")
        name = (file.filename or "")[-MAX_NAME_CHARS:]
        return _validate_fields(form, FileRequest), name, await file.read()


def _limit_body(request: Request, max_bytes: int, limit: str) -> Request:
    """Starlette's max_body_size responds in plain text, but clients expect a JSON `error`."""
    remaining_bytes = OVERHEAD_BYTES + max_bytes

    async def receive_with_limit() -> Message:
        nonlocal remaining_bytes
        message = await request.receive()
        if (remaining_bytes := remaining_bytes - len(message.get("body", b""))) < 0:
            raise _create_size_error(limit)
        return message

    return Request(request.scope, receive_with_limit)


def _create_size_error(limit: str) -> HTTPException:
    message = f"the request exceeds this service's limit of {limit}"
    return HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)


def _validate_fields[T: BaseModel](fields: Mapping[str, object], schema: type[T]) -> T:
    """A field that is null or empty has its default."""
    given = {k: v for k, v in fields.items() if v is not None and (v != "" or k == "q")}
    try:
        return schema.model_validate(given)
    except ValidationError as error:
        raise GoldilexError(format_validation_error(error, schema)) from None


async def _parse_fields(request: Request) -> dict[str, object]:
    content_type = request.headers.get("content-type", "").lower()
    try:
        if "json" in content_type:
            return {**from_json(await request.body())}
        if "multipart" in content_type:
            items = (await request.form(max_files=0)).multi_items()
        else:  # Starlette would decode the bytes that curl leaves unescaped as Latin-1.
            items = [*parse_qsl((await request.body()).decode(), True, errors="strict")]
    except ValueError, TypeError:
        raise GoldilexError("the body is not a JSON object or a form, in UTF-8") from None
    items += request.query_params.multi_items()
    texts = [value for name, value in items if name == "q"]
    return {**dict(items), **({"q": texts} if texts[1:] else {})}
