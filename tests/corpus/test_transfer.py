"""Downloads from an unreliable loopback server, and miniature copies of the study's corpora."""

import gzip
import hashlib
import subprocess
import sys
import threading
import traceback
from base64 import b64encode
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from urllib3 import Retry

from goldilex.corpus.manifest import Download, load_manifest
from goldilex.utils.errors import GoldilexError
from goldilex.utils.urls import redact_url
from helpers import ROOT
from helpers.corpora import (
    build_archive,
    build_sgm,
    fetch_file,
    generate_toy_pairs,
    read_all_splits,
    write_manifest,
)

ARCHIVE = build_archive(
    "a.tgz", {"a.tsv": "\n".join(map("\t".join, generate_toy_pairs(300))).encode()}
)


class Handler(BaseHTTPRequestHandler):
    """Each request consumes one of the server's `failures`.

    That is an error status, a byte limit, or a whole response: its status, headers and body.
    """

    def do_GET(self):
        server, range_header = self.server, self.headers["Range"]
        server.authorization = self.headers["Authorization"]
        failure = server.failures.pop(0) if server.failures else len(server.body)
        server.requests.append(self.headers)
        if isinstance(failure, tuple):
            self.send_response(failure[0])
            for name, value in failure[1].items():
                self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(failure[2])
        if isinstance(failure, str):
            return self.send_error(int(failure), f"Cannot serve {self.path}")
        tag = f'"{hash(server.body)}"'
        is_resumed = range_header and server.has_ranges and self.headers["If-Range"] == tag
        server.start_offsets.append(start := int(range_header[6:-1]) if is_resumed else 0)
        self.send_response(206 if is_resumed else 200)
        self.send_header("ETag", tag)
        if is_resumed:
            size = len(server.body)
            self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
        if server.has_ranges:
            self.send_header("Content-Length", str(len(server.body) - start))
        self.end_headers()
        return self.wfile.write(server.body[start:][:failure])

    def log_message(self, *_):
        """Keep request URLs out of the captured output."""


@pytest.fixture
def fetch(tmp_path):
    return partial(fetch_file, lock_path=tmp_path / "a.lock.yaml")


@pytest.fixture
def flaky_server(monkeypatch):
    monkeypatch.setattr("goldilex.corpus.download.transfer.RETRY_POLICY", Retry(total=2))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.body, http.failures, http.start_offsets, http.has_ranges = ARCHIVE, [], [], True
        http.requests, http.url = [], f"http://127.0.0.1:{http.server_port}/a.tsv"
        http.source = Download(url=f"http://127.0.0.1:{http.server_port}/a.tgz")
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
        http.shutdown()


def test_interrupted_download_resumes_while_it_progresses(fetch, flaky_server):
    flaky_server.failures = [100, "503", 100, 100, 100]
    assert fetch("a.tgz", flaky_server.source).read_bytes() == ARCHIVE
    assert flaky_server.start_offsets == [0, 100, 200, 300, 400]


@pytest.mark.parametrize(
    ("body", "start"), [(ARCHIVE, 100), (build_archive("b.tgz", {"b": b""}), 0)]
)
def test_later_run_resumes_unless_file_changed(fetch, flaky_server, body, start):
    flaky_server.failures = [100, "503", "503"]
    with pytest.raises(GoldilexError, match=r"503.*copy it to"):
        fetch("a.tgz", flaky_server.source)
    flaky_server.body = body
    assert fetch("a.tgz", flaky_server.source).read_bytes() == body
    assert flaky_server.start_offsets == [0, start]


@pytest.mark.parametrize(
    ("body", "message"),
    [(b"\n<!DOCTYPE html><p>Gone", "a web page"), (b"", "empty"), (ARCHIVE[:-9], "corrupt")],
    ids=["page", "empty", "truncated without length"],
)
def test_invalid_download_records_no_checksum(fetch, flaky_server, body, message):
    flaky_server.body, flaky_server.has_ranges = body, False
    with pytest.raises(GoldilexError, match=message):
        fetch("a.tgz", flaky_server.source)
    flaky_server.body = ARCHIVE
    assert fetch("a.tgz", flaky_server.source).read_bytes() == ARCHIVE


