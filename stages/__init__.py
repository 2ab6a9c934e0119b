"""The stages of dvc.yaml. A module in this directory takes precedence over the installed one."""

import gc
import sys
from importlib.util import find_spec
from pathlib import Path

gc.disable()  # Until `run`: collections during the imports would take a second.

# An experiment runs in a copy of the project, and must import that copy's modules.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

if not (find_spec("goldilex") and find_spec("sacremoses")):
    sys.exit(f"error: Goldilex is not installed for {sys.executable}; run `. .venv/bin/activate`")

from goldilex.project.template import extend_import_paths

extend_import_paths(__path__)

from stages.runtime import DATA, GENERATED, METRICS, PROJECT, SIDES, UNFINISHED, get_code_hash, run

__all__ = ["DATA", "GENERATED", "METRICS", "PROJECT", "SIDES", "UNFINISHED", "get_code_hash", "run"]
