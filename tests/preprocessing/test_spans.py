import pytest

from goldilex.preprocessing.spans import find_spans
from helpers.spans import SPANS


@pytest.mark.parametrize("frame", ["{}", "Use {} now", "Use {}.", 'Use "{}", or not', "猫は{}です"])
def test_each_example_is_one_span(frame):
    examples = [text for text in SPANS if frame.isascii() or not text.startswith("/")]
    actual = {text: [span.text for span in find_spans(frame.format(text))] for text in examples}
    assert actual == {text: [text] for text in examples}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is 100% sure and 50%off, e.g. here", ["100", "50"]),
        ("a < b and c > d, and/or mep+ka'iku", []),
        ("I can`t and won`t", []),
        ("(see https://example.org/a), then", ["https://example.org/a"]),
        ("Read [the guide]({url}).", ["[", "]({url})"]),
        ("the 3rd of £12", ["3", "£", "12"]),
    ],
)
def test_ordinary_text_is_left_to_the_model(text, expected):
    assert [span.text for span in find_spans(text)] == expected


def test_a_number_has_one_key_in_any_notation():
    assert {span.key for span in find_spans("1,250.5 or 1.250,5 or १२५०.५")} == {"12505"}
