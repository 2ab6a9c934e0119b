import hashlib
import json
from functools import partial
from zipfile import ZipFile

import pytest
import yaml

from goldilex.corpus.manifest import Download, load_manifest
from goldilex.utils.errors import GoldilexError
from helpers import ROOT
from helpers.corpora import CORPORA, fetch_file, needs_corpora, read_all_splits, write_toy_corpus


def compute_sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def write_definition(path, format, sources):
    """Write a manifest in the form of release 0.3.0."""
    metadata = {"name": "Toy", "credit": "nobody", "licence": "CC0"}
    path.write_text(yaml.safe_dump({**metadata, "format": format, "sources": sources}))
    return path


@pytest.fixture
def fetch(tmp_path):
    return partial(fetch_file, lock_path=tmp_path / "a.lock.yaml")


@pytest.fixture
def served_file(server):
    directory, url = server
    (directory / "text").write_text("Hello\n")
    return directory / "text", Download(
        url=f"{url}/text", sha256=compute_sha256(directory / "text")
    )


def test_definition_yields_pairs_of_its_sources(server, tmp_path):
    directory, url = server
    corpus = write_toy_corpus(directory / "toy", train=20)
    sources = {
        f.name: {"url": f"{url}/toy/{f.name}", "sha256": compute_sha256(f)}
        for f in corpus.iterdir()
    }
    fetched = read_all_splits(
        write_definition(tmp_path / "toy.yaml", "aligned", sources), "en", "de"
    )
    for split, pairs in read_all_splits(corpus, "en", "de").items():
        assert list(fetched[split]) == list(pairs)


def test_checksum_mismatch_leaves_no_file(fetch, served_file, cache):
    path, source = served_file
    path.write_text("Changed")
    with pytest.raises(GoldilexError, match=f"{compute_sha256(path)}.*{source.sha256}"):
        fetch("text", source)
    assert not [file for file in cache.rglob("*") if file.is_file() and file.stat().st_size]


def test_cached_file_is_verified_and_reused(fetch, served_file):
    path, source = served_file
    fetch("text", source).write_text("damaged")
    assert fetch("text", source).read_text() == "Hello\n"
    path.unlink()
    assert fetch("text", source).read_text() == "Hello\n"


def test_missing_url_error_names_cache_path(fetch, served_file, cache):
    path, source = served_file
    path.unlink()
    with pytest.raises(GoldilexError, match=f"404.*copy it to {cache}"):
        fetch("text", source)


@pytest.mark.parametrize(
    "text", ["", "name: [", "name: x\ncredit: x\nlicence: x\nformat: aligned\nsources: {a: {}}"]
)
def test_invalid_definition_gives_one_line_error(tmp_path, text):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(GoldilexError, match=r"\A.*bad\.yaml is not a valid manifest: .+\Z"):
        load_manifest(tmp_path / "bad.yaml")


@needs_corpora
def test_multi30k_checksums_match_published_files():
    sources = load_manifest(ROOT / "corpora/multi30k.yaml").downloads
    expected = {path.name: compute_sha256(path) for path in (CORPORA / "multi30k").iterdir()}
    assert {name: source.sha256 for name, source in sources.items()} == expected


@pytest.fixture
def home_assistant(tmp_path, monkeypatch):
    """A definition whose wheel, laid out like Home Assistant's, pip finds in a local directory."""
    wheel = tmp_path / "toy_home-1.0-py3-none-any.whl"
    with ZipFile(wheel, "w") as archive:
        info = "toy_home-1.0.dist-info"
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: toy-home\nVersion: 1.0")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any")
        for component in range(40):
            for lang in ("en", "de", "pt-BR"):
                strings = {f"key{n}": f"{lang} c{component}\nkey{n}" for n in range(5)}
                if lang == "de":
                    strings = dict(reversed(strings.items()))
                    del strings["key2"]
                name = f"homeassistant/components/c{component}/translations/{lang}.json"
                archive.writestr(name, json.dumps({"config": strings}))
        archive.writestr("homeassistant/components/c0/translations/ur.json", "{}")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    source = {"pip": "toy-home==1.0", "sha256": compute_sha256(wheel)}
    return write_definition(tmp_path / "home.yaml", "home-assistant", {wheel.name: source})


def test_home_assistant_joins_by_key_and_holds_out_whole_components(home_assistant):
    splits = read_all_splits(home_assistant, "pt-br", "deu")
    pairs = [pair for part in splits.values() for pair in part]
    assert len(pairs) == 40 * 4
    assert all(src.removeprefix("pt-BR") == tgt.removeprefix("de") for src, tgt in pairs)
    components = [{src.split(" ")[1] for src, _ in part} for part in splits.values()]
    assert [len(names) for names in components] == [32, 4, 4]
    assert len(set.union(*components)) == 40


@pytest.mark.parametrize(("lang", "message"), [("fr", "de, en, pt-BR, ur"), ("ur", "too few")])
def test_home_assistant_rejects_unavailable_language(home_assistant, lang, message):
    with pytest.raises(GoldilexError, match=rf"corpus\.tgt.*{message}"):
        read_all_splits(home_assistant, "en", lang)
