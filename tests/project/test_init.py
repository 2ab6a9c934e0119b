"""Projects outside the repository: from a wheel, from a zip, and through a DVC remote."""

import shutil
import site
import sys
from pathlib import Path

import pytest

import goldilex
from goldilex.cli import init
from goldilex.config.params import load_params
from goldilex.project import creation, pinning, template
from goldilex.utils.git import list_git_files
from helpers import ROOT
from helpers.corpora import generate_toy_pairs, load_splits, write_manifest, write_toy_corpus
from helpers.projects import Project, assert_no_corpus_text_in_git

SHORT_RUN = {"train.max_steps": 30, "train.batch_unit": "words", "decode.beam": 1}


def install_wheel(wheel, directory):
    """Return the variables of a new environment with `wheel` and this one's other libraries."""
    run = Project(directory.parent).run
    run(sys.executable, "-m", "venv", "--without-pip", directory)
    [site_packages] = directory.glob("lib/*/site-packages")
    (site_packages / "parent.pth").write_text(site.getsitepackages()[0])
    search_path = f"{directory}/bin:/usr/bin:/bin:{Path(shutil.which('git')).parent}"
    variables = {"PATH": search_path, "PYTHONPATH": ""}
    run("python", "-m", "pip", "install", "-q", "--no-deps", "--no-index", "-I", wheel, **variables)
    assert str(site_packages) in run(
        "python", "-c", "import goldilex; print(goldilex)", **variables
    )
    return variables


def write_toy_table(path):
    path.write_text("\n".join(map("\t".join, generate_toy_pairs(30))))
    return path


def test_project_from_a_wheel(tmp_path):
    parent = Project(tmp_path)
    offline = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    parent.run(sys.executable, "-m", "pip", "wheel", *offline, ROOT)
    installed = install_wheel(*tmp_path.glob("*.whl"), tmp_path / "environment")
    write_toy_corpus(tmp_path / "my corpus")
    git_3_defaults = {"GIT_DEFAULT_HASH": "sha256", "GIT_DEFAULT_REF_FORMAT": "reftable"}
    parent.run("goldilex", "init", "my mt", "--corpus", "my corpus", **installed, **git_3_defaults)

    project = Project(tmp_path / "my mt")
    assert project.run("git", "status", "--porcelain") == ""
    tracked = project.run("git", "ls-files").splitlines()
    assert len(tracked) == 16
    assert [name for name in tracked if name.endswith(".py")] == ["stages/__init__.py"]
    assert load_params(project.directory / "params.yaml").corpus.path == "corpora/my corpus"
    # A wheel that is rebuilt from an installation equals one that is built from the sources.
    wheel_path, wheel = pinning.build_wheel()
    assert (project.directory / wheel_path).read_bytes() == wheel

    project.create_branch("short", SHORT_RUN | {"corpus.path": "corpora/my corpus"})
    output = project.run("python", "-m", "dvc", "exp", "run", "-S", "bpe.vocab=60", **installed)
    assert "differs from the one that this project pins" not in output
    assert project.read_metrics("imbalance")["vocab"] == 60
    assert "skipped" in project.run("goldilex", "sweep", "60", **installed)
    project.commit()

    # The head pins a build with another decode stage, so only that stage runs, with that code.
    [decode_stage] = tmp_path.glob("environment/**/template_files/stages/decode.py")
    parent.append_text(decode_stage, "print('the new build')\n")
    assert "differs from the one" in project.run("goldilex", "check", **installed)
    project.run("goldilex", "update", **installed)
    project.commit()
    assert "no change" in project.run("goldilex", "diff", "HEAD^", "--as-committed")
    logs = project.read_files("data/diff")
    assert b"the new build" in logs["head.log"]
    assert (logs["base.log"].count(b"Running stage"), logs["head.log"].count(b"Running")) == (1, 2)
    assert_no_corpus_text_in_git(project)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (".", "overwrites nothing"),
        ("README.md/mt", "overwrites nothing"),
        ("used", "a run would delete them"),
        ("mt --corpus toy --tgt fr", "train.fr"),
        ("mt --corpus pairs.yaml", "not a valid manifest"),
        ("mt --corpus nowhere", "no corpus at nowhere"),
    ],
)
def test_rejected_init_creates_nothing(tmp_path, arguments, message):
    write_toy_corpus(tmp_path / "toy", train=5)
    write_toy_corpus(tmp_path / "used/data/model", train=5)
    (tmp_path / "README.md").write_text("Mine.")
    (tmp_path / "pairs.yaml").write_text("- {en: Hi, de: Hallo}")
    snapshot = (project := Project(tmp_path)).take_snapshot()
    assert message in project.run("goldilex", "init", *arguments.split(), succeeds=False)
    assert project.take_snapshot() == snapshot


