import json
import random
import sys
from itertools import pairwise

import numpy as np
import pytest

from goldilex.analysis.advice import advise_vocabulary_size, format_advice, survey_sides
from goldilex.analysis.imbalance import get_quantile_count, sort_nonzero_counts
from goldilex.analysis.survey import CANDIDATE_SIZES, STUDY_SIZES, compute_renyi_efficiency
from goldilex.analysis.token_counts import count_classes
from goldilex.tokenization.bpe import learn_merges, truncate_vocabulary
from goldilex.tokenization.special_ids import MARKS
from goldilex.utils.files import read_json
from helpers.corpora import generate_toy_pairs, tokenize_test_lines, write_toy_corpus
from helpers.params import build_params
from helpers.projects import Project


def compute_advice(text, source=None, **rule):
    params = build_params({f"survey.{key}": value for key, value in rule.items()}).survey
    surveys = survey_sides(source or tokenize_test_lines(["a"]), text, params, is_joint=False)
    return advise_vocabulary_size(*surveys, params)


@pytest.fixture(scope="module")
def zipfian_text():
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijkl", k=rng.randint(2, 7))) for _ in range(3000)]
    tokens = rng.choices(words, [1 / rank for rank in range(1, 3001)], k=100_000)
    return tokenize_test_lines(
        " ".join(tokens[start : start + 10]) for start in range(0, len(tokens), 10)
    )


def find_largest_size(text, share, count):
    """Apply the study's rule by encoding the words from scratch at every size."""
    merges = learn_merges(text, 64000)
    return max(
        size
        for size in CANDIDATE_SIZES
        if size <= len(merges)
        and get_quantile_count(
            sort_nonzero_counts(count_classes(text, truncate_vocabulary(merges, size))), share
        )
        >= count
    )


def test_rule_selects_size_between_study_sizes(zipfian_text):
    advice = compute_advice(zipfian_text, min_count=20, min_share=0.8)
    assert advice["rule"] == find_largest_size(zipfian_text, 0.8, 20)
    assert advice["rule"] not in STUDY_SIZES
    assert f"80% of the classes with 20 examples) selects {advice['rule']:,}" in format_advice(
        advice
    )


