import re
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldilex.preprocessing.preprocessor import Preprocessor
from goldilex.preprocessing.segmentation import split_long_sequence


@pytest.mark.parametrize(
    ("lang", "sentences"),
    [
        ("en", ['Ask Mrs. Smith to say "Go."', " It cost 3.5, or less!?", " (Why.)", " End"]),
        ("en", ["Well... it runs...", " Cats eat, e.g. fish etc. and more."]),
        ("en", ["the door is open.", " the battery is low."]),
        ("en", ['"Stop!" he said.', ' "Go.', " Run.", ' Hide."', " 1. Open it."]),
        ("en", ["<p>See https://a.org/b.C?d.</p><p>", "Use `a. B`.</p>", " {name} is on."]),
        ("en", ["Call System.Console first."]),
        ("deu", ["Im 19. Jahrhundert gab es z. B. Züge.", " Das war 1850.", " Gut."]),
        ("ja", ["これは猫です。", "はい！", "終わり"]),
        ("hi", ["यह घर है।", " ठीक"]),
    ],
)
def test_sentence_boundaries(lang, sentences):
    preprocessor = Preprocessor(src=lang, tgt="en")
    segments = preprocessor.split_line("".join(sentences))
    actual = [segment.restore_translation(segment.marked_text, "en") for segment in segments]
    assert actual == [sentence.strip() for sentence in sentences]


@given(
    st.lists(st.sampled_from([" Cat", " dog", "猫", " 1", *",-'.?。 _"]), max_size=8),
    st.sampled_from(["en", "de", "ja"]),
)
def test_the_single_sentence_pre_check_changes_no_result(parts, lang):
    preprocessor, line = Preprocessor(src=lang, tgt="fr"), "".join(parts)
    with patch("goldilex.preprocessing.segmentation.SINGLE_SENTENCE_PATTERN", re.compile("(?!)")):
        expected = preprocessor.split_line(line)
    assert preprocessor.split_line(line) == expected


@given(st.lists(st.integers(0, 3), min_size=1, max_size=90), st.integers(1, 20))
def test_splitting_a_long_sequence_preserves_every_token(ids, max_length):
    parts = list(split_long_sequence(ids, max_length, is_word_start=lambda piece: piece == 0))
    assert [piece for part in parts for piece in part] == ids
    assert (
        parts == [ids]
        if len(ids) <= 2 * max_length
        else all(0 < len(p) <= max_length for p in parts)
    )
