"""Each format, with a stub in place of the model so that every expected value is exact."""

import json
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from markdown_it import MarkdownIt

from goldilex import GoldilexError
from goldilex.documents.document import Document, decode_document, encode_document
from goldilex.preprocessing.preprocessor import Preprocessor
from goldilex.preprocessing.spans import find_spans, replace_spans


def convert_to_upper(line):
    """Like a model, change everything but the protected spans."""
    spans = find_spans(line)
    return replace_spans(line.upper(), ((span, span.text) for span in spans))


def create_document(name, text, tgt="de"):
    return Document(name, text, Preprocessor(src="en", tgt=tgt))


def translate_text(name, text, translate_line=convert_to_upper, tgt="de"):
    document = create_document(name, text, tgt)
    return document.merge_translations(list(map(translate_line, document.lines)))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<p class='a'  id=b>a <b>big</b> dog</P>", "<p class='a'  id=b>A <b>BIG</b> DOG</P>"),
        ("<!DOCTYPE html><title>a &amp; b</title>", "<!DOCTYPE html><title>A &amp; B</title>"),
        ("<p>\n  two\n  lines\n</p>\n", "<p>\n  TWO LINES\n</p>\n"),
        ("<p>run <code>ls <i>x</i></code> now", "<p>RUN <code>ls <i>x</i></code> NOW"),
        ("<script>a<b</script><pre>a\n b</pre>c", "<script>a<b</script><pre>a\n b</pre>C"),
        ('a <!-- b --><img alt="c"> d<br>e', 'A <!-- b --><img alt="c"> D<br>E'),
        ("<li translate=no>a<li>b", "<li translate=no>a<li>B"),
        ("a <span class=notranslate>b</span> c", "A <span class=notranslate>b</span> C"),
        ("&lt;script&gt; or &lt;0&gt; <b>a</b>", "&lt;script&gt; OR &lt;0&gt; <b>A</b>"),
        ("a <b>b <i>c</b> d</i> <u>e", "A <b>B <i>C</b> D</i> <u>E"),
        ("a<b> b </b>c", "A <b>B</b> C"),
        ("<b>a</b> b " * 600, "<b>A</b> B " * 600),
    ],
    ids=lambda value: value[:20],
)
def test_html_changes_only_text(source, expected):
    assert translate_text("a.html", source) == expected


def test_html_lines_are_sentences_with_numbered_tags():
    source = '<p><b>A <a href="x">b</a><img> c.</b></p><a>Home</a> <a>Help</a>'
    assert create_document("a.html", source).lines == ["A <0>b</0><2/> c.", "Home", "Help"]


@pytest.mark.parametrize(
    ("translation", "expected"),
    [
        ("<2>y</2> <0>x</0> <script>&", "<i>y</i> <b>x</b> &lt;script&gt;&amp;"),
        ("<0>x <2>y</0> z</2>", "<b>x</b> y<i> z</i>"),
        ("<0>x", "<b>a</b> <i>b</i>"),
    ],
)
def test_html_stays_well_formed_for_any_translation(translation, expected):
    result = translate_text("a.html", "<b>a</b> <i>b</i>", lambda _: translation)
    assert result.replace(" ", "") == expected.replace(" ", "")


MARKDOWN = """\
---
title: keep
---
# @@a title@@ {#id} #

@@setext@@
------

- [ ] @@a@@ **@@bold@@** @@and@@ _@@soft@@_ `code_a` @@word@@
  > [!NOTE]
  > @@see@@ [@@the docs@@](http://a.b/c_d "title") @@or@@ [@@this@@][ref] @@or@@ <http://a.b>

1. @@one@@ ![alt](a.png) @@two@@[^note] $x_a$ <kbd>Ctrl</kbd> ~~@@old@@~~

| @@a@@ | @@a@@ `b\\|c` |
| - | - |
| 1 | @@cell@@ |

```sh
echo code
```

    indented code

<div title="x">@@block@@</div>

[ref]: http://a.b
[^note]: @@note@@
"""


