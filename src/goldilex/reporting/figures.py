"""The report's figures. Each `draw_` function draws on the axes that it receives."""

from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from goldilex.analysis.survey import STUDY_SIZES
from goldilex.evaluation.class_bias import average_by_rank_band
from goldilex.reporting import plots
from goldilex.reporting.comparison import Comparison
from goldilex.reporting.exports import write_spreadsheet
from goldilex.reporting.plots import BLUE, GREY, ORANGE, label_axes

STYLE: Any = {
    "font.size": 9,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # Publishers reject the default, Type 3 fonts.
    "svg.hashsalt": "goldilex",  # Makes the SVG's ids deterministic.
}

DrawFunction = Callable[[Axes, list[Comparison]], None]  # Comparisons ascend by corpus size.


def render_figures(
    comparisons: list[Comparison], directory: Path | None = None
) -> dict[str, bytes]:
    """Return each figure as SVG. Also write it to `directory` as SVG, PDF and CSV, if given."""
    main, svgs = comparisons[-1], {}
    drawers: dict[str, DrawFunction] = {
        "trade_off": draw_trade_off,
        "f95": draw_f95,
        "rank_frequency": draw_rank_frequency,
        "precision": create_class_bias_drawer("precision"),
        "recall": create_class_bias_drawer("recall"),
        "losses": draw_losses,
        "rates": draw_rates,
    }
    if len(main.trials) > 1:
        drawers["bits_per_byte"] = draw_bits_per_byte
    if len(main.trials) > 1 or len(comparisons) > 1:
        drawers[main.metric] = draw_scores
    for name, draw in drawers.items():
        with rc_context(STYLE):
            figure = Figure(figsize=(4.8 if draw is draw_scores else 4.2, 3), layout="constrained")
            draw(axes := figure.subplots(), comparisons)
            figure.savefig(svg := BytesIO(), format="svg", dpi=200, metadata={"Date": None})
            svgs[name] = svg.getvalue()
            if directory:
                write_spreadsheet(directory / f"{name}.csv", list(_list_points(axes)))
                (directory / f"{name}.svg").write_bytes(svgs[name])
                figure.set_layout_engine("none")  # The layout is already computed.
                figure.savefig(directory / f"{name}.pdf", dpi=200, metadata={"CreationDate": None})
    return svgs


def _list_points(axes: Axes) -> Iterator[dict[str, Any]]:
    """Yield the points of each line. Reference lines span the axes, and are not data."""
    for line in axes.get_lines():
        if line.get_transform() is axes.transData:
            name = line.get_gid() or str(line.get_label()).replace(r"\$", "$")
            for x, y in np.asarray(line.get_xydata()).tolist():
                yield {"series": name, axes.get_xlabel(): x, axes.get_ylabel(): y}


def draw_scores(axes: Axes, comparisons: list[Comparison]) -> None:
    labels = list(dict.fromkeys(trial.label for c in comparisons for trial in c.trials))
    is_by_size, y_label = comparisons[-1].is_by_size, f"Dev {comparisons[-1].metric_name}"
    for comparison, color in _assign_colors(comparisons):
        trials, name = comparison.trials, comparison.title
        xs = [trial.record.vocab if is_by_size else labels.index(trial.label) for trial in trials]
        scores, intervals = np.transpose([(t.dev.score, t.dev.interval) for t in trials])
        axes.plot(xs, scores, "o-" if is_by_size else "o", color=color, label=_escape_math(name))
        axes.vlines(xs, scores - intervals, scores + intervals, color=color, linewidth=0.7)
        for bound, ys in {"lower": scores - intervals, "upper": scores + intervals}.items():
            axes.plot(xs, ys, "_", color=color, gid=f"{name}, {bound} bound of the 95% interval")
        if (best := comparison.ranking.best) is not None:
            axes.plot(
                xs[best], scores[best], "*", color=color, markersize=13, gid=f"{name}, winner"
            )
    if is_by_size:
        sizes = [trial.record.vocab for comparison in comparisons for trial in comparison.trials]
        _format_size_axis(axes, comparisons, sizes, y_label)
    else:
        tick_labels = [_escape_math(label).replace(", ", "\n") for label in labels]
        axes.set_xticks(range(len(labels)), tick_labels, rotation=30, ha="right", fontsize=7)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1))
        label_axes(axes, "Configuration", y_label)


def draw_f95(axes: Axes, comparisons: list[Comparison]) -> None:
    sizes = []
    for comparison, color in _assign_colors(comparisons):
        rows, name = comparison.advice["sizes"], _escape_math(comparison.title)
        sizes += [row["vocab"] for row in rows]
        points = [(row["vocab"], row["F95"]) for row in rows]
        axes.loglog(*zip(*points, strict=True), "o-", color=color, label=name)
    axes.axhline(100, color=GREY, linestyle=":", label="100 examples")
    axes.yaxis.set_major_formatter("{x:,g}")
    _format_size_axis(axes, comparisons, sizes, "F95 (higher is better)")


