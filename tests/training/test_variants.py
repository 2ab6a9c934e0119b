"""Fine-tuning, a joint vocabulary and TensorBoard, each through the one pipeline."""

import shutil

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from goldilex.preprocessing.preprocessor import Preprocessor
from goldilex.tokenization.special_ids import MARKS
from goldilex.tokenization.vocabulary import Vocabulary
from goldilex.training.inherited_vocabulary import inherit_vocabularies
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import read_csv
from helpers.corpora import tokenize_test_lines
from helpers.models import FORMAT_1


def test_fine_tuning_keeps_the_vocabulary_and_what_was_learned(trained, project):
    shutil.copytree(project.directory / "data/model", project.directory / "first")
    changes = {"corpus.size": 50, "bpe.vocab": 60, "model.width": 32, "train.init_from": "first"}
    project.set_params(changes)
    project.run("dvc", "exp", "run")
    before, after = trained.read_files("data/model"), project.read_files("data/model")
    assert [
        name for name in before if name.endswith(".model") and before[name] != after[name]
    ] == []
    assert before["model.safetensors"] != after["model.safetensors"]
    assert project.read_metrics("bleu")["dev"]["bleu"] > 90
    assert project.read_metrics("train")["model"]["width"] == 64
    assert "first/" not in project.run("git", "log", "--all", "--name-only")


def inherit_from_format_1(targets, lang="de"):
    texts = [tokenize_test_lines(["The cat"], "en"), tokenize_test_lines(targets, lang)]
    return inherit_vocabularies(FORMAT_1, texts, Preprocessor(src="en", tgt=lang))


def test_fine_tuning_an_old_model_appends_marks_and_keeps_every_id():
    vocabularies, preprocessor = inherit_from_format_1(["Die Katze"])
    pieces = Vocabulary.load(FORMAT_1 / "tgt.model").get_pieces()
    assert vocabularies[1].get_pieces() == [*pieces, *MARKS, "'", '"']
    assert [segment.model_input for segment in preprocessor.split_line("The Ü")] == [
        f"The {MARKS[0]}"
    ]


def test_fine_tuning_rejects_another_alphabet_but_not_a_stray_symbol():
    assert inherit_from_format_1([*["Die Katze hat die Eule gesehen."] * 20, "Die €"])
    with pytest.raises(GoldilexError, match=r"cannot spell 100% of the corpus\.tgt words"):
        inherit_from_format_1(["यह मेरा घर है।"], "hi")


def test_a_joint_vocabulary_with_curves_in_tensorboard(trained, project):
    project.set_params({"bpe.joint": True, "bpe.vocab": 132, "train.tensorboard": True})
    project.run("dvc", "repro")
    model = project.read_files("data/model")
    weights = load_file(project.directory / "data/model/model.safetensors")
    assert model["src.model"] == model["tgt.model"]
    assert torch.equal(weights["source_embedding.weight"], weights["target_embedding.weight"])
    assert (
        project.read_metrics("train")["weights"]
        == trained.read_metrics("train")["weights"] - 52 * 64
    )
    assert project.read_metrics("bleu")["dev"]["bleu"] > 80

    [log_directory] = project.directory.glob("data/tensorboard/*")
    logged = {
        event.step: event.value
        for event in EventAccumulator(str(log_directory)).Reload().Scalars("dev_loss")
    }
    curve = read_csv(project.directory / "metrics/curves.csv")
    assert logged == pytest.approx({point["step"]: point["dev_loss"] for point in curve})
