"""A corpus that is swapped, shifted, copied or in another language is rejected."""

import re
from itertools import product

import pytest

from goldilex.utils.errors import GoldilexError
from helpers.corpora import (
    CORPORA,
    generate_toy_pairs,
    needs_corpora,
    read_all_splits,
    write_manifest,
    write_table,
)

ALL_CHECKS = {"check_language": True, "check_alignment": True, "check_copies": True}
PAIRS = generate_toy_pairs(3000)
SOURCES, TARGETS = map(list, zip(*PAIRS, strict=True))
START = 800


def read_checked(path, src="en", tgt="de", **checks):
    return read_all_splits(path, src, tgt, seed=None, **ALL_CHECKS | checks)["train"]


def replace_targets(targets):
    return list(zip(SOURCES, TARGETS[:START] + targets, strict=False))


@pytest.mark.parametrize(
    ("pairs", "cause", "parameter"),
    [
        (PAIRS[:START] + [p[::-1] for p in PAIRS[START:]], "swapped", "check_language"),
        (replace_targets(TARGETS[START + 1 :]), "1 line above", "check_alignment"),
        (replace_targets(TARGETS[START - 7 :]), "7 lines below", "check_alignment"),
        (replace_targets(SOURCES[START:]), "a copy", "check_copies"),
        (replace_targets(["यह मेरा घर है।"] * 900), "looks like Hindi", "check_language"),
        (
            replace_targets(["Le chat rouge a vu la petite chèvre dans le jardin."] * 900),
            "looks like French",
            "check_language",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_names_cause_line_and_parameter(tmp_path, pairs, cause, parameter):
    path = write_table(tmp_path / "a.tsv", [("My corpus",), (), ("en", "de"), *pairs])
    with pytest.raises(GoldilexError, match=rf"{cause}.*corpus\.{parameter} to false") as error:
        read_checked(path)
    line = int(re.search(r"line (\d+) of", str(error.value))[1])
    assert line == pytest.approx(START + 4, abs=8 * (parameter == "check_alignment"))
    assert read_checked(path, **{parameter: False}) == pairs


def test_one_source_can_be_exempt(tmp_path):
    copies = list(zip(SOURCES, SOURCES, strict=True))[:100]
    write_table(tmp_path / "a.tsv", copies)
    manifest = write_manifest(tmp_path / "a.yaml", {"path": "a.tsv", "check_copies": False})
    assert read_checked(manifest) == copies


def test_swap_is_detected_if_only_one_language_is_known(tmp_path):
    pairs = [(src, tgt[::-1]) for src, tgt in PAIRS[:100]]
    assert read_checked(write_table(tmp_path / "a.tsv", pairs), tgt="bzd") == pairs
    with pytest.raises(GoldilexError, match=r"line 1 of .* swapped"):
        read_checked(tmp_path / "a.tsv", "bzd", "en")


def test_regional_variants_may_be_copies(tmp_path):
    path = write_table(tmp_path / "a.tsv", zip(SOURCES[:100], SOURCES, strict=False))
    assert len(read_checked(path, "en-US", "en-GB")) == 100


def test_periodic_lengths_are_not_a_shift(tmp_path):
    """Each source word is as long as the translation of the next one."""
    words = {"old": "neuwertig", "important": "klein", "small": "alt"}
    pairs = [(f"{n} {src}", f"{n} {words[src]}") for n, src in product(range(1000, 1900), words)]
    assert read_checked(write_table(tmp_path / "a.tsv", pairs), check_language=False) == pairs


@needs_corpora
@pytest.mark.parametrize(
    ("path", "src", "tgt"),
    [
        ("kde4-en-tr", "en", "tr"),
        ("americasnlp/nahuatl-spanish", "es", "nah"),
        ("americasnlp/bribri-spanish", "bzd", "es"),
        ("formats/tatoeba-tsv/hin.txt", "en", "hi"),
        ("formats/tico19/g_en_de.csv", "en", "de"),
    ],
)
def test_real_corpus_passes(path, src, tgt):
    assert read_checked(CORPORA / path, src, tgt)
