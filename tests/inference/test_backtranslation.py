from itertools import chain

import pytest

from goldilex import GoldilexError, Translator
from goldilex.inference import backtranslation
from goldilex.inference.backtranslation import backtranslate_lines
from helpers.corpora import generate_toy_pairs
from helpers.models import FORMAT_3

LINES = [source for source, _ in generate_toy_pairs(10)]


def raise_interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("is_input_edited", [False, True])
def test_resumed_run_equals_uninterrupted_run(tmp_path, monkeypatch, is_input_edited):
    monkeypatch.setattr(backtranslation, "CHUNK_LINE_COUNT", 3)
    translator, output = Translator(FORMAT_3), tmp_path / "resumed.tsv"
    with pytest.raises(KeyboardInterrupt):
        backtranslate_lines(translator, chain(LINES[:7], iter(raise_interrupt, None)), output, 1)
    [partial_path] = tmp_path.iterdir()
    with partial_path.open("ab") as file:
        file.write(b"An incomplete ro")
    lines = [*LINES[:4], "The owl.", *LINES[5:]] if is_input_edited else LINES
    backtranslate_lines(translator, lines, tmp_path / "expected.tsv", 1)
    sampled, sample = [], translator.sample
    translator.sample = lambda chunk, seed: sampled.extend(chunk) or sample(chunk, seed)

    assert backtranslate_lines(translator, lines, output, 1) == 10

    assert sampled == lines[3 if is_input_edited else 6 :]
    assert output.read_bytes() == (tmp_path / "expected.tsv").read_bytes()
    assert not partial_path.exists()


def test_blank_input_gives_error_and_no_file(tmp_path):
    with pytest.raises(GoldilexError, match="no text"):
        backtranslate_lines(Translator(FORMAT_3), ["", " "], tmp_path / "a.tsv", 1)
    assert not list(tmp_path.iterdir())
