import pytest

from goldilex import GoldilexError, Translator
from goldilex.inference.glossary_file import read_glossary_terms
from goldilex.preprocessing.glossary import Glossary, list_missing_targets
from helpers.corpora import CORPORA, generate_toy_pairs, needs_corpora
from helpers.models import FORMAT_2, FORMAT_3

SOURCES, TARGETS = map(list, zip(*generate_toy_pairs(30), strict=True))
TERMS = {
    "cat": "1",
    "black cat": "2",
    "WHO": "3",
    "COVID-19": "4",
    "Cat": "5",
    "猫": "6",
    "l'eau": "7",
}


@pytest.fixture(scope="module")
def translator():
    return Translator(FORMAT_3)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("A black  cat, a cat and cats", "21"),
        ("Cat or CAT", "51"),
        ("who is the WHO", "3"),
        ("Covid cases, COVID-19 or COVID-190", "4"),
        ("`cat` {cat} https://cat.org/cat <b>cat</b>", "1"),
        ("黑猫和 l’eau", "67"),
    ],
)
def test_finds_longest_whole_terms_outside_spans(line, expected):
    assert "".join(term.text for term in Glossary(TERMS).find_terms(line)) == expected


def test_each_occurrence_needs_its_own_whole_target():
    terms = Glossary({"door": "Tür", "open": "offen"}).find_terms("open door, door")
    assert list_missing_targets(terms, "Offen: Tür, Türkei") == {"Tür"}


def test_target_term_appears_for_each_source_term(translator):
    lines = [*SOURCES, " ".join(SOURCES[:8]), "cat", "THE CAT HAS SEEN THE OWL.", ""]
    glossary = {"cat": "Mieze №1", "red owl": "Uhu", "cow": "Kuh"}
    for line, text in zip(lines, translator.translate(lines, glossary=glossary), strict=True):
        for source, target in glossary.items():
            assert text.upper().count(target.upper()) >= line.lower().count(source)
    assert translator.translate(SOURCES, glossary={"cow": "Kuh"}) == translator.translate(SOURCES)
    [ranked] = translator.nbest(["The cat has seen the owl."], 3, glossary=glossary)
    assert all("Mieze №1" in translation.text for translation in ranked)


def test_lowercase_term_is_capitalized_at_start(translator):
    assert translator.translate(["Seen", "seen"], glossary={"seen": "erblickt"}) == [
        "Erblickt",
        "erblickt",
    ]


@pytest.mark.parametrize(
    "content",
    [
        "cat\tMieze\ncat\tKatze\nowl\t\n",
        "\ufeffde,en\r\nMieze,cat\r\n",
        "Term;Translation\ncat;Mieze\n",
        "cat,Mieze",
    ],
)
def test_reads_tables_as_people_save_them(tmp_path, content):
    (path := tmp_path / "terms.txt").write_text(content)
    assert read_glossary_terms(path, "en", "de") == {"cat": "Mieze"}


@pytest.mark.parametrize("term", ["source", "reference", "English"])
def test_first_term_that_resembles_header_gives_error(tmp_path, term):
    (path := tmp_path / "terms.tsv").write_text(f"{term}\tWort\ncat\tMieze\n")
    with pytest.raises(GoldilexError, match="with the header en and de"):
        read_glossary_terms(path, "en", "de")


@needs_corpora
def test_reads_tico19_term_list():
    terms = read_glossary_terms(CORPORA / "formats/tico19/g_en_de.csv", "en", "de")
    assert terms["active cases"] == "aktuelle Fälle"


def test_invalid_glossary_or_old_model_gives_error(translator):
    with pytest.raises(GoldilexError, match="1 to 200 characters"):
        translator.translate(SOURCES, glossary={"cat": " "})
    with pytest.raises(GoldilexError, match="train it again"):
        Translator(FORMAT_2).translate(SOURCES, glossary={"cat": "Mieze"})
