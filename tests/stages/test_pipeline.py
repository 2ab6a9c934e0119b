"""The pipeline as users run it: real DVC, real Git, real processes."""

import shutil

import psutil
import pytest

import goldilex
from goldilex.utils.files import read_json
from helpers import ROOT
from helpers.corpora import generate_toy_pairs, write_manifest, write_table, write_toy_corpus
from helpers.projects import assert_no_corpus_text_in_git, is_alive, wait_until

STAGES_FROM_BPE = {"bpe", "imbalance", "train", "average", "decode", "bleu", "report"}


def test_model_learns_the_corpus(trained):
    scores = trained.read_metrics("bleu")
    assert min(scores["dev"]["bleu"], scores["test"]["bleu"]) > 90
    assert scores["test"]["bleu_copy"] < 5
    assert f"BLEU {scores['test']['bleu']:.1f}" in trained.run("goldilex", "scores")


def test_metrics_are_consistent(trained):
    clean, imbalance, train = map(trained.read_metrics, ("clean", "imbalance", "train"))
    assert clean["read"] == clean["kept"] == 1500
    assert imbalance["vocab"] == 92
    # The synthetic pairs that teach marks add 5%, and are slightly longer.
    assert 1.05 < train["target_tokens"] / (8 * 1500 * imbalance["mu"]) < 1.08
    assert (
        train["train"]["max_steps"] == train["steps"] and train["train"]["learning_rate"] == 0.008
    )
    saved_penalty = goldilex.Translator(trained.directory / "data/model").config.length_penalty
    assert saved_penalty == trained.read_metrics("average")["length_penalty"]


def test_model_directory_reproduces_the_stage_translations(trained, tmp_path):
    directory = shutil.copytree(trained.directory / "data/model", tmp_path / "model")
    expected = (trained.directory / "data/generated/decode/test.hyp").read_text().splitlines()
    sources = [src for src, _ in generate_toy_pairs(100)[50:]]
    assert goldilex.Translator(directory).translate(sources) == expected


def test_second_repro_runs_only_the_check_stage(trained):
    assert trained.list_executed_stages("dvc", "repro") == []
    assert trained.run("git", "status", "--porcelain") == ""


def test_plots_render(project):
    project.run("dvc", "plots", "show")
    page = (project.directory / "dvc_plots/index.html").read_text()
    assert all(name in page for name in ("dev_loss", "F95", "Class bias", "Imbalance against"))


def test_forced_rerun_is_byte_identical_and_prints_no_leak_warning(trained, project):
    output = project.run("dvc", "repro", "--force")
    assert output.count("Running stage") == 12
    assert "nanobind" not in output  # It reports objects that are frozen at exit as leaks.
    for directory in ("metrics", "data/model", "data/report"):
        assert project.read_files(directory) == trained.read_files(directory)


def test_size_change_reruns_from_bpe_and_reverting_it_hits_the_run_cache(trained, project):
    changes = ["-S", "bpe.vocab=8000", "-S", "train.max_steps=30", "-S", "decode.beam=1"]
    assert set(project.list_executed_stages("dvc", "exp", "run", *changes)) == STAGES_FROM_BPE
    assert project.read_metrics("imbalance")["vocab"] == 106  # The corpus yields no more pieces.
    assert project.read_metrics("bpe")["tgt"]["vocab"] == 106
    project.set_params()
    assert project.list_executed_stages("dvc", "repro") == []
    assert project.read_files("metrics") == trained.read_files("metrics")


def test_character_vocabulary(project):
    project.run("dvc", "exp", "run", "imbalance", "-S", "bpe.vocab=char")
    assert (
        project.read_metrics("imbalance")["vocab"] == 27 + 4 + 12
    )  # Characters, special ids, marks.


@pytest.mark.parametrize(("lang", "first_letter", "space"), [("hi", "क", " "), ("ja", "ァ", "")])
def test_pipeline_learns_non_latin_script(fresh, lang, first_letter, space):
    """The target is the toy German, with each letter mapped to the script of `lang`."""
    letters = sorted(set("".join(tgt for _, tgt in generate_toy_pairs(100))) - set(" .!"))
    script = {ord(letter): ord(first_letter) + index for index, letter in enumerate(letters)}
    lines = [
        f"{src};{tgt.translate(script | {32: space})}" for src, tgt in generate_toy_pairs(1500)
    ]
    (fresh.directory / "data").mkdir()
    (fresh.directory / "data/my.csv").write_text("\n".join([f"en;{lang}", *lines]), "utf-16")
    fresh.set_params({"corpus.path": "data/my.csv", "corpus.tgt": lang, "train.epochs": 14})
    fresh.run("dvc", "repro", "bleu")
    assert fresh.read_metrics("clean")["read"] == 1200
    assert fresh.read_metrics("bleu")["test"]["bleu"] > 50


