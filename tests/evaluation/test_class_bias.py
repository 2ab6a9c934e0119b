import numpy as np
import pytest

from goldilex.evaluation.class_bias import (
    ClassScore,
    average_by_rank_band,
    score_classes,
    summarize_class_bias,
)


def test_ratios_are_averaged_per_sentence():
    [score] = score_classes([[0], [0, 0]], [[0, 0, 0], [0]], np.array([9]))
    assert score == pytest.approx((1, 3 / 4, 2 / 3), abs=1e-6)


def test_ranks_reference_classes_and_predicted_training_classes():
    train_counts = np.array([0, 5, 70, 9, 0, 20])  # 2 occurs in neither; 4 is only predicted.
    classes = score_classes([[1, 4, 5]], [[0, 1, 3]], train_counts)
    assert classes == [(1, 0, None), (2, None, 0), (3, 1, 1), (4, None, 0)]


def test_undefined_precisions_can_reverse_correlation():
    hypotheses, references = [[0, 1, 1]], [[0, 1, 2, 3, 4]]
    summary = summarize_class_bias(score_classes(hypotheses, references, np.array([9, 8, 7, 6, 5])))
    assert (summary["classes"], summary["never_predicted"]) == (5, 3)
    assert (summary["rho_precision"], summary["rho_precision_defined"]) == (0.3536, -1)
    assert summary["rho_recall"] == summary["rho_recall_defined"] == -0.866


def test_constant_scores_have_undefined_correlation():
    for hypothesis in ([0, 1], []):
        classes = score_classes([hypothesis], [[0, 1]], np.array([2, 1]))
        assert {v for key, v in summarize_class_bias(classes).items() if "rho" in key} == {None}
        assert [band["rank"] for band in average_by_rank_band(classes)] == [1, 2]


def test_undefined_recall_counts_as_zero():
    classes = [ClassScore(1, 1, 1), ClassScore(2, 1, 0.5), ClassScore(3, 0, None)]
    assert summarize_class_bias(classes)["rho_recall"] == -1


def test_rank_bands_average_defined_values():
    classes = [ClassScore(1, 1, 0.5), ClassScore(2, 0, None), ClassScore(3, None, 0.25)]
    assert average_by_rank_band(classes, band_count=2) == [
        {"rank": 1.5, "precision": 0.5, "recall": 0.5},
        {"rank": 3, "precision": None, "recall": 0.25},
    ]
