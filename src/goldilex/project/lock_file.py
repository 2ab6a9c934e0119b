"""DVC rewrites dvc.lock in place, so a kill at that moment leaves a file that it cannot parse."""

import logging
from pathlib import Path

from dvc.schema import COMPILED_LOCKFILE_SCHEMA
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from voluptuous import Invalid

from goldilex.utils.git import run_git

logger = logging.getLogger(__name__)

LOCK_PATH = Path("dvc.lock")
BACKUP_PATH = Path(".dvc/tmp/dvc.lock.invalid")


def repair_lock_file(directory: Path) -> None:
    """Restore Git's version of an invalid dvc.lock. DVC's run cache has every finished stage."""
    path = directory / LOCK_PATH
    if not path.is_file() or b"\n<<<<<<<" in (content := path.read_bytes()):
        return  # The user must resolve a merge conflict.
    try:
        COMPILED_LOCKFILE_SCHEMA(YAML(typ="safe").load(content))
    except YAMLError, Invalid:
        (directory / BACKUP_PATH).parent.mkdir(parents=True, exist_ok=True)
        path.move(directory / BACKUP_PATH)
        run_git(directory, "checkout-index", "--quiet", LOCK_PATH, check=False)
        logger.warning(
            "%s was invalid, as after an interruption, and has been reset. No results are lost, "
            "and the invalid file is now %s.",
            LOCK_PATH,
            BACKUP_PATH,
        )
