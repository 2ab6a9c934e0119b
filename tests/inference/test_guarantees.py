"""The sample model has seen no protected span, and no word outside the toy corpus."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import goldilex
from goldilex.models.export import export_model
from goldilex.models.model_directory import ModelDirectory
from goldilex.preprocessing.spans import find_spans
from goldilex.utils.errors import GoldilexError
from helpers.corpora import generate_toy_pairs
from helpers.models import FORMAT_1, FORMAT_2, FORMAT_3
from helpers.spans import SPANS

SOURCES, TARGETS = map(list, zip(*generate_toy_pairs(20), strict=True))


@pytest.fixture(scope="module", params=["torch", "ctranslate2"])
def translator(request, tmp_path_factory):
    if request.param == "torch":
        return goldilex.Translator(FORMAT_3)
    export_model(
        ModelDirectory.load(FORMAT_3), path := tmp_path_factory.mktemp("export"), "float32"
    )
    return goldilex.Translator(path)


def count_spans(text):
    return Counter(span.text for span in find_spans(text))


@settings(max_examples=20)
@given(
    st.lists(
        st.sampled_from([*SPANS, *["The", "cat", "has", "seen", "the", "owl."] * 8]), max_size=25
    )
)
def test_every_span_comes_out_once_in_every_candidate(translator, words):
    [ranked] = translator.nbest([line := " , ".join(words)], 3)
    assert ranked and all(count_spans(text) == count_spans(line) for text, *_ in ranked)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("The {animal} has seen the red owl.", "Die {animal} hat die rote Eule gesehen."),
        ("The cat has seen the <b>owl</b>.", "Die Katze hat die <b>Eule</b> gesehen."),
        ("The cat has seen the Łódź. 🔋", "Die Katze hat die Łódź gesehen. 🔋"),
        ("THE RED CAT HAS SEEN THE %s!", "DIE ROTE KATZE HAT DIE %s GESEHEN!"),
        ("The c\u00adat has seen the owl.\u200f", "Die Katze hat die Eule gesehen."),
        ("--- 1 2 3 ---", "--- 1 2 3 ---"),
    ],
)
def test_known_translations(translator, line, expected):
    assert translator.translate([line]) == [expected]


def test_tags_and_positional_placeholders_keep_their_order(translator):
    [text] = translator.translate(["The cat has <b>%s the <i>owl</i> seen %d</b>"])
    assert re.findall(r"</?\w>", text) == ["<b>", "<i>", "</i>", "</b>"]
    assert re.findall(r"%\w", text) == ["%s", "%d"]


def test_a_paragraph_gives_the_same_text_as_its_sentences(translator):
    sentences = [*SOURCES, "The {a} owl owl cat.", "THE CAT.", "Cow cat 12 goat has has."] * 3
    assert translator.translate([" ".join(sentences)]) == [
        " ".join(translator.translate(sentences))
    ]


def test_a_very_long_sentence_keeps_its_spans_and_has_no_loop(translator):
    line = " ".join(f"the red cat has seen {{n{index}}} and" for index in range(60))
    [text] = translator.translate([line])
    assert count_spans(text) == count_spans(line) and not re.search(r"\b(\w+) \1 \1\b", text)


def test_an_ensemble_of_one_model_twice_is_that_model():
    single, ensemble = (goldilex.Translator([FORMAT_3] * count) for count in (1, 2))
    assert ensemble.translate(SOURCES) == TARGETS
    expected = [translation.log_prob for translation in single.score(SOURCES, TARGETS[::-1])]
    actual = [translation.log_prob for translation in ensemble.score(SOURCES, TARGETS[::-1])]
    assert actual == pytest.approx(expected, abs=1e-3)


def test_an_ensemble_needs_one_vocabulary():
    with pytest.raises(GoldilexError, match="different source vocabularies"):
        goldilex.Translator([FORMAT_2, FORMAT_3])


def test_samples_vary_where_the_model_is_unsure_and_follow_the_seed():
    translator, lines = goldilex.Translator(FORMAT_1), [source[::-1] for source in SOURCES]
    assert translator.sample(lines, seed=1) == translator.sample(lines, seed=1)
    assert translator.sample(lines, seed=1) != translator.sample(lines, seed=2)
    assert translator.translate(SOURCES, mbr_samples=4) == TARGETS
