"""The progress of a run. With the weights and the optimizer state, it suffices to resume."""

import json
from dataclasses import asdict, dataclass, field
from typing import NamedTuple, Self


class CurvePoint(NamedTuple):
    step: int
    learning_rate: float
    train_loss: float  # Nats per piece against smoothed labels, since the previous point.
    dev_loss: float  # Nats per piece.
    dev_bits_per_byte: float


@dataclass
class History:
    curve: list[CurvePoint] = field(default_factory=list)  # One point per validation.
    learning_rates: list[float] = field(default_factory=list)  # One per update.
    target_token_count: int = 0

    @property
    def step(self) -> int:
        return len(self.learning_rates)

    @property
    def best_point(self) -> CurvePoint:
        return min(self.curve, key=lambda point: point.dev_loss)

    def should_stop_early(self, patience: int | None) -> bool:
        if patience is None or not self.curve:
            return False
        return len(self.curve) - 1 - self.curve.index(self.best_point) >= patience

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(**fields | {"curve": [CurvePoint(*point) for point in fields["curve"]]})
