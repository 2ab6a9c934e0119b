import re
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from goldilex.cli import check, preset
from goldilex.config.editing import flatten_params, get_default_params, read_sections
from goldilex.config.params import load_params, validate_params
from goldilex.utils import extras
from goldilex.utils.errors import GoldilexError
from helpers import ROOT
from helpers.params import build_document, build_params


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("train.max_step", 5, "train.max_step is not a parameter; allowed here: epochs, max_steps"),
        ("trian.seed", 5, "trian is not a parameter; allowed here: corpus, clean"),
        ("bpe.vocab", "8k", "bpe.vocab must be auto, char or a whole number, 1 or more, not '8k'"),
        ("bpe.vocab", 0, "bpe.vocab must be auto, char or"),
        ("bpe.vocab", 70000, "bpe.vocab must be at most survey.max_vocab (64000), not 70000"),
        ("decode.beam", True, "decode.beam must be a whole number from 1 to 100, not True"),
        ("train.dropout", 1, "train.dropout must be auto or a number from 0 up to, not including"),
        (
            "train.learning_rate",
            float("inf"),
            "train.learning_rate must be auto or a number above 0",
        ),
        ("train.max_steps", 0, "train.max_steps must be auto, null or a whole number, 1 or more"),
        ("train.epochs", 2.5, "train.epochs must be auto or a whole number"),
        ("model.width", 65, "model.width must be a multiple of twice model.heads (2)"),
        ("average.last", 11, "average.last must be at most train.keep_checkpoints (10)"),
        ("corpus.tgt", "German", "corpus.tgt must be a language code"),
        ("corpus.tgt", "en", "corpus.tgt must differ from corpus.src"),
    ],
)
def test_invalid_value_error_names_the_parameter_and_its_range(name, value, message):
    with pytest.raises(GoldilexError, match=rf"\A{re.escape(message)}.*\Z"):
        build_params({name: value})


def test_every_parameter_is_required():
    for section, keys in build_document().items():
        for key in keys:
            values = build_document()
            del values[section][key]
            with pytest.raises(GoldilexError, match=rf"{section}\.{key} is missing; it must be \S"):
                validate_params(values)


@pytest.mark.parametrize("text", ["", "corpus: [", "corpus: 3", "a: 1\na: 2", "- 1", "1: 2"])
def test_malformed_file_raises_a_one_line_error(tmp_path, text):
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(GoldilexError, match=r"\A.+\Z"):
        load_params(tmp_path / "params.yaml")


def test_values_are_read_as_dvc_writes_them(tmp_path):
    path = tmp_path / "params.yaml"
    YAML().dump(build_document({"corpus.tgt": "no", "train.learning_rate": 0.00002}), path)
    assert "tgt: no\n" in path.read_text()
    assert "learning_rate: 2e-05\n" in path.read_text()
    assert (load_params(path).corpus.tgt, load_params(path).train.learning_rate) == ("no", 2e-5)


def test_validation_names_a_missing_scoring_extra(monkeypatch):
    monkeypatch.setitem(extras.EXTRA_MODULES, "ko", ("not_installed",))
    with pytest.raises(GoldilexError, match=r"\[ko\]"):
        build_params({"corpus.tgt": "kor"})


def test_every_parameter_has_a_comment():
    lines = (ROOT / "params.yaml").read_text().splitlines()
    assert [line for line in lines if line.startswith("  ") and " # " not in line] == []


@pytest.fixture
def params_file(tmp_path, monkeypatch):
    (tmp_path / "presets").mkdir()
    path = shutil.copy(ROOT / "params.yaml", tmp_path / "params.yaml")
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    preset.run("default")
    return path


