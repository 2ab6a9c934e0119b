"""Documents, glossaries, ensembles and back-translation, through the command line in-process."""

import gzip

import pytest

from goldilex import GoldilexError
from goldilex.corpus.loading import open_corpus
from goldilex.corpus.readers.language_names import ReaderOptions
from helpers.corpora import generate_toy_pairs
from helpers.models import FORMAT_1, FORMAT_3, run_in_process

SOURCES, TARGETS = map(list, zip(*generate_toy_pairs(10), strict=True))


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "a.en").write_text("\n".join(SOURCES))
    return path


def test_document_is_translated_with_glossary(tmp_path):
    template = "<h1>{}</h1>\n<p><b>{}</b></p><script>The cat</script>"
    (tmp_path / "a.html").write_text(template.format(SOURCES[0], "ox"))
    (tmp_path / "terms.tsv").write_text("ox\t<Ochse>\n")
    options = "--output", tmp_path / "b.html", "--glossary", tmp_path / "terms.tsv"
    run_in_process("translate", tmp_path / "a.html", *options)
    assert (tmp_path / "b.html").read_text() == template.format(TARGETS[0], "&lt;Ochse&gt;")


def test_po_file_is_filled_in_place(tmp_path):
    (path := tmp_path / "de.po").write_text(f'msgid "{SOURCES[0]}"\nmsgstr ""\n')
    run_in_process("translate", path, "-o", path)
    assert f'#, fuzzy\nmsgid "{SOURCES[0]}"\nmsgstr "{TARGETS[0]}"' in path.read_text()


def test_document_without_output_is_read_as_lines(tmp_path, capsys):
    (tmp_path / "a.json").write_text(SOURCES[0])
    run_in_process("translate", tmp_path / "a.json")
    assert capsys.readouterr().out == f"{TARGETS[0]}\n"


def test_ensemble_with_search_options_writes_compressed_lines(source):
    options = "--model", FORMAT_3, "--mbr-samples", 4, "--length-penalty", "auto"
    run_in_process("translate", source, *options, "-o", output := source.with_suffix(".gz"))
    assert gzip.decompress(output.read_bytes()).decode().splitlines() == TARGETS


@pytest.mark.parametrize(
    ("output", "options", "model", "message"),
    [
        ("a.md", [], FORMAT_3, "already exists"),
        ("b.html", [], FORMAT_3, "the same format"),
        ("b.zip", [], FORMAT_3, "unsupported format"),
        ("b.md", ["--nbest", 2], FORMAT_3, "is a document"),
        ("b.md", [], FORMAT_1, "train it again"),
        ("b.md", ["--model", FORMAT_1], FORMAT_3, "different source vocabularies"),
    ],
)
def test_error_changes_no_file(tmp_path, output, options, model, message):
    (path := tmp_path / "a.md").write_text(SOURCES[0])
    with pytest.raises(GoldilexError, match=message):
        run_in_process("translate", path, "-o", tmp_path / output, *options, model=model)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == SOURCES[0]


def test_backtranslation_is_a_tagged_source_of_a_manifest(source, tmp_path, capsys):
    run_in_process("backtranslate", source, "-o", tmp_path / "bt.tsv")
    entry = capsys.readouterr().out.partition("\n")[2]
    (manifest := tmp_path / "corpus.yaml").write_text(f"sources:\n{entry}")
    with open_corpus([manifest], ReaderOptions("de", "en")) as corpus:
        [synthetic] = corpus.read_splits(seed=None).train
        assert [target for _, target in synthetic.pairs] == SOURCES
    assert entry.endswith("tag: bt\n")