def test_markdown_changes_only_text():
    expected = re.sub("@@(.*?)@@", lambda match: match[1].upper(), MARKDOWN)
    assert translate_text("a.md", MARKDOWN.replace("@@", "")) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("> a\n> b\n", "> A B\n"),
        ("- a  \n  b\n", "- A  \n  B\n"),
        ("see [ref]\n\n[ref]: x\n", "SEE [REF][ref]\n\n[ref]: x\n"),
        ("a \\*b\\* &lt;i&gt;\r\n", "A \\*B\\* \\<i>\r\n"),
        ("# 1. intro\n", "# 1. INTRO\n"),
    ],
)
def test_markdown_rewrites_notation_only_where_needed(source, expected):
    assert translate_text("a.md", source) == expected


TEXTS = st.text("ab1 *_`[]()<>#-+.!|&\\~=:", min_size=1, max_size=8).filter(str.strip)


@given(TEXTS, TEXTS, TEXTS, st.sampled_from(["{}", "- {}", "# {}", "| {} |\n| - |"]))
def test_markdown_translation_stays_text(before, inside, after, template):
    line = f"{before}<0>{inside}</0>{after}"
    source = template.format("a *b* c")
    result = translate_text("a.md", source, lambda _: line)
    parser = MarkdownIt().enable(["table", "strikethrough"])
    original, translated = (
        etree.fromstring(f"<a>{parser.render(text)}</a>") for text in (source, result)
    )
    assert [e.tag for e in translated.iter()] == [e.tag for e in original.iter()]
    if result != source:  # The generated text can contain a further numbered tag.
        assert "".join(translated.itertext()).split() == f"{before}{inside}{after}".split()


PO = r"""# A comment.
msgid ""
msgstr ""
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#: a.c:1
#, c-format
msgctxt "menu"
msgid "\nopen %s\tor \"%m\" \n"
msgstr ""

msgid "kept"
msgstr "übersetzt"

#, c-format
msgid "one file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

#~ msgid "obsolete"
#~ msgstr ""
"""


@pytest.mark.parametrize(
    ("tgt", "forms"),
    [("de", ["ONE FILE", "%d FILES"]), ("ru", ["%d FILES"] * 3), ("ja", ["%d FILES"])],
)
def test_po_fills_untranslated_entries(tgt, forms):
    result = translate_text("a.pot", PO, tgt=tgt)
    assert f'"Language: {tgt}\\n"' in result and "charset=UTF-8" in result
    assert re.findall(r'msgstr\[\d\] "(.*)"', result) == forms
    assert r'msgstr "\nOPEN %s\tOR \"%m\" \n"' in result.replace('"\n"', "")
    assert result.count("#, c-format, fuzzy") == 2 and result.startswith("# A comment.")
    assert '\n\nmsgid "kept"\nmsgstr "übersetzt"' in result and '#~ msgstr ""' in result


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")
@pytest.mark.parametrize("tgt", ["de", "fr", "ru", "ar", "ja"])
def test_po_passes_msgfmt_when_model_invents_syntax(tgt):
    result = translate_text("a.po", PO, lambda line: f"{line} 5 %", tgt)
    command = ["msgfmt", "--check", "--use-fuzzy", "--output=/dev/null", "-"]
    subprocess.run(command, input=result.encode(), check=True)


def test_json_changes_only_messages():
    source = r"""{ "@@locale": "en", "n": 1.50, "list": ["@a@", null],
      "icu": "@you have@ {n, plural, =0 {@none@} other {# @files in@ <b>{dir}</b>}}",
      "chrome": {"message": "@hi@ $USER$", "description": "a note"},
      "page": {"title": "@a \"b\"@", "description": "@text@ {{name}} $t(a.b)"},
      "vue": "@car@ | @cars@", "url": "https://a.b/c" }"""
    pattern = r"(?<!@)@([^@]+)@"
    plain, expected = (
        re.sub(pattern, lambda match, f=f: f(match[1]), source.replace("@@", "§"))
        for f in (str, str.upper)
    )
    assert translate_text("a.json", plain.replace("§", "@@")) == expected.replace("§", "@@")
    assert json.loads(translate_text("a.json", '["a"]', lambda _: '"\\ %')) == ['"\\ %']


