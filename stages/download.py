"""corpus.path -> data/generated/download: train, dev, test and the named test sets, as text"""

from pathlib import Path

from goldilex.config.corpus import CorpusParams
from goldilex.corpus.loading import open_corpus
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.corpus.splits import write_splits
from stages import GENERATED, run


def main(corpus_params: CorpusParams) -> None:
    options = ReaderOptions(
        corpus_params.src,
        corpus_params.tgt,
        corpus_params.src_column,
        corpus_params.tgt_column,
        corpus_params.encoding,
        check_language=corpus_params.check_language,
        check_alignment=corpus_params.check_alignment,
        check_copies=corpus_params.check_copies,
    )
    with open_corpus([Path(corpus_params.path)], options) as corpus:
        splits = corpus.read_splits(corpus_params.seed)
        print(f"train: {write_splits(GENERATED / 'download', splits):,} pairs")
    for name, evaluation_set in splits.evaluation_sets.items():
        print(f"{name}: {len(evaluation_set.sources):,} lines")


if __name__ == "__main__":
    run(main)
