"""`goldilex serve`: models behind LibreTranslate's HTTP interface."""

import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from goldilex.cli.inference_options import DEFAULT_MODEL, load_translator
from goldilex.models.model_directory import ModelDirectory
from goldilex.utils.errors import GoldilexError
from goldilex.utils.extras import require_extra

MAX_CONNECTIONS = 1000  # Further requests get status 503 immediately.


def run(
    host: str,
    port: int,
    max_chars: int,
    allowed_origins: list[str],
    model: list[Path] | None,
    glossary: Path | None,
    **options: Any,
) -> None:
    require_extra("serve", "goldilex serve")
    import uvicorn

    from goldilex.serving.app import create_app
    from goldilex.serving.service import ServedModel

    groups = _group_by_language_pair(model or [DEFAULT_MODEL])
    if glossary and len(groups) > 1:
        raise GoldilexError(
            "--glossary applies to one language pair; with several, send `glossary` in each request"
        )
    # Each thread that uses torch gets its own OpenMP team, and a second team halves the speed.
    executor = ThreadPoolExecutor(1)
    models = [
        ServedModel(
            *executor.submit(load_translator, paths, **options).result(), glossary, executor
        )
        for paths in groups
    ]
    app = create_app(models, max_chars, allowed_origins)
    family, url_host = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family, backlog=MAX_CONNECTIONS)
    except (OSError, OverflowError) as error:
        raise GoldilexError(f"cannot listen on {url_host}:{port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Avoids a 40 ms delay.
    print(f"Serving on http://{url_host}:{listener.getsockname()[1]}", flush=True)
    # An access log would record the text of requests that use a query string.
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, limit_concurrency=MAX_CONNECTIONS
    )
    uvicorn.Server(config).run([listener])


def _group_by_language_pair(paths: list[Path]) -> list[list[Path]]:
    """The models of one pair form an ensemble."""
    groups: dict[tuple[str, str], list[Path]] = {}
    for path in paths:
        config = ModelDirectory.load(path).config
        groups.setdefault((config.src, config.tgt), []).append(path)
    return list(groups.values())