@pytest.mark.parametrize("name", ["paper", "tutorial", "ci"])
def test_default_preset_reverts_another_and_preserves_comments(params_file, name):
    before, corpus = params_file.read_text(), load_params(params_file).corpus
    preset.run(name)
    assert load_params(params_file).model == build_params(preset=name).model != build_params().model
    assert load_params(params_file).corpus == corpus
    assert re.findall("#.*", params_file.read_text()) == re.findall("#.*", before)
    preset.run("default")
    assert params_file.read_text() == before


def test_preset_resets_the_values_of_the_previous_preset(params_file):
    preset.run("paper")
    preset.run("ci")
    assert load_params(params_file).average == build_params().average


def test_user_preset_is_parsed_as_yaml_1_2(params_file):
    text = "train: {learning_rate: 5e-4}\ncorpus: {tgt: no}"
    (params_file.parent / "presets/mine.yaml").write_text(text)
    preset.run("mine")
    written = load_params(params_file)
    assert (written.train.learning_rate, written.corpus.tgt) == (0.0005, "no")


@pytest.mark.parametrize(
    "path",
    [
        None,
        "",
        2024,
        "~/corpus",
        "nowhere",
        "data",
        ".",
        "data/generated/train",
        "link",
        "metrics/a",
    ],
)
def test_check_rejects_an_unusable_corpus_path(params_file, path):
    for name in ("data/generated/train", "data/model", "metrics/a"):
        Path(name).mkdir(parents=True)
    Path("link").symlink_to("data/model")
    YAML().dump(build_document({"corpus.path": path}), params_file)
    with pytest.raises(GoldilexError, match=r"corpus\.path must"):
        check.run()


@pytest.mark.parametrize(
    ("name", "message"), [("bad", "train.dropout must be"), ("none", "are bad, best, ci, default")]
)
def test_invalid_preset_leaves_params_unchanged(params_file, name, message):
    before = params_file.read_text()
    (params_file.parent / "presets/bad.yaml").write_text("train: {dropout: 2}")
    with pytest.raises(GoldilexError, match=message):
        preset.run(name)
    assert params_file.read_text() == before


def test_params_file_has_the_keys_of_the_schema():
    assert flatten_params(read_sections(ROOT / "params.yaml")).keys() == get_default_params().keys()


def test_default_preset_keeps_the_corpus_and_run_settings(params_file):
    kept = {"corpus.tgt": "fr", "bpe.joint": True, "train.seed": 7, "train.device": "cpu"}
    YAML().dump(build_document(kept | {"train.epochs": 99, "bpe.vocab": 500}), params_file)
    preset.run("default")
    assert load_params(params_file) == build_params(kept)


def test_project_presets_override_the_shipped_ones(params_file):
    Path("presets/default.yaml").write_text("train: {epochs: 7}")
    Path("presets/ci.yaml").write_text("decode: {beam: 2}")
    preset.run("ci")
    params = load_params(params_file)
    assert (params.train.epochs, params.train.max_steps, params.decode.beam) == (7, "auto", 2)


def test_check_rejects_an_initial_model_that_a_run_overwrites(params_file):
    for name in ("corpus", "data/model"):
        Path(name).mkdir(parents=True)
    YAML().dump(build_document({"train.init_from": "data/model"}), params_file)
    with pytest.raises(GoldilexError, match=r"train\.init_from must be outside data/model"):
        check.run()


def test_check_does_not_print_a_corpus_url(params_file):
    YAML().dump(build_document({"corpus.path": "http://127.0.0.1/a?token=SECRET"}), params_file)
    with pytest.raises(GoldilexError, match=r"\Acorpus\.path must be a local path(?!.*SECRET)"):
        check.run()


def test_check_copies_a_shipped_corpus_definition(params_file):
    shutil.copytree(ROOT / "models", "models", ignore=lambda _, names: set(names) - {"none"})
    YAML().dump(build_document({"corpus.path": "corpora/multi30k.yaml"}), params_file)
    check.run()
    expected = (ROOT / "corpora/multi30k.yaml").read_bytes()
    assert Path("corpora/multi30k.yaml").read_bytes() == expected