def test_manually_supplied_file_is_verified_and_used(fetch, flaky_server, tmp_path):
    flaky_server.failures = ["404"] * 2
    source = Download(url=flaky_server.source.url, md5=hashlib.md5(ARCHIVE).hexdigest())
    with pytest.raises(GoldilexError, match="404") as error:
        fetch("a.tgz", source)
    cached_path = tmp_path / str(error.value).rpartition("copy it to ")[2]
    cached_path.write_bytes(b"another")
    with pytest.raises(GoldilexError, match="the existing file has md5"):
        fetch("a.tgz", source)
    cached_path.write_bytes(ARCHIVE)
    assert (fetch("a.tgz", source), flaky_server.start_offsets) == (cached_path, [])


TABLE = "".join(f"{src}\t{tgt}\n" for src, tgt in generate_toy_pairs(20)).encode()
HEADERS = {"ETag": '"1"', "Content-Length": len(TABLE)}
CUT = (200, HEADERS, TABLE[:100])
WHOLE = (200, HEADERS, TABLE)


def build_partial_response(start, stop, body=TABLE, tag='"1"'):
    content_range = f"bytes {start}-{stop - 1}/{len(body)}"
    return 206, {"ETag": tag, "Content-Range": content_range}, body[start:stop]


@pytest.mark.parametrize(
    "responses",
    [
        [CUT, build_partial_response(100, 200), build_partial_response(200, len(TABLE))],
        [build_partial_response(0, 200), build_partial_response(200, len(TABLE))],
        [CUT, build_partial_response(150, len(TABLE)), WHOLE],
        [CUT, build_partial_response(100, len(TABLE), TABLE.upper(), '"2"'), WHOLE],
        [CUT, (206, {}, TABLE[100:200]), WHOLE],
        [(200, {}, TABLE[: TABLE.index(b"\n") + 1]), (200, {}, TABLE), (200, {}, TABLE)],
        [(200, {"Transfer-Encoding": "chunked"}, b"3\r\nThe\r\n"), WHOLE],
        [(200, {"Content-Encoding": "gzip"}, gzip.compress(TABLE))],
        [(202, {}, b"Preparing\tyour file\n"), WHOLE],
        [(429, {"Retry-After": "soon"}, b""), WHOLE],
    ],
    ids=[
        *("short 206", "unsolicited 206", "wrong offset", "another version", "no range"),
        *("no length", "cut chunks", "gzip encoding", "202", "invalid Retry-After"),
    ],
)
def test_only_the_whole_file_is_accepted(fetch, flaky_server, responses):
    flaky_server.failures = list(responses)
    assert fetch("a.tsv", Download(url=flaky_server.url)).read_bytes() == TABLE
    assert flaky_server.failures == []


def test_compressed_file_is_not_decoded_as_its_own_content_encoding(fetch, flaky_server):
    flaky_server.failures = [(200, {"Content-Encoding": "gzip"}, ARCHIVE)]
    assert fetch("a.tgz", flaky_server.source).read_bytes() == ARCHIVE


def test_waits_for_retry_after(fetch, flaky_server, monkeypatch):
    monkeypatch.setattr("time.sleep", (delays := []).append)
    flaky_server.failures = [(429, {"Retry-After": 10}, b"")]
    assert fetch("a.tgz", flaky_server.source).read_bytes() == ARCHIVE
    assert delays == [10]


def test_weak_entity_tag_is_not_used_to_resume(fetch, flaky_server):
    flaky_server.failures = [(200, HEADERS | {"ETag": 'W/"1"'}, TABLE[:100]), WHOLE]
    assert fetch("a.tsv", Download(url=flaky_server.url)).read_bytes() == TABLE
    assert {"Range", "If-Range"}.isdisjoint(flaky_server.requests[1].keys())


def test_downloads_non_ascii_url(fetch, server):
    (server[0] / "Übung 1.tsv").write_bytes(TABLE)
    assert fetch("a.tsv", Download(url=f"{server[1]}/Übung 1.tsv")).read_bytes() == TABLE


