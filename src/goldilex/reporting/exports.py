"""A sweep's results as JSON, CSV and LaTeX."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tabulate import LATEX_ESCAPE_RULES, tabulate

from goldilex.evaluation.metrics import DECIMAL_PLACES
from goldilex.reporting.comparison import Comparison, Run, Trial
from goldilex.reporting.provenance import Provenance
from goldilex.utils.files import write_csv, write_json, write_lines

LATEX_ESCAPES = str.maketrans(LATEX_ESCAPE_RULES | {"±": r"$\pm$", "|": r"\textbar{}"})
DIAGNOSTIC_HEADINGS = ("Bits/byte", "MacroF1", "D", "F95", "mu")  # Too wide for a paper's page.

Row = dict[str, Any]


def write_exports(
    directory: Path, comparisons: list[Comparison], provenance: Provenance, failed: list[str]
) -> None:
    """The top level of results.json repeats the verdict of the last, largest corpus."""
    results: Row = asdict(provenance) | {"metric": comparisons[-1].metric, "failed": failed}
    results |= _get_verdict(comparisons[-1])
    results["comparisons"] = [
        {"corpus": c.corpus_values, **_get_verdict(c)}
        | {"summary": [*_list_summary_rows(c)], "runs": [*_list_run_rows(c)]}
        for c in comparisons
    ]
    write_json(directory / "results.json", results)
    header = [f"% {k}: {' '.join(text.split())}" for k, text in provenance.format_fields().items()]
    for name, format_table in {"summary": _format_summary_table, "runs": _format_run_table}.items():
        rows = [row for comparison in results["comparisons"] for row in comparison[name]]
        write_spreadsheet(directory / f"{name}.csv", rows)
        write_lines(directory / f"{name}.tex", [*header, *map(format_table, comparisons)])


def write_spreadsheet(path: Path, rows: list[Row]) -> None:
    """Write CSV in which no text cell is a formula."""

    def quote_formula(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith((*"=+-@\t\r",)) else cell

    write_csv(path, [{key: quote_formula(cell) for key, cell in row.items()} for row in rows])


def _get_verdict(comparison: Comparison) -> Row:
    def identify_trial(trial: Trial) -> object:
        values = trial.actual_values
        return next(iter(values.values())) if len(values) == 1 else values

    ranking, leader = comparison.ranking, identify_trial(comparison.leader)
    seed_deviation = round(ranking.seed_variance**0.5, DECIMAL_PLACES)
    return {
        "best": None if ranking.best is None else leader,
        "worse": list(map(identify_trial, comparison.worse)),
        "leader": leader,
        "undertrained": ranking.is_undertrained,
        "seed_sd": seed_deviation if ranking.degrees_of_freedom else None,
        "seeds_needed": ranking.required_seed_count,
        "conclusion": " ".join(comparison.format_conclusion()),
    }


def _list_summary_rows(comparison: Comparison) -> Iterator[Row]:
    for trial in comparison.trials:
        row: Row = {"seeds": len(trial.runs)}
        for key, (mean, deviation) in trial.summarize_runs().items():
            row |= {key: mean, f"{key}_sd": deviation}
        row |= {"dev_score_ci95": trial.dev.interval, "p": comparison.get_p_value(trial)}
        yield _complete_row(row, comparison, trial, trial.runs[0])


def _list_run_rows(comparison: Comparison) -> Iterator[Row]:
    for trial in comparison.trials:
        for run in trial.runs:
            row = {"seed": run.seed, "experiment": run.name, **run.get_measurements()}
            yield _complete_row(row | {"dev_score_ci95": run.dev.interval}, comparison, trial, run)


def _complete_row(row: Row, comparison: Comparison, trial: Trial, run: Run) -> Row:
    metrics = run.record.metrics
    row = row | {
        "metric": comparison.metric,
        "dev_copy": run.dev_copy,
        "test_copy": run.test_copy,
        "pairs": metrics["clean"]["kept"],
        "weights": metrics["train"]["weights"],
        "updates": metrics["train"]["steps"],
        **{key: metrics["imbalance"][key] for key in ("D", "F95", "mu")},
    }
    rounded = {k: round(v, DECIMAL_PLACES) if isinstance(v, float) else v for k, v in row.items()}
    return comparison.corpus_values | trial.actual_values | rounded


def _format_summary_table(comparison: Comparison) -> str:
    rows = [
        {heading: cell for heading, cell in row.items() if heading not in DIAGNOSTIC_HEADINGS}
        for row in comparison.format_table()
    ]
    return _format_latex_table(rows, f"{comparison.title}. {comparison.format_caption()}")


def _format_run_table(comparison: Comparison) -> str:
    rows = [
        {
            comparison.label_heading: trial.label,
            "Seed": str(run.seed),
            f"Dev {comparison.metric_name}": f"{run.dev.score:.2f}",
            "95% CI": f"± {run.dev.interval:.2f}",
            f"Test {comparison.metric_name}": f"{run.test:.2f}",
            "Weights": f"{run.record.metrics['train']['weights']:,}",
        }
        for trial in comparison.trials
        for run in trial.runs
    ]
    caption = "Each seed's scores, with the confidence interval (CI) from resampling dev sentences."
    copy_scores = comparison.format_copy_scores()
    return _format_latex_table(rows, f"{comparison.title}. {caption} {copy_scores}")


def _format_latex_table(rows: list[dict[str, str]], caption: str) -> str:
    """It needs the booktabs package."""
    table = tabulate(rows, "keys", "latex_booktabs", stralign="right", disable_numparse=True)
    caption = f"\\caption{{{caption.translate(LATEX_ESCAPES)}}}"
    lines = r"\begin{table}", r"\centering\small", caption, table.replace("±", r"$\pm$")
    return "\n".join([*lines, r"\end{table}"])
