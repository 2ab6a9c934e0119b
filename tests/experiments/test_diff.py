"""Metric diffs on real branches of a temporary repository."""

import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from dvc.config import Config
from markdown_it import MarkdownIt

from goldilex.cli.diff import require_no_regression
from goldilex.evaluation.translations import TranslatedSplit
from goldilex.experiments.checkout import Checkout
from goldilex.experiments.preset_overrides import find_preserved_params
from goldilex.experiments.results import (
    RunResult,
    sample_changed_translations,
)
from goldilex.experiments.revisions import compare_revisions
from goldilex.project.workspace import Workspace
from goldilex.reporting.markdown import Diff, render_diff
from goldilex.utils.errors import GoldilexError
from helpers import ROOT
from helpers.corpora import generate_toy_pairs
from helpers.params import TINY, nest_params
from helpers.projects import Project, assert_no_corpus_text_in_git

WORKFLOW = yaml.safe_load((ROOT / ".github/workflows/diff.yml").read_text())


@pytest.fixture
def project(project):
    """The trained project as the branch `main`, with its parameters as the `ci` preset."""
    (project.directory / "presets/ci.yaml").write_text(yaml.safe_dump(nest_params(TINY)))
    project.run("git", "branch", "-M", "main")
    project.commit()
    return project


def test_changed_parameter_overrides_the_preset(project):
    project.create_branch("short", {"train.epochs": 1})  # Its author reran nothing.
    (project.directory / "staged").write_text("in the index")
    project.run("git", "add", "staged")
    project.set_params({"decode.beam": 2})
    before = project.take_snapshot()
    output = project.run(
        "goldilex", "diff", "main", "--fail-below", "--seeds", "1", "2", succeeds=False
    )
    assert "| `train.epochs` | `8` | `1` |" in output
    assert "decode.beam" not in output
    assert "means over seeds: 2 before, and 2 after" in output
    assert "| Kept pairs | 1,500 | 1,500 |  |  |" in output
    assert ", significant" in output
    assert "error: dev BLEU fell by" in output
    assert "hat die" not in output  # The corpus is private.
    assert project.take_snapshot() == before
    assert_no_corpus_text_in_git(project)


