"""Shared data and parameters for every toolkit, and helpers to run their processes."""

import os
import pty
import re
import signal
import subprocess
import sys
import termios
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import torch
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from goldilex.config.editing import apply_overrides, read_preset
from goldilex.config.loading import read_yaml
from goldilex.config.params import Params, validate_params
from goldilex.models.device import select_precision
from goldilex.utils.files import read_lines, write_lines

ROOT = Path(__file__).resolve().parents[2]
PEERS = Path(os.environ.get("PEERS", ROOT / ".venv-peers"))  # One environment for each peer.
VOCAB = 4000
SIDES = ("src", "tgt")
# Without native bf16, fp32 is the fastest precision of every toolkit.
FASTEST_PRECISION = select_precision("auto", torch.device("cpu"))

SHAPE = {
    "model.encoder_layers": 3,
    "model.decoder_layers": 2,
    "model.width": 128,
    "model.feed_forward": 512,
    "model.heads": 4,
}
# The peers cannot resolve `auto`, so every value that they read is explicit.
PEER_RECIPE = SHAPE | {
    "train.batch_tokens": 1500,
    "train.dropout": 0.0,
    "train.learning_rate": 0.003,
    "train.precision": FASTEST_PRECISION,
}


@dataclass(frozen=True)
class Workspace:
    directory: Path
    corpus: Path  # Multi30k
    repeat_count: int

    @property
    def raw_directory(self) -> Path:
        """The splits of `corpus`, as plain text."""
        return self.directory / "raw"

    def create_directory(self) -> Path:
        return Path(mkdtemp(dir=self.directory))


def build_document(preset: str, overrides: dict[str, object]) -> object:
    values = read_preset(preset, ROOT / "presets") | {"bpe.vocab": VOCAB} | overrides
    return apply_overrides(read_yaml(ROOT / "params.yaml"), values)


def build_params(preset: str, overrides: dict[str, object]) -> Params:
    """Return the parameters from which the peers take their shape, batch size and schedule."""
    return validate_params(build_document(preset, overrides))


@dataclass(frozen=True)
class EncodedCorpus:
    """Raw text encoded with SentencePiece, as in the peers' own tutorials."""

    directory: Path

    @classmethod
    def learn(cls, raw_path: Path, directory: Path) -> EncodedCorpus:
        directory.mkdir(parents=True, exist_ok=True)
        pieces = cls(directory)
        for side in SIDES:
            options = {"model_type": "bpe", "character_coverage": 1.0, "minloglevel": 2}
            SentencePieceTrainer.train(
                input=raw_path / f"train.{side}",
                model_prefix=directory / side,
                vocab_size=VOCAB,
                **options,
            )
            for split in ("train", "dev"):
                pieces.encode(raw_path / f"{split}.{side}", side)
            counts = Counter((directory / f"train.{side}").read_text().split())
            write_lines(
                directory / f"{side}.counts",
                (f"{piece}\t{count}" for piece, count in counts.most_common()),
            )
        return pieces

    def encode(self, raw_path: Path, side: str) -> Path:
        lines = self._load_model(side).encode(list(read_lines(raw_path)), out_type=str)
        write_lines(self.directory / raw_path.name, map(" ".join, lines))
        return self.directory / raw_path.name

    def decode(self, output: Path) -> list[str]:
        model = self._load_model("tgt")
        return [model.decode(line.split()) for line in read_lines(output)]

    def _load_model(self, side: str) -> SentencePieceProcessor:
        return SentencePieceProcessor(str(self.directory / f"{side}.model"))


def run_command(*command: object, cwd: Path | None = None) -> str:
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{command} failed:\n{result.stderr[-3000:]}")
    return result.stdout


def watch_output(
    command: list[object], pattern: str, cwd: Path
) -> Iterator[tuple[float, re.Match[str]]]:
    """Yield each match in a program's terminal output with its time. Kill it when closed."""
    controller, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 200))
    streams = dict.fromkeys(("stdout", "stderr"), terminal)
    process = subprocess.Popen(list(map(str, command)), cwd=cwd, process_group=0, **streams)
    os.close(terminal)
    output_text, match_end = "", 0
    try:
        with suppress(OSError):
            while block := os.read(controller, 65536):
                output_text += block.decode(errors="replace")
                for match in re.compile(pattern).finditer(output_text, match_end):
                    match_end = match.end()
                    yield time.perf_counter(), match
        sys.exit(f"{command} ended early:\n{output_text[-3000:]}")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        os.close(controller)
