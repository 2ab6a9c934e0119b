import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldilex.utils.errors import GoldilexError
from helpers.corpora import generate_toy_pairs, read_all_splits


def read_text(tmp_path, text, name="corpus.tsv", **options):
    (tmp_path / name).write_text(text)
    return read_all_splits(tmp_path / name, **{"seed": None, **options})


def test_quotes_are_literal_and_empty_cell_keeps_its_column(tmp_path):
    pairs = [('"Wait here', "Warte hier"), ("", "Nur Ziel"), ('Go now"', "Geh jetzt")]
    assert read_text(tmp_path, "\n".join(map("\t".join, pairs))) == {"train": pairs}


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Hi\tHallo\tCC BY\n\n", {}),
        ("EN\tde-AT\nHi\tHallo", {}),
        ("id\tDeutsch\tEnglish\n1\tHallo\tHi", {}),
        ("My corpus\t\n\nde\ten\nHallo\tHi", {}),
        ('"de"\t"en"\n"Hallo"\t"Hi"', {}),
        ("Export\t2024\nEnglisch\tDeutsch\nHi\tHallo", {}),
        ("text_de\tEnglish (US)\nHallo\tHi", {}),
        ("Source (German)\tTarget (English)\nHallo\tHi", {}),
        ("sourceLang\ttargetLang\tsourceString\ttargetString\nde\ten_US\tHallo\tHi", {}),
        ("en-GB\ten\tde\nHiya\tHi\tHallo", {}),
        ("My corpus\n\nHi\tHallo", {}),
        ('"id"\t"en"\t"de"\n0\t"Hi"\t"Hallo"', {}),
        ("source_lang\ttarget_lang\ten\tde\nde\ten\tHi\tHallo", {}),
        ("Source language\tTarget language\tSource\tTarget\nGerman\tEnglish\tHallo\tHi", {}),
        ("de_sent\ten_sent\nHallo\tHi", {}),
        ("lang_de\tlang_en\nHallo\tHi", {}),
        ("German words/sentences\tEnglish words/sentences\nHallo\tHi", {}),
        ("Target segment DE\tSource segment EN\nHallo\tHi", {}),
        ("src_lang_code\ttgt_lang_code\tsrc\ttgt\nde\ten\tHallo\tHi", {}),
        ("src_lang\ttgt_lang\tsrc\ttgt\nde\ten\tHallo\tHi", {"src_column": 3, "tgt_column": 4}),
        ("src_lang\ttgt_lang\tsrc\ttgt\nde\ten\tHallo\tHi", {"src_column": 4, "tgt_column": 3}),
        ("target\tsource\nHallo\tHi", {}),
        ("Hallo\tHi", {"src_column": 2, "tgt_column": 1}),
        ("b\ta\nHallo\tHi", {"src_column": "a", "tgt_column": "B"}),
    ],
)
def test_detects_columns(tmp_path, text, columns):
    assert read_text(tmp_path, text, **columns) == {"train": [("Hi", "Hallo")]}


@pytest.mark.parametrize(
    "text",
    [
        "id\tin\tout\ns1\tHi\tHallo",
        "key\ttext\ttranslation\napp.hello\tHi\tHallo",
        "1.12\tHi\tHallo",
        "English\tTranslation\tReference\nHi\tHallo\tapp.py:0",
        "fr\ten\nSalut\tHi",
        "fr\tes\nSalut\tHola",
        "10\tHi\t11\tHallo",
        "en\tde\tde\na\tb\tc",
    ],
)
def test_rejects_ambiguous_columns(tmp_path, text):
    with pytest.raises(GoldilexError, match=r"set corpus\.(src|tgt)_column"):
        read_text(tmp_path, text)


@pytest.mark.parametrize("cell", ['He said "hi".', '"Hi"', "Two\nlines", '"\t"'])
def test_decodes_spreadsheet_quoting(tmp_path, cell):
    csv.writer(text := io.StringIO(), "excel-tab").writerows([("Yes", "Ja"), (cell, "Satz")])
    pairs = [("Yes", "Ja"), (cell.replace("\n", " "), "Satz")]
    assert read_text(tmp_path, text.getvalue()) == {"train": pairs}


@pytest.mark.parametrize("separator", ",;")
def test_unquotes_cells_with_excel_list_separator(tmp_path, separator):
    text = f'"Yes{separator} do"\tJa\nI know\t"Ich weiß{separator} ja"\n'
    pairs = [(f"Yes{separator} do", "Ja"), ("I know", f"Ich weiß{separator} ja")]
    assert read_text(tmp_path, text) == {"train": pairs}
    # One unquoted separator shows that the quotes are literal text.
    assert read_text(tmp_path, f"{text}No{separator} go\tNein")["train"][0] == (
        f'"Yes{separator} do"',
        "Ja",
    )


def test_keeps_quotes_of_direct_speech(tmp_path):
    pairs = [('"Hi"', '"Hallo"'), ('Type "" or "a" here', "Tippe"), ("Yes", "Ja")]
    assert read_text(tmp_path, "\n".join(map("\t".join, pairs))) == {"train": pairs}


