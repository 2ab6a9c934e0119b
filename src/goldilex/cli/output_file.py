"""The file that `--output` names, for the commands that write translations."""

from collections.abc import Iterable
from pathlib import Path

from goldilex.corpus.entries import COMPRESSED_FILE_OPENERS, is_archive
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import replace_atomically

UNSUPPORTED_COMPRESSION_SUFFIXES = (".lz4", ".lzma", ".7z", ".rar")


def validate_output(path: Path) -> None:
    if path.exists():
        raise GoldilexError(f"--output {path} already exists; delete it or choose another name")
    if is_archive(path.name) or path.suffix.lower() in UNSUPPORTED_COMPRESSION_SUFFIXES:
        raise GoldilexError(
            f"--output {path} has an unsupported format; the output is one file, optionally "
            f"compressed as {', '.join(COMPRESSED_FILE_OPENERS)}"
        )


def write_output(path: Path, blocks: Iterable[bytes]) -> None:
    """Write `path` atomically, compressed according to its suffix."""
    open_file = COMPRESSED_FILE_OPENERS.get(path.suffix.lower(), open)
    with replace_atomically(path) as temporary_path, open_file(temporary_path, "wb") as file:
        file.writelines(blocks)


def write_output_lines(path: Path, lines: Iterable[str]) -> None:
    write_output(path, (f"{line}\n".encode() for line in lines))
