"""The params.yaml of a new project, and the parameters that an older project lacks."""

from typing import Any

from goldilex.config.editing import apply_overrides, get_default_params, read_sections
from goldilex.config.loading import PARAMS_PATH
from goldilex.project import template

# These values keep the behaviour that a project had before the parameter existed.
NEUTRAL_VALUES = {
    "bpe.dropout": 0.0,
    "train.join_pairs": 0.0,
    "train.reverse_pairs": 0.0,
    "average.metric": "loss",
}


def build_default_document() -> Any:
    """Take only the comments from Goldilex's params.yaml, whose values a clone may have changed."""
    return apply_overrides(read_sections(template.ROOT / PARAMS_PATH), get_default_params())


def add_missing_params(document: Any) -> list[str]:
    """Insert this release's new parameters with their comments. Return their names."""
    added = []
    for section_name, defaults in apply_overrides(build_default_document(), NEUTRAL_VALUES).items():
        section = document.setdefault(section_name, type(defaults)())
        for index, (key, value) in enumerate(defaults.items()):
            if key not in section:
                section.insert(min(index, len(section)), key, value)
                if comment := defaults.ca.items.get(key, [None] * 3)[2]:
                    section.yaml_add_eol_comment(comment.value.strip(), key, comment.column)
                added.append(f"{section_name}.{key}")
    return added