def test_the_advised_size_ends_with_merges_of_the_threshold_frequency(zipfian_text):
    advice, merges = compute_advice(zipfian_text), learn_merges(zipfian_text, 64000)

    def count_saved_tokens(size):
        """Per piece, for the 50 pieces after `size`."""
        counts = (
            count_classes(zipfian_text, truncate_vocabulary(merges, size + n)) for n in (0, 50)
        )
        return np.subtract(*map(sum, counts)) / 50

    assert (advice["threshold"], advice["rule"]) == (10, None)
    assert (
        count_saved_tokens(advice["vocab"] * 8 // 10)
        > 10
        > count_saved_tokens(advice["vocab"] * 12 // 10)
    )
    assert advice["range"][0] < advice["vocab"] < advice["range"][1]
    assert compute_advice(zipfian_text, recipe="paper")["vocab"] < advice["range"][0]


def test_the_advice_has_no_cliff(zipfian_text):
    def compute_size(line_count, *extra_lines):
        lines = ["".join(zipfian_text.types[n] for n in ids) for ids in zipfian_text.sentences]
        text = tokenize_test_lines([*lines[:line_count], *extra_lines])
        return compute_advice(text, min_count=20)["vocab"]

    sizes = [compute_size(round(10_000 / 1.1**power)) for power in range(5)]
    assert all(1 / 1.3 <= larger / smaller <= 1.3 for larger, smaller in pairwise(sizes))
    assert compute_size(10_000, "αβγδεζηθικλμνξοπρστυφχψω") == sizes[0]


def test_lists_only_sizes_that_corpus_supports():
    advice = compute_advice(tokenize_test_lines(map(str, range(1500))))
    assert 1000 < advice["largest"] < 2000
    assert [size["vocab"] for size in advice["sizes"]] == [4 + 11 + len(MARKS), 500, 1000]
    assert advice["vocab"] == 500


def test_advice_covers_source_characters(zipfian_text):
    characters = map(chr, range(0x4E00, 0x4E00 + 5000))
    advice = compute_advice(zipfian_text, tokenize_test_lines(characters))
    assert advice["vocab"] == advice["smallest"] == 4 + len(" ") + 5000 + len(MARKS)


def test_source_size_follows_the_source_text(zipfian_text):
    numbers = tokenize_test_lines(f"{number} " * 100 for number in range(1000))  # As many words.
    forward, backward = compute_advice(numbers, zipfian_text), compute_advice(zipfian_text, numbers)
    assert forward["src_vocab"] == backward["vocab"] > backward["src_vocab"] == forward["vocab"]
    assert f"(bpe.src_vocab: auto) is {forward['src_vocab']:,} pieces" in format_advice(forward)


def test_entropy_and_utility_known_values():
    characters, merged = compute_advice(tokenize_test_lines(["a a a b", "a a b c"]))["sizes"]
    # Space 8, a 5, b 2, </s> 2, c 1 in pieces of one character; then 5, 2, 2, 1 in 7 pieces of 10.
    probabilities = np.array([8, 5, 2, 2, 1]) / 18, np.array([5, 2, 2, 1]) / 10
    before, after = (-(p * np.log(p)).sum() for p in probabilities)
    assert characters["utility"] is None
    assert merged["utility"] == pytest.approx((before - after * 7 / 10) / 3, abs=1e-5)
    assert merged["renyi"] == pytest.approx(0.7376, abs=1e-4)


def test_renyi_efficiency_known_values():
    assert compute_renyi_efficiency(np.array([3, 2, 1, 1])) == pytest.approx(0.8265, abs=1e-4)
    assert compute_renyi_efficiency(np.array([5, 5])) == 1
    assert compute_renyi_efficiency(np.array([5])) is None


def test_class_with_exactly_min_count_is_frequent():
    text = tokenize_test_lines(["a a a b", "a a b c"])  # a 5, b 2, </s> 2, c 1
    advice = compute_advice(text, min_count=2)
    assert advice["sizes"][-1]["frequent"] == 0.75
    assert advice["smallest"] == 4 + len(" abc") + len(MARKS)


@pytest.mark.parametrize(
    ("max_vocab", "limit"),
    [(22, "survey.max_vocab limits the vocabulary to 22"), (24, "The corpus supports at most 23")],
)
def test_table_marks_advised_size_and_names_size_limit(max_vocab, limit):
    advice = compute_advice(tokenize_test_lines(["a a a b", "a a b c"]), max_vocab=max_vocab)
    header, characters, merged, size_limit, *_, reason = format_advice(advice).splitlines()
    assert "100+" in header and "advised" not in characters and merged.endswith("<- advised")
    assert size_limit == f"{limit} pieces."
    assert reason.startswith(f"Use {advice['largest']} pieces") and "source" not in reason


def run_advise(project, *arguments):
    output = project.run("goldilex", "advise", "--json", *arguments)
    return json.loads(output[output.index("{\n") :])


def test_command_matches_survey_stage(trained):
    expected = read_json(trained.directory / "data/generated/survey/advice.json")
    counts = trained.read_metrics("clean")
    assert run_advise(trained) == {"pairs": counts.pop("read"), **counts, **expected}


def test_single_file_is_used_entirely_for_training(tmp_path):
    (tmp_path / "one.tsv").write_text("a b\ta a a b\nc d\ta a b c\nc d\ta a b c\n")
    advice = run_advise(Project(tmp_path), "one.tsv", "--src", "en", "--tgt", "de")
    assert (advice["pairs"], advice["kept"], advice["vocab"]) == (3, 2, 23)
    assert advice["sizes"][-1].items() >= {"classes": 4, "D": 0.25, "F95": 1, "mu": 5}.items()


def test_command_needs_no_dev_set_dvc_or_torch(tmp_path):
    for path in write_toy_corpus(tmp_path / "toy").glob("[dt]e*"):
        path.unlink()
    script = "import sys, goldilex.cli.main as m; m.main()\n"
    script += "print({'dvc', 'torch'} & {*sys.modules})"
    arguments = ["advise", "toy", "--src", "de", "--tgt", "en"]
    output = Project(tmp_path).run(sys.executable, "-c", script, *arguments)
    assert "The corpus supports at most" in output
    assert output.endswith("available for this corpus.\nset()\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("toy.tsv", "give the corpus, --src and --tgt"),
        ("none.tsv --src en --tgt de", "none.tsv does not"),
        ("toy.tsv --src en --tgt German", "corpus.tgt must be a language code"),
        ("toy.tsv --src en --tgt de --min-share 95", "at most 1, such as 0.95, not 95"),
    ],
)
def test_invalid_arguments_give_one_line_error(tmp_path, arguments, message):
    (tmp_path / "toy.tsv").write_text("\n".join(map("\t".join, generate_toy_pairs(5))))
    output = Project(tmp_path).run("goldilex", "advise", *arguments.split(), succeeds=False)
    assert message in output
    assert output.count("\n") == 1
