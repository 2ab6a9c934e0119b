"""Parameters for tests, independent of the working copy of params.yaml."""

from goldilex.config.editing import get_default_params, read_preset
from goldilex.config.params import validate_params
from helpers import ROOT

TINY = {
    "corpus.path": "my corpus",
    "bpe.vocab": 92,
    "bpe.dropout": 0.0,
    "model.encoder_layers": 1,
    "model.decoder_layers": 1,
    "model.width": 64,
    "model.feed_forward": 64,
    "model.heads": 4,
    "train.batch_tokens": 600,
    "train.dropout": 0.1,
    "train.join_pairs": 0.0,
    "train.reverse_pairs": 0.0,
    "train.epochs": 8,
    "train.warmup_steps": 20,
    "train.validate_every": 50,
}


def nest_params(values):
    """Convert dotted names to sections."""
    document = {}
    for name, value in values.items():
        section, key = name.split(".")
        document.setdefault(section, {})[key] = value
    return document


def build_document(overrides=None, preset="default"):
    values = get_default_params() | {"corpus.path": "corpus"}
    return nest_params(values | read_preset(preset, ROOT / "presets") | (overrides or {}))


def build_params(overrides=None, preset="default"):
    return validate_params(build_document(overrides, preset))
