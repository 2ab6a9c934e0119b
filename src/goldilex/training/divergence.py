"""Failing a run that diverged or learned nothing. Losses are in nats per piece."""

import math

from goldilex.training.history import CurvePoint, History
from goldilex.utils.errors import GoldilexError

# A diverged run usually ends below the untrained loss, because it relearns the token frequencies
# as the learning rate decays. Its training loss on the way is several times the untrained loss.
MAX_LOSS_RATIO = 1.5
ADVICE = "lower train.learning_rate or train.muon_learning_rate"


def check_divergence(point: CurvePoint, untrained_loss: float) -> None:
    for name, loss in {"training": point.train_loss, "dev": point.dev_loss}.items():
        if not math.isfinite(loss):
            raise GoldilexError(f"the {name} loss is not finite at update {point.step}; {ADVICE}")
    if point.train_loss > MAX_LOSS_RATIO * untrained_loss:
        raise GoldilexError(
            f"training diverged: the loss at update {point.step} is {point.train_loss:.1f}, and an "
            f"untrained model's is {untrained_loss:.1f}; {ADVICE}"
        )


def check_improvement(history: History, untrained_loss: float) -> None:
    """A high final dev loss alone is overfitting, which leaves a usable best checkpoint."""
    last = history.curve[-1]
    if max(history.best_point.dev_loss, min(last.train_loss, last.dev_loss)) >= untrained_loss:
        raise GoldilexError(
            f"training ended with a dev loss of {last.dev_loss:.2f}, no better than an untrained "
            f"model's {untrained_loss:.2f}; {ADVICE}, or raise train.epochs or train.max_steps if "
            "the run was very short"
        )
