from pathlib import Path

import pytest

from goldilex.corpus.inputs import hash_listed_sources, list_input_paths
from goldilex.corpus.loading import detect_manifest
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.corpus.splits import read_splits, write_splits
from goldilex.utils.errors import GoldilexError
from helpers.corpora import (
    build_archive,
    generate_toy_pairs,
    load_splits,
    read_all_splits,
    write_manifest,
    write_table,
    write_toy_corpus,
)

MANIFEST = """
sources:
  - path: toy
  - {name: legacy, path: old.dat, format: table, encoding: cp1252, columns: {en: 2, de: 1}}
  - {path: "parts/*.tsv", split: train, weight: 0.5, tag: bt, encoding: null}
  - name: news
    path: {de: [sets.zip/a, sets.zip/b], en: sets.zip/source}
    split: test
  - {path: refs.csv, split: test, columns: {de: [first, second]}}
  - {name: blind, path: {en: sets.zip/blind}, split: test}
"""


@pytest.fixture
def manifest(tmp_path, monkeypatch):
    (directory := tmp_path / "my corpus").mkdir()
    monkeypatch.chdir(tmp_path)
    write_toy_corpus(directory / "toy", train=20)
    (directory / "old.dat").write_text("Tür\tDoor\n", "cp1252")
    (directory / "parts").mkdir()
    for name in ("dev-tools", "results"):
        write_table(directory / f"parts/{name}.tsv", [(name, "Text")])
    members = {"source": "Hi", "a": "Hallo", "b": "Servus", "blind": "Bye"}
    (directory / "sets.zip").write_bytes(build_archive("sets.zip", members))
    (directory / "refs.csv").write_text("en,first,second\nYes,Ja,Jawohl\n")
    (directory / "corpus.yaml").write_text(MANIFEST)
    return Path("my corpus/corpus.yaml")


def test_each_source_has_its_own_settings(manifest):
    train, sets = load_splits(manifest)
    assert [source.name for source in train] == ["train", "legacy", "dev-tools", "results"]
    assert train[1].pairs == [("Door", "Tür")]
    assert [(s.weight, s.tag, s.is_synthetic) for s in train[1:3]] == [
        (1, None, False),
        (0.5, "bt", True),
    ]
    assert sets["tests/news"] == (["Hi"], [["Hallo"], ["Servus"]])
    assert sets["tests/refs"] == (["Yes"], [["Ja"], ["Jawohl"]])
    assert sets["tests/blind"] == (["Bye"], [])
    assert sets["test"].references[1] == [""] * 50 + ["Servus", "Jawohl"]


def test_stored_splits_round_trip(manifest, tmp_path):
    write_splits(tmp_path / "stored", splits := load_splits(manifest))
    train, sets = read_splits(tmp_path / "stored")
    assert ([source._replace(pairs=list(source.pairs)) for source in train], sets) == splits


def test_lists_and_hashes_every_local_source(manifest):
    outer = write_manifest(Path("outer.yaml"), {"path": str(manifest)}, {"path": "absent.tsv"})
    names = ["toy", "old.dat", "parts/dev-tools.tsv", "parts/results.tsv", "sets.zip", "refs.csv"]
    expected = [outer, manifest, Path("absent.tsv"), *(manifest.parent / name for name in names)]
    assert list_input_paths(outer) == expected
    hashes = {hash_listed_sources(outer), hash_listed_sources(outer)}
    for name in ("toy/dev.de", "parts/new.tsv", "sets.zip"):
        (manifest.parent / name).write_text("edited")
        hashes.add(hash_listed_sources(outer))
    assert len(hashes) == 4


def test_detected_manifest_reads_the_same_in_both_directions(manifest):
    Path("titled.csv").write_text("My corpus\nid,German,English\n1,Ja,Yes\n")
    Path("a.zip").write_bytes(
        build_archive("a.zip", {"x/train.tsv": "No\tNein", "dev.tsv": "A\tB"})
    )
    for lang in ("en", "de"):
        Path(f"loose.{lang}").write_text(lang)
    paths = [manifest.parent / "toy", *map(Path, ("titled.csv", "a.zip", "loose.de", "loose.en"))]
    (path := Path("a.yaml")).write_bytes(
        detect_manifest(paths, ReaderOptions("en", "de")).serialize()
    )
    assert load_splits(path) == load_splits(*paths)
    forward = read_all_splits(path)["train"]
    assert forward[20:] == [("Yes", "Ja"), ("No", "Nein"), ("en", "de")]
    assert read_all_splits(path, "de", "en")["train"] == [pair[::-1] for pair in forward]


def test_tagged_directory_contributes_no_dev_or_test_set(tmp_path):
    write_toy_corpus(tmp_path / "toy", train=20)
    write_table(tmp_path / "a.tsv", pairs := generate_toy_pairs(200)[150:])
    path = write_manifest(tmp_path / "a.yaml", {"path": "toy", "tag": "bt"}, {"path": "a.tsv"})
    splits = read_all_splits(path)
    assert {*splits["dev"], *splits["test"]} < {*pairs}


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ("[{path: a.tsv, split: trian}]", "split: Input should be 'train', 'dev' or 'test'"),
        ("[{path: a.tsv, wieght: 2}]", "wieght"),
        ("[{path: a.tsv, weight: 0}]", "weight: Input should be greater than 0"),
        ("[{path: a.tsv, split: dev, tag: bt}]", "do not apply to split dev"),
        ("[{path: a.tsv, split: test}]", "no source with `split: train`"),
        ("[{path: a.tsv, encoding: latin-99}]", "unknown encoding"),
        ("[{path: a.tsv, columns: {fr: 2}}]", "must have the key en or de"),
        ("[{path: b.tsv}]", r"a source of .*a\.yaml must exist, and .*b\.tsv does not"),
        ("[{path: {en: a.tsv, fr: a.tsv}}]", "must have the keys en and de"),
        ("[{path: a.yaml}]", "lists itself"),
        ("{a: {path: a.tsv}}", "sources must be a list"),
    ],
)
def test_invalid_manifest_gives_one_line_error(tmp_path, sources, message):
    write_table(tmp_path / "a.tsv", [("Yes", "Ja")])
    (tmp_path / "a.yaml").write_text(f"sources: {sources}")
    with pytest.raises(GoldilexError, match=rf"\A.*{message}.*\Z"):
        read_all_splits(tmp_path / "a.yaml")


def test_definition_of_release_0_3_assigns_splits_by_pattern(tmp_path):
    members = {"sets/2018.tsv": b"b\tB", "sets/2019.tsv": b"c\tC", "sets/2020.tsv": b"d\tD"}
    (tmp_path / "archive").write_bytes(build_archive("sets.tgz", members))
    (tmp_path / "a.yaml").write_text(
        f"""
        name: A
        credit: B
        licence: C
        format: aligned
        sources:
          sets.tgz: {{url: "{(tmp_path / "archive").as_uri()}"}}
        splits: {{train: [sets.tgz/sets/201?.*], dev: ["*2020*"]}}
        """
    )
    expected = {"train": [("b", "B"), ("c", "C")], "dev": [("d", "D")]}
    assert read_all_splits(tmp_path / "a.yaml", seed=None) == expected
