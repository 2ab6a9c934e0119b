"""A temporary project that runs real Git and DVC commands."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
from ruamel.yaml import YAML

from goldilex.project.template import SHARED_FILES
from helpers import ROOT
from helpers.corpora import write_toy_corpus
from helpers.params import TINY, build_document

INTERNAL_PATHS = re.compile(
    r"\.git/(?!index|HEAD)|\.dvc/(cache|tmp)/|data/(sweep|diff)/|__pycache__"
)


class Project:
    def __init__(self, directory):
        self.directory = directory

    @classmethod
    def create(cls, directory):
        """Commit a copy of the pipeline and its code, and add an untracked toy corpus."""
        for name in ("stages", "src", "presets"):
            ignored = shutil.ignore_patterns("__pycache__", "*.egg-info")
            shutil.copytree(ROOT / name, directory / name, ignore=ignored)
        for name in SHARED_FILES:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name)
        project = cls(directory)
        project.set_params()
        project.run("git", "init", "-q")
        project.run("git", "config", "user.name", "Test")
        project.run("git", "config", "user.email", "test@example.org")
        project.commit()
        write_toy_corpus(directory / "my corpus")
        return project

    def set_params(self, overrides=None):
        YAML().dump(build_document({**TINY, **(overrides or {})}), self.directory / "params.yaml")

    def append_text(self, name, text):
        with (self.directory / name).open("a") as file:
            file.write(text)

    def create_branch(self, name, overrides=None):
        """Commit the work tree, with `overrides`, on a new branch."""
        self.run("git", "checkout", "-qb", name)
        self.set_params(overrides)
        self.commit()

    def clone_to(self, directory):
        self.run("git", "clone", "-q", ".", directory)
        clone = Project(directory)
        clone.run("git", "config", "user.name", "Colleague")
        clone.run("git", "config", "user.email", "colleague@example.org")
        return clone

    def take_snapshot(self):
        """Return the contents of the work tree, the index and HEAD, without logs and caches."""
        files = (path for path in self.directory.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files if not INTERNAL_PATHS.search(str(path))}

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "-qm", "Save")

    def start(self, *command, **variables):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, "DVC_NO_ANALYTICS": "1", **variables}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.directory, env=environment, **pipes)

    def run(self, *command, succeeds=True, **variables):
        with self.start(*command, **variables) as process:
            output = process.stdout.read()
        assert (process.returncode == 0) == succeeds, output
        assert "Traceback" not in output, output
        return output

    def list_executed_stages(self, *command):
        """Run `command`, and list the stages that it executed other than `check`."""
        return re.findall(r"Running stage '(?!check')(\w+)'", self.run(*command))

    def read_metrics(self, name):
        return json.loads((self.directory / f"metrics/{name}.json").read_text())

    def read_files(self, name):
        return {path.name: path.read_bytes() for path in (self.directory / name).iterdir()}


def wait_until(condition, timeout=300):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_no_corpus_text_in_git(project):
    """Search every object, since experiments are outside the branches."""
    command = (
        "git cat-file --batch-all-objects --batch | grep -acE '(duck|goat) has|(Ente|Ziege) hat'"
    )
    assert project.run("sh", "-c", command, succeeds=False).strip() == "0"
