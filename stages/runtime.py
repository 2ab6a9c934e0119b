"""The paths that stages share, and their entry point."""

import gc
import os
from collections.abc import Callable
from contextlib import ExitStack
from inspect import Parameter, signature
from pathlib import Path

from goldilex.config.fields import Section
from goldilex.config.loading import load_section
from goldilex.project.code_hash import CodeIndex
from goldilex.project.supervision import list_stage_processes, supervise_stage
from goldilex.utils.errors import GoldilexError, exit_on_error
from goldilex.utils.log import configure_logging
from goldilex.utils.openmp import limit_spin_wait

limit_spin_wait()  # Before a stage imports torch.

DATA, METRICS = Path("data"), Path("metrics")
# DVC deletes a stage's outputs before it runs, so they stay apart from paths such as data/train.
GENERATED = DATA / "generated"
SIDES = ("src", "tgt")

# In a sweep or a temporary experiment, the working directory is only a copy of the project.
PROJECT = Path(os.environ.get("GOLDILEX_PROJECT") or os.environ.get("DVC_ROOT", "."))
UNFINISHED = PROJECT / ".dvc/tmp/unfinished"

_DVC_STAGE = os.environ.get("DVC_STAGE")
# Listed before the slow imports, during which DVC may be killed.
_PROCESSES = list_stage_processes() if _DVC_STAGE else []


def get_code_hash(stage_name: str) -> str:
    """Hash the code and library versions of `stages.{stage_name}`. This needs no DVC."""
    return CodeIndex(Path.cwd()).compute_hash(stage_name)


def run(stage: Callable[..., None]) -> None:
    """Call `stage` with the sections of params.yaml that its parameter annotations name."""
    configure_logging()
    gc.freeze()
    gc.enable()
    with exit_on_error(), ExitStack() as stack:
        # Frozen objects are not finalized at exit: files that a stage opens on import would not
        # be flushed, and nanobind would report those of triton as leaks.
        stack.callback(gc.unfreeze)
        if _DVC_STAGE:
            stack.enter_context(supervise_stage(_DVC_STAGE, _PROCESSES))
        stage(*map(_load_argument, signature(stage).parameters.values()))


def _load_argument(parameter: Parameter) -> Section:
    if not (isinstance(parameter.annotation, type) and issubclass(parameter.annotation, Section)):
        raise GoldilexError(
            f"the stage's parameter `{parameter.name}` must be annotated with a section of "
            "params.yaml, such as goldilex.config.corpus.CorpusParams"
        )
    return load_section(parameter.annotation)
