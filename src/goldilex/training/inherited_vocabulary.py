"""The vocabularies of the model to fine-tune. Unlike its weights, they load without torch."""

from pathlib import Path

import numpy as np

from goldilex.models.model_directory import ModelDirectory
from goldilex.preprocessing.preprocessor import TAG_CHARACTERS, Preprocessor
from goldilex.tokenization.bpe import add_characters
from goldilex.tokenization.special_ids import MARKS, UNK
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.tokenization.vocabulary import Vocabulary
from goldilex.utils.errors import GoldilexError

MAX_UNKNOWN_WORD_FRACTION = 0.02  # Allows stray symbols and names, but not another alphabet.


def inherit_vocabularies(
    path: Path, texts: list[TokenizedText], preprocessor: Preprocessor
) -> tuple[list[Vocabulary], Preprocessor]:
    """Return both vocabularies of the model at `path`, which must be able to encode `texts`."""
    try:
        initial = ModelDirectory.load(path)
    except GoldilexError as error:
        raise GoldilexError(f"train.init_from must be a model directory; {error}") from None
    # Formats 1 and 2 have no marks, and may lack the ASCII quotes that sources are folded to.
    reserved = MARKS + TAG_CHARACTERS[: len(preprocessor.tags)]
    reserved += "" if initial.preprocessor.protects_spans else "'\""
    vocabularies = [
        add_characters(vocabulary, reserved)
        for vocabulary in (initial.source_vocabulary, initial.target_vocabulary)
    ]
    for side, vocabulary, text in zip(("src", "tgt"), vocabularies, texts, strict=True):
        words = vocabulary.encode_words(text.types)
        unknown_counts = text.counts * np.logical_or.reduceat(words.ids == UNK, words.offsets[:-1])
        if (fraction := unknown_counts.sum() / text.counts.sum()) > MAX_UNKNOWN_WORD_FRACTION:
            # Training would otherwise learn to predict <unk>, with a deceptively low loss.
            raise GoldilexError(
                f"the vocabulary of train.init_from ({path}) cannot spell {fraction:.0%} of the "
                f"corpus.{side} words, and the limit is {MAX_UNKNOWN_WORD_FRACTION:.0%}; fine-tune "
                "a model for these languages, or set train.init_from to models/none"
            )
    characters = {*"".join(vocabularies[0].get_piece_texts())}
    return vocabularies, preprocessor.merge_initial(initial.preprocessor, characters)