def test_beam_change_does_not_retrain(project):
    stages = project.list_executed_stages("dvc", "exp", "run", "-S", "decode.beam=1")
    assert stages in (["decode"], ["decode", "bleu", "report"])
    assert_no_corpus_text_in_git(project)


def test_edited_corpus_is_reread_and_dev_is_not_normalized(project):
    unusual_lines = "https://example.org  Tu\u0308r\u2028a b c d e f g \n\n"
    for lang in ("en", "de"):
        with (project.directory / f"my corpus/dev.{lang}").open("a") as file:
            file.write(unusual_lines)
    assert project.list_executed_stages("dvc", "repro", "clean") == ["download", "clean"]
    assert "not up to date" in project.run("goldilex", "scores", succeeds=False)
    expected = project.read_files("my corpus")["dev.de"]
    assert project.read_files("data/generated/clean")["dev.tgt"] == expected


def test_manifest_with_several_sources_and_test_sets(project):
    """The training pairs are those of `trained`, so that few stages run."""
    pairs = generate_toy_pairs(100)
    (project.directory / "sets").mkdir()
    news = write_table(
        project.directory / "sets/news.tsv", [("en", "de", "b"), (*pairs[50], "Nein")]
    )
    (project.directory / "sets/blind.en").write_text(pairs[51][0])
    write_manifest(
        project.directory / "corpus.yaml",
        {"path": "my corpus"},
        {"path": "sets/news.tsv", "split": "test", "columns": {"de": ["b", "de"]}},
        {"path": "sets/blind.en", "split": "test"},
        {"path": "sets/news.tsv", "name": "leak"},
    )
    project.set_params({"corpus.path": "corpus.yaml"})
    project.run("dvc", "exp", "run")
    assert_no_corpus_text_in_git(project)

    scores = project.read_metrics("bleu")["tests"]
    assert (list(scores), scores["news"]["bleu"]) == (["news", "test"], 100)
    assert (
        project.read_files("data/generated/decode/tests")["blind.hyp"].decode().split()
        == pairs[51][1].split()
    )
    assert project.read_metrics("clean")["sources"]["leak"]["dropped"]["held_out"] == 1
    clean_directory = project.directory / "data/generated/clean"
    assert read_json(clean_directory / "sources.json") == [
        {"name": "train", "pair_count": 1500, "weight": 1, "tag": None},
        {"name": "leak", "pair_count": 0, "weight": 1, "tag": None},
    ]
    assert read_json(clean_directory / "dropped.jsonl")["src"] == pairs[50][0]
    assert "<td>leak</td>" in (project.directory / "data/report/index.html").read_text()
    assert "tests/news" in project.run("goldilex", "scores")

    project.append_text(news, "Hello\tHallo\tServus\n")
    assert "not up to date" in project.run("goldilex", "scores", succeeds=False)
    assert project.list_executed_stages("dvc", "repro", "download") == ["download"]


def test_first_experiment_does_not_commit_the_corpus(fresh):
    fresh.run("dvc", "exp", "run", "clean")
    assert_no_corpus_text_in_git(fresh)
    # This discards the rule in .gitignore, and `download` now comes from the run cache.
    fresh.run("git", "reset", "--hard")
    stages = fresh.list_executed_stages("dvc", "exp", "run", "clean", "-S", "corpus.size=9")
    assert stages == ["clean"]
    assert_no_corpus_text_in_git(fresh)


@pytest.mark.parametrize("path", ["link", "links/toy", "clone/raw", "docs/tür [v2]*/", "data/mine"])
def test_corpus_is_ignored_at_any_path(fresh, tmp_path, path):
    outside = write_toy_corpus(tmp_path / "outside/toy", train=9)
    (fresh.directory / "link").symlink_to(outside)
    (fresh.directory / "links").symlink_to(outside.parent)
    fresh.run("git", "init", "-q", "clone")
    if not (fresh.directory / path).exists():
        shutil.copytree(outside, fresh.directory / path)
    fresh.set_params({"corpus.path": path})
    fresh.run("dvc", "exp", "run", "download")
    assert_no_corpus_text_in_git(fresh)


