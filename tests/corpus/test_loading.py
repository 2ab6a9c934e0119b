import gzip
from itertools import product

import pytest

from goldilex.utils.errors import GoldilexError
from goldilex.utils.lines import MAX_LINE_CHARS
from helpers.corpora import (
    load_splits,
    read_all_splits,
    read_entry_lines,
    write_table,
    write_toy_corpus,
)


@pytest.fixture
def corpus(tmp_path):
    return write_toy_corpus(tmp_path / "corpus", train=20)


@pytest.mark.parametrize(("name", "compress"), [("text", bytes), ("text.gz", gzip.compress)])
def test_only_line_feed_terminates_a_line(tmp_path, name, compress):
    lines = ["a\r" + "b" * 9000, "one\u0085a", "two\u2028b", "three\rc", "four\x0cd"]
    (tmp_path / name).write_bytes(compress("\n".join([*lines, ""]).encode()))
    assert read_entry_lines(tmp_path / name) == lines


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.rstrip(b"\n"),
        lambda data: data + b"\n \n",
        lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
        lambda data: data.replace(b"\n", b"\r"),
    ],
    ids=["byte-order mark", "CRLF", "no final newline", "blank lines at the end", "UTF-16", "CR"],
)
def test_encoding_and_line_endings_do_not_change_pairs(corpus, resave):
    expected = read_all_splits(corpus)
    for path in corpus.glob("*.de"):
        path.write_bytes(resave(path.read_bytes()))
    assert read_all_splits(corpus) == expected


