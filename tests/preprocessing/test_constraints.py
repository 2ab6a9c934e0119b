import pytest

from goldilex.preprocessing import constraints
from goldilex.preprocessing.preprocessor import Preprocessor
from helpers.spans import insert_marks


def create_segment(line):
    [segment] = Preprocessor(src="en", tgt="de").split_line(line)
    return segment


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Die Tür Tür Tür Tür ist zu.", "Die Tür ist zu."),
        ("Es ist auf und auf und auf und.", "Es ist auf und."),
        ("Die Tür ist zu Die Tür ist zu", "Die Tür ist zu"),
        ("Ein Hahahahahahahaus", "Ein Hahaus"),
        ("Frauen, die die Tür öffnen, die die Katze sah", None),
        ("Die Schifffahrtsgesellschaft zahlt 1000000000000", None),
    ],
)
def test_loops_are_reduced(text, expected):
    assert constraints.remove_loops(text, "The door is closed.") == (expected or text)


def test_a_repetition_in_the_source_allows_one_in_the_translation():
    assert constraints.remove_loops("Nein nein nein nein", "no no no no") == "Nein nein nein nein"


def test_repeated_and_invented_spans_are_removed():
    text = constraints.remove_invented_spans(insert_marks("⓪a⓪①%sb</b>"), create_segment("a {x}"))
    assert text == insert_marks("⓪ab")


@pytest.mark.parametrize(
    ("line", "order", "expected"),
    [
        ("<b>a</b> <i>b</i>", "②③⓪①", "②③⓪①"),
        ("<b>a</b> <i>b</i>", "①⓪②③", "⓪①②③"),
        ("<b>a</b> <i>b</i>", "⓪②①③", "⓪①②③"),
        ("<b>a</b> <b>b</b>", "⓪③②①", "⓪①②③"),
        ("a</p> <b>b</b>", "①②⓪", "⓪①②"),
        ("[a](x) {b}", "②①⓪", "②⓪①"),
        ("%s of %d in {a}", "②①⓪", "②⓪①"),
        ("{} of {}", "①⓪", "⓪①"),
        ("%1$s of %2$d, %1 of %2, {0} of {1}", "①⓪③②⑤④", "①⓪③②⑤④"),
    ],
)
def test_only_tags_and_positional_placeholders_are_reordered(line, order, expected):
    actual = constraints.order_marks(insert_marks(order), create_segment(line))
    assert actual == insert_marks(expected)


def test_a_missing_mark_is_first_tried_at_its_position_in_the_source():
    segment = create_segment("Press <b>Save</b> to go on")
    first, *_ = constraints.insert_missing_mark(insert_marks("Mit Speichern① geht es"), segment)
    assert first == insert_marks("Mit ⓪ Speichern① geht es")
    assert constraints.insert_missing_mark(first, segment) == []
