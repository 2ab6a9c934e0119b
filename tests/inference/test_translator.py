import json
import shutil

import pytest
import torch

import goldilex
from goldilex.tokenization.vocabulary import Vocabulary
from goldilex.utils.errors import GoldilexError
from helpers.corpora import generate_toy_pairs
from helpers.models import FORMAT_1, FORMAT_2, FORMAT_3, list_imported_modules

SOURCES, TARGETS = map(list, zip(*generate_toy_pairs(20), strict=True))


@pytest.fixture(scope="module")
def translator():
    return goldilex.Translator(FORMAT_1)


@pytest.mark.parametrize("directory", [FORMAT_1, FORMAT_2, FORMAT_3])
def test_a_model_of_each_format_still_translates(directory):
    assert goldilex.Translator(directory).translate(SOURCES) == TARGETS


def copy_model(model, tmp_path, **changes):
    path = shutil.copytree(model, tmp_path / "model") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return path.parent


def test_a_hindi_model_of_format_1_keeps_its_moses_rules(tmp_path, monkeypatch):
    """Moses keeps a hyphenated word whole, and the Indic rules split it."""
    translator, encoded_words = goldilex.Translator(copy_model(FORMAT_1, tmp_path, src="hi")), []
    encode_words = Vocabulary.encode_words

    def record_words(self, words):
        encoded_words.extend(words)
        return encode_words(self, words)

    monkeypatch.setattr(Vocabulary, "encode_words", record_words)
    translator.translate(["red-cat"])
    assert " red-cat" in encoded_words


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"heads": 5}, "multiple of twice model.heads"),
        ({"heads": 0}, "shape.heads"),
        ({"width": 2**40}, "shape.width 1099511627776, but the weights have 24"),
        ({"encoder_layers": 10**9}, "shape.encoder_layers"),
    ],
)
def test_an_impossible_shape_is_rejected_before_allocation(tmp_path, changes, expected):
    shape = json.loads((FORMAT_2 / "config.json").read_text())["shape"] | changes
    with pytest.raises(GoldilexError, match=expected):
        goldilex.Translator(copy_model(FORMAT_2, tmp_path, shape=shape))


@pytest.mark.parametrize("content", ["", "null", "[]", '{"format_version": "2"}', "[" * 10**5])
def test_a_config_of_the_wrong_structure_is_rejected(tmp_path, content):
    (tmp_path / "config.json").write_text(content)
    with pytest.raises(GoldilexError, match="not a valid model directory"):
        goldilex.Translator(tmp_path)


def test_translating_needs_neither_dvc_nor_lightning():
    modules = list_imported_modules(f"goldilex.Translator({str(FORMAT_1)!r}).translate(['a'])")
    assert "torch" in modules and not {"dvc", "lightning_fabric"} & {*modules}


@pytest.mark.parametrize(("directory", "repeat_count"), [(FORMAT_1, 10), (FORMAT_2, 1)])
def test_a_paragraph_is_translated_whole(directory, repeat_count):
    translations = goldilex.Translator(directory).translate([" ".join(SOURCES * repeat_count)])
    assert translations == [" ".join(TARGETS * repeat_count)]


def test_nbest_lists_agree_with_translate_and_score(translator):
    """On reversed text, the search produces some non-canonical piece sequences."""
    lines = [*SOURCES[:3], *(source[::-1] for source in SOURCES)]
    lists = translator.nbest(lines, 4)
    assert [ranked[0].text for ranked in lists] == translator.translate(lines)
    for line, ranked in zip(lines, lists, strict=True):
        texts, scores, _ = zip(*ranked, strict=True)
        assert len(set(texts)) == len(texts) and list(scores) == sorted(scores, reverse=True)
        rescored = translator.score([line] * len(ranked), texts)
        assert [translation.score for translation in rescored] == pytest.approx(scores, abs=1e-3)


def test_a_list_of_one_has_the_translation_and_its_score(translator):
    lines = [source[::-1] for source in SOURCES]
    assert translator.nbest(lines, 1) == [ranked[:1] for ranked in translator.nbest(lines, 4)]


def test_concurrent_batches_give_the_same_translations_and_restore_the_thread_count(monkeypatch):
    monkeypatch.setattr("goldilex.inference.backends.pytorch.CPU_BATCH_TOKENS", 200)
    original_count = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        assert goldilex.Translator(FORMAT_3).translate(SOURCES) == TARGETS
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(original_count)


def test_a_pair_that_cannot_be_scored_has_no_score(translator):
    scored = translator.score(["", "cat " * 600, SOURCES[0]], ["Katze", "Katze", ""])
    assert [translation.score is None for translation in scored] == [True, True, False]
    with pytest.raises(ValueError, match="shorter"):
        translator.score(["a", "b"], ["a"])


def test_a_changed_byte_is_detected(tmp_path):
    path = shutil.copytree(FORMAT_2, tmp_path / "model") / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    with pytest.raises(GoldilexError, match=r"model\.safetensors is corrupt"):
        goldilex.Translator(path.parent)


def test_blank_lines_stay_blank_and_aligned(translator):
    lines = ["", SOURCES[0], " ", SOURCES[1], "\t"]
    assert translator.translate(lines) == ["", TARGETS[0], "", TARGETS[1], ""]
    assert (translator.translate([]), translator.translate([""])) == ([], [""])


def test_unusual_lines_give_one_line_each(translator):
    outputs = translator.translate(
        ["€ 好", "The\ncat\u2028has", " ".join(SOURCES * 10), SOURCES[2]]
    )
    assert outputs[3:] == [TARGETS[2]]
    assert all(text.splitlines() == [text] and "⁇" not in text for text in outputs)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "src.model", "tgt.model"])
def test_a_truncated_file_is_rejected(tmp_path, name):
    path = shutil.copytree(FORMAT_1, tmp_path / "model") / name
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(GoldilexError, match="not a valid model directory"):
        goldilex.Translator(tmp_path / "model")


def test_a_newer_format_is_rejected(tmp_path):
    (tmp_path / "config.json").write_text('{"format_version": 99}')
    with pytest.raises(GoldilexError, match=r"format 99.*upgrade"):
        goldilex.Translator(tmp_path)
