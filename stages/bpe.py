"""Truncate the merges to bpe.vocab, and encode the training and dev sets."""

from itertools import chain

import numpy as np

from goldilex.config.bpe import BpeParams
from goldilex.config.train import TrainParams, parse_init_from
from goldilex.preprocessing.mark_augmentation import compute_marked_weight
from goldilex.preprocessing.preprocessor import Preprocessor
from goldilex.tokenization.bpe import VocabularySize, truncate_vocabulary
from goldilex.tokenization.sequences import IntArray, Sequences
from goldilex.tokenization.special_ids import MAX_SEQUENCE_LENGTH, UNK
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.tokenization.vocabulary import Vocabulary
from goldilex.training.data import SOURCES_FILE_NAME, WORD_COUNTS_FILE_NAME
from goldilex.training.inherited_vocabulary import inherit_vocabularies
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import read_json, write_json
from stages import GENERATED, METRICS, SIDES, run

OUTPUT = GENERATED / "bpe"


def main(bpe_params: BpeParams, train_params: TrainParams) -> None:
    preprocessor = Preprocessor.load(GENERATED / "tokenize")
    train, marked, dev = (
        [TokenizedText.load(GENERATED / "tokenize" / f"{name}.{side}") for side in SIDES]
        for name in ("train", "marked", "dev")
    )
    if directory := parse_init_from(train_params.init_from):
        vocabularies, preprocessor = inherit_vocabularies(directory, train, preprocessor)
        print(f"Using the vocabularies and the shape of {directory}, and not `bpe` or `model`.")
    else:
        advice = read_json(GENERATED / "survey" / "advice.json")
        size = advice["vocab"] if bpe_params.vocab == "auto" else bpe_params.vocab
        source_size = bpe_params.src_vocab or size
        if source_size == "auto":
            source_size = advice["src_vocab"]
        source_key = "bpe.src_vocab" if bpe_params.src_vocab else "bpe.vocab"
        vocabularies = [
            create_vocabulary("src", source_size, source_key),
            create_vocabulary("tgt", size, "bpe.vocab"),
        ]
    preprocessor.save(OUTPUT)

    metrics, pair_count = {}, len(train[0].sentences)
    for index, (side, vocabulary) in enumerate(zip(SIDES, vocabularies, strict=True)):
        vocabulary.save(OUTPUT / f"{side}.model")
        ids = encode_texts(f"train.{side}", vocabulary, train[index], marked[index])
        dev_ids = encode_texts(f"dev.{side}", vocabulary, dev[index])
        metrics[side] = {
            "vocab": len(vocabulary),
            "train_at_limit": int((ids.lengths[:pair_count] == MAX_SEQUENCE_LENGTH).sum()),
            "train_unknown": int(np.count_nonzero(ids.ids[: ids.offsets[pair_count]] == UNK)),
            "dev_unknown": int(np.count_nonzero(dev_ids.ids == UNK)),
        }
        if unknown_count := metrics[side]["train_unknown"]:
            print(f"The {side} training text has {unknown_count:,} <unk> pieces.")
    write_json(METRICS / "bpe.json", metrics)

    corpus_sources = read_json(GENERATED / "clean" / "sources.json")
    sources = [(source["pair_count"], source["weight"]) for source in corpus_sources]
    marked_count = len(marked[0].sentences)
    sources.append((marked_count, compute_marked_weight(marked_count, pair_count)))
    write_json(OUTPUT / SOURCES_FILE_NAME, sources)
    word_counts = np.concatenate([count_pair_words(train), count_pair_words(marked)])
    np.save(OUTPUT / WORD_COUNTS_FILE_NAME, word_counts.astype(np.int16))


def encode_texts(name: str, vocabulary: Vocabulary, *texts: TokenizedText) -> Sequences:
    Sequences.write(OUTPUT / name, chain.from_iterable(map(vocabulary.encode_blocks, texts)))
    return Sequences.load(OUTPUT / name)


def count_pair_words(sides: list[TokenizedText]) -> IntArray:
    longer_counts = np.maximum(*(text.count_sentence_words() for text in sides))
    return np.minimum(longer_counts, MAX_SEQUENCE_LENGTH) + 1


def create_vocabulary(side: str, size: VocabularySize, key: str) -> Vocabulary:
    vocabulary = truncate_vocabulary(Vocabulary.load(GENERATED / "survey" / f"{side}.model"), size)
    if size != "char" and len(vocabulary) > size:
        minimum = read_json(GENERATED / "survey" / "advice.json")["smallest"]
        raise GoldilexError(
            f"{key} must be auto, char or at least {minimum} to hold this corpus's characters, "
            f"not {size}"
        )
    if size != "char" and len(vocabulary) < size:
        print(f"{key} is {size}, but the {side} text yields only {len(vocabulary)} pieces.")
    return vocabulary


if __name__ == "__main__":
    run(main)