@pytest.mark.parametrize(
    ("responses", "message"),
    [
        ([(200, {}, TABLE[:100])] * 3, "states no length"),
        ([(200, {}, b"version https://git-lfs.github.com/spec/v1\nsize 9\n")] * 2, "LFS pointer"),
        ([(200, {"Content-Length": 11}, b"Quota used\n")], "two columns"),
    ],
)
def test_checksum_is_recorded_only_for_a_file_that_parses(
    flaky_server, tmp_path, responses, message
):
    downloads = {"a.tsv": {"url": flaky_server.url}}
    manifest = write_manifest(tmp_path / "a.yaml", {"path": "a.tsv"}, downloads=downloads)
    flaky_server.failures = [*responses, WHOLE]
    with pytest.raises(GoldilexError, match=message):
        read_all_splits(manifest)
    assert not (tmp_path / "a.lock.yaml").exists()
    read_all_splits(manifest)
    assert hashlib.sha256(TABLE).hexdigest() in (tmp_path / "a.lock.yaml").read_text()


def test_lock_file_pins_the_bytes_for_another_cache(fetch, flaky_server, tmp_path, monkeypatch):
    download = Download(url=f"{flaky_server.source.url}?key=SECRET")
    fetch("a.tgz", download)
    assert "SECRET" not in (tmp_path / "a.lock.yaml").read_text()
    monkeypatch.setenv("GOLDILEX_CACHE", str(tmp_path / "colleague"))
    flaky_server.body = build_archive("b.tgz", {"b": b""})
    with pytest.raises(GoldilexError, match=r"delete its entry in .*a\.lock\.yaml"):
        fetch("a.tgz", download)
    assert fetch("a.tgz", Download(url=f"{flaky_server.url}.v2")).read_bytes() == flaky_server.body


def test_url_credentials_are_sent_but_not_logged(fetch, flaky_server, caplog, capfd):
    flaky_server.failures = [100, "503"]
    url = flaky_server.source.url.replace("//", "//ann:SECRET%21@") + "?key=SECRET#SECRET"
    assert fetch("a.tgz", Download(url=url)).read_bytes() == ARCHIVE
    assert flaky_server.authorization == f"Basic {b64encode(b'ann:SECRET!').decode()}"
    assert "/a.tgz?***" in caplog.text and "503" in caplog.text
    assert "SECRET" not in caplog.text + "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("template", "failures"),
    [
        ("{url}?key=SECRET", ["403"]),
        ("{url}?key=SECRET", ["503"] * 3),
        ("{url}#SECRET", []),  # The checksum does not match.
        ("{url}?key=a SECRET", [0, 0, 0]),
        ("file://{directory}/missing?key=SECRET", []),
    ],
)
def test_download_errors_omit_url_tokens(fetch, flaky_server, tmp_path, caplog, template, failures):
    flaky_server.failures = list(failures)
    source = Download(
        url=template.format(url=flaky_server.source.url, directory=tmp_path), md5="0" * 32
    )
    with pytest.raises(GoldilexError, match="copy it to") as error:
        fetch("a.tgz", source)
    assert "SECRET" not in "".join(traceback.format_exception(error.value)) + caplog.text


@pytest.mark.parametrize("source", ["{url: URL: }", "{url: xURL}", "URL", "{URL: a}"])
def test_definition_errors_omit_url_tokens(tmp_path, source):
    source = source.replace("URL", "http://127.0.0.1/a#SECRET")
    (path := tmp_path / "a.yaml").write_text(
        f"name: A\ncredit: B\nlicence: C\nsources:\n  a: {source}"
    )
    with pytest.raises(GoldilexError, match="not a valid manifest") as error:
        load_manifest(path)
    assert "SECRET" not in "".join(traceback.format_exception(error.value))


def test_url_passed_as_path_is_redacted(tmp_path):
    url = "http://ann:SECRET@127.0.0.1/a.tsv?key=SECRET"
    command = [sys.executable, "-m", "goldilex", "advise", url, "--src=en", "--tgt=de"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert "***@127.0.0.1/a.tsv?*** does not" in result.stderr and "SECRET" not in result.stderr


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://host:8080/a.tgz", "https://host:8080/a.tgz"),
        ("https://token@host/a?b=c#d", "https://***@host/a?***"),
        ("https://ann:a/b@c@host/a#d", "https://***@host/a#***"),
        ("https://ann:a?b@host/a", "https://***"),
        ("name==1.0", "name==1.0"),
    ],
)
def test_redact_url(url, expected):
    assert redact_url(url) == expected


def build_wmt_files(directory, *names):
    """Build SGM files in which the only segment is the file's own name."""
    return {f"{directory}/{name}.sgm": build_sgm(doc=[name]).encode() for name in names}