def test_workflow_reports_no_change_in_a_docs_only_pull_request(project, tmp_path):
    (project.directory / "README.md").write_text("Words.")
    project.create_branch("docs")
    project.run("git", "checkout", "-q", "-b", "merge", "main")
    project.run("git", "merge", "--no-ff", "-qm", "Merge", "docs")
    # As GitHub checks it out, and restores its cache.
    project.run("git", "clone", "-q", "--depth=2", project.directory.as_uri(), tmp_path / "runner")
    runner = Project(tmp_path / "runner")
    for name in (".dvc/cache", "my corpus"):
        (project.directory / name).rename(runner.directory / name)
    (runner.directory / ".venv").symlink_to(sys.prefix)

    files = {name: str(tmp_path / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    for step in WORKFLOW["jobs"]["diff"]["steps"]:
        if step.get("run", "make").split()[0] != "make":
            runner.run("bash", "-ec", step["run"], **files)
    assert Path(files["GITHUB_STEP_SUMMARY"]).read_text().startswith("### Goldilex: no change\n")
    head_log = (runner.directory / "data/diff/head.log").read_text()
    assert re.findall(r"Running stage '(\w+)'", head_log) == ["check"]


def test_failed_run_reports_the_cause_and_keeps_the_output_file(project):
    script = project.directory / "stages/decode.py"
    script.write_text("raise SystemExit('error: broken')")
    project.create_branch("broken")
    (report := project.directory / "report.md").write_text("An earlier report.")
    for base, message in {
        "main": "the head failed: broken",
        "nowhere": "no commit nowhere",
    }.items():
        command = ["goldilex", "diff", base, "--as-committed", "-o", report]
        assert message in project.run(*command, succeeds=False)
        assert report.read_text() == "An earlier report."


def test_tracked_corpus_is_pulled_from_a_relative_remote(project, tmp_path):
    (project.directory / "my corpus").rename(project.directory / "data/mine")
    project.set_params({"corpus.path": "data/mine"})
    (project.directory / "stages/clean.py").write_text("raise KeyError('the corpus was read')")
    project.run("sh", "-ec", "dvc add data/mine; dvc remote add -d store ../store; dvc push")
    project.commit()
    project.run("git", "clone", "-q", ".", tmp_path / "second")
    output = Project(tmp_path / "second").run(
        "goldilex", "diff", "HEAD", "--as-committed", succeeds=False
    )
    assert "the base failed: KeyError: 'the corpus was read'" in output


def test_base_without_a_pipeline(project):
    empty = project.run("sh", "-c", "git commit-tree -m Nothing $(git mktree </dev/null)").strip()
    output = project.run("goldilex", "diff", empty, "main", "--fail-below")
    assert "the base has no pipeline" in output
    assert "| Kept pairs |  | 1,500 |" in output
    assert f"| Dev BLEU |  | {project.read_metrics('bleu')['dev']['bleu']:.2f} | " in output


def test_preset_step_limit_does_not_cancel_a_change_of_epochs():
    before = {"train.epochs": 5, "train.max_steps": None, "decode.beam": 4}
    preserved = find_preserved_params(before, before | {"train.epochs": 6})
    assert preserved == {"train.epochs", "train.max_steps"}


def build_result(translations, public=True):
    return RunResult(
        "de", public, {"dev": TranslatedSplit(["a", "b"], [["r"] * 2], translations)}, {}
    )


def test_result_of_release_0_3_0_is_read_from_its_output_directories(project):
    expected = RunResult.load(project.directory)
    for name in ("clean", "decode"):
        (project.directory / "data/generated" / name).rename(project.directory / "data" / name)
    shutil.rmtree(project.directory / "data/generated")
    assert RunResult.load(project.directory) == expected


def test_only_public_text_is_quoted():
    before, after = ["x", "y"], ["x", "z"]
    assert sample_changed_translations(build_result(before), build_result(after)) == [
        ("b", "r", "y", "z")
    ]
    assert (
        sample_changed_translations(build_result(before, public=False), build_result(after)) == []
    )
    assert (
        sample_changed_translations(build_result(before), build_result(after, public=False)) == []
    )


class StubRevision:
    """It translates the toy pairs in `lines`, with an error at each match of `bad_words`."""

    name, has_pipeline = "stub", True

    def __init__(self, bad_words, lines=slice(0, 100)):
        self.bad_words, self.pairs, self.seeds = bad_words, generate_toy_pairs(200)[lines], []

    def read_params(self):
        return {"train.seed": 1}

    def prepare_inputs(self):
        pass

    def run(self, seed):
        self.seeds.append(seed)
        sources, references = map(list, zip(*self.pairs, strict=True))
        translations = [re.sub(self.bad_words, "x", line) for line in references]
        split = TranslatedSplit(sources, [references], translations)
        return RunResult("de", False, {"dev": split, "test": split}, {})


def test_leading_revision_is_repeated_and_a_changed_dev_set_hides_no_regression():
    base, head = StubRevision("Kuh"), StubRevision("Kuh|die", slice(150, 49, -1))
    diff = compare_revisions(base, head, None, [], "chrf")
    assert (base.seeds, head.seeds) == ([None, 2, 3, 4], [None])
    assert "scored on the 50 lines that they share" in render_diff(diff, "")
    with pytest.raises(GoldilexError, match="dev chrF fell by"):
        require_no_regression(diff, tolerance=0)
    require_no_regression(diff, tolerance=50)


def test_small_change_is_inconclusive():
    diff = compare_revisions(StubRevision("Kuh"), StubRevision("Eule"), None, [1, 2], "bleu")
    assert re.match(r"### Goldilex: dev BLEU \S+, inconclusive\n", render_diff(diff, ""))
    require_no_regression(diff, tolerance=0)


def test_check_fails_if_the_revisions_share_too_few_lines():
    base, head = StubRevision("Kuh"), StubRevision("Kuh", slice(90, 200))
    diff = compare_revisions(base, head, None, [], "bleu")
    assert "not comparable" in render_diff(diff, "")
    with pytest.raises(GoldilexError, match="share fewer than 30 lines"):
        require_no_regression(diff, tolerance=0)


@pytest.mark.parametrize("text", ["@ann | #1 <b>", "`` ` @ann", "a\n```\n@ann", "\\| @ann\r```"])
def test_text_cannot_inject_markup_or_mentions(text):
    markdown = render_diff(Diff({text: (text, text)}, ({}, {}), {}, [(text,) * 4]), "")
    blocks = MarkdownIt("commonmark").enable("table").parse(markdown)
    tokens = [token for block in blocks for token in block.children or [block]]
    kinds = [token.type for token in tokens if "@ann" in token.content]
    assert kinds == ["code_inline"] * 3 + ["fence"]


def test_no_job_that_a_fork_can_run_has_a_write_token():
    assert WORKFLOW[True] == "pull_request"  # To YAML 1.1, `on` is true.
    assert WORKFLOW["jobs"]["diff"]["permissions"] == {"contents": "read"}
    assert "head.repo.full_name == github.repository" in WORKFLOW["jobs"]["comment"]["if"]


def test_each_revision_reads_its_own_corpus_and_an_unrecorded_edit_is_reported(project):
    corpus = project.directory / "data/raw/toy"
    corpus.parent.mkdir()
    (project.directory / "my corpus").rename(corpus)
    project.set_params({"corpus.path": str(corpus)})
    project.run("dvc", "add", "data/raw")
    project.commit()
    for language in ("en", "de"):  # Cleaning drops a duplicate, so nothing is retrained.
        text = (corpus / f"train.{language}").read_text()
        project.append_text(corpus / f"train.{language}", text.splitlines(keepends=True)[0])

    output = project.run("goldilex", "diff", "HEAD", "--as-committed")
    assert "### Goldilex: an edit is not recorded" in output
    command = "dvc add data/raw && git commit data/raw.dvc"
    assert f"\n    {command}\n" in output
    project.run("sh", "-c", f"{command} -m Edit")
    # An experiment is compared as committed, and DVC stores it as a ref.
    project.run("git", "update-ref", "refs/exps/ab/cdef/earlier", "HEAD^")
    output = project.run("goldilex", "diff", "earlier")
    assert "as committed" in output
    assert "### Goldilex: the translations are the same" in output
    assert "not recorded" not in output
    assert "train: 1,501 pairs" in (project.directory / "data/diff/head.log").read_text()


def test_checkout_has_submodules_and_resolved_remote_paths(fresh, tmp_path, monkeypatch):
    library = Project(tmp_path / "library")
    library.directory.mkdir()
    (library.directory / "file").write_text("committed")
    library.run("git", "init", "-q")
    library.run("git", "config", "user.name", "Test")
    library.run("git", "config", "user.email", "test@example.org")
    library.commit()
    fresh.run("git", "-c", "protocol.file.allow=always", "submodule", "add", library.directory)
    fresh.run("git", "commit", "-qm", "Add a submodule")
    fresh.append_text("library/file", " and edited")
    fresh.append_text(
        ".dvc/config", "['remote \"a\"']\nurl = ssh://127.0.0.1/a\nkeyfile = ../key\n"
    )

    monkeypatch.chdir(fresh.directory)
    workspace = Workspace()
    committed = Checkout.from_commit(workspace, workspace.resolve_commit("HEAD"), tmp_path / "a")
    edited = Checkout.from_work_tree(workspace, tmp_path / "b")
    assert (committed.directory / "library/file").read_text() == "committed"
    assert (edited.directory / "library/file").read_text() == "committed and edited"
    config = Config(committed.directory / ".dvc", validate=False)
    assert config["remote"]["a"]["keyfile"] == str(fresh.directory / "key")
    assert config["cache"]["dir"] == str(fresh.directory / ".dvc/cache")


def test_sha256_repository_is_rejected_with_the_cause(tmp_path, monkeypatch):
    (tmp_path / "dvc.yaml").write_bytes((ROOT / "dvc.yaml").read_bytes())
    Project(tmp_path).run("git", "init", "-q", "--object-format=sha256")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GoldilexError, match="objectFormat=sha256"):
        Workspace()


def test_token_in_a_parameter_is_redacted():
    change = "https://ann:SECRET@127.0.0.1/a", "https://127.0.0.1/a?token=SECRET"
    markdown = render_diff(Diff({"corpus.path": change}, ({}, {}), {}, []), "")
    assert markdown.count("127.0.0.1/a") == 2
    assert "SECRET" not in markdown


def test_steps_time_out_before_their_job():
    job = WORKFLOW["jobs"]["diff"]
    [diff_step] = (step for step in job["steps"] if "goldilex diff" in step.get("run", ""))
    total = sum(step.get("timeout-minutes", 0) for step in job["steps"])
    assert diff_step["timeout-minutes"] <= total < job["timeout-minutes"]
