import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from goldilex import GoldilexError, Translator
from goldilex.models.export import export_model
from goldilex.models.model_directory import ModelDirectory
from goldilex.models.serialization import save_model
from helpers.corpora import generate_toy_pairs
from helpers.models import (
    FORMAT_1,
    FORMAT_3,
    build_random_model,
    list_imported_modules,
    run_in_process,
)

SOURCES, TARGETS = map(list, zip(*generate_toy_pairs(30), strict=True))


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_an_export_translates_without_torch(tmp_path, precision):
    run_in_process("export", out := tmp_path / "out", "--precision", precision, model=FORMAT_1)
    assert Translator(out).translate(["", *SOURCES]) == ["", *TARGETS]
    assert "torch" not in list_imported_modules(
        f"goldilex.Translator({str(out)!r}).translate(['a'])"
    )
    with pytest.raises(GoldilexError, match="already exists"):
        run_in_process("export", out)

    (out / "model.bin").write_bytes((out / "model.bin").read_bytes()[:-1] + b"x")
    with pytest.raises(GoldilexError, match=r"model\.bin is corrupt"):
        Translator(out)


def test_readme_client_translates_raw_text(tmp_path, monkeypatch):
    run_in_process("export", out := tmp_path / "out")
    [client] = re.findall(r"```python\n(.*?)```", (out / "README.md").read_text(), re.S)
    assert client.count("\n") <= 10
    lines = [*SOURCES, SOURCES[0].replace(" ", " \xa0"), "cat " * 1100]
    output = subprocess.check_output(
        [sys.executable, "-c", client, out], input="\n".join(lines), text=True
    )
    assert output.splitlines()[:-1] == [*TARGETS, TARGETS[0]]

    monkeypatch.setenv("OMP_NUM_THREADS", "1,1")
    lines = [*SOURCES, "The cat has seen the {name}."]
    assert Translator(out).translate(lines, beam=1) == Translator(FORMAT_3).translate(lines, beam=1)


@pytest.mark.parametrize(("rotary", "activation"), [(True, "relu"), (False, "gelu")])
def test_both_backends_agree_on_an_untrained_model(tmp_path, rotary, activation):
    """The model never emits </s>, so every translation reaches the maximum length."""
    toy = ModelDirectory.load(FORMAT_1)
    model = build_random_model(0, len(toy.source_vocabulary), rotary, activation)
    config = toy.config.model_copy(update={"shape": model.shape})
    save_model(model, tmp_path / "model")
    directory = replace(
        toy, path=tmp_path / "model", config=config, target_vocabulary=toy.source_vocabulary
    )
    directory.save()
    (tmp_path / "out").mkdir()
    export_model(directory, tmp_path / "out", "float32")
    assert json.loads((tmp_path / "out/config.json").read_text())["add_source_eos"]

    lines = [*SOURCES[:4], "cat " * 250]
    original, exported = Translator(tmp_path / "model"), Translator(tmp_path / "out")
    assert exported.translate(lines, beam=1) == original.translate(lines, beam=1)
    expected = [translation.score for translation in original.score(lines, lines[::-1])]
    scores = [translation.score for translation in exported.score(lines, lines[::-1])]
    assert scores == pytest.approx(expected, rel=1e-4)