def test_temporary_experiment_runs_its_own_code(fresh):
    script = fresh.directory / "src/goldilex/corpus/loading.py"
    script.write_text(script.read_text() + "\nprint('running', __file__)\n")
    path = f"corpus.path={fresh.directory / 'my corpus'}"
    assert "/.dvc/tmp/" in fresh.run("dvc", "exp", "run", "--temp", "download", "-S", path)
    assert fresh.run("git", "status", "--porcelain") == " M src/goldilex/corpus/loading.py\n"
    assert_no_corpus_text_in_git(fresh)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"decode.beam": 0}, "error: decode.beam must be"),
        ({"bpe.vocab": 10}, "error: bpe.vocab must be auto, char or at least 43"),
        ({"corpus.path": "nowhere"}, "error: corpus.path must exist"),
        ({"corpus.tgt": "fr"}, "error: corpus.path has no train.en and train.fr"),
    ],
)
def test_invalid_parameter_stops_the_run_before_training(project, change, message):
    project.set_params(change)
    output = project.run("dvc", "repro", succeeds=False)
    assert message in output
    assert "stage 'train'" not in output


def test_code_edit_reruns_only_the_importing_stages(project):
    for name in ("inference/beam_search.py", "config/decode.py", "cli/main.py"):
        project.append_text(f"src/goldilex/{name}", "# An edit.\n")
    assert "not up to date" in project.run("goldilex", "scores", succeeds=False)
    assert project.list_executed_stages("dvc", "repro") == ["average", "decode"]
    project.run("git", "checkout", "src")
    assert project.list_executed_stages("dvc", "repro") == []


def test_second_clone_ignores_the_corpus_although_download_is_skipped(project, tmp_path):
    shutil.copy(ROOT / ".gitignore", project.directory)
    project.run("git", "commit", "-qm", "Omit the rule for the corpus", ".gitignore")
    clone = project.clone_to(tmp_path / "clone")
    for name in (".dvc/cache", "my corpus"):
        (project.directory / name).rename(clone.directory / name)
    assert clone.list_executed_stages("dvc", "exp", "run") == []
    assert_no_corpus_text_in_git(clone)


def test_corpus_in_an_output_directory_is_rejected_before_it_is_deleted(fresh):
    corpus = write_toy_corpus(fresh.directory / "data/generated/download", train=5)
    fresh.set_params({"corpus.path": "data/generated/download/train.en"})
    fresh.run("dvc", "repro", succeeds=False)
    fresh.set_params({"corpus.path": "data/generated/download"})
    fresh.run("dvc", "repro", succeeds=False)
    assert len(list(corpus.iterdir())) == 6


BLOCKING_STAGE = """
import time
from pathlib import Path
from stages import run

def main():
    Path("started").touch()
    while not Path("released").exists():
        time.sleep(0.02)
    Path("data/generated/download").mkdir()

run(main)
"""


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda project: project.set_params({"corpus.seed": 2}), "corpus.seed changed while"),
        (lambda project: project.append_text("my corpus/dev.en", "A\n"), "my corpus changed while"),
        (
            lambda project: project.append_text("stages/download.py", "\n"),
            "stages.download changed",
        ),
        (lambda project: project.set_params({"corpus.size": 9, "decode.beam": 2}), None),
    ],
    ids=["parameter", "input", "code", "other parameter"],
)
def test_stage_is_not_recorded_if_a_dependency_changes_while_it_runs(fresh, edit, message):
    (fresh.directory / "stages/download.py").write_text(BLOCKING_STAGE)
    with fresh.start("dvc", "repro", "download") as dvc:
        wait_until(lambda: (fresh.directory / "started").exists() or dvc.poll() is not None)
        edit(fresh)
        (fresh.directory / "released").touch()
        output = dvc.stdout.read()
    is_recorded = "stages.download" in (fresh.directory / "dvc.lock").read_text()
    is_cached = (fresh.directory / ".dvc/cache/runs").exists()
    assert is_recorded == is_cached == (dvc.returncode == 0) == (message is None), output
    assert (message or "") in output


def test_stage_exits_when_dvc_is_killed_behind_a_shell(fresh):
    (fresh.directory / "stages/download.py").write_text(BLOCKING_STAGE)
    shell = fresh.directory / "shell"  # Like dash, it stays between DVC and the stage.
    shell.write_text('#!/bin/sh\n/bin/sh "$@"\nexit $?\n')
    shell.chmod(0o755)
    with fresh.start("dvc", "repro", "download", SHELL=str(shell)) as dvc:
        wait_until(lambda: (fresh.directory / "started").exists() or dvc.poll() is not None)
        descendants = psutil.Process(dvc.pid).children(recursive=True)
        dvc.kill()
    try:
        assert len(descendants) > 1
        wait_until(lambda: not any(map(is_alive, descendants)), timeout=60)
    finally:
        (fresh.directory / "released").touch()
