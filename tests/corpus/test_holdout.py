from weakref import WeakSet

import pytest

from goldilex.corpus import holdout
from goldilex.corpus.similarity import get_similarity_key
from goldilex.corpus.splits import EvaluationSet, Splits, TrainingSource
from goldilex.utils.errors import GoldilexError


def build_pairs(count, prefix=""):
    return [(f"{prefix}{number}", "text") for number in range(count)]


def draw_sources(*sources, sets=None):
    splits = holdout.hold_out_splits(Splits(list(sources), sets or {}), seed=1)
    return {name: lines for name, (lines, _) in splits.evaluation_sets.items()}


def test_seeded_split_is_stable_across_releases():
    assert draw_sources(TrainingSource("a", build_pairs(30))) == {
        "dev": ["7", "20", "26"],
        "test": ["14", "15", "24"],
    }


@pytest.mark.parametrize("count", [3000, 45_000])
def test_sets_survive_four_percent_growth(count):
    old = TrainingSource("old", build_pairs(count))
    before = draw_sources(old)
    after = draw_sources(TrainingSource("new", build_pairs(count // 25, "new ")), old)
    for name, lines in before.items():
        assert len(lines) == min(2000, count // 10)
        assert len({*lines} & {*after[name]}) >= 0.9 * len(lines)


def test_synthetic_blank_and_used_sentences_are_not_drawn():
    pairs = [*build_pairs(9, "Used "), ("", "x"), ("Untranslated", " "), ("Eligible", "x")]
    synthetic = TrainingSource("synthetic", build_pairs(500), is_synthetic=True)
    dev = EvaluationSet([f"used {number}." for number in range(9)], [["x"] * 9])
    assert draw_sources(synthetic, TrainingSource("a", pairs), sets={"dev": dev})["test"] == [
        "Eligible"
    ]
    with pytest.raises(GoldilexError, match="0 distinct source sentences, apart from tagged"):
        draw_sources(synthetic)


def test_dev_and_test_share_no_near_duplicate():
    pairs = [(f"{number}{'!' * repeat}", "x") for number in range(30) for repeat in range(4)]
    sets = draw_sources(TrainingSource("a", pairs))
    assert len({*map(get_similarity_key, sets["dev"] + sets["test"])}) == 24


def test_selects_extreme_hashes_in_bounded_memory(monkeypatch):
    class TrackedText(str):
        """Unlike str, a subclass supports weak references."""

    pairs, live_targets, live_counts = build_pairs(400), WeakSet(), []

    def read_pairs():
        for src, _ in pairs:
            live_targets.add(target := TrackedText(src))
            live_counts.append(len(live_targets))
            yield src, target

    def collect_sources(pairs):
        candidates = holdout._collect_candidates(Splits([TrainingSource("a", pairs)], {}), seed=1)
        return [candidate.pair[0] for candidate in candidates]

    ordered = collect_sources(pairs)
    monkeypatch.setattr(holdout, "CANDIDATE_COUNT", 15)
    assert collect_sources(read_pairs()) == ordered[:15] + ordered[-15:]
    assert max(live_counts) <= 4 * 15 + 2
