from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldilex.corpus.cleaning import Cleaner, DroppedPair
from goldilex.corpus.similarity import SimilaritySet
from goldilex.corpus.splits import EvaluationSet, Splits, TrainingSource
from goldilex.utils.errors import GoldilexError
from helpers.corpora import CORPORA, generate_toy_pairs, needs_corpora, read_all_splits
from helpers.params import build_params

VALID_PAIR = ("A door", "Eine Tür")
LONG_SENTENCE = "I would like to take a walk in the park today"
CLEAN_PARAMS = build_params({"clean.max_dropped": 1}).clean


class Result(NamedTuple):
    kept: list
    counts: dict
    dropped: list


def clean_sources(sources, held_out=(), size=None, seed=1, params=CLEAN_PARAMS):
    splits = Splits(sources, {"test": EvaluationSet(list(held_out), [["Die Referenz"]])})
    cleaner = Cleaner(splits, params, (dropped := []).append)
    return Result(list(cleaner.clean_pairs(size, seed)), cleaner.get_counts(), dropped)


def clean_pairs(pairs, **options):
    return clean_sources([TrainingSource("a", pairs)], **options)


@pytest.mark.parametrize(
    ("pair", "reason"),
    [
        (("", "Nur Ziel"), "empty"),
        (("Only source", " \u00a0\t"), "empty"),
        (("See https://example.org/a?b=1 today", "Siehe heute dort"), "url"),
        (("See there", "Siehe WWW.example.org"), "url"),
        (("See there", "Siehe www.example.org"), "url"),
        (("a " * 513, "b " * 513), "too_long"),
        (("a" * 5001, "b"), "too_long"),
        (("a b c d e f", "x"), "ratio"),
        (("x", "a b c d e f"), "ratio"),
        ((LONG_SENTENCE, "好"), "ratio"),
        (("\u200b\u00ad", "Unsichtbar"), "empty"),
        (("“HELD-OUT !”", "Zurückgehalten"), "held_out"),
        (("ｈｅｌｄout…", "Zurückgehalten"), "held_out"),
        (("iyi ILIK", "Lauwarm"), "held_out"),
        (("Held  out", "Zurückgehalten"), "held_out"),
        ((" A  door", "Eine Tu\u0308r"), "duplicate"),
    ],
)
def test_records_each_drop_reason(pair, reason):
    kept, counts, dropped = clean_pairs([VALID_PAIR, pair], held_out=["Held out ", "İyi ılık"])
    assert kept == [VALID_PAIR]
    assert {name: n for name, n in counts["dropped"].items() if n} == {reason: 1}
    assert dropped == [DroppedPair(2, "a", reason, *pair)]


def test_near_duplicates_keep_their_marks_digits_and_symbols():
    pairs = [(text, "x") for text in ("कील", "Room 2", "?", "5 $")]
    assert clean_pairs(pairs, held_out=["काल", "Room 1", "!", "5 €"]).kept == pairs


@given(st.text("aBü .,“\u0301", max_size=60), st.text(" .-", max_size=40))
def test_near_duplicate_matches_at_any_length(text, padding):
    assert f"{padding} x{text.upper()}" in SimilaritySet([f"X{text}"])


def test_counts_and_order_follow_the_sources():
    leak = ("Any source", "die Referenz!")
    sources = [
        TrainingSource("first", [VALID_PAIR, ("", "x"), leak]),
        TrainingSource("second", [VALID_PAIR, ("Other", leak[1]), ("b", "B")], is_synthetic=True),
    ]
    kept, counts, dropped = clean_sources(sources)
    assert kept == [VALID_PAIR, leak, ("b", "B")]
    assert [(c["read"], c["kept"]) for c in counts["sources"].values()] == [(3, 2), (3, 1)]
    expected = [(2, "first", "empty"), (4, "second", "duplicate"), (5, "second", "held_out")]
    assert [pair[:3] for pair in dropped] == expected


@pytest.mark.parametrize(
    "pair",
    [
        ("a b c d e", "x"),
        (" ".join("a" * 512), " ".join("b" * 512)),
        ("a" * 5000, "b" * 5000),
        ("An HTTP error, awww.", "Ein http-Fehler"),
        ("A door", "Eine Pforte"),
        (LONG_SENTENCE, "我今天想去公园散步"),
        (LONG_SENTENCE, "今日は公園を散歩したいです"),
        (LONG_SENTENCE, "วันนี้ฉันอยากไปเดินเล่นในสวน"),
    ],
)
def test_keeps_valid_pairs(pair):
    assert clean_pairs([VALID_PAIR, pair])[0] == [VALID_PAIR, pair]


@settings(max_examples=30)
@given(st.lists(st.tuples(*[st.text("ab :/", max_size=12)] * 2)), st.none() | st.integers(1, 9))
def test_kept_and_dropped_counts_sum_to_read_count(pairs, size):
    sources = [TrainingSource("a", [VALID_PAIR]), TrainingSource("b", pairs)]
    kept, counts, _ = clean_sources(sources, held_out=["a"], size=size)
    assert counts["read"] == len(pairs) + 1 == len(kept) + sum(counts["dropped"].values())
    assert sum(source["kept"] for source in counts["sources"].values()) == len(kept)


def test_subsets_are_seeded_and_nested():
    pairs = generate_toy_pairs(300)
    small, large, everything = (clean_pairs(pairs, size=size)[0] for size in (30, 100, 1000))
    assert (len(small), len(large), everything) == (30, 100, pairs)
    assert set(small) < set(large)
    assert small == clean_pairs(pairs, size=30)[0] != clean_pairs(pairs, size=30, seed=2)[0]


def test_empty_result_error_names_filter():
    with pytest.raises(GoldilexError, match="0 of 1 pairs; dropped held_out 1"):
        clean_pairs([VALID_PAIR], held_out=[VALID_PAIR[0]])


def test_high_drop_rate_error_names_filter_and_parameter():
    misaligned = [(f"{LONG_SENTENCE} {number}", "Ja") for number in range(2)]
    with pytest.raises(GoldilexError, match=r"1 of 3 .* ratio filter .* at pair 2:.*max_dropped"):
        clean_pairs([VALID_PAIR, *misaligned], params=build_params().clean)


def test_duplicates_and_blank_rows_do_not_count_toward_max_dropped():
    pairs = [VALID_PAIR, ("", ""), ("Held", "Gehalten")] * 5
    assert clean_pairs(pairs, held_out=["Held"], params=build_params().clean)[0] == [VALID_PAIR]


@pytest.mark.parametrize("size", [None, 40])
def test_parallel_blocks_match_single_block(monkeypatch, size):
    pairs = [*generate_toy_pairs(90), ("", "x"), (" A  door", "Tür"), *generate_toy_pairs(20)]
    expected = clean_pairs(pairs, size=size)
    monkeypatch.setattr("goldilex.corpus.cleaning.BLOCK_PAIR_COUNT", 7)
    assert clean_pairs(pairs, size=size) == expected


@needs_corpora
@pytest.mark.parametrize(("directory", "lang"), [("korean/tatoeba", "ko"), ("hindi/tico19", "hi")])
def test_ratio_filter_keeps_real_pairs(directory, lang):
    counts = clean_pairs(read_all_splits(CORPORA / directory, "en", lang, None)["train"]).counts
    assert counts["dropped"]["ratio"] < 0.005 * counts["read"]


@needs_corpora
def test_ratio_filter_drops_two_multi30k_pairs():
    dropped = clean_pairs(read_all_splits(CORPORA / "multi30k")["train"]).dropped
    assert [pair.line for pair in dropped if pair.reason == "ratio"] == [16510, 16664]
