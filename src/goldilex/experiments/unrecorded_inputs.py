"""Finding edits to the corpus or the initial model that HEAD does not include."""

import json
import os
import shlex
from pathlib import Path

from goldilex.project.checks import find_dvc_files
from goldilex.project.workspace import Workspace, run_dvc
from goldilex.utils.git import run_git


def list_recording_commands(workspace: Workspace, input_paths: list[Path]) -> dict[Path, str]:
    """Map each tracked input that has such an edit to the shell command that records it."""
    commands = {}
    for input_path in input_paths:
        path = Path(os.path.relpath(input_path.resolve(), workspace.directory))
        if path.parts[:1] == (os.pardir,):
            continue
        dvc_files = list(map(str, find_dvc_files(path)))
        steps, git_paths = [], dvc_files or [str(path)]
        if dvc_files:
            targets = (name.removesuffix(".dvc") for name in dvc_files)
            status = run_dvc(workspace.directory, "data", "status", "--json", "--", *targets)
            if modified := json.loads(status).get("uncommitted", {}).get("modified"):
                steps.append(shlex.join(["dvc", "add", *map(os.path.normpath, modified)]))
        options = ["--no-optional-locks", "status", "--porcelain", "--untracked-files=no", "--"]
        pathspecs = [f":(literal){git_path}" for git_path in git_paths]
        if steps or run_git(workspace.directory, *options, *pathspecs):
            commands[path] = " && ".join([*steps, shlex.join(["git", "commit", *git_paths])])
    return commands
