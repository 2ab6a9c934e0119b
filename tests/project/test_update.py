"""Updating a project that the real release 0.3.0 created, and one that pins a wheel."""

import shutil
import subprocess
import tarfile
from io import BytesIO
from pathlib import Path

import pytest

from goldilex.cli import init, update
from goldilex.config.params import load_params
from goldilex.project import migration, template
from goldilex.project.pipeline import read_stages
from goldilex.utils.errors import GoldilexError
from helpers import ROOT
from helpers.corpora import write_toy_corpus
from helpers.projects import Project

RELEASE_COMMIT = "438c7ec"  # Release 0.3.0.

USER_STAGE = """\
  count:
    cmd: python -m stages.count data/clean/train.src  # The user's comment.
    deps: [data/clean, src/goldilex/core, src/goldilex/counting.py, stages/count.py]
    outs: [data/count]

"""
USER_FILES = {
    "src/goldilex/counting.py": "def count_lines(path):\n    return len(open(path).readlines())\n",
    "stages/count.py": (
        "import sys\nfrom goldilex.counting import count_lines\nfrom stages import DATA\n"
        "(DATA / 'count').write_text(str(count_lines(sys.argv[1])))\n"
    ),
    "stages/stale.py": "from goldilex.core.files import read_lines\nread_lines('data/decode/a')\n",
    "docs/notes.md": "Notes.",
    "presets/mine.yaml": "train: {epochs: 2}",
}


def replace_text(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


@pytest.fixture(scope="module")
def original_project(tmp_path_factory):
    """A 0.3.0 project with the user's own files, and the results of its stages up to `count`."""
    archive = subprocess.run(["git", "archive", RELEASE_COMMIT], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("the Git history lacks release 0.3.0")
    directory = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as tar:
        tar.extractall(directory / "source")
    release = {"PYTHONPATH": str(directory / "source/src")}
    write_toy_corpus(directory / "toy", train=200)
    Project(directory).run("python", "-m", "goldilex", "init", "mt", "--corpus", "toy", **release)

    project = Project(directory / "mt")
    for name, text in USER_FILES.items():
        (project.directory / name).write_text(text)
    replace_text(project.directory / "dvc.yaml", "\nplots:\n", f"\n{USER_STAGE}plots:\n")
    replace_text(project.directory / "params.yaml", "epochs: 5 ", "epochs: 7 # My reason.")
    project.append_text("Makefile", "\nmine:\n\ttrue\n")
    project.run("dvc", "repro", "count", **release)
    project.commit()
    return project


@pytest.fixture
def old_project(original_project, tmp_path, monkeypatch):
    project = Project(shutil.copytree(original_project.directory, tmp_path / "mt"))
    monkeypatch.chdir(project.directory)
    return project


def test_migration_keeps_parameters_stages_modules_and_results(old_project):
    cleaned, metrics = old_project.read_files("data/clean"), old_project.read_files("metrics")
    output = old_project.run("goldilex", "update")
    assert "stages/stale.py:1: goldilex.core.files no longer exists" in output
    assert "read_lines is in goldilex.utils.files" in output
    assert "stages/stale.py:2: data/decode is now data/generated/decode" in output
    assert "merge Makefile.new" in output
    assert Path("Makefile").read_text().endswith("true\n")

    old_project.commit()
    [wheel] = Path("vendor").iterdir()
    expected = {*map(str, template.get_project_templates()), *USER_FILES, str(wheel)}
    expected |= {"params.yaml", "requirements.txt", "constraints.txt", "Makefile.new", "LICENSE"}
    expected |= {"corpora/toy.dvc", "dvc.lock", "metrics/clean.json"}
    assert set(old_project.run("git", "ls-files").splitlines()) == expected
    assert {name: Path(name).read_text() for name in USER_FILES} == USER_FILES
    assert load_params().train.epochs == 7
    assert "# My reason." in Path("params.yaml").read_text()
    assert "# The user's comment." in Path("dvc.yaml").read_text()
    assert old_project.read_files("metrics") == metrics
    assert old_project.read_files("data/generated/clean") == cleaned

    shutil.rmtree("data/generated/clean")
    old_project.run("dvc", "checkout", "clean")
    assert old_project.read_files("data/generated/clean") == cleaned
    assert "count" in old_project.list_executed_stages("dvc", "repro", "count")
    assert Path("data/count").read_text() == "200"
    old_project.append_text("src/goldilex/counting.py", "# An edit.\n")
    assert old_project.list_executed_stages("dvc", "repro", "count") == ["count"]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("src/goldilex/core/files.py", "import csv", "import csv, os", "core/files.py"),
        ("stages/train.py", "import ", "import  ", "stages/train.py"),
        ("dvc.yaml", "-m stages.decode", "-O -m stages.decode", "dvc.yaml:decode"),
        ("dvc.yaml", "  count:", "  check:", "dvc.yaml:check"),
    ],
)
def test_migration_stops_if_copied_code_was_edited(old_project, name, old, new, message):
    replace_text(Path(name), old, new)
    old_project.commit()
    snapshot = old_project.take_snapshot()
    with pytest.raises(GoldilexError, match=message):
        update.run()
    assert old_project.take_snapshot() == snapshot


def test_migration_leaves_a_corpus_in_a_former_output_directory(old_project):
    replace_text(Path("params.yaml"), "corpora/toy", "data/download")
    corpus = old_project.read_files("data/download")
    update.run()
    assert old_project.read_files("data/download") == corpus
    assert Path("data/generated/clean/train.src").is_file()


def test_migration_keeps_an_edited_pyproject_and_reports_it(old_project, caplog):
    old_project.append_text("pyproject.toml", "# An edit.\n")
    update.run()
    assert Path("pyproject.toml").read_text().endswith("# An edit.\n")
    assert "list libraries in requirements.txt" in caplog.text


def test_interrupted_migration_can_be_repeated(old_project, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(migration, "remove_copied_files", interrupt)
        with pytest.raises(KeyboardInterrupt):
            update.run()
    pipeline = Path("dvc.yaml").read_text()
    update.run()
    assert Path("dvc.yaml").read_text() == pipeline
    assert [path.name for path in Path("src/goldilex").iterdir()] == ["counting.py"]
    expected = ["data/generated/clean", "src/goldilex/counting.py", "stages/count.py"]
    assert read_stages()["count"]["deps"] == [*expected, "data/generated/code/count"]


def test_update_to_the_same_release_keeps_edits_and_restores_missing_parts(tmp_path, monkeypatch):
    init.run(tmp_path, [])
    monkeypatch.chdir(tmp_path)
    project = Project(tmp_path)
    for name in ("Makefile", "README.md", "requirements.txt", "constraints.txt"):
        project.append_text(name, "s3fs\n")
    replace_text(Path("dvc.yaml"), "-m stages.decode", "-O -m stages.decode")
    project.commit()
    snapshot = project.take_snapshot()
    lines = Path("params.yaml").read_text().splitlines(keepends=True)
    Path("params.yaml").write_text("".join(line for line in lines if "  min_count:" not in line))
    Path("models/none").unlink()
    update.run()
    index = tmp_path / ".git/index"
    assert project.take_snapshot() | {index: b""} == snapshot | {index: b""}
