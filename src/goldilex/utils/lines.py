"""Decoding users' text files, in any encoding and with any line ending."""

from collections.abc import Iterator
from io import BufferedReader, TextIOWrapper
from json import detect_encoding

from goldilex.utils.errors import GoldilexError

MAX_LINE_CHARS = 1_000_000


def decode_lines(
    stream: BufferedReader, label: str, encoding: str | None, encoding_parameter: str
) -> Iterator[str]:
    """Yield lines without line endings. `encoding` defaults to the byte-order mark's, or UTF-8.

    Only one kind of line ending is recognized in each file, because splitting at a stray CR or
    U+2028 would misalign all later pairs. `label` and `encoding_parameter` appear in errors.
    """
    head = stream.peek()
    encoding = encoding or detect_encoding(head)
    decoded_head = head.decode(encoding, "ignore")
    newline = "\r" if "\n" not in decoded_head and decoded_head.count("\r") > 1 else "\n"
    text = TextIOWrapper(stream, encoding, newline=newline)
    try:
        while line := text.readline(MAX_LINE_CHARS + 2):
            if not line.endswith(newline) and line.count("\r") > 2:
                raise GoldilexError(f"{label} ends lines with CR alone; save it with LF or CRLF")
            line = line.rstrip("\r\n").removeprefix("\ufeff")
            if len(line) > MAX_LINE_CHARS:
                raise GoldilexError(f"{label} has a line of over {MAX_LINE_CHARS:,} characters")
            yield line
    except UnicodeError:
        raise GoldilexError(
            f"{label} is not {encoding.upper().removesuffix('-SIG')} text; save it as UTF-8, "
            f"or set {encoding_parameter} if all the files share another encoding, such as cp1252"
        ) from None
