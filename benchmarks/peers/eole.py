"""Training and translating with Eole."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.peers.common import (
    FASTEST_PRECISION,
    PEERS,
    SIDES,
    EncodedCorpus,
    run_command,
    watch_output,
)
from goldilex.config.params import Params

EXECUTABLE = PEERS / "eole/bin/eole"


def build_train_command(
    pieces: EncodedCorpus, params: Params, directory: Path, **overrides: object
) -> list[object]:
    shape, train = params.model, params.train
    positions = "Rotary" if shape.rotary else "SinusoidalConcat"
    config = {
        "data": {"train": {f"path_{s}": str(pieces.directory / f"train.{s}") for s in SIDES}},
        **{f"{side}_vocab": str(pieces.directory / f"{side}.counts") for side in SIDES},
        "seed": train.seed,
        "report_every": 2,
        "model": {
            "architecture": "transformer",
            "encoder": {"layers": shape.encoder_layers},
            "decoder": {"layers": shape.decoder_layers},
            "hidden_size": shape.width,
            "transformer_ff": shape.feed_forward,
            "heads": shape.heads,
            "mlp_activation_fn": shape.activation,
            "share_decoder_embeddings": True,
            **({"rope_config": {"rotary_interleave": False}} if shape.rotary else {}),
            "embeddings": {"word_vec_size": shape.width, "position_encoding_type": positions},
        },
        "training": {
            "model_path": str(directory / "model"),
            "compute_dtype": train.precision,
            "use_amp": False,  # Its autocast is no faster.
            "num_workers": 0,
            "bucket_size": 29_000,
            "batch_type": "tokens",
            "normalization": "tokens",
            "batch_size": train.batch_tokens,
            "train_steps": train.max_steps,
            "save_checkpoint_steps": train.max_steps,
            "optim": "adamw",
            "learning_rate": train.learning_rate,
            "adam_beta2": train.adam_beta2,
            "weight_decay": train.weight_decay,
            "decay_method": "cosine",
            "warmup_steps": train.warmup_steps,
            "max_grad_norm": 0,
            "param_init_method": "xavier_uniform",
            "dropout": [train.dropout],
            "attention_dropout": [train.attention_dropout],
            "label_smoothing": train.label_smoothing,
            **overrides,
        },
    }
    (directory / "eole.yaml").write_text(json.dumps(config))
    return [EXECUTABLE, "train", "-config", directory / "eole.yaml"]


def watch_progress(
    pieces: EncodedCorpus, params: Params, directory: Path, **overrides: object
) -> Iterator[tuple[float, float]]:
    """Yield (time, target tokens). Eole logs the mean of the last two batches, without padding."""
    command, tokens = build_train_command(pieces, params, directory, **overrides), 0
    for time, match in watch_output(command, r"bsz: *\d+/ *(\d+)/", directory):
        yield time, (tokens := tokens + 2 * int(match[1]))


def translate_file(
    pieces: EncodedCorpus, directory: Path, raw_path: Path, **overrides: object
) -> list[str]:
    config = {
        "model_path": str(directory / "model"),
        "src": str(pieces.encode(raw_path, "src")),
        "output": str(directory / "output"),
        "beam_size": 4,
        "length_penalty": "avg",
        "alpha": 1.0,
        "batch_type": "sents",
        "batch_size": 256,
        "compute_dtype": FASTEST_PRECISION,
        **overrides,
    }
    (directory / "predict.yaml").write_text(json.dumps(config))
    run_command(EXECUTABLE, "predict", "-config", directory / "predict.yaml")
    return pieces.decode(directory / "output")
