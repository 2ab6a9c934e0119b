"""`goldilex backtranslate`: monolingual target text to a synthetic source for the manifest."""

import json
from pathlib import Path
from typing import Any

from goldilex.cli.inference_options import load_translator, read_input_lines
from goldilex.cli.output_file import validate_output
from goldilex.inference.backtranslation import backtranslate_lines
from goldilex.utils.errors import GoldilexError


def run(file: Path, output: Path, seed: int, encoding: str | None, **options: Any) -> None:
    if output.suffix.lower() != ".tsv":
        raise GoldilexError(f"--output must end in .tsv, and {output} does not")
    validate_output(output)
    if not 0 <= seed < 2**32:
        raise GoldilexError(f"--seed must be from 0 to {2**32 - 1}, not {seed}")
    lines = read_input_lines(file, encoding)
    translator, _ = load_translator(**options)
    pair_count = backtranslate_lines(translator, lines, output, seed)
    print(
        f"Wrote {pair_count:,} pairs for training from {translator.config.tgt} to "
        f"{translator.config.src}. Add this source to the manifest:\n"
        f"  - path: {json.dumps(str(output.absolute()), ensure_ascii=False)}\n    tag: bt"
    )
