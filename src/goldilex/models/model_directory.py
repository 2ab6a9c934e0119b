"""A model directory: all that translation needs, in formats that execute no code when loaded."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError
from safetensors import SafetensorError

from goldilex.config.fields import LanguageCode, LengthPenalty
from goldilex.config.model import ModelShape
from goldilex.preprocessing.preprocessor import Preprocessor
from goldilex.tokenization.sequences import IntArray
from goldilex.tokenization.special_ids import MAX_SEQUENCE_LENGTH
from goldilex.tokenization.vocabulary import Vocabulary
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import read_json, write_json
from goldilex.utils.languages import WordRules
from goldilex.utils.validation import format_validation_error

FORMAT_VERSION = 3
CONFIG_FILE_NAME = "config.json"


class ModelConfig(BaseModel, frozen=True):
    """The content of config.json. Lengths are in pieces, and describe the training set."""

    format_version: int = Field(ge=1)
    src: LanguageCode
    tgt: LanguageCode
    src_rules: WordRules
    tgt_rules: WordRules
    length_ratio: float = Field(gt=0, le=MAX_SEQUENCE_LENGTH)  # Target over source.
    longest_source: int = Field(ge=1, le=MAX_SEQUENCE_LENGTH)
    length_penalty: LengthPenalty  # What `decode.length_penalty: auto` stands for.
    shape: ModelShape
    engine: Literal["torch", "ctranslate2"]
    crc32: dict[str, int]  # By file name, for every other file.

    def get_max_target_lengths(self, source_lengths: IntArray) -> IntArray:
        return (2 * self.length_ratio * source_lengths + 10).astype(int)

    @property
    def max_target_length(self) -> int:
        return max(MAX_SEQUENCE_LENGTH, int(2 * self.length_ratio * MAX_SEQUENCE_LENGTH + 10))


def migrate_config(values: dict[str, Any]) -> dict[str, Any]:
    """Add the keys that an earlier format lacks, with the values that it implies."""
    if values["format_version"] == 1:
        values = {
            "src_rules": "moses",
            "tgt_rules": "moses",
            "longest_source": MAX_SEQUENCE_LENGTH,
            "engine": "torch",
            "crc32": {},
        } | values
    if values["format_version"] <= 2:
        values = {"length_penalty": 0.6} | values
    return values


@dataclass(frozen=True)
class ModelDirectory:
    """Everything but the weights, which each backend loads in its own format."""

    path: Path
    config: ModelConfig
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    preprocessor: Preprocessor

    def save(self, **backend_settings: Any) -> None:
        """Complete a directory that already contains the weights."""
        self.source_vocabulary.save(self.path / "src.model")
        self.target_vocabulary.save(self.path / "tgt.model")
        self.preprocessor.save(self.path)
        files = sorted(file for file in self.path.iterdir() if file.name != CONFIG_FILE_NAME)
        checksums = {file.name: _compute_crc32(file) for file in files}
        values = self.config.model_dump() | {"format_version": FORMAT_VERSION, "crc32": checksums}
        write_json(self.path / CONFIG_FILE_NAME, values | backend_settings)

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_dir():
            raise GoldilexError(f"there is no model directory at {path}")
        with convert_load_errors(path):
            values = read_json(path / CONFIG_FILE_NAME)
            if values["format_version"] > FORMAT_VERSION:
                raise GoldilexError(
                    f"{path} has model format {values['format_version']}, and this Goldilex "
                    f"reads up to {FORMAT_VERSION}; upgrade Goldilex"
                )
            config = ModelConfig.model_validate(migrate_config(values))
            for name, expected in config.crc32.items():
                if _compute_crc32(path / Path(name).name) != expected:
                    raise ValueError(f"{name} is corrupt, or belongs to another model")
            source, target = (Vocabulary.load(path / f"{side}.model") for side in ("src", "tgt"))
            preprocessor = (
                Preprocessor.load(path)
                if config.format_version >= 3
                else Preprocessor(src=config.src, tgt=config.tgt, protects_spans=False)
            )
            return cls(path, config, source, target, preprocessor)


@contextmanager
def convert_load_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        reason = " ".join(str(error).split())[:200]
        if isinstance(error, ValidationError):
            reason = format_validation_error(error, ModelConfig, f"in {CONFIG_FILE_NAME}, ")
        raise GoldilexError(f"{path} is not a valid model directory: {reason}") from None


def _compute_crc32(path: Path) -> int:
    return zlib.crc32(path.read_bytes())
