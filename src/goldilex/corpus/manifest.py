"""The corpus manifest: a YAML file that lists a corpus's sources, downloads and licence."""

import sys
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from goldilex.config.corpus import Encoding
from goldilex.utils.errors import GoldilexError
from goldilex.utils.urls import redact_urls
from goldilex.utils.validation import format_validation_error

MANIFEST_SUFFIXES = (".yaml", ".yml")
LOCK_SUFFIX = ".lock.yaml"

Split = Literal["train", "dev", "test"]
Column = Annotated[Annotated[int, Field(ge=1)] | str, Field(union_mode="left_to_right")]
type ByLanguage[Value] = dict[str, Value | Annotated[list[Value], Field(min_length=1)]]


class Model(BaseModel, extra="forbid", allow_inf_nan=False):
    @model_validator(mode="before")
    @classmethod
    def _remove_nulls(cls, values: Any) -> Any:
        """Every scalar is loaded as a string, since a checksum can look like a number."""
        if not isinstance(values, dict):
            return values
        return {key: value for key, value in values.items() if value not in ("", "~", "null")}


class Download(Model):
    url: str | None = Field(default=None, pattern=r"^(https?|file)://", repr=False)
    pip: str | None = Field(default=None, pattern=r"^\w[\w.-]*==[\w.]+$")
    sha256: str | None = Field(default=None, pattern=r"^[0-9a-fA-F]{64}$")
    md5: str | None = Field(default=None, pattern=r"^[0-9a-fA-F]{32}$")

    @property
    def origin(self) -> str:
        return self.pip or self.url or ""

    @model_validator(mode="after")
    def _require_one_origin(self) -> Self:
        if (self.url is None) == (self.pip is None):
            raise ValueError("a download needs either url or pip")
        return self


class Source(Model):
    """Detection fills in the fields that are left out, and may find several sources in `path`."""

    name: str | None = None
    # A file, directory, archive member, download, pattern or manifest; or aligned files.
    path: str | ByLanguage[str]
    split: Split | None = None
    format: Literal["table", "json", "parquet", "xlsx", "xml", "po", "home-assistant"] | None = None
    columns: ByLanguage[Column] = {}
    encoding: Encoding | None = None
    weight: float = Field(default=1.0, gt=0)
    tag: str | None = Field(default=None, pattern=r"^[\w.-]+$")
    synthetic: bool = False
    check_language: bool = True
    check_alignment: bool = True
    check_copies: bool = True

    @property
    def is_synthetic(self) -> bool:
        return self.synthetic or self.tag is not None

    @property
    def patterns(self) -> list[str]:
        values = self.path.values() if isinstance(self.path, dict) else [self.path]
        return [pattern for value in values for pattern in convert_to_list(value)]

    @model_validator(mode="after")
    def _require_training_split(self) -> Self:
        if self.split in ("dev", "test") and (self.is_synthetic or self.weight != 1):
            raise ValueError(f"weight, tag and synthetic do not apply to split {self.split}")
        return self


class Manifest(Model):
    name: str | None = None
    credit: str | None = None
    licence: str | None = None
    public: bool = False  # Whether a pull request may quote it.
    languages: list[str] = []  # In the order of the columns that no header names.
    downloads: dict[str, Download] = {}  # By file name.
    sources: list[Source] = Field(min_length=1)

    def map_paths(self, function: Callable[[str], str]) -> Self:
        """Return a copy in which `function` is applied to each path of each source."""

        def convert(value: Any) -> Any:
            if isinstance(value, dict):
                return {lang: convert(paths) for lang, paths in value.items()}
            return [*map(function, value)] if isinstance(value, list) else function(value)

        sources = [s.model_copy(update={"path": convert(s.path)}) for s in self.sources]
        return self.model_copy(update={"sources": sources})

    def serialize(self) -> bytes:
        yaml, stream = YAML(), BytesIO()
        yaml.indent(sequence=4, offset=2)
        yaml.width = sys.maxsize
        yaml.dump(self.model_dump(exclude_defaults=True), stream)
        return stream.getvalue()


def convert_to_list[Value](value: Value | list[Value]) -> list[Value]:
    return value if isinstance(value, list) else [value]


def load_manifest(path: Path) -> Manifest:
    try:
        return Manifest.model_validate(_migrate_document(YAML(typ="base").load(path.read_bytes())))
    except MarkedYAMLError as error:
        # str(error) quotes the offending line, which may contain a URL with a token.
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        problem = f"{line}{error.problem.partition(' with value')[0]}"
    except YAMLError as error:
        problem = " ".join(str(error).split())
    except ValidationError as error:
        problem = format_validation_error(error, Manifest)
    except GoldilexError as error:
        problem = str(error)
    raise GoldilexError(f"{path} is not a valid manifest: {redact_urls(problem)}")


def _migrate_document(document: Any) -> Any:
    """Convert the form of release 0.3.0, in which `sources` maps file names to downloads."""
    if not (isinstance(document, dict) and isinstance(document.get("sources"), dict)):
        return document
    if any("path" in value for value in document["sources"].values()):
        raise GoldilexError("sources must be a list, such as `- path: train.tsv`")
    splits, file_format = document.pop("splits", {}), document.pop("format", "aligned")
    if not isinstance(splits, dict) or (splits and not splits.get("train")):
        raise GoldilexError("splits must include train")
    sources = [
        {"path": pattern, "split": split}
        for split, patterns in splits.items()
        for pattern in convert_to_list(patterns)
    ] or [{"path": "*"}]
    if file_format != "aligned":
        sources = [{"path": "*", "format": file_format}]
    return document | {"downloads": document["sources"], "sources": sources}


def is_manifest(path: Path) -> bool:
    return path.suffix.lower() in MANIFEST_SUFFIXES and path.is_file()


def is_public(path: Path) -> bool:
    return is_manifest(path) and load_manifest(path).public


def get_lock_path(manifest_path: Path) -> Path:
    """Return the file with the first-seen checksums of the manifest's downloads."""
    return manifest_path.with_suffix(LOCK_SUFFIX)
