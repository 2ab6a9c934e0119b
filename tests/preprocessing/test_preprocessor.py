import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldilex.preprocessing.casing import Truecaser
from goldilex.preprocessing.normalization import remove_invisibles
from goldilex.preprocessing.preprocessor import TAG_CHARACTERS, Preprocessor
from goldilex.tokenization.special_ids import MARK_PATTERN, MARKS
from helpers.corpora import tokenize_test_lines
from helpers.spans import SPANS, insert_marks

TRAINING_LINES = ["Open the Home app with your PIN", "Do not open the door, don't!", "Use the PIN."]
PREPROCESSOR = Preprocessor(src="en", tgt="de", tags=["bt"]).fit_to_sources(
    tokenize_test_lines(3 * [*TRAINING_LINES, 'abcdefghijklmnopqrstuvwxyz "T"'], "en")
)


def get_model_inputs(line, preprocessor=PREPROCESSOR):
    return [segment.model_input for segment in preprocessor.split_line(remove_invisibles(line))]


def translate_by_copying(line, preprocessor=PREPROCESSOR):
    segments = preprocessor.split_line(line := remove_invisibles(line))
    return preprocessor.join_translations(line, segments, [s.marked_text for s in segments])


@given(
    st.lists(st.sampled_from([*SPANS, *["the", "door.", "Open", "Łódź", "猫,"] * 12]), min_size=1)
)
def test_copying_the_model_input_restores_the_line(words):
    line = " ".join(words)
    assert translate_by_copying(line) == line
    for text in get_model_inputs(line):
        assert MARKS.startswith("".join(MARK_PATTERN.findall(text)))


@given(st.text())
def test_the_model_reads_only_characters_that_it_has_learned(line):
    assert set("".join(get_model_inputs(line))) <= {*PREPROCESSOR.alphabet, *MARKS}
    assert len(translate_by_copying(line).splitlines()) <= 1


@pytest.mark.parametrize(
    "line",
    [
        "\u200fDo not o\u00adpen the\u200b \ufeffdoor, don't!\u200e",
        "\u2068Do not\u2069 open\u00a0the  do\u200cor, don’t!",
        "Do not open the door, donʼt!\0",
        "Do not open the door, don´t!",
    ],
)
def test_training_and_inference_normalize_alike(line):
    assert get_model_inputs(line) == [PREPROCESSOR.encode_pair(line, "")[0]] == TRAINING_LINES[1:2]


@pytest.mark.parametrize("line", ["می\u200cخواهم", "क्\u200dष", "ខ្ញុំ\u200bទៅ"])
def test_meaningful_invisible_characters_stay(line):
    assert Preprocessor(src="und", tgt="und").encode_pair(line, line) == (line, line)


def test_the_target_keeps_its_quotation_marks():
    pair = Preprocessor(src="fr", tgt="de").encode_pair("Dis « oui »", "Sag „ja“")
    assert pair == ('Dis "oui"', "Sag „ja“")


@pytest.mark.parametrize(
    ("line", "expected"), [("\u200b \u200e", ""), ("  --\t* ", "  --\t* "), ("{a}  1", "{a}  1")]
)
def test_a_line_without_letters_never_reaches_the_model(line, expected):
    assert (get_model_inputs(line), translate_by_copying(line)) == ([], expected)


def test_capitals_are_recased_and_restored_around_spans():
    line = "OPEN THE HOME APP WITH YOUR PIN {name}. DON'T OPEN ŁÓDŹ!"
    expected = ["Open the Home app with your PIN ⓪.", "Don't open ⓪!"]
    assert get_model_inputs(line) == list(map(insert_marks, expected))
    assert translate_by_copying(line) == line


def test_unknown_words_in_capitals_follow_the_rare_words_of_the_corpus():
    for line, expected in {
        "See Ann or Bob": "See Eve or QVC",
        "See cats or dogs": "See eve or QVC",
    }.items():
        words = tokenize_test_lines([line, *["See the or"] * 3], "en")
        assert Truecaser.learn(words, "en").recase_text("SEE EVE OR QVC", "en") == expected


def test_emoji_at_either_end_bypass_the_model():
    line = "👍 Open 🚪 the door 🎉 🎉"
    assert get_model_inputs(line) == list(map(insert_marks, ["⓪", "Open ⓪ the door", "⓪ ①"]))
    assert translate_by_copying(line) == line


def test_an_acronym_alone_does_not_put_its_translation_in_capitals():
    [segment] = PREPROCESSOR.split_line("PIN")
    assert segment.restore_translation("PIN-Code", "de") == "PIN-Code"


def test_turkish_capitals_keep_the_two_forms_of_i():
    preprocessor = Preprocessor(src="tr", tgt="tr")
    assert get_model_inputs("İKİ KAPI", preprocessor) == ["İki kapı"]
    assert translate_by_copying("İKİ KAPI", preprocessor) == "İKİ KAPI"


def test_a_pair_shares_the_marks_of_the_spans_on_both_sides():
    pair = Preprocessor(src="en", tgt="de").encode_pair(
        "Add %s to {b} 1,000 or 2 times %s", "{b}: 1.000- oder zweimal %s %s"
    )
    assert pair == (
        insert_marks("Add ⓪ to ① ② or 2 times ③"),
        insert_marks("①: ②- oder zweimal ⓪ ③"),
    )


@pytest.mark.parametrize(
    ("line", "translation", "expected"),
    [
        ("From 1 to 2", "⓪①", "1 2"),
        ("See https://a.org now", "Siehe ⓪an", "Siehe https://a.org an"),
        ("Now <b>save</b>", "Jetzt ⓪ sichern①", "Jetzt <b>sichern</b>"),
        ("Now <b>save</b>", "Jetzt⓪ sichern①", "Jetzt <b>sichern</b>"),
        ("The 1990s", "Die ⓪er", "Die 1990er"),
    ],
)
def test_a_restored_span_does_not_merge_with_its_neighbour(line, translation, expected):
    [segment] = Preprocessor(src="en", tgt="de").split_line(line)
    assert segment.restore_translation(insert_marks(translation), "de") == expected


def test_a_corpus_tag_becomes_one_character_before_each_sentence():
    tag = TAG_CHARACTERS[0]
    assert get_model_inputs("<bt> Open it. Do it.") == [f"{tag} Open it.", f"{tag} Do it."]
    assert PREPROCESSOR.encode_pair("<bt> Open it.", "")[0] == f"{tag} Open it."


def test_a_saved_preprocessor_loads_unchanged(tmp_path):
    PREPROCESSOR.save(tmp_path)
    assert Preprocessor.load(tmp_path).model_dump() == PREPROCESSOR.model_dump()
