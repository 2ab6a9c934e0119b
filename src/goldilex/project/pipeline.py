"""Reading the stage declarations in dvc.yaml, without the slow import of DVC."""

import re
from pathlib import Path
from typing import Any

import yaml

from goldilex.utils.errors import GoldilexError

PIPELINE_PATH = Path("dvc.yaml")


def read_stages(path: Path = PIPELINE_PATH) -> dict[str, dict[str, Any]]:
    try:
        return dict(yaml.load(path.read_bytes(), yaml.BaseLoader)["stages"])
    except yaml.YAMLError, KeyError, TypeError, ValueError:
        raise GoldilexError(f"{path} must be a DVC pipeline with a `stages` mapping") from None


def list_outputs(path: Path = PIPELINE_PATH) -> list[Path]:
    """List the paths that DVC deletes before it reruns their stages."""
    return [
        Path(stage.get("wdir", ""), entry if isinstance(entry, str) else next(iter(entry)))
        for stage in read_stages(path).values()
        for kind in ("outs", "metrics", "plots")
        for entry in stage.get(kind, ())
    ]


def get_param(document: Any, name: str) -> Any:
    """Return the value of a dotted `name` in params.yaml, or None if it is absent."""
    for key in name.split("."):
        document = document.get(key) if isinstance(document, dict) else None
    return document


def interpolate_params(text: str, document: Any) -> str:
    return re.sub(r"\$\{([\w.]+)\}", lambda match: str(get_param(document, match[1])), text)
