"""The workflow's comment step, against a loopback mock of GitHub's API."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from goldilex.cli.comment import MARKER
from helpers import ROOT
from helpers.projects import Project


class GitHubHandler(BaseHTTPRequestHandler):
    def handle_request(self):
        if self.headers["Authorization"] != "Bearer secret":
            return self.send_error(403)
        url, comments = urlsplit(self.path), self.server.comments
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        match self.command, url.path.removeprefix("/repos/ann/mt/issues/").split("/"):
            case "GET", ["7", "comments"]:
                payload = comments[100 * (int(parse_qs(url.query)["page"][0]) - 1) :][:100]
            case "POST", ["7", "comments"]:
                comments.append({"id": len(comments), "user": {"type": "Bot"}, **payload})
            case "PATCH", ["comments", number]:
                comments[int(number)].update(payload)
        self.send_response(200)
        self.end_headers()
        return self.wfile.write(json.dumps(payload).encode())

    do_GET = do_POST = do_PATCH = handle_request


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), GitHubHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def run_comment_step(github, directory, markdown, token="secret"):
    workflow = yaml.safe_load((ROOT / ".github/workflows/diff.yml").read_text())
    # Without site-packages, since that job installs nothing.
    step = workflow["jobs"]["comment"]["steps"][-1]["run"].replace("python", '"$PYTHON" -S')
    (directory / "diff").mkdir(exist_ok=True)
    (directory / "diff/diff.md").write_text(markdown)
    variables = {"NUMBER": "7", "RUNNER_TEMP": str(directory), "PYTHON": sys.executable}
    variables |= {"GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}"}
    variables |= {"GITHUB_REPOSITORY": "ann/mt", "GITHUB_TOKEN": token}
    return Project(ROOT).run("bash", "-ec", step, succeeds=token == "secret", **variables)


def test_one_comment_is_kept_up_to_date(github, tmp_path):
    other_comments = [{"id": n, "user": {"type": "Bot"}, "body": "Coverage"} for n in range(120)]
    other_comments.append({"id": 120, "user": {"type": "User"}, "body": f"{MARKER}quoted"})
    github.comments = [dict(comment) for comment in other_comments]
    run_comment_step(github, tmp_path, "first")
    run_comment_step(github, tmp_path, "zweiter $(ü)")
    assert github.comments[:-1] == other_comments
    assert github.comments[-1]["body"] == f"{MARKER}zweiter $(ü)"


def test_http_error_is_reported_without_a_traceback(github, tmp_path):
    assert "HTTP Error 403" in run_comment_step(github, tmp_path, "text", token="expired")
