"""Reading and writing text, JSON and CSV files, and replacing files atomically."""

import csv
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines of a file that `write_lines` wrote. Only LF terminates a line."""
    with path.open(encoding="utf-8", newline="\n") as file:
        yield from (line.removesuffix("\n") for line in file)


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block succeeds.

    A symbolic link is followed, and a pipe or device such as /dev/stdout is written directly.
    """
    if path.exists() and not (path.is_file() or path.is_dir()):
        yield path
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".goldilex-", dir=target.parent) as directory:
        yield (temporary := Path(directory, target.name))
        if target.exists():
            shutil.copymode(target, temporary)
        if temporary.is_file():
            with temporary.open("rb") as file:
                os.fsync(file.fileno())
        temporary.replace(target)


def open_text_output(path: Path) -> TextIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("w", encoding="utf-8", newline="\n")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with open_text_output(path) as file:
        file.writelines(f"{line}\n" for line in lines)


def read_pairs(directory: Path, name: str) -> Iterator[tuple[str, str]]:
    """Yield the aligned lines of NAME.src and NAME.tgt."""
    return zip(*(read_lines(directory / f"{name}.{side}") for side in ("src", "tgt")), strict=True)


def write_pairs(directory: Path, name: str, *groups: Iterable[tuple[str, str]]) -> list[int]:
    """Write NAME.src and NAME.tgt, and return the number of pairs in each group."""
    pair_counts = [0] * len(groups)
    with (
        open_text_output(directory / f"{name}.src") as source_file,
        open_text_output(directory / f"{name}.tgt") as target_file,
    ):
        for index, pairs in enumerate(groups):
            for source, target in pairs:
                source_file.write(f"{source}\n")
                target_file.write(f"{target}\n")
                pair_counts[index] += 1
    return pair_counts


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(path: Path, value: object) -> None:
    write_lines(path, [json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)])


def read_csv(path: Path) -> list[dict[str, float]]:
    """Read a CSV file that has a header and only numeric cells."""
    rows = csv.DictReader(read_lines(path))
    return [{name: float(cell) for name, cell in row.items()} for row in rows]


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    with open_text_output(path) as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
