"""A SentencePiece model that encodes the words from `goldilex.words`."""

from collections.abc import Iterator
from itertools import batched, chain
from pathlib import Path
from typing import Self

import numpy as np
from google.protobuf.message import DecodeError
from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from goldilex.tokenization.sequences import IntArray, Sequences
from goldilex.tokenization.special_ids import MAX_SEQUENCE_LENGTH, RESERVED_IDS
from goldilex.tokenization.tokenized_text import TokenizedText

# SentencePiece reserves these characters, so in text they are escaped as Unicode noncharacters.
_CONTROL_CHARACTERS, _ESCAPE_CHARACTERS = "▁▅\0", "\ufdd0\ufdd1\ufdd2"

BLOCK_WORD_COUNT = 100_000


def escape_words(words: list[str]) -> list[str]:
    return _replace_characters(words, _CONTROL_CHARACTERS, _ESCAPE_CHARACTERS)


def _replace_characters(words: list[str], old: str, new: str) -> list[str]:
    joined = "".join(words)  # The characters are rare, so one search usually suffices.
    for character, replacement in zip(old, new, strict=True):
        if character in joined:
            words = [word.replace(character, replacement) for word in words]
    return words


class Vocabulary:
    def __init__(self, model: bytes) -> None:
        self.model = model
        self.processor = SentencePieceProcessor()
        self.processor.LoadFromSerializedProto(model)

    @classmethod
    def load(cls, path: Path) -> Self:
        """An export's model normalizes raw text, which must not be repeated for each word."""
        try:
            model = ModelProto.FromString(content := path.read_bytes())
        except DecodeError:
            raise ValueError(f"{path.name} is not a SentencePiece model") from None
        if not (spec := model.normalizer_spec).add_dummy_prefix:
            return cls(content)
        spec.add_dummy_prefix = spec.remove_extra_whitespaces = False
        spec.precompiled_charsmap = b""
        return cls(model.SerializeToString())

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.model)

    def __len__(self) -> int:
        return len(self.processor)

    def encode_words(self, words: list[str]) -> Sequences:
        """Return the piece ids of each word."""
        blocks = (
            self.processor.encode(list(block))
            for block in batched(escape_words(words), BLOCK_WORD_COUNT, strict=False)
        )
        return Sequences.from_lists(chain.from_iterable(blocks))

    def encode(
        self, text: TokenizedText, max_length: int | None = MAX_SEQUENCE_LENGTH
    ) -> Sequences:
        """Return the piece ids of each sentence, truncated to `max_length`, without </s>."""
        return Sequences.concatenate(self.encode_blocks(text, max_length))

    def encode_blocks(
        self, text: TokenizedText, max_length: int | None = MAX_SEQUENCE_LENGTH
    ) -> Iterator[Sequences]:
        pieces_by_type = self.encode_words(text.types)
        for block in text.sentences.iterate_blocks():
            yield block.expand(pieces_by_type).take(np.arange(len(block)), max_length)

    def decode(self, ids: list[int]) -> str:
        """Return the text of `ids`, including any leading space."""
        return _replace_characters(
            [self.processor.decode(ids)], _ESCAPE_CHARACTERS, _CONTROL_CHARACTERS
        )[0]

    def get_piece_id(self, piece: str) -> int:
        """Return the id of `piece`, or UNK."""
        return self.processor.piece_to_id(piece)

    def get_pieces(self) -> list[str]:
        """Return each piece in SentencePiece's notation, with ▁ for a space."""
        return self.processor.id_to_piece(list(range(len(self))))

    def get_piece_texts(self) -> list[str]:
        """Return the text of each piece, which is empty for reserved pieces."""
        pieces = self.get_pieces()[len(RESERVED_IDS) :]
        return [""] * len(RESERVED_IDS) + _replace_characters(
            pieces, "▁" + _ESCAPE_CHARACTERS, " " + _CONTROL_CHARACTERS
        )

    def get_piece_byte_lengths(self) -> IntArray:
        """Return the length of each piece's text in UTF-8 bytes."""
        return np.array([len(text.encode()) for text in self.get_piece_texts()])
