"""Training runs on the toy corpus, in the test's own process."""

from goldilex.training.data import TrainingData
from goldilex.training.dev_loss import DevLoss, DevSet
from goldilex.training.run import RunPaths, train_model
from goldilex.training.sampler import EncodedPairs, PairSource
from helpers.corpora import generate_toy_pairs, learn_vocabulary, tokenize_test_lines
from helpers.models import request_recipe
from helpers.params import TINY

SIDES = list(zip(*generate_toy_pairs(200), strict=True))
VOCABULARIES = tuple(learn_vocabulary(lines, 82) for lines in SIDES)
TEXTS = list(map(tokenize_test_lines, SIDES))
PAIRS = EncodedPairs(*(v.encode(text) for v, text in zip(VOCABULARIES, TEXTS, strict=True)))
DATA = TrainingData(PAIRS, PAIRS, *VOCABULARIES, [PairSource(200)], TEXTS[0].sentences.lengths + 1)


def run_training(directory, preset="default", width=64, bpe_dropout=0.0, **train_overrides):
    overrides = {f"train.{key}": value for key, value in train_overrides.items()}
    overrides |= {"model.width": width, "bpe.dropout": bpe_dropout}
    paths = RunPaths(directory, directory / "unfinished", directory / "tensorboard")
    result = train_model(DATA, request_recipe(TINY | overrides, preset), paths, "", lambda *_: None)
    return result.summary, result.history.curve, result.history.learning_rates


def mock_dev_losses(monkeypatch, *losses):
    """The first loss of each run is the untrained model's."""
    remaining = iter(losses)
    monkeypatch.setattr(DevSet, "compute_loss", lambda *_: DevLoss(*[next(remaining)] * 2))
