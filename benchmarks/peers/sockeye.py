"""Training and translating with Sockeye, which trains in bf16 only on a GPU."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.peers.common import (
    FASTEST_PRECISION,
    PEERS,
    EncodedCorpus,
    run_command,
    watch_output,
)
from goldilex.config.params import Params

# Sockeye's own log counts padding, and only every 50 batches.
TRAIN = """
from sockeye import constants, train, training

def run_step(self, batch, run_original=training.EarlyStoppingTrainer._step):
    result = run_original(self, batch)
    token_count = int((batch.labels[constants.TARGET_LABEL_NAME] != constants.PAD_ID).sum())
    print(f"Trained on {token_count} target tokens", flush=True)
    return result

training.EarlyStoppingTrainer._step = run_step
train.main()
"""


def build_train_command(pieces: EncodedCorpus, params: Params, directory: Path) -> list[object]:
    shape, train, data = params.model, params.train, pieces.directory
    options = f"""
        --use-cpu --overwrite-output --seed {train.seed} --decode-and-evaluate 0 --bucket-width 2
        --num-layers {shape.encoder_layers}:{shape.decoder_layers} --weight-tying-type trg_softmax
        --transformer-model-size {shape.width} --transformer-attention-heads {shape.heads}
        --transformer-feed-forward-num-hidden {shape.feed_forward}
        --transformer-activation-type {shape.activation} --transformer-dropout-act 0
        --transformer-dropout-attention {train.attention_dropout}
        --transformer-dropout-prepost {train.dropout} --label-smoothing {train.label_smoothing}
        --batch-type max-word --batch-size {train.batch_tokens} --batch-sentences-multiple-of 1
        --max-updates {train.max_steps} --checkpoint-interval {train.max_steps}
        --initial-learning-rate {train.learning_rate} --optimizer-betas 0.9:{train.adam_beta2}
        --learning-rate-scheduler-type linear-decay --learning-rate-warmup {train.warmup_steps}
    """
    files = ["-s", data / "train.src", "-t", data / "train.tgt", "-o", directory / "model"]
    files += ["-vs", data / "dev.src", "-vt", data / "dev.tgt"]
    return [PEERS / "sockeye/bin/python", "-c", TRAIN, *files, *options.split()]


def watch_progress(
    pieces: EncodedCorpus, params: Params, directory: Path
) -> Iterator[tuple[float, float]]:
    """Yield (time, target tokens) after each update."""
    command, tokens = build_train_command(pieces, params, directory), 0
    for time, match in watch_output(command, r"Trained on (\d+) target tokens", directory):
        yield time, (tokens := tokens + int(match[1]))


def translate_file(pieces: EncodedCorpus, directory: Path, raw_path: Path) -> list[str]:
    dtype = {"bf16": "bfloat16", "fp32": "float32"}[FASTEST_PRECISION]
    options = f"--use-cpu --beam-size 4 --length-penalty-alpha 1 --batch-size 32 --dtype {dtype}"
    files = [
        "-m",
        directory / "model",
        "-i",
        pieces.encode(raw_path, "src"),
        "-o",
        directory / "output",
    ]
    run_command(PEERS / "sockeye/bin/sockeye-translate", *files, *options.split())
    return pieces.decode(directory / "output")
