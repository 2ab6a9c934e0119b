"""Changing values in params.yaml while preserving its comments."""

from collections.abc import Mapping
from copy import deepcopy
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from goldilex.config.loading import PARAMS_PATH, read_yaml
from goldilex.config.params import SECTION_TYPES
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import replace_atomically

# Every preset first resets these parameters to their defaults, except for RUN_KEYS.
RECIPE_PREFIXES = (
    "survey.recipe",
    "bpe.vocab",
    "bpe.src_vocab",
    "bpe.dropout",
    "model.",
    "train.",
    "average.",
    "decode.",
)
# These keys of `train` describe one machine or one run.
RUN_KEYS = ("seed", "device", "devices", "nodes", "launcher", "init_from", "tensorboard")


def read_sections(path: Path = PARAMS_PATH) -> Any:
    """Read params.yaml or a preset, and validate its structure but not its values."""
    document = read_yaml(path)
    if not (isinstance(document, dict) and all(isinstance(v, dict) for v in document.values())):
        raise GoldilexError(
            f"{path} must map section names ({', '.join(SECTION_TYPES)}) to their parameters"
        )
    return document


def flatten_params(document: Any) -> dict[str, Any]:
    """Return the values by dotted name, such as `bpe.vocab`."""
    return {f"{name}.{key}": value for name in document for key, value in document[name].items()}


def get_default_params() -> dict[str, Any]:
    return flatten_params({name: schema.get_defaults() for name, schema in SECTION_TYPES.items()})


def apply_overrides(document: Any, overrides: Mapping[str, object]) -> Any:
    """Return a copy of `document` with `overrides`, whose keys are dotted names."""
    document = deepcopy(document)
    for name, value in overrides.items():
        section, _, key = name.partition(".")
        if not (key and isinstance(document.get(section), dict)):
            raise GoldilexError(f"params.yaml has no section for {name}")
        document[section][key] = value
    return document


def read_preset(name: str, *directories: Path) -> dict[str, Any]:
    """Return the default recipe overridden by a preset, so that no earlier preset's value remains.

    A file in a later directory replaces one of the same name in an earlier directory.
    """
    paths = {path.stem: path for directory in directories for path in directory.glob("*.yaml")}
    if name not in (names := sorted({"default", *paths})):
        raise GoldilexError(f"there is no preset {name}; the presets are {', '.join(names)}")
    overrides = {
        key: value
        for key, value in get_default_params().items()
        if key.startswith(RECIPE_PREFIXES) and key.removeprefix("train.") not in RUN_KEYS
    }
    for path in filter(None, map(paths.get, ("default", name))):
        overrides |= flatten_params(read_sections(path))
    return overrides


def parse_override(text: str) -> tuple[str, object]:
    """Return the name and value of `-S name=value`."""
    name, separator, value = text.removeprefix("params.yaml:").partition("=")
    if not separator:
        raise GoldilexError(f"-S takes NAME=VALUE, such as train.epochs=3, not {text}")
    if name == "corpus.path" and value[:1] not in "'\"":  # In YAML, ` #` would start a comment.
        return name, value
    try:
        return name, YAML().load(value)
    except YAMLError:
        return name, value


def serialize_yaml(document: object) -> bytes:
    writer = YAML()
    writer.width = 1000
    writer.indent(sequence=4, offset=2)
    writer.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    writer.dump(document, text := StringIO())
    return text.getvalue().encode()


def write_yaml(path: Path, document: object) -> None:
    with replace_atomically(path) as temporary:
        temporary.write_bytes(serialize_yaml(document))
