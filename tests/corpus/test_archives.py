import bz2
import gzip
import lzma
import os
import resource
import shutil
import subprocess
import sys
import tarfile
from compression import zstd
from zipfile import ZipFile

import pytest

from goldilex.utils.errors import GoldilexError
from helpers.corpora import build_archive, read_all_splits, write_toy_corpus

TABLE = b"Hi\tHallo\n"


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar", "bztar", "zstdtar"])
def test_archive_matches_its_directory(tmp_path, kind):
    corpus = write_toy_corpus(tmp_path / "corpus", train=20)
    (corpus / "README").write_text("About")
    (corpus / "._train.en").write_bytes(b"\0\5")
    archive = shutil.make_archive(tmp_path / "packed", kind, tmp_path, "corpus")
    assert read_all_splits(tmp_path / archive) == read_all_splits(corpus)


@pytest.mark.parametrize(
    ("suffix", "module"), [("gz", gzip), ("XZ", lzma), ("bz2", bz2), ("zst", zstd)]
)
def test_reads_compressed_file(tmp_path, suffix, module):
    (path := tmp_path / f"a.tsv.{suffix}").write_bytes(module.compress(TABLE))
    assert read_all_splits(path, seed=None) == {"train": [("Hi", "Hallo")]}


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_archive_members_are_never_extracted(tmp_path, name, monkeypatch):
    (directory := tmp_path / "in").mkdir()
    monkeypatch.chdir(directory)
    members = {"../train.tsv": TABLE, f"{tmp_path}/test.tsv": TABLE}
    (directory / name).write_bytes(build_archive(name, members))
    assert read_all_splits(directory / name, seed=None).keys() == {"train", "test"}
    assert sorted(tmp_path.rglob("*")) == [directory, directory / name]


def test_archive_symlink_is_not_followed(tmp_path):
    (tmp_path / "secret.tsv").write_bytes(TABLE)
    (tmp_path / "train.tsv").symlink_to(tmp_path / "secret.tsv")
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(tmp_path / "train.tsv", "train.tsv")
    with pytest.raises(GoldilexError, match="its files: none"):
        read_all_splits(tmp_path / "a.tar")


@pytest.mark.parametrize("name", ["a.zip", "a.tgz", "a.tsv.gz"])
def test_rejects_truncated_or_oversized_archive(tmp_path, name, monkeypatch):
    text = TABLE * 100_000
    packed = gzip.compress(text) if name == "a.tsv.gz" else build_archive(name, {"a.tsv": text})
    (tmp_path / name).write_bytes(packed[:-6])
    with pytest.raises(GoldilexError, match=f"{name} is corrupt"):
        read_all_splits(tmp_path / name)
    (tmp_path / name).write_bytes(packed)
    monkeypatch.setattr("goldilex.corpus.entries.MIN_SIZE_LIMIT_BYTES", 1000)
    with pytest.raises(GoldilexError, match=f"{name}: decompressed size exceeds"):
        read_all_splits(tmp_path / name)


def test_reads_txt_table_and_skips_metadata(tmp_path):
    with ZipFile(tmp_path / "deu-eng.zip", "w") as archive:
        archive.writestr("deu.txt", TABLE)
        archive.writestr("_about.txt", "Format:\ttabs")
    assert read_all_splits(tmp_path / "deu-eng.zip", seed=None) == {"train": [("Hi", "Hallo")]}


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.jsonl", "a.tmx"])
def test_rejects_gigabyte_line_in_bounded_memory(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.write(b"a" * 2_000_000)
        file.truncate(10**9)
    command = [sys.executable, "-m", "goldilex", "advise", tmp_path / name, "--src=en", "--tgt=de"]
    result = subprocess.run(
        command,
        capture_output=True,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},  # Each thread reserves memory.
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (5 * 10**8,) * 2),
    )
    assert result.stderr.splitlines()[-1].startswith(f"error: {tmp_path / name} ")
    assert "line of over" in result.stderr or "not well-formed XML" in result.stderr
