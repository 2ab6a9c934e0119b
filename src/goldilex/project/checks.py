"""Validating a project's parameters and paths before any stage deletes or commits a file."""

import logging
import os
import shutil
from pathlib import Path

from goldilex.config.loading import PARAMS_PATH, read_yaml
from goldilex.config.params import Params, validate_params
from goldilex.config.train import NO_MODEL
from goldilex.corpus.inputs import list_input_paths
from goldilex.corpus.manifest import is_manifest
from goldilex.project import template
from goldilex.project.gitignore import add_ignore_rules
from goldilex.project.pinning import is_running_pinned_code
from goldilex.project.pipeline import list_outputs
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import replace_atomically

logger = logging.getLogger(__name__)

PATH_PARAMS = ("corpus.path", "train.init_from")
CORPUS_HASH_PATH = Path("data/generated/corpus.sha256")
GENERATED_DIRECTORIES = tuple(
    map(Path, ["data/generated", "data/model", "data/report", "data/sweep", "data/diff", "metrics"])
)


def check_project() -> Params:
    """Validate params.yaml in the working directory, and make Git ignore the inputs it names."""
    params = validate_params(read_yaml(PARAMS_PATH))
    check_input_paths(params)
    protect_inputs(params.corpus.path, params.train.init_from, Path.cwd(), edit_work_tree=True)
    if not is_running_pinned_code(Path.cwd()):
        logger.warning(
            "The installed Goldilex differs from the one that this project pins. "
            "`make` installs the pinned one, and `goldilex update` pins the installed one."
        )
    return params


def check_input_paths(params: Params) -> None:
    """DVC's own errors for these paths name no parameter."""
    _copy_shipped_definition(Path(params.corpus.path))
    for name, value in zip(PATH_PARAMS, (params.corpus.path, params.train.init_from), strict=True):
        if "://" in value:  # The message omits the URL, which may contain a token.
            raise GoldilexError(f"{name} must be a local path, not a URL; a manifest can list URLs")
        _require_outside_outputs(name, path := Path(value))
        if not (path.exists() or find_dvc_files(path) or _is_stage_output(path)):
            hint = "; DVC does not expand ~" if value.startswith("~") else ""
            raise GoldilexError(f"{name} must exist, and {path} does not{hint}")
    for path in list_input_paths(Path(params.corpus.path))[1:]:
        _require_outside_outputs("each source of corpus.path", path)


def protect_inputs(corpus_path: str, init_from: str, directory: Path, edit_work_tree: bool) -> None:
    """Make Git ignore the corpus, and the initial model, whose vocabulary is corpus text too."""
    for path in {*list_input_paths(Path(corpus_path), directory), Path(init_from)} - {NO_MODEL}:
        if is_manifest(directory / path):
            continue
        if add_ignore_rules(directory / path, directory, edit_work_tree) and edit_work_tree:
            logger.info("Added %s to .gitignore, so that no experiment commits it.", path)


def find_dvc_files(path: Path) -> list[Path]:
    """Find the .dvc files that track `path`, a directory above it, or files inside it."""
    candidates = [Path(f"{ancestor}.dvc") for ancestor in (path, *path.parents) if ancestor.name]
    return [file for file in (*candidates, *sorted(path.rglob("?*.dvc"))) if file.is_file()]


def _copy_shipped_definition(path: Path) -> None:
    """A project receives one of Goldilex's corpus manifests when corpus.path first names it."""
    original = template.ROOT / path
    if path.parent == Path("corpora") and is_manifest(original) and not path.exists():
        with replace_atomically(path) as temporary:
            shutil.copyfile(original, temporary)


def _require_outside_outputs(name: str, path: Path) -> None:
    # Both forms matter: a link in an output directory is deleted, and so is a link's target.
    for normalize in (os.path.abspath, os.path.realpath):
        input_path = Path(normalize(path))
        for directory in GENERATED_DIRECTORIES:
            output_path = Path(normalize(directory))
            if input_path.is_relative_to(output_path):
                destination = "data/my-corpus" if "corpus.path" in name else "models/first"
                raise GoldilexError(
                    f"{name} must be outside {directory}, which a run overwrites; "
                    f"copy {path} to a path such as {destination}"
                )
            if output_path.is_relative_to(input_path):
                raise GoldilexError(
                    f"{name} must be a directory of its own; {path} contains {directory}, "
                    "an output of the pipeline"
                )


def _is_stage_output(path: Path) -> bool:
    """A user's own stage may generate the corpus."""
    return any(map(path.is_relative_to, list_outputs()))
