"""The `bpe` section of params.yaml."""

from typing import Literal, Self

from pydantic import Field, model_validator

from goldilex.config.fields import (
    COUNT,
    FRACTION,
    Auto,
    Count,
    Flag,
    Fraction,
    Section,
    create_auto_field,
)


class BpeParams(Section):
    section_name = "bpe"

    vocab: Count | Literal["auto", "char"] = Field(
        "auto", description="auto, char or a whole number, 1 or more"
    )
    src_vocab: Count | Literal["auto", "char"] | None = Field(
        None, description=f"null, auto, char or {COUNT}"
    )
    joint: Flag = False
    dropout: Fraction | Auto = create_auto_field(FRACTION)

    @model_validator(mode="after")
    def _require_one_joint_size(self) -> Self:
        if self.joint and self.src_vocab is not None:
            raise ValueError("bpe.joint is true, so bpe.src_vocab must be null")
        return self