def list_wmt_names(name, *directions):
    return [f"{name}-{a}{b}-{end}" for a, b in directions for end in (f"src.{a}", f"ref.{b}")]


DIRECTIONS = ("en", "de"), ("de", "en"), ("en", "lt"), ("lt", "en")
CRAWL = {f"commoncrawl.{name}": name.encode() for name in ("de-en.de", "de-en.en", "fr-en.en")}
MINIATURE_FILES = {
    "europarl-v9.de-en.tsv.gz": b'"Ja\t"Yes\n',
    "news-commentary-v14.de-en.tsv.gz": b"Nein\tNo\n\t\n",
    "commoncrawl.tgz": CRAWL | {"commoncrawl.de-en.annotation": b""},
    "europarl-v10.lt-en.tsv.gz": b"Taip\tYes\tep-00\t1\tspeaker\nNe\tNo\tep-00\t2\tother\tGreens\n",
    "wmt18-test.tgz": build_wmt_files("test", *list_wmt_names("newstest2018", *DIRECTIONS)),
    "wmt19-dev.tgz": build_wmt_files("dev", *list_wmt_names("newsdev2019", *DIRECTIONS)),
    "wmt19-test.tgz": build_wmt_files("sgm", *list_wmt_names("newstest2019", *DIRECTIONS)),
    "parallel.tgz": {f"parallel/IITB.en-hi.{lang}": lang.encode() for lang in ("en", "hi")},
    "dev_test.tgz": {
        f"dev_test/{n}": n.encode() for n in ("dev.en", "dev.hi", "test.en", "test.hi")
    },
    "de-en.txt.zip": {"README": b"", "LICENSE": b"", "Tatoeba.de-en.xml": b"<cesAlign/>"}
    | {
        f"Tatoeba.de-en.{x}": "".join(f"{x}{n}\n" for n in range(30)).encode() for x in ("de", "en")
    },
}


def read_miniature_corpus(server, name, src, tgt):
    directory, url = server
    definition = yaml.safe_load((ROOT / f"corpora/{name}.yaml").read_text())
    for file in definition["downloads"]:
        content = MINIATURE_FILES[file]
        packed = (
            build_archive(file, content) if isinstance(content, dict) else gzip.compress(content)
        )
        (directory / file).write_bytes(packed)
        definition["downloads"][file] = {"url": f"{url}/{file}"}
    (directory / "definition.yaml").write_text(yaml.safe_dump(definition))
    return read_all_splits(directory / "definition.yaml", src, tgt)


def test_wmt19_german_in_both_directions(server):
    splits = read_miniature_corpus(server, "wmt19-de-en", "en", "de")
    assert splits == {
        "train": [('"Yes', '"Ja'), ("de-en.en", "de-en.de"), ("No", "Nein")],
        "dev": [("newstest2018-ende-src.en", "newstest2018-ende-ref.de")],
        "test": [("newstest2019-ende-src.en", "newstest2019-ende-ref.de")],
    }
    reversed_splits = read_miniature_corpus(server, "wmt19-de-en", "deu", "eng")
    assert reversed_splits == {
        name: [pair[::-1] for pair in pairs] for name, pairs in splits.items()
    }


def test_wmt19_lithuanian(server):
    assert read_miniature_corpus(server, "wmt19-lt-en", "en", "lt") == {
        "train": [("Yes", "Taip"), ("No", "Ne")],
        "dev": [("newsdev2019-lten-ref.en", "newsdev2019-lten-src.lt")],
        "test": [("newstest2019-lten-ref.en", "newstest2019-lten-src.lt")],
    }


def test_iitb(server):
    assert read_miniature_corpus(server, "iitb-en-hi", "en", "hi") == {
        "train": [("en", "hi")],
        "dev": [("dev.en", "dev.hi")],
        "test": [("test.en", "test.hi")],
    }


def test_opus_tatoeba(server):
    splits = read_miniature_corpus(server, "tatoeba-de-en", "en", "de")
    assert [len(splits[name]) for name in ("train", "dev", "test")] == [24, 3, 3]
    assert all(tgt == src.replace("en", "de") for src, tgt in splits["train"])


def test_wrong_language_is_rejected_before_download(server, cache):
    with pytest.raises(GoldilexError, match=r"corpus\.tgt must be en or hi"):
        read_miniature_corpus(server, "iitb-en-hi", "en", "de")
    assert not cache.exists()
