import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldilex.tokenization.bpe import learn_merges, truncate_vocabulary
from goldilex.tokenization.pretokenization import tokenize_to_files
from goldilex.tokenization.sequences import Sequences, find_batch_boundaries
from goldilex.tokenization.special_ids import BOS, EOS, MARKS, MAX_SEQUENCE_LENGTH, PAD, UNK
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.utils.text import normalize_text
from helpers.corpora import (
    convert_to_lists,
    generate_toy_pairs,
    learn_vocabulary,
    tokenize_test_lines,
)

LINES = [german for _, german in generate_toy_pairs(500)]


def encode_and_decode(vocabulary, line):
    return vocabulary.decode(
        vocabulary.encode(tokenize_test_lines([line]), None).ids.tolist()
    ).strip()


@pytest.mark.parametrize(
    "line",
    ["Öl 7", "5 m² … ½", "a\u200cb", "क " * 1099 + "क", "ก" * 2000, "a▁b ▅ \0", "<unk> </s> ⁇"],
    ids=lambda line: ascii(line[:10]),
)
def test_rare_line_round_trip(line):
    assert encode_and_decode(learn_vocabulary([*LINES, line], 90), line) == line


@settings(max_examples=40)
@given(st.text(min_size=1).map(normalize_text).filter(bool))
def test_training_text_round_trip(line):
    assert encode_and_decode(learn_vocabulary([line]), line) == line


def test_unseen_character_is_one_unknown():
    assert (
        learn_vocabulary(LINES).encode(tokenize_test_lines(["die € Kuh"])).ids.tolist().count(UNK)
        == 1
    )


def test_model_has_reserved_ids():
    model = learn_vocabulary(LINES, 60).processor
    assert (model.pad_id(), model.unk_id(), model.bos_id(), model.eos_id()) == (PAD, UNK, BOS, EOS)


def test_truncated_vocabulary_matches_one_learned_at_that_size():
    text = tokenize_test_lines(LINES)
    truncated, learned = learn_vocabulary(LINES, 60), learn_merges(text, 60)
    assert len(truncated) == 60
    assert convert_to_lists(truncated.encode(text)) == convert_to_lists(learned.encode(text))


def test_char_vocabulary_has_only_characters():
    vocabulary = learn_vocabulary(["abba cab"], "char")
    assert len(vocabulary) == 4 + len(" abc") + len(MARKS)
    assert len(vocabulary.encode(tokenize_test_lines(["abba cab"])).ids) == len(" abba cab")


def test_a_piece_may_be_long_and_never_contains_a_mark():
    pieces = learn_vocabulary([f"Authentifizierungscode {MARKS[0]} a{MARKS[1]}"], 100).get_pieces()
    assert "▁Authentifizierungscode" in pieces
    assert (
        [piece for piece in pieces if set(piece) & set(MARKS)] == pieces[-len(MARKS) :] == [*MARKS]
    )


def test_unused_merges_are_removed():
    text = tokenize_test_lines(["abc abc"])
    largest = learn_merges(text, 8000)
    assert len(largest) == 4 + len(" abc") + 3 + len(MARKS)
    assert len(truncate_vocabulary(largest, 8000).encode(text).ids) == 2


def test_encode_truncates_sentences_and_concatenates_blocks(monkeypatch):
    monkeypatch.setattr("goldilex.tokenization.sequences.BLOCK_SEQUENCE_COUNT", 2)
    text = tokenize_test_lines(["a", "", "a " * 600, "a a", "aaa"])
    lengths = learn_vocabulary(["a"], "char").encode(text).lengths
    assert lengths.tolist() == [2, 0, MAX_SEQUENCE_LENGTH, 4, 4]


def test_byte_length_is_independent_of_vocabulary():
    for size in ("char", 60, 1000):
        vocabulary = learn_vocabulary(LINES, size)
        ids = vocabulary.encode(tokenize_test_lines(["die grüne Kuh."])).ids
        assert vocabulary.get_piece_byte_lengths()[ids].sum() == len(" die grüne Kuh.".encode())


def test_tokenized_text_round_trip(tmp_path, monkeypatch):
    monkeypatch.setattr("goldilex.tokenization.pretokenization.CHUNK_LINE_COUNT", 1)
    text = tokenize_test_lines(lines := ["\ufeffa \ufeff\x01, b", "", "b"])
    tokenize_to_files(tmp_path / "train.src", lines, "de")
    loaded = TokenizedText.load(tmp_path / "train.src")
    assert (loaded.types, convert_to_lists(loaded.sentences)) == (
        text.types,
        convert_to_lists(text.sentences),
    )


@given(st.lists(st.lists(st.integers(0, 2)), min_size=1), st.integers(0, 3))
def test_sequences_match_list_operations(lists, limit):
    sequences, table = Sequences.from_lists(lists), [[7], [], [8, 9]]
    backwards = np.arange(len(lists))[::-1]
    assert convert_to_lists(sequences.take(backwards, limit)) == [
        ids[:limit] for ids in lists[::-1]
    ]
    expanded = sequences.expand(Sequences.from_lists(table))
    assert convert_to_lists(expanded) == [
        [new for old in ids for new in table[old]] for ids in lists
    ]


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [([], []), ([2, 2, 2], []), ([1, 1, 2, 2, 3, 3], [3, 5]), ([1, 1, 6, 7, 7], [2, 3, 4])],
)
def test_batches_fill_token_budget_including_padding(lengths, expected):
    assert find_batch_boundaries(np.array(lengths), 6) == expected


def test_type_sampling_keeps_frequent_words_and_all_characters(monkeypatch):
    monkeypatch.setattr("goldilex.tokenization.bpe.MAX_TYPE_COUNT", 50)
    rare = [f"w{chr(0x100 + number)}" for number in range(200)]
    text = tokenize_test_lines([*LINES, *rare])
    vocabulary = learn_merges(text, 8000)
    assert UNK not in vocabulary.encode(text).ids
    lengths = vocabulary.encode_words([" Katze", *(f" {word}" for word in rare)]).lengths
    assert lengths[0] == 1 and 0 < (lengths[1:] == 1).sum() < 50
