"""Moving the project in the working directory to the running release of Goldilex.

Only unedited files are replaced or removed, and every step is idempotent, so an interrupted
update can be repeated.
"""

import logging
from pathlib import Path
from typing import Any

from goldilex.config.editing import read_sections, serialize_yaml
from goldilex.config.loading import PARAMS_PATH, read_yaml
from goldilex.config.params import validate_params
from goldilex.corpus.inputs import list_input_paths
from goldilex.project import migration, pinning, template
from goldilex.project.baseline import Baseline, has_copied_library
from goldilex.project.default_params import add_missing_params
from goldilex.project.pipeline import PIPELINE_PATH, read_stages
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import replace_atomically
from goldilex.utils.git import run_git

logger = logging.getLogger(__name__)

# After an edit these belong to the user, and this release's version is of no use beside them.
USER_OWNED_FILES = (Path("README.md"), Path(".dvc/config"))
IGNORE_FILES = (Path(".gitignore"), Path(".dvcignore"), Path(".dvc/.gitignore"))


def update_project() -> None:
    directory = Path.cwd()
    if directory.resolve() == template.ROOT:
        raise GoldilexError("this is a clone of Goldilex, not a project; update it with Git")
    baseline, is_migration = Baseline.load(directory), has_copied_library(directory)
    document = read_sections()
    added_params = add_missing_params(document)
    params = validate_params(document)
    conflicts = migration.find_edited_code(baseline) if is_migration else []
    pipeline = _merge_pipeline(baseline, is_migration, conflicts)
    if conflicts:
        raise GoldilexError(
            f"nothing was changed, because updating would discard edits to {', '.join(conflicts)}; "
            "move that code to stages or modules of your own, and restore the originals"
        )

    wheel_path, wheel = pinning.build_wheel()
    contents = _merge_templates(baseline) | {PIPELINE_PATH: pipeline}
    contents |= _format_pins(baseline, wheel_path) | {wheel_path: wheel}
    if added_params:
        contents[PARAMS_PATH] = serialize_yaml(document)
    for path, content in contents.items():
        if _read_if_present(path) != content:
            with replace_atomically(path) as temporary:
                temporary.write_bytes(content)
    for old_wheel in {*pinning.WHEEL_DIRECTORY.glob(pinning.WHEEL_PATTERN)} - {wheel_path}:
        old_wheel.unlink()
    if added_params:
        logger.info("Added %s to params.yaml.", ", ".join(added_params))

    if is_migration:
        input_paths = [*list_input_paths(Path(params.corpus.path)), Path(params.train.init_from)]
        migration.move_outputs(input_paths)
        kept_paths = {*template.get_project_templates(), *contents, *input_paths}
        kept_paths |= {
            Path(name)
            for name in baseline.names
            if name.startswith("corpora/") and name.encode() in pipeline
        }
        migration.remove_copied_files(baseline, kept_paths)
        migration.warn_about_user_code()


def _merge_templates(baseline: Baseline) -> dict[Path, bytes]:
    contents = {}
    for path, source in template.get_project_templates().items():
        current, shipped = _read_if_present(path), source.read_bytes()
        if path == PIPELINE_PATH or current == shipped:
            continue
        if not path.exists() or baseline.contains(path, current):
            contents[path] = shipped
        elif path in IGNORE_FILES:
            contents[path] = _append_missing_rules(current, shipped, baseline, path)
        elif path not in USER_OWNED_FILES and not baseline.contains(path, shipped):
            new_path = Path(f"{path}.new")
            if new_path.exists() and new_path.read_bytes() != shipped:
                raise GoldilexError(f"{new_path} exists; merge it into {path} and delete it first")
            contents[new_path] = shipped
            logger.warning("%s has edits, so it is kept; merge %s into it.", path, new_path)
    return contents


def _append_missing_rules(current: bytes, shipped: bytes, baseline: Baseline, path: Path) -> bytes:
    lines = current.splitlines()
    missing = [line for line in shipped.splitlines() if line not in lines and line[:1] not in b"#"]
    if baseline.contains(path, shipped) or not missing:
        return current
    return b"\n".join([*lines, b"", *missing, b""])


def _format_pins(baseline: Baseline, wheel_path: Path) -> dict[Path, bytes]:
    requirements = _read_if_present(pinning.REQUIREMENTS_PATH).decode()
    path, current = pinning.CONSTRAINTS_PATH, _read_if_present(pinning.CONSTRAINTS_PATH)
    constraints = pinning.format_constraints(
        "" if baseline.contains(path, current) else current.decode()
    ).encode()
    if current not in (b"", constraints) and run_git(Path(), "status", "--porcelain", path):
        raise GoldilexError(f"the update replaces the versions in {path}, so commit it first")
    return {
        path: constraints,
        pinning.REQUIREMENTS_PATH: pinning.format_requirements(wheel_path, requirements).encode(),
    }


def _merge_pipeline(baseline: Baseline, is_migration: bool, conflicts: list[str]) -> bytes:
    """Return the new dvc.yaml with the user's stages. Append conflicting stages to `conflicts`."""
    shipped_path = template.ROOT / PIPELINE_PATH
    content = PIPELINE_PATH.read_bytes()
    if baseline.contains(PIPELINE_PATH, content) or content == shipped_path.read_bytes():
        return shipped_path.read_bytes()
    read_stages()  # It reports a malformed file.
    current, merged = read_yaml(PIPELINE_PATH), read_yaml(shipped_path)
    for name, stage in current["stages"].items():
        key, shipped = f"{PIPELINE_PATH}:{name}", merged["stages"].get(name)
        if stage == shipped or baseline.contains(key, stage):
            continue
        if shipped is not None and not baseline.contains(key, shipped):
            conflicts.append(key)
        merged["stages"][name] = migration.migrate_stage(stage, baseline) if is_migration else stage
    _merge_top_level_keys(current, merged, baseline, is_migration)
    return content if merged == read_yaml(PIPELINE_PATH) else serialize_yaml(merged)


def _merge_top_level_keys(
    current: Any, merged: Any, baseline: Baseline, is_migration: bool
) -> None:
    for key in [key for key in current if key != "stages"]:
        value = migration.rewrite_paths(current[key]) if is_migration else current[key]
        if key != "plots":
            merged[key] = value
            continue
        merged[key] += [
            plot
            for plot in value
            if plot not in merged[key] and not baseline.contains(f"{PIPELINE_PATH}#plots", plot)
        ]


def _read_if_present(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""
