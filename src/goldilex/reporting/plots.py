"""The PNG plots in metrics/. They are committed, so they never contain corpus text."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#1f5fa8", "#d9730d", "#666666"

Curve = Sequence[Mapping[str, float]]  # The step and the losses at each validation.


def plot_rank_frequency(counts: Sequence[int], f95: int, path: Path) -> None:
    """Plot `counts`, the training count of each class in descending order."""
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    draw_rank_frequency(axes, counts, f"{len(counts):,} classes", BLUE)
    axes.axhline(100, color=GREY, linestyle=":", label="100 examples")
    axes.axhline(f95, color=ORANGE, linestyle="--", label=f"F95 = {f95:,}")
    axes.legend(frameon=False)
    _save_figure(figure, path)


def plot_curves(curve: Curve, rates: Sequence[float], path: Path) -> None:
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    loss_axes, rate_axes = figure.subplots(1, 2)
    draw_losses(loss_axes, curve)
    draw_rates(rate_axes, rates, "", BLUE)
    _save_figure(figure, path)


def draw_rank_frequency(axes: Axes, counts: Sequence[int], name: str, color: object) -> None:
    axes.loglog(range(1, len(counts) + 1), counts, color=color, label=name)
    label_axes(axes, "Rank of the target class", "Count in the training set")


def draw_losses(axes: Axes, curve: Curve) -> None:
    steps = [point["step"] for point in curve]
    lines = {"train_loss": ("train (smoothed labels)", BLUE), "dev_loss": ("dev", ORANGE)}
    for column, (name, color) in lines.items():
        axes.plot(steps, [point[column] for point in curve], ".-", color=color, label=name)
    axes.legend(frameon=False)
    label_axes(axes, "Update", "Loss (nats per piece)")


def draw_rates(axes: Axes, rates: Sequence[float], name: str, color: object) -> None:
    """Draw `rates`, the learning rate at each update."""
    axes.plot(range(1, len(rates) + 1), rates, color=color, label=name)
    label_axes(axes, "Update", "Learning rate")


def label_axes(axes: Axes, x_label: str, y_label: str) -> None:
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)


def _save_figure(figure: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110, metadata={"Software": None})