def test_rejects_data_rows_above_header(tmp_path):
    with pytest.raises(GoldilexError, match=r"line 3 of .* looks like a header"):
        read_text(tmp_path, "Ja\tYes\nAuthor\tAnn\nde\ten\nHallo\tHi")


def test_extra_tab_error_names_line(tmp_path):
    with pytest.raises(GoldilexError, match=r"line 2 of .* has 3 columns"):
        read_text(tmp_path, "Hi\tHallo\nGo\tnow\tGeh")


def test_single_file_is_partitioned_by_source(tmp_path):
    pairs = [(src, f"{tgt} {n}") for src, tgt in generate_toy_pairs(100) for n in range(2)]
    text = "\n".join(map("\t".join, pairs))
    splits = read_text(tmp_path, text, seed=1)
    assert sorted(pair for split in splits.values() for pair in split) == sorted(pairs)
    assert len({src for src, _ in splits["dev"] + splits["test"]}) == 20
    assert splits == read_text(tmp_path, text, seed=1) != read_text(tmp_path, text, seed=2)


CELLS = st.text('ab ,;"\tü', min_size=1, max_size=8).map(lambda text: f"x{text}")


@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6),
    st.sampled_from(",;"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_spreadsheet_csv_round_trip(tmp_path_factory, pairs, delimiter, quoting, encoding):
    path = tmp_path_factory.mktemp("csv") / "sheet.CSV"
    with path.open("w", encoding=encoding, newline="") as file:
        rows = [(number, tgt, src) for number, (src, tgt) in enumerate(pairs)]
        title = [["My corpus", "", ""], [], ["id", "DE", "English"]]
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([*title, *rows, ["", ""]])
    assert read_all_splits(path, seed=None) == {"train": pairs}


@pytest.mark.parametrize("name", ["corpus.csv", "corpus.txt"])
def test_detects_semicolons_without_header(tmp_path, name):
    pairs = [("Yes, please", "Ja, bitte"), ("No, no", "Nein, nein"), ("Well, go", "Na, geh")]
    assert read_text(tmp_path, "\n".join(map(";".join, pairs)), name) == {"train": pairs}


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_tab_inside_csv_cell_is_text(tmp_path, delimiter, quoting):
    pairs = [(f"1.\t{src}", f"1.\t{tgt}") for src, tgt in generate_toy_pairs(5)]
    csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows(pairs)
    assert read_text(tmp_path, text.getvalue(), "a.csv") == {"train": pairs}


def test_tabs_delimit_a_csv_file_whose_commas_are_punctuation(tmp_path):
    pairs = [("Yes, please", "Ja, bitte"), ("No, no", "Nein, nein")]
    assert read_text(tmp_path, "\n".join(map("\t".join, pairs)), "a.csv") == {"train": pairs}


def test_numeric_id_column_is_not_indonesian(tmp_path):
    text = "id\tEnglish\tIndonesian\n1\tHi\tHalo"
    assert read_text(tmp_path, text, tgt="id") == {"train": [("Hi", "Halo")]}


@pytest.mark.parametrize(
    ("pair", "tgt"),
    [
        (("I speak German", "Ich spreche Deutsch"), "de"),
        (("There is no way", "Ikke en sjanse"), "no"),
    ],
)
def test_sentence_that_mentions_language_is_not_header(tmp_path, pair, tgt):
    assert read_text(tmp_path, "\t".join(pair), tgt=tgt) == {"train": [pair]}


def test_sentence_that_equals_language_code_is_not_header(tmp_path):
    assert read_text(tmp_path, "Hi\tनमस्ते", tgt="hi") == {"train": [("Hi", "नमस्ते")]}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "id,en,de\n1,Yes, please,Ja", "line 2 .* 4 columns, not 3, so a comma"),
        ("a.csv", 'en,de\nYes,Ja\n"Go,Geh\nNo,Nein', "quotation marks in the row at line 3"),
        ("a.csv", "Yes,go;Geh", "commas or semicolons"),
        ("a.csv", "en,de\n", "no pair in"),
        ("a.en", "Yes, go\nNo\nNot now", "pass their directory"),
        ("europarl.de-en.tsv", "Ja\tYes", "puts de before en; set corpus.src_column"),
        ("de2en.csv", "source,target\nJa,Yes", "puts de before en"),
        ("German-English.jsonl", '{"src": "Ja", "tgt": "Yes"}', "puts de before en"),
        ("a.csv", "en,de\nYes,Ja\nde,en\nNein,No", "line 3 .* second header"),
        ("a.tsv", '"en"\t"de"\n"Say \\"A\\" now"\t"Sag A"', "double the quotes inside"),
        ("en-fr.tsv", "Yes\tOui", "other languages than en and de"),
        ("a.tsv", '"Wait\tWarte\nRain\tRegen\nGo"\tGeh\n""\tx', "one cell would span entire rows"),
        ("a.xls", "PK", "save it as CSV"),
        ("a.xlsx", "PK", "not a valid XLSX"),
    ],
)
def test_ambiguous_table_error_names_cause(tmp_path, name, text, message):
    with pytest.raises(GoldilexError, match=message):
        read_text(tmp_path, text, name)
