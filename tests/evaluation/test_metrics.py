import pytest
from sacrebleu import BLEU, CHRF

from goldilex.evaluation.metrics import (
    compute_metrics,
    compute_score,
    create_scorer,
    resample_score,
)
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import read_lines
from helpers.corpora import CORPORA, generate_toy_pairs, needs_corpora

LINES = ["Ann's cat isn't at home today.", "one two three four five six"]


def test_every_line_is_scored():
    references = ["a b c d e f", "g h i j k l"]
    assert compute_metrics(["a b c d e f", "u v w x y z"], [references], LINES, "en")["bleu"] == 50


def test_perfect_translation_and_copy_baseline():
    scores = compute_metrics(LINES, [LINES], ["ü", "ö"], "en")
    assert [scores[key] for key in ("bleu", "chrf", "bleu_ci", "bleu_copy")] == [100, 100, 0, 0]
    assert "nrefs:1|bs:1000|seed:12345|case:mixed|eff:no|tok:13a" in scores["bleu_signature"]


def test_the_dev_score_has_both_metrics_and_the_length_ratio():
    score_hypotheses = create_scorer(["a b c d e f g h"], "en")
    assert score_hypotheses(["a b c d e f g h"]) == pytest.approx((100, 100, 1))
    assert score_hypotheses(["u v w x y z"]) == (0, 0, 0.75)


def test_intervals_and_signatures_match_sacrebleu():
    references = [german for _, german in generate_toy_pairs(51)]
    hypotheses = [line.replace("Kuh", "Eule") for line in references]
    scores = compute_metrics(hypotheses, [references], references, "de")
    for name, metric in {"bleu": BLEU(), "chrf": CHRF()}.items():
        expected = metric.corpus_score(hypotheses, [references], n_bootstrap=1000)
        assert scores[f"{name}_ci"] == pytest.approx(expected._ci, abs=1e-3)
        assert scores[f"{name}_signature"] == metric.get_signature().format()


def test_macro_f1_averages_over_word_types_of_both_sides():
    assert compute_metrics(["a a b"], [["a c"]], ["x"], "en")["macro_f1"] == pytest.approx(22.2222)
    assert compute_metrics(["a.", "b"], [["b .", "a"]], ["x", "y"], "en")["macro_f1"] == 33.3333
    assert compute_metrics([""], [[""]], [""], "en")["macro_f1"] == 0


@pytest.mark.parametrize(
    ("name", "metric"), {"bleu": BLEU(), "chrf": CHRF(), "chrf++": CHRF(word_order=2)}.items()
)
def test_each_metric_of_a_comparison_matches_sacrebleu(name, metric):
    references = [german for _, german in generate_toy_pairs(20)]
    hypotheses = [line.replace("Kuh", "Eule") for line in references]
    expected = metric.corpus_score(hypotheses, [references]).score
    assert compute_score(name, hypotheses, [references], "de") == expected
    assert resample_score(name, hypotheses, [references], "de").score == pytest.approx(expected)


def test_unequal_line_counts_error_names_counts():
    with pytest.raises(GoldilexError, match="1 translations but 2 references"):
        compute_metrics(LINES[:1], [LINES], LINES, "en")


@pytest.mark.parametrize("lang", ["zh", "zh-Hans", "zho", "cmn"])
def test_chinese_is_scored_by_character(lang):
    scores = compute_metrics(["我今天想去公园散步"], [["我今天想去公园跑步"]], ["walk"], lang)
    assert scores["bleu"] == pytest.approx(75.06, abs=0.005)


@pytest.mark.parametrize(
    ("lang", "hypothesis", "reference"),
    [  # A bar marks a morpheme boundary that has no space.
        ("ko", "오늘 날씨|가 좋|다|.", "내일 날씨|가 좋|다|."),
        ("ja", "今日|は|天気|が|いい|。", "明日|は|天気|が|いい|。"),
    ],
)
def test_korean_and_japanese_are_scored_by_morpheme(lang, hypothesis, reference):
    scores = compute_metrics(
        [hypothesis.replace("|", "")], [[reference.replace("|", "")]], ["a"], lang
    )
    # Of six morphemes, only the first differs.
    assert scores["bleu"] == pytest.approx(100 * (5 / 6 * 4 / 5 * 3 / 4 * 2 / 3) ** 0.25, abs=1e-3)


@needs_corpora
@pytest.mark.parametrize(
    ("names", "bleu", "chrf"),
    [("A", 35.685104, 62.134863), ("B", 35.701541, 61.473262), ("AB", 48.399419, 66.682709)],
)
def test_matches_published_wmt22_scores(names, bleu, chrf):
    def read_wmt_file(name):
        return list(read_lines(CORPORA / f"wmt-news/wmt22-scored/generaltest2022.en-de.{name}"))

    references = [read_wmt_file(f"ref.{name}.de") for name in names]
    scores = compute_metrics(
        read_wmt_file("hyp.OpenNMT.de"), references, read_wmt_file("src.en"), "de"
    )
    assert (scores["bleu"], scores["chrf"]) == (round(bleu, 4), round(chrf, 4))
    assert 0.5 < scores["bleu_ci"] < 2
