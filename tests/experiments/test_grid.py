"""Which runs a sweep makes, with scores that the tests choose."""

from math import log2

import pytest

from goldilex.experiments.grid import Grid, deduplicate_sizes, get_default_sizes
from goldilex.experiments.sweep import Sweep
from goldilex.utils.errors import GoldilexError
from helpers import ROOT
from helpers.params import build_document
from helpers.reports import build_run, load_record


@pytest.fixture(autouse=True)
def working_directory(monkeypatch, trained):
    monkeypatch.chdir(trained.directory)


def parse_grid(sizes=(), assignments="", preset="default", **options):
    document = build_document({"corpus.path": "my corpus"}, preset)
    return Grid.parse_arguments(document, sizes, assignments.split(), **options)


@pytest.fixture
def run_sweep(trained):
    record = load_record(trained)

    def run(grid, compute_score, extends_grid=True):
        """`compute_score` maps a run's overrides to its score, or to None for a failure."""

        class Runner:
            def run_shared_stages(self, corpus_values):
                return record.advice

            def run_experiments(self, points):
                for point in reversed(points):
                    if (score := compute_score(overrides := point.get_overrides())) is not None:
                        vocab = overrides.get("bpe.vocab", 2000)
                        yield point, build_run(record, vocab, point.seed, score + point.seed / 10)

        sweep = Sweep(grid, Runner(), "bleu")
        return sweep, sweep.run(repeat_count=4, extends_grid=extends_grid)

    return run


def create_peak(size):
    return lambda overrides: 40 - 4 * abs(log2(overrides["bpe.vocab"] / size))


def count_seeds(comparison):
    return {trial.label: len(trial.runs) for trial in comparison.trials}


@pytest.mark.parametrize(
    ("peak", "expected"),
    [
        (8000, {"1,000": 1, "2,000": 1, "4,000": 1, "8,000": 5, "16,000": 1}),
        (250, {"250": 5, "500": 1, "1,000": 1, "2,000": 1}),  # 125 is below the characters.
        (64_000, {"1,000": 1, "2,000": 1, "4,000": 1, "8,000": 1, "16,000": 5}),
    ],
)
def test_grid_is_extended_past_a_leading_edge_and_the_leader_is_repeated(run_sweep, peak, expected):
    _, [comparison] = run_sweep(parse_grid([1000, 2000]), create_peak(peak))
    assert count_seeds(comparison) == expected
    assert [run.seed for run in comparison.leader.runs] == [1, 2, 3, 4, 5]
    assert len(comparison.worse) == len(expected) - 1


def test_no_run_is_added_for_given_seeds_or_undertrained_models(run_sweep):
    _, [comparison] = run_sweep(parse_grid([1000, 2000], seeds=[7, 8]), create_peak(8000), False)
    assert count_seeds(comparison) == {"1,000": 2, "2,000": 2}
    _, [comparison] = run_sweep(parse_grid([1000, 2000]), lambda o: o["bpe.vocab"] / 1000)
    assert count_seeds(comparison) == {"1,000": 1, "2,000": 1}
    assert "undertrained" in comparison.format_conclusion()[1]


def test_runs_are_grouped_by_corpus_without_configurations_that_failed(run_sweep):
    grid = parse_grid([600, 800], seeds=[1, 2], pair_counts=[100, "all"])
    failing = {"bpe.vocab": 600, "corpus.size": 100, "train.seed": 2}
    sweep, comparisons = run_sweep(grid, lambda overrides: None if overrides == failing else 30)
    assert list(map(count_seeds, comparisons)) == [{"800": 2}, {"600": 2, "800": 2}]
    assert sweep.list_failed_labels() == ["vocab-600-pairs-100-seed-2"]


def test_any_parameters_form_a_grid_and_a_repeated_name_adds_values(run_sweep):
    grid = parse_grid([], "train.dropout=0.1,0.3 decode.beam=1 decode.beam=4 train.epochs=2")
    assert grid.constants == {"train.epochs": 2}
    _, [comparison] = run_sweep(grid, lambda o: 50 * o["train.dropout"] + o["decode.beam"])
    assert len(comparison.trials) == 4
    assert comparison.format_conclusion()[0].startswith(
        "The winner is train.dropout=0.3, decode.beam=4, with 19.3 BLEU"
    )


def test_corpora_get_separate_verdicts_and_distinct_labels():
    grid = parse_grid([], f"corpus.path={ROOT}/docs corpus.path={ROOT}/tests corpus.size=10,20")
    assert (grid.axes, list(grid.corpus_axes)) == ({"corpus.size": [10, 20]}, ["corpus.path"])
    paths = grid.corpus_axes["corpus.path"]
    points = [point for path in paths for point in grid.list_points((("corpus.path", path),), [])]
    labels = set(map(grid.format_label, points))
    assert len(labels) == 4
    assert "/" not in "".join(labels)


@pytest.mark.parametrize(
    ("assignments", "preset", "expected"),
    [
        ("", "default", None),
        ("", "ci", "words"),
        ("train.batch_tokens=900", "default", "words"),
        ("bpe.vocab=500,900 train.batch_tokens=auto,900", "default", "words"),
        ("bpe.src_vocab=500,900", "ci", "words"),
        ("train.batch_unit=pieces", "ci", "pieces"),
        ("train.dropout=0.1,0.2", "ci", None),
    ],
)
def test_batches_count_words_if_the_vocabulary_varies(assignments, preset, expected):
    assert parse_grid([], assignments, preset).constants.get("train.batch_unit") == expected


@pytest.mark.parametrize(
    ("sizes", "assignments", "message"),
    [
        ([60, "8k"], "", "bpe.vocab must be auto, char or"),
        ([], "train.epoch=3", "train.epoch is not a parameter"),
        ([], "train.dropout=0.1,3", "train.dropout must be"),
        ([], "train.dropout=0.1,", "empty value"),
        ([], "train.dropout=[0.1,0.2]", "train.dropout must be"),
        ([], "bpe.vocab=8,000", "not thousands"),
        ([60], "train.init_from=presets", "fixes the vocabulary"),
    ],
)
def test_invalid_grid_is_rejected(sizes, assignments, message):
    with pytest.raises(GoldilexError, match=message):
        parse_grid(sizes, assignments)


def test_default_sizes_are_within_the_limits_of_the_corpus():
    advice = {"vocab": 2000, "smallest": 900, "largest": 3100, "sizes": [{"vocab": 90}]}
    assert deduplicate_sizes(get_default_sizes(advice), advice) == [3100, 2000, 1000]
    assert deduplicate_sizes(["char", "auto", 2000, 4000, 8000], advice) == [4000, "auto", "char"]