def test_init_combines_several_corpora_and_copies_their_sources(tmp_path):
    toy = write_toy_corpus(tmp_path / "toy", train=20)
    for name in ("a", "b", "c"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "pairs.tsv").write_text(f"The duck has {name}\tDie Ente hat {name}\n")
    sources = {"path": "*.tsv", "tag": "bt"}, {"path": "../c/pairs.tsv", "weight": 2}
    paths = [write_manifest(tmp_path / "b/more.yaml", *sources), toy, tmp_path / "a/pairs.tsv"]
    expected = load_splits(*paths)
    init.run(tmp_path / "mt", paths)
    for name in ("a", "b", "c", "toy"):
        shutil.rmtree(tmp_path / name)

    project = Project(tmp_path / "mt")
    assert load_params(project.directory / "params.yaml").corpus.path == "corpora/corpus.yaml"
    copy = load_splits(project.directory / "corpora/corpus.yaml")
    assert [source[1:] for source in copy.train] == [source[1:] for source in expected.train]
    assert copy.evaluation_sets == expected.evaluation_sets
    assert project.run("git", "status", "--porcelain") == ""
    assert_no_corpus_text_in_git(project)


def test_interrupted_init_removes_only_its_own_files(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "corpora").mkdir()
    corpus = write_toy_table(tmp_path / "corpora/toy.tsv")
    monkeypatch.setattr(creation, "_commit_files", interrupt)
    with pytest.raises(KeyboardInterrupt):
        init.run(tmp_path, [corpus])
    assert sorted(tmp_path.rglob("*")) == [corpus.parent, corpus]


def test_killed_init_can_be_retried_and_commits_no_text(tmp_path):
    write_toy_table(tmp_path / "toy.tsv")
    write_toy_table(tmp_path / "diary")
    project, arguments = Project(tmp_path), ["init", ".", "--corpus", "toy.tsv"]
    script = (
        "import os; from goldilex.cli.main import main; from goldilex.project import creation; "
        "creation._commit_files = lambda *_: os._exit(1); main()"
    )
    project.run("python", "-c", script, *arguments, succeeds=False)
    assert (tmp_path / "corpora/toy.tsv.dvc").is_file()
    project.run("goldilex", *arguments)
    assert project.run("git", "status", "--porcelain") == "?? diary\n"
    assert_no_corpus_text_in_git(project)
    assert "overwrites nothing" in project.run("goldilex", *arguments, succeeds=False)


def test_empty_params_file_gives_an_error_in_every_command(tmp_path):
    init.run(tmp_path, [])
    (project := Project(tmp_path)).run("sh", "-c", ": > params.yaml")
    project.commit()
    commands = "advise, check, diff HEAD, preset ci, scores, sweep, translate, update"
    for command in commands.split(","):
        output = project.run("goldilex", *command.split(), succeeds=False)
        assert output.startswith("error: ")
        assert "params.yaml" in output


def test_wheel_has_every_corpus_definition_and_preset():
    tracked = list_git_files(ROOT, "corpora/*.yaml", "presets")
    assert "corpora/multi30k.yaml" in tracked
    assert set(map(Path, tracked)) <= template.get_wheel_sources().keys()


def test_make_in_a_downloaded_zip(trained, tmp_path):
    for path, source in (template.get_wheel_sources() | {"Makefile": ROOT / "Makefile"}).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tmp_path / path)
    write_toy_corpus(tmp_path / "my corpus")
    (project := Project(tmp_path)).set_params()
    shutil.copytree(trained.directory / ".dvc/cache", tmp_path / ".dvc/cache")  # Avoids training.
    (tmp_path / ".venv").symlink_to(sys.prefix)
    output = project.run("make", "--old-file=.venv/ready", PYTHONPATH=str(tmp_path / "src"))
    assert "The model is in data/model" in output
    assert "Start a Goldilex project" in project.run("git", "log")
    assert_no_corpus_text_in_git(project)


@pytest.mark.parametrize("path", ["data/mine", "corpora/mine"])
def test_check_restores_a_missing_corpus_that_dvc_tracks(fresh, path):
    write_toy_corpus(fresh.directory / path, train=5)
    fresh.set_params({"corpus.path": path})
    fresh.run("sh", "-ec", f"dvc add {path}; dvc remote add -d store ../store; dvc push {path}")
    for name in (path, ".dvc/cache"):
        shutil.rmtree(fresh.directory / name)
    fresh.run("goldilex", "check")
    assert (fresh.directory / path / "train.en").is_file()


def test_second_clone_pulls_the_model_and_translates(project, tmp_path):
    project.run("dvc", "remote", "add", "--default", "store", tmp_path / "store")
    project.run("dvc", "push")
    project.commit()
    project.clone_to(tmp_path / "second").run("dvc", "pull", "data/model")
    translator = goldilex.Translator(tmp_path / "second/data/model")
    expected = (project.directory / "data/generated/decode/dev.hyp").read_text().splitlines()
    assert translator.translate(src for src, _ in generate_toy_pairs(50)) == expected
