"""JSON, Parquet, XLSX, TMX, XLIFF, PO, and WMT's XML and SGM."""

import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from sacrebleu.dataset.wmt_xml import WMTXMLDataset

from goldilex.utils.errors import GoldilexError
from helpers.corpora import CORPORA, build_sgm, needs_corpora, read_all_splits, read_entry_lines

PAIRS = [("The door", "Die Tür"), ("Tea & <cake>", "Tee"), ("Two lines", "Zwei"), ("Alone", "")]
RECORDS = [{"de": tgt or None, "en": src.replace("Two ", "Two\n")} for src, tgt in PAIRS]
NESTED = [{"id": number, "translation": record} for number, record in enumerate(RECORDS)]


def read_train_pairs(path, text=None, **options):
    if text is not None:
        path.write_text(text)
    return read_all_splits(path, seed=None, **options)["train"]


@pytest.mark.parametrize("records", [RECORDS, NESTED])
def test_reads_json_lines_and_parquet(tmp_path, records):
    assert read_train_pairs(tmp_path / "a.jsonl", "\n\n".join(map(json.dumps, records))) == PAIRS
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), tmp_path / "a.parquet")
    assert read_train_pairs(tmp_path / "a.parquet") == PAIRS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("items", [RECORDS, NESTED, [["en", "de"], *PAIRS]])
def test_reads_json_array(tmp_path, items, encoding):
    (tmp_path / "a.json").write_text(json.dumps(items, indent=1, ensure_ascii=False), encoding)
    assert read_train_pairs(tmp_path / "a.json") == PAIRS


