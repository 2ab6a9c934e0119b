"""Options and output shared by the commands that use a trained model."""

import gc
import json
import re
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from goldilex.config.corpus import validate_encoding_option
from goldilex.config.decode import DecodeParams
from goldilex.config.loading import load_section, validate_section
from goldilex.config.train import TrainParams
from goldilex.corpus.entries import get_single_entry
from goldilex.inference.translator import Translation, Translator
from goldilex.project.discovery import is_project
from goldilex.utils.errors import GoldilexError
from goldilex.utils.lines import decode_lines

DEFAULT_MODEL = Path("data/model")


def load_translator(
    model: list[Path] | None, device: str | None, **options: float | str | None
) -> tuple[Translator, DecodeParams]:
    """Load a model or an ensemble. In a project, options that are None come from params.yaml."""
    values = DecodeParams.get_defaults()
    if is_project():
        values = load_section(DecodeParams).model_dump()
        device = device or load_section(TrainParams).device
    values |= {name: value for name, value in options.items() if value is not None}
    gc.disable()  # Garbage collection would double the time to import torch.
    params = validate_section(DecodeParams, values)
    translator = Translator(model or [DEFAULT_MODEL], device=device or "auto")
    gc.freeze()
    gc.enable()
    if translator.config.engine == "torch":
        from goldilex.models.device import configure_runtime

        configure_runtime()
    return translator, params


def read_input_lines(file: Path, encoding: str | None) -> Iterator[str]:
    """Read `file`, or standard input if it is `-`."""
    encoding = validate_encoding_option(encoding)
    if file != Path("-"):
        return get_single_entry(file).read_lines(encoding, "--encoding")
    # Python locks sys.stdin at exit, when a thread may still be reading, so use a separate object.
    stream = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
    return decode_lines(stream, "standard input", encoding, "--encoding")


@contextmanager
def convert_parameter_names() -> Iterator[None]:
    """Replace params.yaml names in the readers' errors with the matching command-line options."""
    try:
        yield
    except GoldilexError as error:
        message = re.sub(r"corpus\.(src|tgt)_column", r"--\1-column", str(error))
        raise GoldilexError(message.replace("corpus.encoding", "--encoding")) from None


def print_lines(lines: Iterable[str]) -> None:
    """Write and flush `lines` as UTF-8. As in any Unix filter, SIGPIPE ends the program."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)
    sys.stdout.flush()


def get_translation_fields(translation: Translation) -> dict[str, Any]:
    numbers = {"score": translation.score, "log_prob": translation.log_prob}
    return {"text": translation.text} | {
        name: value and round(value, 5) for name, value in numbers.items()
    }


def format_json_line(record: dict[str, Any]) -> str:
    """Serialize `record`, escaping the characters that some readers treat as line breaks."""
    escapes = {ord(character): f"\\u{ord(character):04x}" for character in "\x85\u2028\u2029"}
    return json.dumps(record, ensure_ascii=False).translate(escapes)
