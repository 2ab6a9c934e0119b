import pytest

from goldilex.evaluation.metrics import DevScore
from goldilex.inference.translator import Translator
from goldilex.models.model_directory import ModelDirectory
from goldilex.models.serialization import load_model
from goldilex.models.transformer import Transformer
from goldilex.preprocessing.preprocessor import Preprocessor
from goldilex.training import selection
from goldilex.training.checkpoints import Checkpoints
from goldilex.training.dev_loss import DevSet
from helpers.models import CPU, FORMAT_2, build_recipe
from helpers.params import TINY, build_params
from helpers.training import PAIRS, SIDES, VOCABULARIES, run_training


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    run_training(directory := tmp_path_factory.mktemp("run"), max_steps=20, validate_every=2)
    return Checkpoints.from_directory(directory)


@pytest.mark.parametrize(
    ("keep_better", "metric", "expected"),
    [(True, "loss", "best"), (False, "loss", "average"), (True, "score", "average")],
)
def test_the_saved_weights_follow_the_requested_metric(
    checkpoints, tmp_path, monkeypatch, keep_better, metric, expected
):
    """The best checkpoint has the lower loss, and the scorer prefers its second translation."""
    scores = iter([0, 1, *[0] * 5])
    monkeypatch.setattr(
        selection, "create_scorer", lambda *_: lambda _: DevScore(next(scores), 0, 1)
    )
    shape, dev_set = build_recipe(TINY).shape, DevSet(PAIRS, VOCABULARIES[1], CPU)
    config = ModelDirectory.load(FORMAT_2).config.model_copy(update={"shape": shape})
    directory = ModelDirectory(tmp_path, config, *VOCABULARIES, Preprocessor(src="en", tgt="de"))
    values = {"average.last": 10, "average.keep_better": keep_better, "average.metric": metric}
    report = selection.save_final_model(
        Transformer(shape, *map(len, VOCABULARIES)),
        directory,
        checkpoints,
        dev_set,
        list(zip(*SIDES, strict=True))[:3],
        build_params(values).average,
    )
    losses = report["dev_bits_per_byte"]
    assert losses["best"] < losses["average"]
    assert (report["saved"], report["checkpoints"]) == (expected, 10)
    saved_loss = dev_set.compute_loss(load_model(ModelDirectory.load(tmp_path))).bits_per_byte
    assert saved_loss == pytest.approx(losses[expected], abs=1e-6)
    assert Translator(tmp_path).config.length_penalty == report["length_penalty"]


@pytest.mark.parametrize("optimum", selection.LENGTH_PENALTIES)
def test_the_length_penalty_is_the_maximum_of_a_unimodal_score(optimum):
    fitted = selection.fit_length_penalty(lambda alpha: DevScore(30, -abs(alpha - optimum), 0.9))
    assert fitted == optimum


@pytest.mark.parametrize(
    ("optimum", "length_ratios", "expected"),
    [
        (4.5, {1.2: 0.97, 2.0: 0.99}, 1.2),
        (4.5, {1.2: 0.91, 2.0: 0.95, 3.0: 0.98, 4.5: 1.0}, 3.0),
        (0.6, {0.0: 1.1, 0.6: 1.2, 1.2: 1.3, 2.0: 1.4}, 0.6),
    ],
)
def test_the_length_ratio_limits_only_increases_of_the_penalty(optimum, length_ratios, expected):
    def compute_score(alpha):
        return DevScore(30, -abs(alpha - optimum), length_ratios[alpha])

    assert selection.fit_length_penalty(compute_score) == expected


def test_the_length_ratio_does_not_limit_a_model_with_low_bleu():
    assert selection.fit_length_penalty(lambda alpha: DevScore(0.7, 18 + alpha, 1.1)) == 4.5


@pytest.mark.parametrize("line_count", [1, 999, 1000, 1014, 1999, 5000])
def test_the_dev_sample_is_as_large_as_allowed_and_spans_the_set(line_count):
    sample = selection.sample_evenly(range(line_count), 1000)
    assert len(set(sample)) == len(sample) == min(line_count, 1000)
    assert sample[0] == 0 and sample[-1] >= 0.999 * line_count - 1
