"""Run the code blocks of the tutorial and the README, on a toy corpus and with a tiny model."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from goldilex.config.editing import apply_overrides, write_yaml
from goldilex.config.loading import read_yaml
from helpers import ROOT
from helpers.corpora import generate_toy_pairs
from helpers.params import TINY

TINY_RECIPE = {name: value for name, value in TINY.items() if name.startswith(("model.", "train."))}
TINY_RECIPE["train.batch_unit"] = "words"  # As in the default recipe.


def list_commands(page):
    """Return an argument tuple for each shell line and Python block, except in skipped blocks."""
    commands = []
    text = (ROOT / page).read_text(encoding="utf-8")
    for language, attributes, code in re.findall(r"^```(\w*)(.*?)\n(.*?)^```", text, re.M | re.S):
        assert language in ("sh", "python", "text"), f"{page} has a block of type {language!r}"
        if attributes:
            assert re.fullmatch(r' skip="[^"]+"', attributes)
        elif language == "python":
            commands.append(("python", "-c", code))
        elif language == "sh":
            lines = (re.sub(r" +# .*", "", line) for line in code.splitlines())
            commands += [("bash", "-o", "pipefail", "-c", line) for line in lines]
    return commands


def run_commands(commands, home):
    """Run `commands` as one terminal session, and return the standard output of each."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "HOME": str(home), "PATH": path, "DVC_NO_ANALYTICS": "1"}
    directory, outputs = home, {}
    for command in commands:
        code = command[-1]
        if code.startswith("cd "):
            directory = (directory / shlex.split(code)[1].replace("~", str(home))).resolve(True)
            params_path = directory / "params.yaml"
            write_yaml(params_path, apply_overrides(read_yaml(params_path), TINY_RECIPE))
            continue
        if code == "goldilex sweep":  # Each further repeat would take as long as a size.
            command = (*command[:-1], f"{code} --repeats 1")
        result = subprocess.run(
            command, cwd=directory, env=environment, capture_output=True, text=True, check=False
        )
        assert result.returncode == 0, f"{code}\n{result.stdout}\n{result.stderr}"
        outputs[code] = result.stdout
    return outputs


def find_output(outputs, substring):
    return next(output for code, output in outputs.items() if substring in code)


def test_tutorial_and_readme_commands_run(tmp_path):
    rows = (f"{source}\t{target}\n" for source, target in generate_toy_pairs(1000))
    (tmp_path / "corpus.tsv").write_text("".join(rows), encoding="utf-8")
    # The README summarizes the tutorial, so a command that is in both runs once.
    commands = dict.fromkeys(list_commands("docs/tutorial.md") + list_commands("README.md"))

    outputs = run_commands(commands, tmp_path)

    assert "<- advised" in find_output(outputs, "goldilex advise")
    assert ": dvc exp run -S bpe.vocab=" in find_output(outputs, "goldilex sweep")
    assert "Stage 'train' is cached" in find_output(outputs, "dvc exp run")
    assert re.search(r"^test +BLEU \d", find_output(outputs, "goldilex scores"), re.M)
    [translation] = find_output(outputs, "goldilex translate").splitlines()
    assert translation.startswith("Die")  # The input is unlike the toy corpus.
    assert find_output(outputs, "goldilex.Translator") == f"{[translation]}\n"
