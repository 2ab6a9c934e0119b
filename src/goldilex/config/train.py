"""The `train` section of params.yaml."""

from pathlib import Path
from typing import Literal, Never, Self

from pydantic import Field, model_validator

from goldilex.config.fields import (
    COUNT,
    FRACTION,
    POSITIVE_FLOAT,
    Auto,
    Count,
    Flag,
    Fraction,
    OptionalCount,
    PositiveFloat,
    Section,
    Seed,
    create_auto_field,
)

NO_MODEL = Path("models/none")  # A DVC dependency cannot be null.


def parse_init_from(init_from: str) -> Path | None:
    return None if Path(init_from) == NO_MODEL else Path(init_from)


class _TrainSection[A](Section):
    section_name = "train"

    epochs: Count | A = create_auto_field(COUNT)
    max_steps: Count | A | None = create_auto_field("null", COUNT)
    batch_tokens: Count | A = create_auto_field(COUNT)
    batch_unit: Literal["words", "pieces"] | A = create_auto_field("words", "pieces")
    device_tokens: Count | Literal["auto"] | None = Field(
        "auto", description="null, auto or a whole number, 1 or more"
    )
    optimizer: Literal["muon", "adam"] = Field("muon", description="muon or adam")
    learning_rate: PositiveFloat | A = create_auto_field(POSITIVE_FLOAT)
    muon_learning_rate: PositiveFloat | A = create_auto_field(POSITIVE_FLOAT)
    adam_beta2: Fraction = 0.98
    weight_decay: Fraction = 0.1
    schedule: Literal["trapezoid", "inverse_sqrt"] = Field(
        "trapezoid", description="trapezoid or inverse_sqrt"
    )
    warmup_steps: Count = 100
    dropout: Fraction | A = create_auto_field(FRACTION)
    attention_dropout: Fraction = 0.0
    label_smoothing: Fraction = 0.1
    join_pairs: Fraction | A = create_auto_field(FRACTION)
    reverse_pairs: Fraction | A = create_auto_field(FRACTION)
    validate_every: Count | A = create_auto_field(COUNT)
    patience: OptionalCount = None
    keep_checkpoints: Count = 10
    precision: Literal["auto", "fp32", "bf16"] = Field("auto", description="auto, fp32 or bf16")
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="auto, cpu or cuda")
    devices: Count = 1
    nodes: Count = 1
    launcher: str = Field("", description='"" or a command such as srun')
    init_from: str = Field(
        str(NO_MODEL), min_length=1, description=f"{NO_MODEL} or the path of a model directory"
    )
    tensorboard: Flag = False
    seed: Seed = 1

    @property
    def initial_model_directory(self) -> Path | None:
        return parse_init_from(self.init_from)

    @model_validator(mode="after")
    def _require_launcher_for_nodes(self) -> Self:
        if self.nodes > 1 and not self.launcher:
            raise ValueError("train.nodes is over 1, so train.launcher must be srun or torchrun")
        return self


class TrainParams(_TrainSection[Auto]):
    """The requested settings."""


class TrainSettings(_TrainSection[Never]):
    """The settings of a run, with every `auto` of its recipe resolved."""
