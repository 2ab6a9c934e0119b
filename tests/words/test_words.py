import re
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacremoses import MosesTokenizer

from goldilex.utils.errors import GoldilexError
from goldilex.utils.text import normalize_text
from goldilex.words import split
from goldilex.words.moses import MosesSplitter
from helpers.corpora import CORPORA, needs_corpora, read_entry_lines, tokenize_test_lines


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("en", "Ann's cat & dog [old] &amp; <b>"),
        ("en", "Good day ."),
        ("de", "Wie geht's dem Hund?"),
        ("de", "Sie rief »Halt« und ging."),
        ("en", "“Sit down,” he said. “Now.”"),
        ("en", "It’s cold."),
        ("en", "The bus leaves at 10:30. Tea and/or milk"),
        ("en", "Wait... DOTMULTI, a\x01b \x02"),
        ("hi", "यह मेरा घर है।"),
        ("hi", "10:30 बजे बस आएगी।"),
        ("ko", "오늘 날씨가 좋다."),
        ("en", ""),
    ],
)
def test_joined_words_equal_text(lang, text):
    assert "".join(split(text, lang)).strip() == text


LANGUAGES = ["en", "de", "fr", "zh", "ja", "ko", "hi", "th", "fa", "und"]


@given(st.text() | st.text("{}वी।้好ー좋다 aB3 .,'-`\x01"), st.sampled_from(LANGUAGES))
def test_split_is_lossless(text, lang):
    words = split(text, lang)
    assert "".join(words).strip() == normalize_text(text)
    assert all(word.strip() and " " not in word[1:] for word in words)


CHUNKS = st.sampled_from(
    """Hund No Mr Dr é z.B 3 a1 l'eau (so) ' 1990's 1990'ste 3,000 (Mr ex-Dr {a} a-b- U.S p.m
    St-Denis ´´""".split()  # noqa: SIM905
)
PUNCTUATED_CHUNKS = st.tuples(CHUNKS, st.text(".,:;?!", max_size=3)).map("".join)
LINES = st.lists(PUNCTUATED_CHUNKS, max_size=5).map(" ".join)


@given(LINES, st.sampled_from(["en", "de", "fr"]))
def test_trailing_punctuation_matches_moses(line, lang):
    expected = MosesTokenizer(lang).tokenize(line, escape=False)
    assert [word.strip() for word in split(line, lang)] == expected


@pytest.mark.parametrize("lang", ["en", "ja", "zh", "ko"])
def test_sampled_characters_are_separated_as_in_moses(lang):
    code_points = [*range(0x21, 0x7F), *range(0xA1, 0xD800, 29), *range(0xFF00, 0x30000, 211)]
    line = " ".join(f"a{chr(code_point)}a" for code_point in code_points)
    assert MosesSplitter(lang).moses.tokenize(line) == MosesTokenizer(lang).tokenize(line)


@given(st.lists(LINES | st.text(), max_size=7), st.sampled_from(["en", "de", "hi"]))
def test_tokenize_lines_matches_split(lines, lang):
    text = tokenize_test_lines(lines, lang)
    words = [[text.types[number] for number in sentence] for sentence in text.sentences]
    assert words == [split(line, lang) for line in lines]


def test_parallel_blocks_match_split():
    lines = [f"Word{number % 7}, and ({number})." for number in range(50)]
    with patch("goldilex.tokenization.pretokenization.CHUNK_LINE_COUNT", 3):
        text = tokenize_test_lines(lines, "en")
    words = [[text.types[number] for number in sentence] for sentence in text.sentences]
    assert words == [split(line, "en") for line in lines]
    assert len(set(text.types)) == len(text.types)


@pytest.mark.parametrize(
    ("lang", "text", "words"),
    [
        ("hi", "10:30 बजे (भारत-पाक) है।", "10:30 बजे ( भारत - पाक ) है ।"),
        ("hin", "डॉ. राम's 1,000.5, 2/3", "डॉ . राम ' s 1,000.5 , 2/3"),
        ("th", "วันนี้ไปเดินเล่น, ครับ", "วันนี้ไปเดินเล่น , ครับ"),
        ("hi-Latn", "Bharat-Pak", "Bharat-Pak"),
    ],
)
def test_brahmic_scripts_use_indic_rules(lang, text, words):
    assert [word.strip() for word in split(text, lang)] == words.split()


@pytest.mark.parametrize(
    ("lang", "text", "words"),
    [
        ("yo", "(ọ̀rọ̀), ẹ̀kọ́-ọ̀rẹ́.", "( ọ̀rọ̀ ) , ẹ̀kọ́-ọ̀rẹ́ ."),
        ("ru", "за́мок!", "за́мок !"),
        ("gn", "mba'e, 'ñe’ẽ' g̃uahẽ", "mba'e , ' ñe’ẽ ' g̃uahẽ"),
        ("uk", "м'ясо.", "м'ясо ."),
        ("haw", "ʻōlelo Hawaiʻi?", "ʻōlelo Hawaiʻi ?"),
        ("hch", "m+k+ p+'+ka, 1+1", "m+k+ p+'+ka , 1 + 1"),
        ("fr", "l'eau", "l' eau"),
        ("tr", "İzmir'de", "İzmir ' de"),
    ],
)
def test_marks_and_letter_apostrophes_stay_in_the_word(lang, text, words):
    assert [word.strip() for word in split(text, lang)] == words.split()


def test_words_keep_leading_space():
    assert split("Ann's dog (Mr. X)?", "en") == [" Ann", "'s", " dog", " (", "Mr.", " X", ")", "?"]


def test_split_applies_nfc():
    assert split("Tu\u0308r", "de") == [" Tür"]


@pytest.mark.parametrize("lang", ["de", "deu", "DE", "de-AT"])
def test_all_german_codes_use_german_rules(lang):
    assert split("am 3. Mai", lang) == [" am", " 3.", " Mai"]


def test_rejects_unknown_language():
    with pytest.raises(GoldilexError, match="'xx' is not a language code"):
        split("am 3. Mai", "xx")


@needs_corpora
@pytest.mark.parametrize("lang", ["en", "de"])
def test_boundaries_match_moses_on_news(lang):
    moses = MosesTokenizer(lang)
    for line in read_entry_lines(CORPORA / f"wmt-news/en-de/newstest2019-ende.{lang}.gz"):
        expected = moses.tokenize(normalize_text(line), escape=False)
        assert [word.strip() for word in split(line, lang)] == expected


@needs_corpora
def test_split_is_lossless_on_real_corpora():
    file_count = 0
    for path in sorted(CORPORA.rglob("*")):
        if match := re.search(r"\.(en|de|lt|hi|ko|eng|deu|hin|kor)(\.\d|\.gz|\.txt)?$", path.name):
            text = tokenize_test_lines(lines := read_entry_lines(path), match[1])
            joined_lines = ["".join(text.types[n] for n in ids).strip() for ids in text.sentences]
            assert joined_lines == list(map(normalize_text, lines)), path
            file_count += 1
    assert file_count > 50
