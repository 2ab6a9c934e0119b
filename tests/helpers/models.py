"""Sample models, and the commands that use one."""

import os
import subprocess
import sys
from contextlib import chdir
from importlib import import_module
from unittest.mock import patch

import torch

from goldilex.cli.main import build_parser
from goldilex.models.batching import collate_pairs
from goldilex.models.transformer import Transformer
from goldilex.tokenization.sequences import Sequences
from goldilex.training.recipe import EpochSize, RequestedRecipe, resolve_recipe
from helpers import ROOT
from helpers.params import TINY, build_params

CPU = torch.device("cpu")

# Trained on `generate_toy_pairs` and never regenerated: every later release must open them.
FORMAT_1, FORMAT_2, FORMAT_3 = (ROOT / f"tests/models/format-{n}" for n in (1, 2, 3))


def run_model_command(command, *arguments, input=b"", succeeds=True, **variables):
    """Run a command on the toy model. Return standard output, or standard error if it fails."""
    result = subprocess.run(
        [sys.executable, "-m", "goldilex", command, "--model", FORMAT_1, *arguments],
        input=input,
        capture_output=True,
        cwd=FORMAT_1.parent,
        env=os.environ | variables,
    )
    assert (result.returncode == 0) == succeeds and b"Traceback" not in result.stderr, result.stderr
    return (result.stdout if succeeds else result.stderr).decode()


def list_imported_modules(code):
    program = f"import sys, goldilex; {code}; print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", program], text=True).split()


def request_recipe(overrides=None, preset="default"):
    params = build_params(overrides, preset)
    return RequestedRecipe(params.model, params.train, params.bpe.dropout)


def build_recipe(
    overrides=None, preset="default", word_count=300_000, device_type="cpu", **options
):
    size = EpochSize(word_count, 3 * word_count // 2)
    return resolve_recipe(request_recipe(overrides, preset), size, device_type, **options)


def build_random_model(seed=0, vocab_size=20, rotary=True, activation="relu"):
    torch.manual_seed(seed)
    layers = {"model.encoder_layers": 2, "model.decoder_layers": 2}
    recipe = build_recipe(
        {**TINY, **layers, "model.rotary": rotary, "model.activation": activation}
    )
    return Transformer(recipe.shape, vocab_size, vocab_size).eval()


def collate_lists(sources, targets):
    return collate_pairs(Sequences.from_lists(sources), Sequences.from_lists(targets), CPU)


def run_in_process(command, *arguments, model=FORMAT_3):
    """Run a command on a toy model without starting a process. An error is raised."""
    parsed = build_parser().parse_args([command, "--model", *map(str, (model, *arguments))])
    options = {name: value for name, value in vars(parsed).items() if name != "command"}
    # The patched functions would affect every later test in this process.
    with (
        chdir(model.parent),
        patch("signal.signal"),
        patch("gc.freeze"),
        patch("goldilex.models.device.configure_runtime"),
    ):
        import_module(f"goldilex.cli.{command}").run(**options)
