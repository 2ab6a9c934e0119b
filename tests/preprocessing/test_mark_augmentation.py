import re

from goldilex.preprocessing.mark_augmentation import create_marked_pairs
from goldilex.tokenization.special_ids import MARK_PATTERN, MARKS
from helpers.corpora import ANIMALS, COLORS, VERBS, generate_toy_pairs

PAIRS = generate_toy_pairs(500)


def test_both_sides_get_the_same_marks_numbered_by_the_source():
    for source, target in create_marked_pairs([*PAIRS, ("?", "!")]):
        marks = "".join(MARK_PATTERN.findall(source))
        assert (
            marks and MARKS.startswith(marks) and sorted(MARK_PATTERN.findall(target)) == [*marks]
        )


def test_marks_enclose_words_that_translate_each_other():
    dictionary, pattern = ANIMALS | COLORS | VERBS, re.compile(rf"([{MARKS}]) (\w+)[{MARKS}]")
    enclosed = [
        (word, dict(pattern.findall(target)).get(mark))
        for source, target in create_marked_pairs(PAIRS)
        for mark, word in pattern.findall(source)
        if word in dictionary
    ]
    assert len(enclosed) > 100 and all(dictionary[word] == other for word, other in enclosed)


def test_pairs_with_marks_of_their_own_are_skipped():
    assert list(create_marked_pairs([(f"a {MARKS[0]}", f"b {MARKS[0]}")])) == []
