"""`goldilex compare` on files and models. tests/experiments covers experiments."""

import re
import sys
from pathlib import Path

import lxml.html
import pytest
from sacrebleu import CHRF

from goldilex.cli.main import main
from goldilex.evaluation.breakdown import score_by_frequency, score_by_length
from goldilex.evaluation.translations import TranslatedSplit
from goldilex.reporting.system_pair import mark_differences
from goldilex.utils.files import write_lines
from helpers.corpora import generate_toy_pairs


@pytest.fixture
def compare(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["goldilex", "compare", *map(str, arguments)])
        main()
        return capsys.readouterr().out

    return run


def test_two_files_are_scored_tested_and_marked(compare):
    references = [german for _, german in generate_toy_pairs(60)]
    worse = [line.replace("Kuh", "<b>") for line in references]
    Path("a").write_text("\r\n".join([*references, "", ""]), encoding="utf-16")
    write_lines(Path("b"), worse)
    output = compare("a", "b", "--reference", "a", "--tgt", "de", "--metric", "chrf++")
    gap = 100 - CHRF(word_order=2).corpus_score(worse, [references]).score
    assert f"A scores {gap:.2f} chrF++ higher, which is significant." in output
    assert "Scores on 60 lines" in output
    assert set(lxml.html.parse("compare.html").xpath("//mark/text()")) == {"Kuh", "<b>"}


def test_model_is_compared_with_a_file_on_the_split_of_the_project(
    compare, trained, monkeypatch, tmp_path
):
    monkeypatch.chdir(trained.directory)
    systems = "data/model", "data/generated/decode/dev.hyp"
    output = compare(*systems, "--split", "dev", "-o", tmp_path / "page.html")
    assert "A and B have the same BLEU." in output
    assert re.search(rf"BLEU +{trained.read_metrics('bleu')['dev']['bleu']:.2f} ±", output)
    assert "count in the training text" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a b", "give --source and --reference"),
        ("a b --reference a --tgt de", "b has 1 lines, but the reference has 2"),
        ("a a --reference a", "--tgt"),
        ("a missing", "missing is not a file"),
        ("a . --reference a", "needs --source"),
        ("a b -o a", "must name an .html file"),
    ],
)
def test_invalid_arguments_name_the_cause(compare, arguments, message):
    write_lines(Path("a"), ["x", "y"])
    write_lines(Path("b"), ["x"])
    with pytest.raises(SystemExit, match=message):
        compare(*arguments.split())


def test_scores_by_length_and_by_frequency():
    references = ["a b", "a a a a a c"]
    systems = [
        TranslatedSplit(["", ""], [references], lines)
        for lines in (references, ["a x", references[1]])
    ]
    by_length = score_by_length(systems, "chrf", "en")
    assert [(b.label, b.size, b.scores[1] == 100) for b in by_length] == [
        ("0 to 5", 1, False),
        ("6 to 10", 1, True),
    ]
    assert score_by_frequency(systems, ["a a a, a a b."], "en") == [
        ("0", 1, [100, pytest.approx(200 / 3)]),
        ("1 to 4", 1, [100, 0]),
        ("5 to 19", 6, [100, 100]),
    ]


def test_text_without_spaces_is_marked_by_character():
    first, _ = mark_differences("电池电量低", "电池电量高")
    assert first == [("电池电量", False), ("低", True)]
