"""Formatting parameter values for `dvc exp run -S`, which parses them with Hydra's grammar."""

import json
import re
import shlex
from collections.abc import Mapping

UNQUOTED_STRING = re.compile(
    r"(?!(?:null|true|false|inf|nan)$)[a-z][\w./-]*", re.ASCII | re.IGNORECASE
)


def format_experiment_command(overrides: Mapping[str, object]) -> str:
    """Return a shell command that runs the pipeline in the work tree with `overrides`."""
    options = (("-S", f"{name}={_format_value(value)}") for name, value in overrides.items())
    return shlex.join(["dvc", "exp", "run", *(word for option in options for word in option)])


def _format_value(value: object) -> str:
    if not isinstance(value, str):
        return json.dumps(value)
    if UNQUOTED_STRING.fullmatch(value):
        return value
    # A backslash is special only before a quotation mark, including the closing one.
    escaped = re.sub(r'(\\*)("|\Z)', lambda m: m[1] * 2 + (m[2] and '\\"'), value)
    return f'"{escaped}"'
