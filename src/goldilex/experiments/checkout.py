"""A private clone of the project, which shares its DVC cache.

`dvc exp run --temp` is no substitute: it stashes the work tree as each run starts, picks up edits
made between runs, and cannot find an untracked corpus.
"""

import json
import os
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from dvc.config import Config, ConfigError

from goldilex.config.editing import write_yaml
from goldilex.config.loading import PARAMS_PATH
from goldilex.corpus.manifest import is_manifest
from goldilex.project.gitignore import add_ignore_rules
from goldilex.project.workspace import Workspace, run_dvc
from goldilex.utils.errors import GoldilexError
from goldilex.utils.git import get_git_environment, get_git_identity, list_git_files, run_git

# Files that a run may need before they are added to Git.
UNTRACKED_INPUTS = ("src", "stages", "params.yaml", "dvc.yaml", "*.dvc", "*.gitignore")
GITLINK_MODE = "160000"
NAME_HASH_LENGTH = 5


@dataclass(frozen=True)
class Checkout:
    workspace: Workspace
    root: Path  # Mirrors the file system's root, so that a path such as `../corpus` resolves.

    @property
    def directory(self) -> Path:
        return self._mirror_path(self.workspace.directory)

    @property
    def repository_root(self) -> Path:
        return self._mirror_path(self.workspace.repository_root)

    @classmethod
    def from_commit(cls, workspace: Workspace, commit: str, root: Path) -> Self:
        checkout = cls._clone(workspace, commit, root)
        run_git(checkout.repository_root, "checkout-index", "--all")
        _clone_submodules(workspace.repository_root, checkout.repository_root)
        return checkout

    @classmethod
    def from_work_tree(cls, workspace: Workspace, root: Path) -> Self:
        checkout = cls._clone(workspace, workspace.resolve_commit("HEAD"), root)
        _clone_submodules(workspace.repository_root, checkout.repository_root)
        tracked = list_git_files(workspace.directory, "--recurse-submodules", ":/")
        untracked = list_git_files(
            workspace.directory, "-o", "--exclude-standard", *UNTRACKED_INPUTS
        )
        for source in map(Path, tracked + untracked):
            if source.is_file() or source.is_symlink():
                destination = Path(os.path.normpath(checkout.directory / source))
                destination.parent.mkdir(parents=True, exist_ok=True)
                destination.unlink(missing_ok=True)
                shutil.copy2(source, destination, follow_symlinks=False)
        return checkout

    @classmethod
    def _clone(cls, workspace: Workspace, commit: str, root: Path) -> Self:
        checkout = cls(workspace, root)
        _clone_repository(workspace.repository_root, checkout.repository_root, commit)
        for key, value in get_git_identity(workspace.directory).items():
            run_git(checkout.repository_root, "config", key, value)
        checkout._configure_dvc()
        return checkout

    def _configure_dvc(self) -> None:
        """Copy the project's DVC configuration, with the relative paths that DVC has resolved."""
        original = self.workspace.directory / ".dvc"
        try:
            # The round trip converts DVC's path types, which it would write as relative again.
            values = json.loads(json.dumps(Config(original, validate=False)))
        except ConfigError as error:
            raise GoldilexError(f"{original}: {error}") from None
        values["cache"].setdefault("dir", str(original / "cache"))
        values["exp"]["auto_push"] = False
        with Config(self.directory / ".dvc", validate=False).edit("local", validate=False) as local:
            local.update(values)

    def copy_input(self, path: Path) -> None:
        """Make a corpus or model of the work tree available at `path`, and keep it out of Git."""
        if not path.is_absolute():
            self._copy_relative_path(path)
        if not is_manifest(path):
            add_ignore_rules(self.directory / path, self.directory, edit_work_tree=True)
            # `dvc exp apply` stashes every file that is not ignored.
            add_ignore_rules(path, self.workspace.directory, edit_work_tree=False)

    def _copy_relative_path(self, path: Path) -> None:
        destination = Path(os.path.normpath(self.directory / path))
        if not destination.is_relative_to(self.root):
            raise GoldilexError(f"{path} points above the root directory")
        destination = destination.resolve()
        if not destination.is_relative_to(self.root):
            return  # A symbolic link points to the original.
        destination.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            shutil.copytree(path, destination, copy_function=shutil.copyfile, dirs_exist_ok=True)
        else:
            shutil.copyfile(path, destination)

    def write_params(self, document: object) -> None:
        path = self.directory / PARAMS_PATH
        path.unlink(missing_ok=True)  # It may be a symbolic link to a file of the user's.
        write_yaml(path, document)

    def copy_to(self, root: Path) -> Self:
        shutil.copytree(self.root, root, symlinks=True)
        return replace(self, root=root)

    def remove(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)

    def get_environment(self) -> dict[str, str]:
        return get_git_environment() | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "GOLDILEX_PROJECT": str(self.workspace.directory),  # It stores interrupted runs.
            "DVC_SITE_CACHE_DIR": str(self.root / ".dvc-site"),
        }

    def run_dvc(self, *arguments: str) -> str:
        return run_dvc(self.directory, *arguments, environment=self.get_environment())

    def get_experiment_ref(self) -> str:
        """Return the Git ref of the only experiment that has run in this clone."""
        return run_git(self.directory, "for-each-ref", "--format=%(refname)", "refs/exps/??/*/*")

    def publish_experiment(self, label: str) -> str:
        """Fetch that experiment into the user's repository, and return its name.

        The name ends in a hash of its files, so a repeated run does not appear twice.
        """
        ref = self.get_experiment_ref()
        baseline, tree = run_git(self.directory, "rev-parse", f"{ref}^", f"{ref}^{{tree}}").split()
        name = f"{label}-" + f"{int(baseline, 16) ^ int(tree, 16):040x}"[:NAME_HASH_LENGTH]
        refspec = f"+{ref}:{ref.rpartition('/')[0]}/{name}"
        options = ["--quiet", "--no-write-fetch-head", "--no-auto-gc", "--no-tags"]
        options.append("--no-recurse-submodules")
        run_git(self.workspace.directory, "fetch", *options, self.repository_root, refspec)
        return name

    def _mirror_path(self, path: Path) -> Path:
        return self.root / path.relative_to(path.anchor)


def _clone_repository(source: Path, destination: Path, commit: str) -> None:
    """Create a clone whose HEAD and index are `commit`, and whose work tree is empty."""
    run_git(source, "clone", "--quiet", "--shared", "--no-checkout", source, destination)
    run_git(destination, "fetch", "--quiet", "origin", commit)  # A shallow source shares nothing.
    run_git(destination, "update-ref", "--no-deref", "HEAD", commit)
    run_git(destination, "read-tree", commit)
    run_git(destination, "remote", "remove", "origin")


def _clone_submodules(source: Path, destination: Path) -> None:
    """Check out each submodule that the user has initialized, from the user's copy of it."""
    for entry in list_git_files(destination, "--stage"):
        attributes, _, name = entry.partition("\t")
        mode, commit, _ = attributes.split()
        if mode != GITLINK_MODE:
            continue
        (destination / name).mkdir(parents=True, exist_ok=True)
        if (source / name / ".git").exists():
            _clone_repository(source / name, destination / name, commit)
            run_git(destination / name, "checkout-index", "--all")
            _clone_submodules(source / name, destination / name)
