import csv
import re
from dataclasses import replace

import lxml.html
import pytest

from goldilex.experiments.sweep_directory import read_sweeps, save_sweep, select_sweep_name
from goldilex.reporting.comparison import Comparison, Trial
from goldilex.reporting.page import write_page
from goldilex.reporting.provenance import Provenance
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import read_json, read_lines
from helpers.reports import build_run, load_record

FIGURE_NAMES = ("trade_off", "f95", "rank_frequency", "precision", "recall", "losses", "rates")


@pytest.fixture
def record(trained):
    return load_record(trained)


def build_trial(record, vocab, *dev_scores, test=50, values=None):
    runs = [build_run(record, vocab, seed, score, test) for seed, score in enumerate(dev_scores)]
    return Trial(values or {"bpe.vocab": vocab}, runs)


def test_leader_has_the_best_mean_dev_score(record):
    comparison = Comparison(
        [
            build_trial(record, 2000, 10, 10, test=99),
            build_trial(record, 1000, 30, 31),
            build_trial(record, 500, 30, 26, test=99),
        ]
    )
    assert comparison.format_conclusion() == [
        "Inconclusive: the leader is 1,000 pieces, with 30.5 BLEU on dev and 50.0 on test.",
        "Not significantly worse: 500.",
        "Significantly worse: 2,000.",
        f"About {comparison.ranking.required_seed_count} seeds for each (--seeds) would settle it, "
        "if the gap is real.",
        "The advised 2,000 is 20.5 behind.",
    ]
    assert comparison.format_table()[0]["Dev BLEU"] == "28.0 (2.83)"


def test_conclusion_notes_a_leader_at_the_edge(record):
    comparison = Comparison([build_trial(record, 500, 10), build_trial(record, 1000, 20)])
    assert "a larger one" in comparison.format_conclusion()[-1]


def test_page_starts_with_conclusion_and_is_self_contained(trained, record):
    page = lxml.html.parse(trained.directory / "data/report/index.html").getroot()
    scores = record.metrics["bleu"]["dev"]
    assert f"92 pieces, the model scores {scores['bleu']:.1f} BLEU" in page.findtext(".//h1")
    assert [link[:19] for _, _, link, _ in page.iterlinks()] == ["data:image/svg+xml;"] * 7
    assert f"± {scores['bleu_ci']:.1f}" in page.xpath("//td/text()")
    assert "my corpus" in page.xpath("//dd/code/text()")


def test_sweep_is_kept_under_its_name_with_tables_and_figures(record, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trials = [
        build_trial(record, 500, *scores, values={"train.launcher": text})
        for text, scores in {"=$a_1 %$": (20, 20.2), "b": (30, 30.4)}.items()
    ]
    provenance = Provenance("a\nb.tsv", "first", "1234567", {"train.epochs": 2}, ["500-0"])
    directory = save_sweep([Comparison(trials, "chrf++")], provenance, [])

    results = read_json(tmp_path / "data/sweep/results.json")
    assert (results["best"], results["worse"]) == ("b", ["=$a_1 %$"])
    assert (results["commit"], results["overrides"]) == ("1234567", {"train.epochs": 2})
    worse, best = csv.DictReader(read_lines(directory / "summary.csv"))
    assert worse["train.launcher"] == "'=$a_1 %$"
    assert (best["dev_score"], best["dev_score_sd"], best["dev_copy"]) == ("30.2", "0.2828", "1.5")
    runs = csv.DictReader(read_lines(directory / "runs.csv"))
    assert [float(row["dev_score"]) for row in runs] == [20, 20.2, 30, 30.4]
    latex = (directory / "summary.tex").read_text()
    assert all(text in latex for text in (r"=\$a\_1 \%\$", r"$\pm$ 1.0", "% Corpus: a b.tsv\n"))
    assert (directory / "figures/chrf++.pdf").read_bytes().startswith(b"%PDF")
    points = csv.DictReader(read_lines(directory / "figures/chrf++.csv"))
    assert [float(row["Dev chrF++"]) for row in points][:2] == pytest.approx([20.1, 30.2])

    for name in ("first", "logs", "../a"):
        with pytest.raises(GoldilexError, match="--name"):
            select_sweep_name(name)
    save_sweep([], replace(provenance, name="second"), ["vocab-10"])
    assert not (tmp_path / "data/sweep/results.json").exists()
    assert list(read_sweeps()) == [("first", results)]


def test_corpus_text_is_escaped(record, tmp_path):
    lines = ["</dd><script>alert(1)</script>", '{{ 6 * 7 }} &amp; "$x^$', "مرحبا 안녕 नमस्ते"]
    dropped = [{"line": 3, "reason": "url", "src": "<img src=http://a.invalid>", "tgt": "<!--"}]
    clean = {"read": 2, "kept": 1, "dropped": {"url": 1}}
    clean["sources"] = {"a": dict(clean)}
    markup_record = replace(
        record, samples=[lines], dropped=dropped, metrics=record.metrics | {"clean": clean}
    )
    comparisons = [Comparison([build_trial(markup_record, 500, 30)])]
    write_page(
        path := tmp_path / "page.html",
        comparisons,
        dict.fromkeys(FIGURE_NAMES, b""),
        Provenance("a"),
    )
    page_texts = lxml.html.parse(path).xpath("//dd/span/text()")
    assert page_texts == [dropped[0]["src"], dropped[0]["tgt"], *lines]
    assert not re.search("<script|<img src=http", path.read_text())
