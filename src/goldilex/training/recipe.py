"""Resolving each `auto` under `model`, `train` and `bpe`. docs/recipe.md has the evidence."""

import math
from typing import Any, NamedTuple

from goldilex.config.fields import Auto
from goldilex.config.model import ModelParams, ModelShape
from goldilex.config.train import TrainParams, TrainSettings
from goldilex.utils.interpolation import interpolate_log_linear, interpolate_log_log

# The parameters of `train` that may be `auto`, and that this module resolves.
TRAIN_KEYS = (
    *("epochs", "max_steps", "batch_tokens", "batch_unit", "learning_rate", "muon_learning_rate"),
    *("dropout", "join_pairs", "reverse_pairs", "validate_every"),
)

# Epochs by the words in one epoch, interpolated on logarithmic scales.
EPOCHS_BY_WORD_COUNT = {25_000: 100, 300_000: 6, 450_000: 6, 10_000_000: 3}
BASE_WORD_COUNT = 400_000  # Up to this size, every corpus gets the same model and batch size.
BASE_BATCH_WORDS = 1000
BASE_WIDTH, HEAD_WIDTH, MAX_HEAD_COUNT = 192, 48, 32
MAX_WIDTH = {"cpu": 288, "cuda": 576}
BASE_LEARNING_RATE, BASE_MUON_LEARNING_RATE = 0.008, 0.012
DROPOUT_BY_EPOCHS = {2: 0.0, 6: 0.1, 60: 0.25}
JOIN_PAIRS_BY_EPOCHS = {6: 0.1, 30: 0.3}
REVERSE_PAIRS_BY_EPOCHS = {3: 0.0, 6: 0.4, 30: 0.5}
BPE_DROPOUT_BY_EPOCHS = {10: 0.0, 60: 0.1}
VALIDATION_COUNT, MIN_VALIDATION_INTERVAL = 12, 25

FINE_TUNING_EPOCHS = 3
FINE_TUNING_RATE_FACTOR, FINE_TUNING_BASE_STEPS = 0.1, 30


class EpochSize(NamedTuple):
    """The tokens of one epoch, counting the longer side of each pair."""

    words: int
    pieces: int


class RequestedRecipe(NamedTuple):
    shape: ModelParams
    train: TrainParams
    bpe_dropout: float | Auto


class Recipe(NamedTuple):
    shape: ModelShape
    train: TrainSettings
    bpe_dropout: float

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """Return the values that `auto` can stand for, by section."""
        return _collect_values(self)

    def list_resolved_values(self, requested: RequestedRecipe) -> list[str]:
        """List `name=value` for each value that differs from the requested one."""
        originals = _collect_values(requested)
        return [
            f"{section}.{key}={value}"
            for section, values in self.to_dict().items()
            for key, value in values.items()
            if value not in (originals[section][key], None)
        ]


def _collect_values(recipe: Recipe | RequestedRecipe) -> dict[str, dict[str, Any]]:
    return {
        "model": dict(recipe.shape),
        "train": {key: getattr(recipe.train, key) for key in TRAIN_KEYS},
        "bpe": {"dropout": recipe.bpe_dropout},
    }


def resolve_recipe(
    requested: RequestedRecipe,
    size: EpochSize,
    device_type: str,
    initial_shape: ModelShape | None = None,
) -> Recipe:
    """Fine-tuning keeps `initial_shape`. Only explicit batches in pieces depend on a vocabulary."""
    scale = max(1.0, size.words / BASE_WORD_COUNT)
    shape = initial_shape or _resolve_shape(requested.shape, scale, device_type)
    train = requested.train
    is_batch_auto = train.batch_tokens == "auto"
    values = _fill_auto(
        dict(train),
        batch_tokens=int(round(BASE_BATCH_WORDS * scale**0.4, -2)),
        batch_unit="words" if is_batch_auto else "pieces",
        max_steps=None,
    )
    steps_per_epoch = math.ceil(getattr(size, values["batch_unit"]) / values["batch_tokens"])
    auto_epochs = round(interpolate_log_log(size.words, EPOCHS_BY_WORD_COUNT))
    if values["max_steps"]:
        auto_epochs = math.ceil(values["max_steps"] / steps_per_epoch)
    elif initial_shape:
        auto_epochs = FINE_TUNING_EPOCHS
    values = _fill_auto(values, epochs=auto_epochs)
    step_count = values["max_steps"] or values["epochs"] * steps_per_epoch

    rate_factor = min(1, BASE_WIDTH / shape.width) ** 0.5
    if initial_shape:
        rate_factor *= FINE_TUNING_RATE_FACTOR * min(1, FINE_TUNING_BASE_STEPS / step_count) ** 0.5

    def interpolate_by_epochs(points: dict[int, float]) -> float:
        """Regularization follows how often the model sees each pair."""
        return round(interpolate_log_linear(step_count / steps_per_epoch, points), 3)

    values = _fill_auto(
        values,
        learning_rate=float(f"{BASE_LEARNING_RATE * rate_factor:.2g}"),
        muon_learning_rate=float(f"{BASE_MUON_LEARNING_RATE * rate_factor:.2g}"),
        dropout=interpolate_by_epochs(DROPOUT_BY_EPOCHS),
        join_pairs=interpolate_by_epochs(JOIN_PAIRS_BY_EPOCHS),
        reverse_pairs=0.0 if initial_shape else interpolate_by_epochs(REVERSE_PAIRS_BY_EPOCHS),
        validate_every=max(MIN_VALIDATION_INTERVAL, math.ceil(step_count / VALIDATION_COUNT)),
    )
    bpe_dropout = requested.bpe_dropout
    if bpe_dropout == "auto":
        bpe_dropout = interpolate_by_epochs(BPE_DROPOUT_BY_EPOCHS)
    return Recipe(shape, TrainSettings(**values), bpe_dropout)


def _resolve_shape(requested: ModelParams, scale: float, device_type: str) -> ModelShape:
    width = min(BASE_WIDTH * scale**0.2, MAX_WIDTH[device_type])
    multiple = HEAD_WIDTH if requested.heads == "auto" else math.lcm(16, 2 * requested.heads)
    values = _fill_auto(dict(requested), width=multiple * max(1, round(width / multiple)))
    width = values["width"]
    head_counts = [count for count in range(1, MAX_HEAD_COUNT + 1) if width % (2 * count) == 0]
    return ModelShape(
        **_fill_auto(
            values,
            encoder_layers=round(3 * (width / BASE_WIDTH) ** 0.63) if width > BASE_WIDTH else 3,
            decoder_layers=2 if width < 2 * BASE_WIDTH else 3,
            feed_forward=width * 8 // 3,
            heads=min(head_counts, key=lambda count: abs(width / count - HEAD_WIDTH)),
        )
    )


def _fill_auto(values: dict[str, Any], **resolved: object) -> dict[str, Any]:
    return values | {key: value for key, value in resolved.items() if values[key] == "auto"}
