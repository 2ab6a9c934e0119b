"""`goldilex comment`: keep one comment on a GitHub pull request up to date.

The command has a write token, so it imports only the standard library.
"""

import json
import os
from itertools import count
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from goldilex.utils.errors import GoldilexError

MARKER = "<!-- goldilex diff -->\n"  # It distinguishes this comment from other workflows'.
REQUIRED_VARIABLES = ("GITHUB_API_URL", "GITHUB_REPOSITORY", "GITHUB_TOKEN")


def run(number: int, markdown: Path) -> None:
    if missing := [name for name in REQUIRED_VARIABLES if not os.environ.get(name)]:
        raise GoldilexError(f"set {', '.join(missing)}, as the diff workflow does")
    body = {"body": MARKER + markdown.read_text(encoding="utf-8")}
    if comment_id := _find_comment(number):
        _request_api("PATCH", f"comments/{comment_id}", body)
    else:
        _request_api("POST", f"{number}/comments", body)


def _find_comment(number: int) -> int | None:
    pages = (
        _request_api("GET", f"{number}/comments?per_page=100&page={page}") for page in count(1)
    )
    while comments := next(pages):
        for comment in comments:
            # A user can paste the marker too.
            if comment["body"].startswith(MARKER) and (comment["user"] or {}).get("type") == "Bot":
                return comment["id"]
    return None


def _request_api(method: str, path: str, body: object = None) -> Any:
    api, repository, token = (os.environ[name] for name in REQUIRED_VARIABLES)
    request = Request(
        f"{api}/repos/{repository}/issues/{path}",
        data=None if body is None else json.dumps(body).encode(),
        headers={"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        with urlopen(request, timeout=60) as response:
            return json.load(response)
    except HTTPError as error:
        raise GoldilexError(
            f"GitHub responded to {method} {request.full_url} with {error}"
        ) from None