@pytest.mark.parametrize(
    "template", ["  -a, --all     @\n", "{a, select, other {" * 4 + "@ {n}" + "}}" * 4]
)
def test_message_syntax_is_copied(template):
    result = translate_text("a.json", json.dumps([template.replace("@", "text")]))
    assert json.loads(result) == [template.replace("@", "TEXT")]


XLIFF_1 = """<?xml version="1.0" encoding="UTF-8"?>
<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
<file source-language="en-US"><body><!-- A comment. -->
<trans-unit id="1"><source>a <g id="1">b <x id="2"/></g> &amp; <bpt id="3">&lt;i></bpt>c<ept
 id="3">&lt;/i></ept></source><note>note</note></trans-unit>
<trans-unit id="2"><source>a</source><target>kept</target></trans-unit>
<trans-unit id="3"><source>copy</source><target state="new">copy</target></trans-unit>
<trans-unit id="4"><source>a</source><seg-source><mrk mtype="seg">a</mrk></seg-source></trans-unit>
<group translate="no"><trans-unit id="5"><source>a</source></trans-unit></group>
</body></file></xliff>
"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en">
<file id="f"><unit id="1"><segment><source>a <pc id="1">b</pc> <ph id="2"/></source></segment>
</unit></file></xliff>"""


def test_xliff_1_gains_targets_for_review():
    result = translate_text("a.xlf", XLIFF_1)
    review = ' state="needs-review-translation" state-qualifier="mt-suggestion"'
    assert re.findall(r"<target(.*?)>(.*?)</target>", result) == [
        (
            review,
            'A <g id="1">B <x id="2"/></g> &amp; '
            '<bpt id="3">&lt;i&gt;</bpt>C<ept id="3">&lt;/i&gt;</ept>',
        ),
        ("", "kept"),
        (review, "COPY"),
        (review, '<mrk mtype="seg">A</mrk>'),
    ]
    assert result.startswith(XLIFF_1[:50]) and "</target><note>" in result
    assert 'target-language="de"' in result and "<!-- A comment. -->" in result


def test_xliff_2_gains_targets_for_review():
    result = translate_text("a.xliff", XLIFF_2)
    assert '</source><target>A <pc id="1">B</pc> <ph id="2"/></target>' in result
    assert 'trgLang="de"' in result and '<segment state="translated"' in result


def test_srt_keeps_timing_turns_and_line_count():
    source = (
        "7\n00:00:01,000 --> 00:00:02,500\n{\\an8}<i>one two\nthree four</i>\n\n"
        "8\n00:00:03,000 --> 00:00:04,000\n- yes.\n- no.\n\n"
    )
    assert create_document("a.srt", source).lines == ["one two three four", "yes.", "no."]
    expected = source.upper().replace("I>", "i>").replace("AN8", "an8")
    assert translate_text("a.srt", source) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", "{", "not valid JSON"),
        ("a.xlf", "<xliff>", "not well-formed"),
        ("a.xlf", "<html/>", "not <xliff>"),
        ("a.xlf", XLIFF_2.replace('"en"', '"fr"'), "source language is fr"),
        ("a.po", 'msgid ""\nmsgstr "Language: fr\\n"\n', "target language is fr"),
        ("a.po", 'msgid "a"\nmsgstr ""\n\ntext\n', "not a valid PO file"),
        ("a.srt", "text\n", "not a valid SRT file"),
    ],
)
def test_invalid_document_gives_error(name, text, message):
    with pytest.raises(GoldilexError, match=f"cannot translate {name}: .*{message}"):
        create_document(name, text)


def test_html_keeps_its_declared_encoding():
    content = '<meta charset="iso-8859-1">„Tür“'.encode("cp1252")
    text, encoding = decode_document("a.html", content)
    assert text.endswith("„Tür“")
    assert encode_document(f"{text}→", encoding) == content + b"&#8594;"
    with pytest.raises(GoldilexError, match="set --encoding"):
        decode_document("a.md", content)