def test_reads_binary_parquet_columns(tmp_path):
    table = pyarrow.table({"en": [b"Door"], "de": ["Tür".encode()]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert read_train_pairs(tmp_path / "a.parquet") == [("Door", "Tür")]


def test_selects_fields_by_name(tmp_path):
    text = '{"q": "Hi", "a": {"b": "Hallo"}}'
    assert read_train_pairs(tmp_path / "a.json", text, src_column="q", tgt_column="a.b") == [
        ("Hi", "Hallo")
    ]


def build_tmx(*units, prolog=""):
    def build_unit(texts):
        return "".join(f'<tuv xml:lang="{k}"><seg>{v}</seg></tuv>' for k, v in texts.items())

    return f"{prolog}<tmx><body>{''.join(f'<tu>{build_unit(u)}</tu>' for u in units)}</body></tmx>"


@pytest.mark.parametrize(
    ("segment", "expected"),
    [
        ("Delete <ph>%s</ph> files", "Delete %s files"),
        ('<bpt i="1">&lt;b></bpt>Go<ept i="1">&lt;/b></ept>', "<b>Go</b>"),
        ('<it pos="begin">&lt;i></it>Go <ut>{0}</ut>', "<i>Go {0}"),
        ('<ph>&lt;img alt="<sub>A cat</sub>"></ph>', '<img alt="A cat">'),
        ("River<ph>&amp;shy;</ph>boat", "Riverboat"),
        ('Stop<ph>&lt;br/></ph>Go<ph type="lb"/>on', "Stop Go on"),
        ('Open <ph x="2"/>!', "Open {2}!"),
    ],
)
def test_tmx_keeps_inline_codes(tmp_path, segment, expected):
    text = build_tmx({"en": segment, "de": "Halt"})
    assert read_train_pairs(tmp_path / "a.tmx", text) == [(expected, "Halt")]


XLIFF_1 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
<file source-language="en" target-language="fr"><body>
  <trans-unit><source>Yes</source><target>Oui</target></trans-unit></body></file>
<file source-language="en-US" target-language="de"><body><group>
  <trans-unit><source>Hi <x id="0" equiv-text="{name}"/><x id="1" ctype="lb"/><g>now</g></source>
    <target><mrk mtype="seg">Hallo <ph id="0">{name}</ph> <x id="1"/></mrk></target>
    <alt-trans><source>Hey</source><target>He</target></alt-trans></trans-unit></group>
  <trans-unit><source>New</source><target state="new">New</target></trans-unit>
</body></file></xliff>"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="de" trgLang="en"><file>
<unit><originalData><data id="a">%d</data><data id="b">[</data><data id="c">]</data></originalData>
  <segment><source><ph dataRef="a"/> Tage</source><target><ph dataRef="a"/> days</target></segment>
  <ignorable><source> </source></ignorable>
  <segment><source>Los</source>
    <target><pc dataRefStart="b" dataRefEnd="c">Go</pc></target></segment>
</unit></file></xliff>"""


def test_reads_xliff_1(tmp_path):
    expected = [("", ""), ("Hi {name} now", "Hallo {name} {1}"), ("New", "")]
    assert read_train_pairs(tmp_path / "a.xlf", XLIFF_1) == expected


def test_reads_xliff_2_against_its_direction(tmp_path):
    expected = [("%d days", "%d Tage"), ("[Go]", "Los")]
    assert read_train_pairs(tmp_path / "a.xliff", XLIFF_2) == expected


PO = r"""msgid ""
msgstr "Language: de_DE\nContent-Type: text/plain; charset=CHARSET\n"

msgctxt "menu"
msgid "Open\n"
"\"%s\""
msgstr "Öffne \"%s\""

msgid "%d day"
msgid_plural "%d days"
msgstr[0] "%d Tag"
msgstr[1] "%d Tage"

#, fuzzy
msgid "Close"
msgstr "Öffnen"

#~ msgid "Old"
#~ msgstr "Alt"
"""


@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1", "utf-8-sig", "UTF-16"])
def test_reads_po_in_both_directions(tmp_path, encoding):
    (path := tmp_path / "a.po").write_text(PO.replace("CHARSET", encoding), encoding)
    expected = [('Open "%s"', 'Öffne "%s"'), ("%d day", "%d Tag"), ("%d days", "%d Tage")]
    assert read_train_pairs(path) == [*expected, ("Close", "")]
    assert read_train_pairs(path, src="de", tgt="en")[:3] == [pair[::-1] for pair in expected]


def test_po_may_mix_line_endings(tmp_path):
    assert len(read_train_pairs(tmp_path / "a.po", PO.replace("\n", "\r\n", 8))) == 4


def test_directory_of_locales_yields_the_requested_one(tmp_path, caplog):
    for lang in ("de", "fr"):
        (tmp_path / f"{lang}.po").write_text(PO.replace("de_DE", lang).replace("Tag", lang))
    assert read_train_pairs(tmp_path)[1:] == [
        ("%d day", "%d de"),
        ("%d days", "%d dee"),
        ("Close", ""),
    ]
    assert "Not reading fr.po" in caplog.text


def test_reads_each_worksheet_that_has_both_languages(tmp_path, caplog):
    workbook = openpyxl.Workbook()
    sheets = {
        "Notes": [["Author", "Ann"]],
        "First": [
            ["My corpus"],
            [],
            ["id", "German", "English"],
            [1, "Zwei\nZeilen", "Two"],
            [2, 3, 3],
        ],
        "Second": [["en", "de"], ["Hi_x000D_\nthere", "Hallo", None], ["Alone", "#N/A"]],
    }
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    expected = [("Two", "Zwei Zeilen"), ("3", "3"), ("Hi there", "Hallo"), ("Alone", "")]
    assert read_train_pairs(tmp_path / "a.xlsx") == expected
    assert "Not reading sheet Notes" in caplog.text


def test_reads_tmx(tmp_path):
    text = build_tmx(
        {"DE-de": "Die Tür", "en-US": "The door"},
        {"en": "Tea &amp; <hi>&lt;cake></hi>", "fr": "Thé", "de": "Tee"},
        {"en-GB": "No", "en": "Two\nlines", "de": "<![CDATA[Zwei]]><!-- note -->"},
        {"en": "Alone", "fr": "Seul"},
        prolog='<!DOCTYPE tmx SYSTEM "tmx14.dtd">',
    )
    assert read_train_pairs(tmp_path / "a.tmx", text) == PAIRS


def test_external_entities_are_not_fetched(tmp_path, server):
    directory, url = server
    (directory / "secret").write_text("private")
    (directory / "dtd").write_text('<!ENTITY e "private">')
    for doctype in (
        f'[<!ENTITY e SYSTEM "{directory}/secret">]',
        f'[<!ENTITY e SYSTEM "{url}/secret">]',
        f'SYSTEM "{directory}/dtd"',
        f'[<!ENTITY % all SYSTEM "{directory}/dtd"> %all;]',
    ):
        text = build_tmx({"en": "a &e;", "de": "b"}, prolog=f"<!DOCTYPE tmx {doctype}>")
        with pytest.raises(GoldilexError, match="not well-formed XML"):
            read_train_pairs(tmp_path / "a.tmx", text)


def test_entity_expansion_is_bounded(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    prolog = f'<!DOCTYPE tmx [<!ENTITY e0 "ha">{entities}]>'
    assert read_train_pairs(
        tmp_path / "a.tmx", build_tmx({"en": "&e0;", "de": "b"}, prolog=prolog)
    ) == [("ha", "b")]
    with pytest.raises(GoldilexError, match="not well-formed XML"):
        read_train_pairs(tmp_path / "a.tmx", build_tmx({"en": "&e10;", "de": "b"}, prolog=prolog))


def build_wmt_variant(tag, attributes, *texts):
    segments = "".join(f'<seg id="{n}">{text}</seg>' for n, text in enumerate(texts, 1) if text)
    return f"<{tag} {attributes}><p>{segments}</p></{tag}>"


def test_wmt_xml_matches_sacrebleu(tmp_path):
    document = build_wmt_variant("src", 'lang="en"', "a", "b", "c")
    document += build_wmt_variant("hyp", 'lang="de" system="S"', "x", "y", "z")
    document += build_wmt_variant("ref", 'lang="de" translator="B"', "A2", "B2")
    document += build_wmt_variant("ref", 'lang="de" translator="A"', "", "B1")
    documents = (f'<doc id="1" origlang="en" {a}>{document}</doc>' for a in ("", 'testsuite="t"'))
    text = f"<dataset><collection>{''.join(documents)}</collection></dataset>"
    pairs = read_train_pairs(path := tmp_path / "a.xml", text)
    fields = WMTXMLDataset._unwrap_wmt21_or_later(path)
    assert (
        pairs == list(zip(fields["src"], fields["ref:A"], strict=True)) == [("a", ""), ("b", "B1")]
    )
    assert read_train_pairs(path, tgt_column="B") == [("a", "A2"), ("b", "B2")]


def test_sgm_keeps_documents_with_the_same_id(tmp_path):
    for name, texts in {"x-src.en.sgm": "ab", "x-ref.de.sgm": "AB"}.items():
        (tmp_path / name).write_text("\n".join(build_sgm(same=[text]) for text in texts))
    with (tmp_path / "x-ref.de.sgm").open("a") as file:
        file.write("\n" + build_sgm(same=["second"]).replace('sysid="ref"', 'sysid="ref2"'))
    assert read_train_pairs(tmp_path) == [("a", "A"), ("b", "B")]


def test_sgm_is_joined_by_document_and_segment(tmp_path):
    (tmp_path / "x-src.en.sgm").write_text(build_sgm(one=["AT&T &amp; a <b"], two=["c", "d"]))
    (tmp_path / "x-ref.de.sgm").write_text(build_sgm(two=["C", "D"], one=["A&copy"]))
    assert read_train_pairs(tmp_path) == [("AT&T & a <b", "A&copy"), ("c", "C"), ("d", "D")]
    (tmp_path / "x-ref.de.sgm").write_text(build_sgm(two=["C"], one=["A"]))
    with pytest.raises(GoldilexError, match="segment 2 of document two is in only one"):
        read_train_pairs(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", '{"en": "a", "de": "b"}\n{"en": ', "line 2 of .* not a JSON object"),
        ("a.jsonl", '{"en": "\\ud83d", "de": "b"}', "line 1 of .* not a JSON object"),
        ("a.jsonl", '{"en": ["a"], "de": "b"}', "en is not text in record 1"),
        ("a.jsonl", '{"en": "a", "fr": "b"}', "set corpus.tgt_column"),
        ("a.json", '[{"en": "a", "de": "b"}', "not a valid JSON array"),
        ("a.json", '["a", "b"]', "element 1 of .* is not an object"),
        ("a.po", 'msgid "a"\nmsgstr "b"\nother', "not a valid PO file"),
        ("a.po", PO.replace("de_DE", "fr"), "declares fr"),
        ("a.xlf", XLIFF_2.replace('"de"', '"fr"'), "declares fr and en"),
        ("a.jsonl", "", "no records"),
        ("a.parquet", "text", "not a valid Parquet file"),
        ("a.tmx", build_tmx({"en": "a", "fr": "b"}), "corpus.tgt is de, .* are: en, fr"),
        ("a.tmx", build_tmx({"en": "a", "de": "b"})[:-4], "not well-formed XML"),
        ("a.tmx", "", "not well-formed XML"),
        ("a.xml", "<html/>", "neither TMX, XLIFF nor"),
    ],
)
def test_invalid_file_gives_one_line_error(tmp_path, name, text, message):
    with pytest.raises(GoldilexError, match=rf"\A.*{message}.*\Z"):
        read_train_pairs(tmp_path / name, text)


@needs_corpora
@pytest.mark.parametrize(
    ("path", "src", "tgt", "count"),
    [
        ("formats/jsonl/wmt_en_ro.val.json", "en", "ro", 16),
        ("formats/newstest2009", "de", "en", 2525),
        ("formats/ntrex", "en", "de", 1997),
        ("formats/tatoeba-tsv/hin.txt", "en", "hi", 2915),
        ("formats/tico19/all.en-fr.tmx.gz", "fr", "en", 3071),
        ("formats/tico19/all.en-hi.tmx.zip", "en", "hi", 3071),
        ("hindi/tatoeba", "en", "hi", 5000),
        ("tatoeba-de", "en", "de", 169_197),
        ("wmt-news/xml/wmttest2022.de-fr.all.xml.gz", "de", "fr", 1984),
    ],
)
def test_real_files_match_published_counts(path, src, tgt, count):
    assert len(read_train_pairs(CORPORA / path, src=src, tgt=tgt)) == count


@needs_corpora
def test_real_sgm_matches_published_plain_text():
    plain = (
        read_entry_lines(CORPORA / f"wmt-news/en-de/newstest2019-ende.{x}.gz") for x in ("en", "de")
    )
    assert read_train_pairs(CORPORA / "wmt-news/sgm") == list(zip(*plain, strict=True))[:75]


@needs_corpora
def test_reads_real_terminology_in_both_directions():
    assert read_train_pairs(CORPORA / "formats/tico19/g_en_de.csv")[0] == (
        "contagious",
        "ansteckend",
    )
    korean = read_train_pairs(CORPORA / "formats/tico19/f_en-ko_KR.csv", src="ko", tgt="en")
    assert korean[0] == ("1918년 독감", "1918 flu")
