"""data/generated/download -> data/generated/clean, metrics/clean.json"""

import json

from goldilex.config.clean import CleanParams
from goldilex.config.corpus import CorpusParams
from goldilex.corpus.cleaning import Cleaner, DroppedPair
from goldilex.corpus.splits import read_splits, write_evaluation_sets
from goldilex.utils.files import open_text_output, write_json, write_pairs
from stages import GENERATED, METRICS, run


def main(corpus_params: CorpusParams, clean_params: CleanParams) -> None:
    splits, output_directory = read_splits(GENERATED / "download"), GENERATED / "clean"
    write_evaluation_sets(output_directory, splits.evaluation_sets)
    size = corpus_params.size
    with open_text_output(output_directory / "dropped.jsonl") as dropped_file:

        def write_dropped_pair(pair: DroppedPair) -> None:
            print(json.dumps(pair._asdict(), ensure_ascii=False), file=dropped_file)

        cleaner = Cleaner(splits, clean_params, write_dropped_pair)
        write_pairs(output_directory, "train", cleaner.clean_pairs(size, corpus_params.seed))

    counts = cleaner.get_counts()
    sources = [
        {"name": name, "pair_count": counts["sources"][name]["kept"], "weight": weight, "tag": tag}
        for name, _, weight, tag, _ in splits.train
    ]
    write_json(output_directory / "sources.json", sources)
    write_json(METRICS / "clean.json", counts)
    print(cleaner.format_summary())
    if size is not None and counts["kept"] < size:
        print(f"corpus.size is {size}, which exceeds the number of pairs; all are used.")


if __name__ == "__main__":
    run(main)