def draw_trade_off(axes: Axes, comparisons: list[Comparison]) -> None:
    advice = comparisons[-1].advice
    rows = advice["sizes"]
    axes.plot(
        [row["mu"] for row in rows], [row["D"] for row in rows], "o-", color=BLUE, gid="sizes"
    )
    for row in rows:
        point = row["mu"], row["D"]
        if row["vocab"] == advice["vocab"]:
            axes.plot(*point, "D", color=ORANGE, label=f"advised: {row['vocab']:,}")
            axes.legend(loc="upper center")
        if row is rows[0] or row["vocab"] in STUDY_SIZES:
            name = "char" if row is rows[0] else _abbreviate_size(row["vocab"])
            axes.annotate(name, point, (4, 3), textcoords="offset points", fontsize=7.5)
    axes.margins(0.08)
    label_axes(axes, "Mean length, μ (lower is better)", "Imbalance, D (lower is better)")


def draw_rank_frequency(axes: Axes, comparisons: list[Comparison]) -> None:
    for trial, color in _assign_colors(comparisons[-1].trials):
        plots.draw_rank_frequency(axes, trial.record.counts, _escape_math(trial.label), color)
    axes.axhline(100, color=GREY, linestyle=":")
    axes.legend(title=comparisons[-1].label_heading, loc="lower left")


def create_class_bias_drawer(metric: str) -> DrawFunction:
    def draw(axes: Axes, comparisons: list[Comparison]) -> None:
        classes = comparisons[-1].leader.record.classes
        ranks, values = (
            [score.rank for score in classes],
            [getattr(score, metric) for score in classes],
        )
        style: Any = {"alpha": 0.25, "markersize": 3, "mew": 0, "rasterized": True}
        axes.plot(ranks, values, ".", color=BLUE, gid="classes", **style)
        bands: Any = average_by_rank_band(classes)
        means = [band[metric] for band in bands]
        axes.plot([band["rank"] for band in bands], means, "o-", color=ORANGE, gid="mean")
        axes.set_ylim(-0.03, 1.03)
        label_axes(axes, "Rank of the class by training count", metric.capitalize())

    return draw


def draw_losses(axes: Axes, comparisons: list[Comparison]) -> None:
    plots.draw_losses(axes, comparisons[-1].leader.record.curve)


def draw_bits_per_byte(axes: Axes, comparisons: list[Comparison]) -> None:
    for trial, color in _assign_colors(comparisons[-1].trials):
        points = [(point["step"], point["dev_bits_per_byte"]) for point in trial.record.curve]
        axes.plot(*zip(*points, strict=True), ".-", color=color, label=_escape_math(trial.label))
    axes.legend(title=comparisons[-1].label_heading)
    label_axes(axes, "Update", "Dev loss (bits per byte)")


def draw_rates(axes: Axes, comparisons: list[Comparison]) -> None:
    for trial, color in _assign_colors(comparisons[-1].trials):
        plots.draw_rates(axes, trial.record.rates, _escape_math(trial.label), color)


def _format_size_axis(
    axes: Axes, comparisons: list[Comparison], sizes: list[int], y_label: str
) -> None:
    """Set up a logarithmic axis of vocabulary sizes, and mark each advised size."""
    for comparison, color in _assign_colors(comparisons):
        vocab, is_single = comparison.advice["vocab"], len(comparisons) == 1
        name = f"advised: {vocab:,}" if is_single else None
        axes.axvline(vocab, color=ORANGE if is_single else color, linestyle="--", lw=1, label=name)
        sizes = [*sizes, vocab]
    low, high = min(sizes) / 1.5, max(sizes) * 1.5
    ticks = [size for power in range(-7, 11) if low < (size := round(1000 * 2**power)) < high]
    axes.set_xlim(low, high)
    axes.set_xscale("log")
    axes.set_xticks(ticks, map(_abbreviate_size, ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, columnspacing=1.2)
    label_axes(axes, "Pieces in the vocabulary", y_label)


def _escape_math(text: str) -> str:
    return text.replace("$", r"\$")


def _abbreviate_size(size: int) -> str:
    return f"{size / 1000:g}K" if size >= 1000 else str(size)


def _assign_colors(items: Sequence[Any]) -> list[tuple[Any, Any]]:
    """Pair each item with a color, dark to light, so that the order survives in grayscale."""
    if len(items) == 1:
        return [(items[0], BLUE)]
    shades = (colormaps["viridis"](0.85 * index / (len(items) - 1)) for index in range(len(items)))
    return list(zip(items, shades, strict=True))
