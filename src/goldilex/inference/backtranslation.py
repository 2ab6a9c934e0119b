"""Sampling synthetic sources for monolingual target text, into a file that can be resumed."""

import fcntl
import logging
import os
from collections.abc import Iterable
from itertools import batched, islice
from pathlib import Path
from typing import BinaryIO

from goldilex.inference.translator import Translator
from goldilex.preprocessing.normalization import remove_invisibles
from goldilex.utils.errors import GoldilexError
from goldilex.utils.text import has_text, normalize_text

logger = logging.getLogger(__name__)

CHUNK_LINE_COUNT = 2000  # The samples depend on the chunks, so a rerun resumes at a whole chunk.


def backtranslate_lines(
    reverse_model: Translator, lines: Iterable[str], output: Path, seed: int
) -> int:
    """Write a TSV file of samples and the non-blank `lines`, and return the number of pairs."""
    partial_path = output.with_name(f".{output.name}.{reverse_model.checksum}-{seed}.partial")
    partial_path.parent.mkdir(parents=True, exist_ok=True)
    partial_path.touch()
    targets = (normalize_text(remove_invisibles(line)) for line in lines if has_text(line))
    pair_count = 0
    with partial_path.open("r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GoldilexError(f"another process is writing {output}") from None
        file.write(f"{reverse_model.config.tgt}\t{reverse_model.config.src}\n".encode())
        for chunk in batched(targets, CHUNK_LINE_COUNT, strict=False):
            if not (is_resumed := _skip_saved_chunk(file, chunk)):
                rows = zip(reverse_model.sample(chunk, seed), chunk, strict=True)
                file.write("".join(f"{source}\t{target}\n" for source, target in rows).encode())
                file.flush()
                os.fsync(file.fileno())
            pair_count += len(chunk)
            logger.info("%s lines%s", f"{pair_count:,}", " (from an earlier run)" * is_resumed)
        if not pair_count:
            partial_path.unlink()
            raise GoldilexError("the input has no text")
        file.truncate()
        partial_path.replace(output)
    return pair_count


def _skip_saved_chunk(file: BinaryIO, targets: tuple[str, ...]) -> bool:
    """Move past the rows of `targets` if they are next in `file`, and otherwise truncate it."""
    start = file.tell()
    saved = [row.partition(b"\t")[2] for row in islice(file, len(targets))]
    if saved == [f"{target}\n".encode() for target in targets]:
        return True
    file.truncate(file.seek(start))
    return False