@pytest.mark.parametrize("target", ["A\n\nB\nC\n", "A\nC\n\n\n"])
def test_unequal_line_counts_error_names_files_and_counts(tmp_path, target):
    (tmp_path / "a.en").write_text("a\nb\nc\n")
    (tmp_path / "a.de").write_text(target)
    with pytest.raises(GoldilexError, match=r"a\.en has 3 lines but .*a\.de has 4"):
        read_all_splits(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("latin.de", "Tür\n".encode("latin-1"), "not UTF-8.*corpus.encoding"),
        ("page.gz", b"<html>", "corrupt"),
        ("cut.gz", gzip.compress(b"line\n" * 100)[:-10], "corrupt"),
        ("endless.de", b"a" * (MAX_LINE_CHARS + 1), "a line of over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file_error_names_file(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(GoldilexError, match=f"{name} .*{message}"):
        read_entry_lines(tmp_path / name)


def test_detects_common_split_names(corpus):
    expected = read_all_splits(corpus)
    for lang in ("en", "de"):
        (corpus / f"dev.{lang}").rename(corpus / f"valid.{lang}")
        test = corpus / f"test.{lang}"
        (corpus / f"test_2016.{lang}.gz").write_bytes(gzip.compress(test.read_bytes()))
        test.unlink()
    assert read_all_splits(corpus) == expected


@pytest.mark.parametrize(
    "template", ["de.{}", "de{}", "de{}.txt", "ref{}", "ref{}.de", "{}.de", "de.ref{}", "ref.{}.de"]
)
def test_detects_numbered_references(corpus, template):
    expected = read_all_splits(corpus)
    (corpus / "test.de").rename(corpus / f"test.{template.format(0)}")
    (corpus / f"test.{template.format(1)}").write_text("Andere\n" * 50)
    assert read_all_splits(corpus)["test"] == [(*pair, "Andere") for pair in expected["test"]]


@pytest.mark.parametrize("template", ["train.{lang}.{number}", "train.{number}.{lang}"])
def test_numbered_shards_are_not_references(tmp_path, template):
    for lang, number in product(("en", "de"), range(2)):
        (tmp_path / template.format(lang=lang, number=number)).write_text(f"{lang}{number}")
    assert read_all_splits(tmp_path, seed=None) == {"train": [("en0", "de0"), ("en1", "de1")]}


def test_set_without_reference_is_kept_apart_and_test_is_drawn(corpus, caplog):
    sources = [(src,) for src, _ in read_all_splits(corpus)["test"]]
    (corpus / "test.de").unlink()
    splits = read_all_splits(corpus)
    assert (splits["tests/test"], len(splits["test"])) == (sources, 2)
    assert "test.en has no reference" in caplog.text


@pytest.mark.parametrize("code", ["tar", "tsv", "rar"])
def test_language_code_may_be_a_file_extension(corpus, code):
    expected = read_all_splits(corpus)
    rename_files(corpus, lambda split, lang: f"{split}.{code if lang == 'de' else lang}")
    assert read_all_splits(corpus, tgt=code) == expected


def test_overlapping_test_files_are_scored_once_and_separately(corpus):
    whole = read_all_splits(corpus)["test"]
    write_table(corpus / "test_home.tsv", part := [*whole[:5], ("New", "Neu")])
    splits = read_all_splits(corpus)
    assert splits["test"] == [*whole, ("New", "Neu")]
    assert (splits["tests/test"], splits["tests/test_home"]) == (whole, part)


@pytest.mark.parametrize("name", ["dev-tools.tsv", "unit test runner.tsv"])
def test_split_word_in_a_title_is_not_trusted(tmp_path, name):
    paths = [write_table(tmp_path / n, [(n, "Text")]) for n in ("desktop.tsv", name)]
    with pytest.raises(GoldilexError, match=f"whether .*{name} is .* manifest"):
        read_all_splits(tmp_path, seed=None)
    assert len(load_splits(*paths, seed=None).train) == 2


@pytest.mark.parametrize("name", ["results-viewer.tsv", "training-manual.tsv"])
def test_file_with_a_misleading_title_is_training_text(tmp_path, name):
    for file_name in ("desktop.tsv", name):
        write_table(tmp_path / file_name, [("Open", "Öffnen")])
    write_table(tmp_path / "bleu-scores.tsv", [("system", "31.5")])
    assert read_all_splits(tmp_path, seed=None) == {"train": [("Open", "Öffnen")] * 2}


def test_reads_both_directions(corpus):
    assert read_all_splits(corpus, "de", "en")["dev"] == [
        pair[::-1] for pair in read_all_splits(corpus)["dev"]
    ]


def rename_files(corpus, format_name):
    for path in list(corpus.iterdir()):
        new = corpus / format_name(path.stem, path.suffix[1:])
        new.parent.mkdir(parents=True, exist_ok=True)
        path.rename(new)


@pytest.mark.parametrize(
    "format_name",
    [
        "{}.en-de.{}".format,
        "{}_{}.txt".format,
        "{1}_{0}.txt".format,
        "{1}/{0}.txt".format,
        "my_test_project/{}set.{}".format,
        lambda split, lang: f"{ {'en': 'src', 'de': 'tgt'}[lang] }-{split}.txt",
        lambda split, lang: f"{split}.en-de.{ {'en': 'src', 'de': 'tgt'}[lang] }",
        "wmt/{}/corpus.{}".format,
        "my-{}-set.{}".format,
        lambda split, lang: f"{split}.{ {'en': 'eng', 'de': 'de-AT'}[lang] }",
        lambda split, lang: f"{split}.{ {'en': 'source', 'de': 'target'}[lang] }",
        lambda split, lang: f"{split}-{ {'en': 'src.eng', 'de': 'ref.deu'}[lang] }.txt",
        lambda split, lang: f"{split} { {'en': '-English', 'de': '-Deutsch'}[lang] }.TXT",
    ],
)
def test_detects_common_language_labels(corpus, format_name):
    expected = read_all_splits(corpus)
    rename_files(corpus, format_name)
    assert read_all_splits(corpus) == expected


def test_reads_explicit_encoding(corpus):
    expected = read_all_splits(corpus)
    for path in corpus.iterdir():
        path.write_bytes(path.read_text().encode("cp1252"))
    assert read_all_splits(corpus, encoding="cp1252") == expected


def test_concatenates_files_of_one_split(corpus):
    expected = read_all_splits(corpus)
    (corpus / "train2.en").write_text("a\n")
    (corpus / "train2.de").write_text("A\n")
    (corpus / "train3.csv").write_text("de,en\nB,b\n")
    assert read_all_splits(corpus) == expected | {
        "train": [*expected["train"], ("a", "A"), ("b", "B")]
    }


def test_keeps_preprocessed_file_without_original(corpus):
    expected = read_all_splits(corpus)
    for lang in ("en", "de"):
        (corpus / f"train.web.clean.{lang}").write_text(f"{lang}\n")
    assert read_all_splits(corpus)["train"] == [*expected["train"], ("en", "de")]


def test_rejects_mismatched_file_names(corpus):
    for name in ("train.b.en", "train_b.de"):
        (corpus / name).write_text("a\n")
    with pytest.raises(GoldilexError, match="have no counterparts"):
        read_all_splits(corpus)


@pytest.mark.parametrize(
    "text", ["Ja,Yes", "en,de\nYes,Ja", "id,de,en\n1,Ja,Yes", "source,target\nJa,Yes"]
)
def test_language_header_overrides_definition_order(tmp_path, text):
    (table := tmp_path / "a.csv").write_text(text)
    (tmp_path / "a.yaml").write_text(
        "{name: A, credit: B, licence: C, languages: [de, en], "
        f"sources: {{a.csv: {{url: '{table.as_uri()}'}}}}}}"
    )
    assert read_all_splits(tmp_path / "a.yaml", seed=None) == {"train": [("Yes", "Ja")]}


@pytest.mark.parametrize("copy", ["train.tok.{}", "old/train.{}", ".train.{}", "notes.{}"])
def test_skips_copies(corpus, copy):
    expected = read_all_splits(corpus)
    (corpus / "old").mkdir()
    for lang in ("en", "de"):
        (corpus / copy.format(lang)).write_text("a\n")
        (corpus / f"dev.{lang}.gz").write_bytes(gzip.compress(b"a\n"))
    assert read_all_splits(corpus) == expected


@pytest.mark.parametrize(
    "name",
    [
        "test_results.csv",
        "train_stats.json",
        "backup.zip",
        "train.tsv",
        "train.en-fr.tsv",
        "eval.tsv",
    ],
)
def test_skips_unrelated_files(corpus, name):
    expected = read_all_splits(corpus)
    (corpus / name).write_text("a\tb\n")
    assert read_all_splits(corpus) == expected


@pytest.mark.parametrize("held_out", ["test", "testing", "eval", "devtest", "development"])
@pytest.mark.parametrize("train", ["train.txt", "corpus.tsv"])
def test_held_out_file_is_excluded_from_train(tmp_path, train, held_out):
    (tmp_path / train).write_text("a\tA\n")
    (tmp_path / f"{held_out}.tsv").write_text("b\tB\n")
    assert read_all_splits(tmp_path, seed=None)["train"] == [("a", "A")]


def test_rejects_symlinked_directory(corpus, tmp_path):
    for path in corpus.glob("train.*"):
        path.unlink()
    (corpus / "train").symlink_to(tmp_path)
    with pytest.raises(GoldilexError, match="symbolic link to a directory"):
        read_all_splits(corpus)


def test_missing_dev_set_is_sampled_from_train(corpus):
    expected = read_all_splits(corpus)
    for path in corpus.glob("dev.*"):
        path.unlink()
    splits = read_all_splits(corpus)
    assert (splits["test"], len(splits["dev"])) == (expected["test"], 2)
    assert sorted(splits["train"] + splits["dev"]) == sorted(expected["train"])


def test_rejects_ambiguous_language_variants(corpus):
    rename_files(corpus, lambda split, lang: f"{split}.{'de-AT' if lang == 'de' else lang}")
    (corpus / "train.de-CH").write_text("a\n")
    with pytest.raises(GoldilexError, match=r"train\.de-AT, train\.de-CH"):
        read_all_splits(corpus)
    assert len(read_all_splits(corpus, "en", "de-AT")["train"]) == 20


def test_files_with_different_stems_are_not_paired(corpus):
    (corpus / "test.en").rename(corpus / "test_2016.en")
    (corpus / "test.de").rename(corpus / "test_2017.de")
    with pytest.raises(GoldilexError, match=r"with the same stem.*test_2016\.en, test_2017\.de"):
        read_all_splits(corpus)


def test_logs_unused_files(corpus, caplog):
    (corpus / "train2.en").write_text("a\n")
    assert len(read_all_splits(corpus)["train"]) == 20
    assert "Not reading train2.en" in caplog.text


def test_missing_language_error_names_files(corpus):
    with pytest.raises(GoldilexError, match=r"no train\.en and train\.fr.*corpus\.tgt.*train\.de"):
        read_all_splits(corpus, "en", "fr")


def test_rejects_empty_split(corpus):
    for path in corpus.glob("dev.*"):
        path.write_text("\n")
    with pytest.raises(GoldilexError, match=r"no pair in .*dev\.en and .*dev\.de"):
        read_all_splits(corpus)
