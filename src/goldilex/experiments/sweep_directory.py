"""data/sweep, which has a directory for each sweep and a copy of the latest one's main files."""

import re
import shutil
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from goldilex.reporting.comparison import Comparison
from goldilex.reporting.exports import write_exports
from goldilex.reporting.figures import render_figures
from goldilex.reporting.page import write_page
from goldilex.reporting.provenance import Provenance
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import read_json, replace_atomically, write_lines

SWEEP_DIRECTORY = Path("data/sweep")
LOG_DIRECTORY = SWEEP_DIRECTORY / "logs"
LATEST_FILES = ("index.html", "results.json", "figures/bleu.svg")


def select_sweep_name(requested_name: str | None) -> str:
    name = f"{datetime.now():%Y-%m-%d-%H%M%S}" if requested_name is None else requested_name
    if not re.fullmatch(r"\w[\w-]{0,99}", name) or name.lower() == LOG_DIRECTORY.name:
        raise GoldilexError(f"--name takes letters, digits, - and _, and cannot be {name!r}")
    if (path := SWEEP_DIRECTORY / name).exists():
        raise GoldilexError(f"{path} already exists; delete it or choose another --name")
    return name


def save_sweep(comparisons: list[Comparison], provenance: Provenance, failed: list[str]) -> Path:
    """Return the sweep's directory, which is not created if `comparisons` is empty."""
    directory = SWEEP_DIRECTORY / str(provenance.name)
    if comparisons:
        with replace_atomically(directory) as temporary:
            write_exports(temporary, comparisons, provenance, failed)
            write_lines(temporary / "experiments.txt", provenance.experiments)
            figures = render_figures(comparisons, temporary / "figures")
            write_page(temporary / "index.html", comparisons, figures, provenance, failed)
    for path in map(directory.joinpath, LATEST_FILES):
        # An earlier sweep's file must not be mistaken for this one's.
        (SWEEP_DIRECTORY / path.name).unlink(missing_ok=True)
        if path.exists():
            shutil.copy(path, SWEEP_DIRECTORY)
    return directory


def read_sweeps() -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each sweep's name and results, the oldest first."""
    for path in sorted(SWEEP_DIRECTORY.glob("*/results.json"), key=lambda p: p.stat().st_mtime):
        yield path.parent.name, read_json(path)
