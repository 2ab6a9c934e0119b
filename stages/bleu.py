"""data/generated/decode, data/generated/clean -> metrics/bleu.json"""

from typing import Any

from goldilex.config.corpus import CorpusParams
from goldilex.corpus.splits import read_evaluation_sets
from goldilex.evaluation.metrics import compute_metrics
from goldilex.utils.files import read_lines, write_json
from stages import GENERATED, METRICS, run

SUMMARY_FORMAT = "BLEU {bleu:.1f}, chrF {chrf:.1f}, MacroF1 {macro_f1:.1f}"


def main(corpus_params: CorpusParams) -> None:
    scores: dict[str, Any] = {}
    for name, (sources, references) in read_evaluation_sets(GENERATED / "clean").items():
        if not references:
            print(f"{name}: not scored, since it has no reference")
            continue
        hypotheses = list(read_lines(GENERATED / "decode" / f"{name}.hyp"))
        metrics = compute_metrics(hypotheses, references, sources, corpus_params.tgt)
        group, _, key = name.rpartition("/")  # tests/NAME is stored under `tests`.
        (scores.setdefault(group, {}) if group else scores)[key] = metrics
        print(f"{name}: {SUMMARY_FORMAT.format_map(metrics)}")
    write_json(METRICS / "bleu.json", scores)


if __name__ == "__main__":
    run(main)
