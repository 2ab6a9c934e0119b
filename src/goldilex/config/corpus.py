"""The `corpus` section of params.yaml."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from goldilex.config.fields import Count, Flag, LanguageCode, OptionalCount, Section, Seed
from goldilex.utils.errors import GoldilexError

Column = Annotated[Count | str | None, Field(description="null, a name or a number from 1")]


def _validate_encoding(name: str) -> str:
    try:
        "a".encode(name, "ignore")
    except LookupError as error:
        raise ValueError(error) from None
    return name


Encoding = Annotated[str, AfterValidator(_validate_encoding)]


def validate_encoding_option(name: str | None) -> str | None:
    try:
        return name and _validate_encoding(name)
    except ValueError:
        raise GoldilexError(f"--encoding must name one, such as cp1252, not {name}") from None


class CorpusParams(Section):
    section_name = "corpus"

    path: str = Field(
        "corpora/home-assistant.yaml",
        min_length=1,
        description="the path of a file, a directory or a manifest",
    )
    src: LanguageCode = "en"
    tgt: LanguageCode = "de"
    src_column: Column = None
    tgt_column: Column = None
    encoding: Encoding | None = Field(
        None, description="null or the name of an encoding, such as cp1252"
    )
    check_language: Flag = True
    check_alignment: Flag = True
    check_copies: Flag = True
    size: OptionalCount = None
    seed: Seed = 1

    @model_validator(mode="after")
    def _require_distinct_languages(self) -> Self:
        if self.src.lower() == self.tgt.lower():
            raise ValueError(f"corpus.tgt must differ from corpus.src; both are {self.src}")
        return self
