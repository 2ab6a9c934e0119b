"""The `model` section of params.yaml."""

from typing import Literal, Never, Self

from pydantic import Field, model_validator

from goldilex.config.fields import COUNT, Auto, Count, Flag, Section, create_auto_field


class _ModelSection[A](Section):
    section_name = "model"

    encoder_layers: Count | A = create_auto_field(COUNT)
    decoder_layers: Count | A = create_auto_field(COUNT)
    width: Count | A = create_auto_field(COUNT)
    feed_forward: Count | A = create_auto_field(COUNT)
    heads: Count | A = create_auto_field(COUNT)
    activation: Literal["relu", "gelu"] = Field("relu", description="relu or gelu")
    rotary: Flag = True

    @model_validator(mode="after")
    def _require_even_head_width(self) -> Self:
        # Positions are encoded in pairs of channels.
        multiple = 2 * self.heads if isinstance(self.heads, int) else 2
        if isinstance(self.width, int) and self.width % multiple:
            raise ValueError(
                f"model.width must be a multiple of twice model.heads ({multiple}), "
                f"not {self.width}"
            )
        return self


class ModelParams(_ModelSection[Auto]):
    """The requested shape."""


class ModelShape(_ModelSection[Never]):
    """The shape of a model, with every `auto` resolved."""
