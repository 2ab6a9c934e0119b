"""Preprocess the training and dev sets, add pairs that teach marks, and split all into words."""

from itertools import chain, islice, repeat
from pathlib import Path
from tempfile import TemporaryDirectory

from goldilex.config.corpus import CorpusParams
from goldilex.preprocessing.mark_augmentation import MAX_PAIR_COUNT, create_marked_pairs
from goldilex.preprocessing.preprocessor import Preprocessor
from goldilex.preprocessing.training_text import encode_training_pairs
from goldilex.tokenization.pretokenization import tokenize_to_files
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.utils.files import read_json, read_lines, read_pairs, write_pairs
from stages import GENERATED, SIDES, run

CLEAN, OUTPUT = GENERATED / "clean", GENERATED / "tokenize"


def main(corpus_params: CorpusParams) -> None:
    sources = read_json(CLEAN / "sources.json")
    preprocessor = Preprocessor.create(
        corpus_params.src, corpus_params.tgt, [source["tag"] for source in sources]
    )
    prefixes = chain.from_iterable(
        repeat(f"<{source['tag']}> " if source["tag"] else "", source["pair_count"])
        for source in sources
    )
    train = zip(prefixes, read_pairs(CLEAN, "train"), strict=True)
    stride = 1 + sum(source["pair_count"] for source in sources) // MAX_PAIR_COUNT
    languages = dict(zip(SIDES, (corpus_params.src, corpus_params.tgt), strict=True))

    with TemporaryDirectory(dir=GENERATED) as name:
        directory = Path(name)
        tagged = ((prefix + source, target) for prefix, (source, target) in train)
        write_pairs(directory, "train", encode_training_pairs(preprocessor, tagged))
        write_pairs(directory, "dev", encode_training_pairs(preprocessor, read_pairs(CLEAN, "dev")))
        sample = islice(read_pairs(directory, "train"), 0, None, stride)
        write_pairs(directory, "marked", create_marked_pairs(sample))
        for path in sorted(directory.iterdir()):
            tokenize_to_files(OUTPUT / path.name, read_lines(path), languages[path.suffix[1:]])

    texts = {side: TokenizedText.load(OUTPUT / f"train.{side}") for side in SIDES}
    preprocessor.fit_to_sources(texts["src"]).save(OUTPUT)
    for side, text in texts.items():
        counts = f"{len(text.sentences.ids):,} training words of {len(text.types):,} types"
        print(f"{languages[side]}: {counts}")


if __name__ == "__main__":
    run(main)
