"""Runs with chosen scores, for testing sweeps and reports without training."""

from dataclasses import replace

from goldilex.evaluation.significance import BootstrapScores
from goldilex.reporting.comparison import Run
from goldilex.reporting.record import RunRecord

ADVICE = {"vocab": 2000, "smallest": 200, "largest": 20_000}


def load_record(project):
    record = RunRecord.load(project.directory / "data/report/run.json")
    return replace(record, advice=record.advice | ADVICE)


def build_run(record, vocab, seed, score, test=50.0):
    metrics = record.metrics | {"imbalance": record.metrics["imbalance"] | {"vocab": vocab}}
    dev = BootstrapScores(score, [score - 1, score, score + 1])
    return Run(f"{vocab}-{seed}", seed, replace(record, metrics=metrics), dev, test, 1.5, 2.5)
