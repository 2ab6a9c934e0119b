"""Time the commands that process a text file, and the Python class, on inputs of several sizes."""

import sys
from argparse import ArgumentParser
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from tabulate import tabulate

from benchmarks.peers.common import run_command
from goldilex.models.model_directory import ModelDirectory
from goldilex.utils.files import read_lines, write_lines

CLASS_SCRIPT = """
import sys, goldilex
goldilex.Translator(sys.argv[1]).translate(open("source").read().splitlines())
"""


def list_commands(model: Path) -> dict[str, list[object]]:
    """The commands run in this order, in a directory with the files `source` and `reference`."""
    config = ModelDirectory.load(model).config
    languages = f"--src {config.src} --tgt {config.tgt}"
    with_model = {
        "translate": "translate source --output translation",
        "translate --nbest 4": "translate source --nbest 4",
        "score": "score source reference",
        "evaluate": "evaluate source reference",
        "backtranslate": "backtranslate source --output synthetic.tsv",
        "export": "export exported",
    }
    others = {
        "translate, exported": "translate source --model exported",
        "compare": "compare translation reference --source source --reference reference "
        f"--tgt {config.tgt} --output comparison.html",
        "advise": f"advise pairs.tsv {languages}",
        "init --corpus": f"init project --corpus pairs.tsv {languages}",
    }
    return {
        "Translator.translate": [sys.executable, "-c", CLASS_SCRIPT, model],
        **{key: ["goldilex", *text.split(), "--model", model] for key, text in with_model.items()},
        **{key: ["goldilex", *text.split()] for key, text in others.items()},
    }


def measure_command(command: list[object], directory: Path) -> str:
    run_command("time", "--output=usage", "--format=%e %M", *command, cwd=directory)
    seconds, kilobytes = map(float, (directory / "usage").read_text().split())
    return f"{seconds:.1f} s, {kilobytes / 1e6:.2f} GB"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for name in ("model", "source", "reference"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--lines", type=int, nargs="+", default=[100, 10_000])
    options = parser.parse_args()
    commands = list_commands(options.model.resolve())
    table = {"Command": list(commands)}
    for line_count in options.lines:
        with TemporaryDirectory() as name:
            directory = Path(name)
            sides = [
                list(islice(read_lines(path), line_count))
                for path in (options.source, options.reference)
            ]
            write_lines(directory / "source", sides[0])
            write_lines(directory / "reference", sides[1])
            write_lines(directory / "pairs.tsv", map("\t".join, zip(*sides, strict=True)))
            cells = [measure_command(command, directory) for command in commands.values()]
            table[f"{line_count:,} lines"] = cells
    print(tabulate(table, "keys", "github"))


if __name__ == "__main__":
    main()
