import pytest

from goldilex.utils.text import count_words


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a b", 2), ("Tür zu", 2), ("我今天想去", 3), ("a 今天b", 3), ("วันนี้ฉัน", 2)],
)
def test_count_words(text, expected):
    assert count_words(text) == expected
