import asyncio
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from starlette.requests import Request

from goldilex import GoldilexError
from goldilex.serving.requests import TranslationRequest, parse_request
from helpers.corpora import generate_toy_pairs
from helpers.models import FORMAT_1, FORMAT_3, run_in_process

SOURCES, TARGETS = map(list, zip(*generate_toy_pairs(20), strict=True))
EN_DE = {"source": "en", "target": "de"}
ORIGIN = "https://app.example"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    french = shutil.copytree(FORMAT_1, tmp_path_factory.mktemp("models") / "french")
    config = json.loads((french / "config.json").read_text())
    (french / "config.json").write_text(json.dumps(config | {"src": "fr"}))
    options = ["--model", FORMAT_3, "--model", french, "--port", "0", "--max-chars", "500"]
    options += ["--allow-origin", ORIGIN]
    command = [sys.executable, "-m", "goldilex", "serve", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().split()[-1]
        process.terminate()


def post_translate(url, **request):
    return requests.post(f"{url}/translate", timeout=60, **request)


def test_lists_languages_on_loopback(url):
    assert url.startswith("http://127.0.0.1:")
    assert requests.get(f"{url}/languages").json() == [
        {"code": "en", "name": "English", "targets": ["de"]},
        {"code": "de", "name": "German", "targets": []},
        {"code": "fr", "name": "French", "targets": ["de"]},
    ]


@pytest.mark.parametrize("argument", ["json", "data", "params", "files"])
def test_accepts_every_request_encoding(url, argument):
    fields = {"q": f"{SOURCES[0]}\r\n\n{SOURCES[1]}", "api_key": "", "format": "", **EN_DE}
    if argument == "files":
        fields = {name: (None, value) for name, value in fields.items()}
    assert post_translate(url, **{argument: fields}).json() == {
        "translatedText": f"{TARGETS[0]}\n\n{TARGETS[1]}"
    }


def test_form_is_decoded_as_utf8_whether_escaped_or_not():
    async def receive():
        return {"type": "http.request", "body": "q=Bär&q=B%C3%A4r&source=de&target=en".encode()}

    request = Request({"type": "http", "headers": [], "query_string": b""}, receive)
    assert asyncio.run(parse_request(request, 100, TranslationRequest)).q == ["Bär", "Bär"]


def test_list_request_with_alternatives_and_auto_source(url):
    body = {"q": SOURCES[:4:3], "source": "auto", "target": "de-DE", "alternatives": 2}
    reply = post_translate(url, json=body).json()
    assert reply["translatedText"] == TARGETS[:4:3]
    assert [len(set(others) - {*TARGETS[:4:3]}) for others in reply["alternatives"]] == [2, 2]
    assert [detected["language"] for detected in reply["detectedLanguage"]] == ["en", "en"]


@pytest.mark.parametrize(
    ("request_", "status", "message"),
    [
        ({"json": {"q": "a" * 501, **EN_DE}}, 413, "limit of 500 characters"),
        ({"json": {"q": [""] * 501, **EN_DE}}, 413, "limit of 500 characters"),
        ({"data": {"q": "a", "other": "a" * 20_000, **EN_DE}}, 413, "limit of 500 characters"),
        ({"json": EN_DE}, 400, "q is missing; it must be a text"),
        ({"json": {"q": "a", "source": "de", "target": "en"}}, 400, "en to de, fr to de only"),
        ({"json": {"q": "a", "format": "pdf", **EN_DE}}, 400, "must be text or html"),
        ({"json": {"q": "a", "glossary": "[", **EN_DE}}, 400, "glossary must be"),
        ({"json": {"q": "\ud83d", **EN_DE}}, 400, "not a JSON object"),
        ({"json": ["a"]}, 400, "not a JSON object"),
    ],
)
def test_error_response_names_cause(url, request_, status, message):
    reply = post_translate(url, **request_)
    assert reply.status_code == status and message in reply.json()["error"]


def test_concurrent_clients_get_their_own_replies(url):
    def send_requests(number):
        lines = slice(number % 17, number % 17 + number % 4)
        return post_translate(url, json={"q": SOURCES[lines], **EN_DE}).json(), TARGETS[lines]

    with ThreadPoolExecutor(32) as clients:
        for reply, expected in clients.map(send_requests, range(96)):
            assert reply == {"translatedText": expected}


def test_busy_port_gives_error(url):
    with pytest.raises(GoldilexError, match="cannot listen on"):
        run_in_process("serve", "--port", url.split(":")[-1])


def test_health_settings_and_detection(url):
    assert requests.get(f"{url}/health").json() == {"status": "ok"}
    settings = requests.get(f"{url}/frontend/settings").json()
    assert settings["charLimit"] == 500 and ".po" in settings["supportedFilesFormat"]
    for text, expected in ((SOURCES[0], "en"), (TARGETS[0], "de")):
        [detection] = requests.post(f"{url}/detect", data={"q": text}).json()
        assert detection["language"] == expected and 0 < detection["confidence"] <= 100


def test_model_is_selected_by_language_pair(url):
    """The second model is the toy model of format 1, labelled as French to German."""
    body = {"q": SOURCES[0], "format": "html", "target": "de"}
    assert post_translate(url, json=body | {"source": "en"}).json()["translatedText"] == TARGETS[0]
    assert "train it again" in post_translate(url, json=body | {"source": "fr"}).json()["error"]
    body = {"q": "Le chat a vu la chouette blanche.", "source": "auto", "target": "de"}
    assert post_translate(url, json=body).json()["detectedLanguage"]["language"] == "fr"


@pytest.mark.parametrize("argument", ["json", "data"])
def test_html_with_glossary(url, argument):
    terms = {"ox": "<Ochse>"}
    fields = {"q": f"<p>{SOURCES[0]}<br>ox</p>", "format": "html", **EN_DE}
    fields["glossary"] = terms if argument == "json" else json.dumps(terms)
    assert post_translate(url, **{argument: fields}).json() == {
        "translatedText": f"<p>{TARGETS[0]}<br>&lt;Ochse&gt;</p>"
    }


def test_file_is_translated_and_downloaded(url):
    def post_file(name, content):
        return requests.post(f"{url}/translate_file", EN_DE, files={"file": (name, content)})

    reply = post_file("../für.md", "\n\n".join(f"# {line}" for line in SOURCES))
    download = requests.get(reply.json()["translatedFileUrl"])
    assert download.content.decode() == "\n\n".join(f"# {line}" for line in TARGETS)
    assert download.headers["content-disposition"].endswith("f%C3%BCr_de.md")
    assert requests.get(f"{url}/download_file/a.md").status_code == 404
    assert "must end in" in post_file("a.pdf", "a").json()["error"]
    assert "not valid JSON" in post_file("a.json", "{").json()["error"]
    assert post_file("a.txt", "a" * 1_020_000).status_code == 413


def test_cors_allows_only_named_origins(url):
    for origin, expected in ((ORIGIN, ORIGIN), ("https://other.example", None)):
        reply = requests.get(f"{url}/languages", headers={"Origin": origin})
        assert reply.headers.get("access-control-allow-origin") == expected
