"""The run's data and metrics -> data/report/{index.html,run.json}, metrics/bias.{json,csv}"""

import json
from pathlib import Path

from goldilex.analysis.imbalance import sort_nonzero_counts
from goldilex.analysis.token_counts import count_classes
from goldilex.config.corpus import CorpusParams
from goldilex.corpus.splits import read_evaluation_sets
from goldilex.evaluation.class_bias import average_by_rank_band, score_classes, summarize_class_bias
from goldilex.evaluation.metrics import resample_score
from goldilex.evaluation.sanity import format_copy_warnings
from goldilex.preprocessing.preprocessor import Preprocessor
from goldilex.reporting.comparison import VOCAB, Comparison, Run, Trial
from goldilex.reporting.figures import render_figures
from goldilex.reporting.page import write_page
from goldilex.reporting.plots import plot_curves
from goldilex.reporting.provenance import Provenance
from goldilex.reporting.record import RunRecord, select_dropped, select_samples
from goldilex.tokenization.pretokenization import tokenize_lines
from goldilex.tokenization.sequences import Sequences
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.tokenization.vocabulary import Vocabulary
from goldilex.utils.files import read_csv, read_json, read_lines, write_csv, write_json
from stages import DATA, GENERATED, METRICS, run

REPORTED_METRICS = ("average", "bias", "bleu", "clean", "imbalance", "train")


def main(corpus_params: CorpusParams) -> None:
    clean_directory, decode_directory, tgt = (
        GENERATED / "clean",
        GENERATED / "decode",
        corpus_params.tgt,
    )
    vocabulary = Vocabulary.load(GENERATED / "bpe" / "tgt.model")
    counts = count_classes(TokenizedText.load(GENERATED / "tokenize" / "train.tgt"), vocabulary)

    preprocessor = Preprocessor.load(GENERATED / "bpe")

    def encode_file(path: Path) -> Sequences:
        """Encode translations as training targets are, with marks for their protected spans."""
        sources = read_lines(clean_directory / f"{path.stem}.src")
        pairs = map(preprocessor.encode_pair, sources, read_lines(path), strict=True)
        words = tokenize_lines((target for _, target in pairs), tgt)
        return vocabulary.encode(words, max_length=None)

    classes = {
        name: score_classes(
            encode_file(decode_directory / f"{name}.hyp"),
            encode_file(clean_directory / f"{name}.tgt"),
            counts,
        )
        for name in ("dev", "test")
    }
    write_json(
        METRICS / "bias.json",
        {name: summarize_class_bias(scores) for name, scores in classes.items()},
    )
    write_csv(METRICS / "bias.csv", average_by_rank_band(classes["test"]))

    sources, references = read_evaluation_sets(clean_directory)["dev"]
    translations = list(read_lines(decode_directory / "dev.hyp"))
    record = RunRecord(
        src=corpus_params.src,
        tgt=tgt,
        advice=read_json(GENERATED / "survey" / "advice.json"),
        metrics={name: read_json(METRICS / f"{name}.json") for name in REPORTED_METRICS},
        counts=sort_nonzero_counts(counts).tolist(),
        classes=classes["test"],
        curve=read_csv(METRICS / "curves.csv"),
        rates=read_json(GENERATED / "train" / "rates.json"),
        dropped=select_dropped(map(json.loads, read_lines(clean_directory / "dropped.jsonl"))),
        samples=select_samples(sources, references[0], translations),
    )
    plot_curves(record.curve, record.rates, METRICS / "curves.png")
    record.save(DATA / "report" / "run.json")
    dev, test = (record.metrics["bleu"][split] for split in ("dev", "test"))
    dev_bleu = resample_score("bleu", translations, references, tgt)
    result = Run("", None, record, dev_bleu, test["bleu"], dev["bleu_copy"], test["bleu_copy"])
    comparisons = [Comparison([Trial({VOCAB: record.vocab}, [result])])]
    page = DATA / "report" / "index.html"
    write_page(page, comparisons, render_figures(comparisons), Provenance(corpus_params.path))
    print(f"The report is {page}")
    for warning in format_copy_warnings(dev):
        print(warning)


if __name__ == "__main__":
    run(main)
