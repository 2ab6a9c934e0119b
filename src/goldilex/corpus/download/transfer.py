"""Downloading one file completely, with resumption, retries and a progress bar."""

import hashlib
import logging
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from http import HTTPStatus
from http.client import responses
from pathlib import Path
from typing import Any

import requests
import urllib3
from tqdm import tqdm

from goldilex.corpus.entries import create_entry
from goldilex.utils.files import read_json, write_json

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 60
# The count restarts whenever the download progresses.
RETRY_POLICY = urllib3.Retry(total=4, backoff_factor=0.5, retry_after_max=300)
RETRYABLE_STATUS_CODES = (202, 408, 416, 429, 500, 502, 503, 504)
GZIP_MAGIC = b"\x1f\x8b"


class IncompleteTransferError(OSError):
    """The file is not complete yet, and another request may complete it."""


class Transfer:
    """Downloads `url` to `path`, after any bytes of the same version that it already contains."""

    def __init__(self, url: str, path: Path, has_checksum: bool, is_plain_text: bool) -> None:
        self.url, self.path = url, path
        self.has_checksum, self.is_plain_text = has_checksum, is_plain_text
        self.version_path = path.with_name(f"{path.name}.version")
        self.previous_digest = b""

    def run(self) -> None:
        retry, max_size = RETRY_POLICY, self._get_size()
        while True:
            response = None
            try:
                with self._send_request() as response:
                    return self._receive_body(response)
            except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
                problem = _describe_error(error)
                status = response.status_code if response is not None else HTTPStatus.OK
                if self._get_size() > max_size:
                    retry, max_size = RETRY_POLICY, self._get_size()
                if not retry.total or status not in (200, 206, *RETRYABLE_STATUS_CODES):
                    raise OSError(problem) from None
            logger.warning("%s; retrying", problem)
            retry = retry.increment()
            with suppress(urllib3.exceptions.InvalidHeader):  # A malformed Retry-After.
                retry.sleep(None if response is None else response.raw)

    def _send_request(self) -> requests.Response:
        headers = {"User-Agent": "goldilex", "Accept-Encoding": "identity"}
        validator = self._read_version().get("validator")
        # Without a validator, only a checksum would reveal that two versions were joined.
        if self._get_size() and (validator or self.has_checksum):
            headers["Range"] = f"bytes={self._get_size()}-"
            if validator:
                headers["If-Range"] = validator
        return requests.get(self.url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS)

    def _receive_body(self, response: requests.Response) -> None:
        status = response.status_code
        if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            self.path.unlink(missing_ok=True)
        if status not in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
            raise IncompleteTransferError(
                f"HTTP Error {status}: {responses.get(status, 'Unknown')}"
            )
        start, total = _get_range(response)
        version = {"validator": _get_validator(response), "total": total}
        if start and (start != self._get_size() or not self._is_same_version(version)):
            self.path.unlink(missing_ok=True)
            raise IncompleteTransferError("the server sent another range or version of the file")
        progress = tqdm(total=total, initial=start, unit="B", unit_scale=True, mininterval=1)
        with self.path.open("ab" if start else "wb") as file, progress:
            if not start:
                write_json(self.version_path, version)
            while block := response.raw.read1(2**20):
                progress.update(file.write(block))
        if total is not None and (size := self._get_size()) != total:
            raise IncompleteTransferError(f"the server sent {size:,} of {total:,} bytes")
        encoding = response.headers.get("Content-Encoding", "identity").lower()
        is_delimited = total is not None or (status == HTTPStatus.OK and response.raw.chunked)
        if encoding in ("gzip", "x-gzip"):
            self._decode_gzip()
        elif encoding != "identity":
            self.path.unlink()
            raise IncompleteTransferError("the server sent an unsupported Content-Encoding")
        elif not (is_delimited or self.has_checksum) and self.is_plain_text:
            self._confirm_end()
        self.version_path.unlink(missing_ok=True)

    def _is_same_version(self, version: dict[str, Any]) -> bool:
        """A server may ignore If-Range, and may omit headers from a partial response."""
        stored = self._read_version()
        return all(stored.get(key) in (None, value) for key, value in version.items() if value)

    def _confirm_end(self) -> None:
        """Without a length, a dropped connection looks like the end of the file."""
        with self.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
            file.seek(max(0, file.tell() - 1))
            has_final_delimiter = file.read() in b"\n\r\0>]"
        is_confirmed, self.previous_digest = digest == self.previous_digest, digest
        if not (is_confirmed and has_final_delimiter):
            self.version_path.unlink()  # The next request starts again.
            raise IncompleteTransferError(
                "the server states no length, so the file may be incomplete without a sha256 to "
                "verify it"
            )

    def _decode_gzip(self) -> None:
        decoded_path = self.path.with_name(f"{self.path.name}.decoded")
        with create_entry(self.path, "body.gz").open() as stream:
            # Some servers declare the compression of a .gz file as its Content-Encoding.
            if re.search(r"\.t?gz(\?|#|$)", self.url) and not stream.peek().startswith(GZIP_MAGIC):
                return
            with decoded_path.open("wb") as file:
                shutil.copyfileobj(stream, file)
        decoded_path.replace(self.path)

    def _read_version(self) -> dict[str, Any]:
        with suppress(FileNotFoundError, ValueError):
            return read_json(self.version_path)
        return {}

    def _get_size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0


def _get_range(response: requests.Response) -> tuple[int, int | None]:
    """Return the offset of the body in the file, and the length of the whole file."""
    if response.status_code == HTTPStatus.OK:
        return 0, response.raw.length_remaining
    match = re.fullmatch(
        r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", "").strip()
    )
    return (int(match[1]), int(match[2])) if match else (-1, None)


def _get_validator(response: requests.Response) -> str | None:
    """If-Range takes a strong entity tag, or else a date if there is no tag (RFC 9110, 13.1.5)."""
    if tag := response.headers.get("ETag"):
        return None if tag.startswith("W/") else tag
    return response.headers.get("Last-Modified")


def _describe_error(error: BaseException) -> str:
    """Describe `error` without quoting the URL or the server's reply, which may contain a token."""
    if isinstance(error, IncompleteTransferError):
        return str(error)
    while cause := error.__cause__ or error.__context__:
        error = cause
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"the transfer failed ({type(error).__name__})"


def download_wheel(requirement: str, path: Path) -> None:
    # Wheels only: pip would run the build script of a source archive.
    options = ["--no-deps", "--only-binary", ":all:", "--ignore-requires-python", "--quiet"]
    with tempfile.TemporaryDirectory(dir=path.parent) as directory:
        command = [sys.executable, "-m", "pip", "download", *options, "--dest", directory]
        result = subprocess.run([*command, requirement], capture_output=True, text=True)
        if result.returncode:
            raise OSError(result.stderr.strip().rpartition("\n")[2])
        next(Path(directory).iterdir()).replace(path)
