"""Learning BPE merges once. Every smaller vocabulary uses a prefix of those merges."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable
from io import BytesIO
from typing import Literal

import numpy as np
from sentencepiece import SentencePieceTrainer
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from goldilex.tokenization.special_ids import BOS, EOS, MARK_PATTERN, MARKS, PAD, RESERVED_IDS, UNK
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.tokenization.vocabulary import Vocabulary, escape_words

VocabularySize = int | Literal["char"]

MAX_PIECE_LENGTH = 512  # SentencePiece's upper bound. Its default of 16 would exclude long words.
MAX_TYPE_COUNT = 500_000  # SentencePiece uses over a kilobyte of memory per word type.


def learn_merges(
    text: TokenizedText, max_size: int, joint_text: TokenizedText | None = None
) -> Vocabulary:
    """Learn the largest vocabulary that `text` supports, up to `max_size`, with every character.

    With `joint_text`, the vocabulary is learned from both texts.
    """
    counts: Counter[str] = Counter()
    for part in filter(None, (text, joint_text)):
        counts.update(dict(zip(part.types, part.counts.tolist(), strict=True)))
    for word in list(filter(MARK_PATTERN.search, counts)):
        count = counts.pop(word)
        for fragment in filter(None, MARK_PATTERN.split(word)):
            counts[fragment] += count
    counts = _sample_word_counts(counts) if len(counts) > MAX_TYPE_COUNT else counts
    words, min_size = list(counts), get_min_vocabulary_size(counts) - len(MARKS)
    model = BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=map("{}\t{}".format, escape_words(words), counts.values(), strict=True),
        input_format="tsv",
        model_writer=model,
        model_type="bpe",
        vocab_size=max(max_size - len(MARKS), min_size),
        hard_vocab_limit=False,
        pad_id=PAD,
        unk_id=UNK,
        bos_id=BOS,
        eos_id=EOS,
        # Lossless: keep every character and long word, and apply no normalization.
        character_coverage=1.0,
        max_sentence_length=2**20,
        max_sentencepiece_length=MAX_PIECE_LENGTH,
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        remove_extra_whitespaces=False,
        # Pre-tokenization has already set the word boundaries.
        split_by_unicode_script=False,
        split_by_number=False,
        minloglevel=2,
    )
    # Once every word is one piece, SentencePiece pads the vocabulary with merges that never apply.
    padded = Vocabulary(model.getvalue())
    used_ids, character_count = padded.encode_words(words).ids, min_size - len(RESERVED_IDS)
    last_merge = used_ids[used_ids < len(padded) - character_count].max(initial=0)
    return add_characters(truncate_vocabulary(padded, int(last_merge) + 1 + character_count), MARKS)


def _sample_word_counts(counts: Counter[str]) -> Counter[str]:
    """Sample MAX_TYPE_COUNT word types: all frequent ones, and reweighted rare ones.

    This is priority sampling, which gives an unbiased estimate of every character pair's count.
    """
    words, frequencies = list(counts), np.fromiter(counts.values(), np.int64)
    priorities = frequencies / (1 - np.random.default_rng(0).random(len(frequencies)))
    threshold = np.sort(priorities)[-MAX_TYPE_COUNT]
    kept_indices = np.flatnonzero(priorities >= threshold)
    weights = np.maximum(frequencies[kept_indices], round(threshold)).tolist()
    sample = Counter(dict(zip((words[index] for index in kept_indices), weights, strict=True)))
    sample.update(sorted(set("".join(words)) - set("".join(sample))))
    return sample


def get_min_vocabulary_size(texts: Iterable[str]) -> int:
    """Return the size of the character vocabulary of `texts`, with all reserved entries."""
    return len(RESERVED_IDS) + len({" ", *MARKS, *escape_words(["".join(texts)])[0]})


def add_characters(vocabulary: Vocabulary, characters: str) -> Vocabulary:
    """Append the `characters` that `vocabulary` lacks. Existing pieces keep their ids."""
    model = ModelProto.FromString(vocabulary.model)
    for character in characters:
        if vocabulary.get_piece_id(character) == UNK:
            model.pieces.add(piece=character, score=model.pieces[-1].score - 1)
    model.trainer_spec.vocab_size = len(model.pieces)
    return Vocabulary(model.SerializeToString())


def truncate_vocabulary(largest: Vocabulary, size: VocabularySize) -> Vocabulary:
    """Keep the reserved pieces, every character, and as many leading merges as `size` allows."""
    model = ModelProto.FromString(largest.model)
    # The pieces are in the order reserved, merges, characters.
    merges_end = bisect(
        model.pieces, False, len(RESERVED_IDS), key=lambda piece: len(piece.piece) == 1
    )
    excess_count = len(largest) - (0 if size == "char" else size)
    del model.pieces[max(len(RESERVED_IDS), merges_end - excess_count) : merges_end]
    model.trainer_spec.vocab_size = len(model.pieces)
    return Vocabulary(model.SerializeToString())
