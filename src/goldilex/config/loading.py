"""Reading params.yaml and validating one section, without importing the other sections."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from goldilex.config.fields import Section
from goldilex.utils.errors import GoldilexError
from goldilex.utils.validation import format_validation_error

PARAMS_PATH = Path("params.yaml")


def read_yaml(path: Path) -> Any:
    """Read YAML 1.2 as DVC does (`1e-05` is a number, `no` is Norwegian), with its comments."""
    try:
        return YAML().load(path)
    except YAMLError as error:
        raise GoldilexError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def load_section[S: Section](section_type: type[S], path: Path = PARAMS_PATH) -> S:
    document = read_yaml(path)
    values = document.get(section_type.section_name) if isinstance(document, dict) else None
    return validate_section(section_type, values)


def validate_section[S: Section](section_type: type[S], values: object) -> S:
    name = section_type.section_name
    if not isinstance(values, dict):
        keys = ", ".join(section_type.model_fields)
        raise GoldilexError(f"{name} must be a section of params.yaml with {keys}")
    try:
        return section_type.model_validate(values, strict=True)
    except ValidationError as error:
        raise GoldilexError(format_validation_error(error, section_type, f"{name}.")) from None
