"""`goldilex preset NAME`: write a named set of values into params.yaml, keeping its comments."""

import json

from goldilex.config.editing import (
    apply_overrides,
    flatten_params,
    read_preset,
    read_sections,
    write_yaml,
)
from goldilex.config.loading import PARAMS_PATH
from goldilex.config.params import validate_params
from goldilex.project import template
from goldilex.project.discovery import require_project
from goldilex.utils.urls import redact_urls


def run(name: str) -> None:
    overrides = read_preset(name, template.ROOT / "presets", require_project() / "presets")
    original = read_sections()
    document = apply_overrides(original, overrides)
    validate_params(document)
    write_yaml(PARAMS_PATH, document)
    old_values = flatten_params(original)
    for key, new_value in overrides.items():
        if (old_value := old_values.get(key)) != new_value:
            print(f"{key}: {_format_value(old_value)} -> {_format_value(new_value)}")
    print(f"{PARAMS_PATH} now has the {name} preset.")


def _format_value(value: object) -> str:
    return redact_urls(json.dumps(value, default=str, ensure_ascii=False).strip('"'))
