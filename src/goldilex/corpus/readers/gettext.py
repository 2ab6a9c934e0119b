"""Reading pairs from a gettext PO catalog."""

import re
from collections.abc import Iterator
from json import detect_encoding

from goldilex.corpus.entries import Entry
from goldilex.corpus.pairs import Pair, replace_newlines
from goldilex.corpus.readers.base import Reader
from goldilex.corpus.readers.language_names import ReaderOptions, is_reversed
from goldilex.utils.errors import GoldilexError
from goldilex.utils.languages import is_language_code

CHARSET_PATTERN = re.compile(
    rb"charset=(?!CHARSET)([\w-]+)"
)  # CHARSET is a template's placeholder.


class PoReader(Reader):
    def __init__(self, entry: Entry, options: ReaderOptions) -> None:
        from translate.storage.pypo import pofile  # Slow to import, and seldom needed.

        self.entry = entry
        with entry.open() as stream:
            content = stream.read()
        try:
            text = content.decode(options.encoding or _detect_charset(content))
            # The parser stops silently at a line ending that differs from the first.
            text = re.sub(r"\r\n?", "\n", text)
            content = CHARSET_PATTERN.sub(b"charset=UTF-8", text.encode(), count=1)
            self.catalog = pofile.parsestring(content)
        except (ValueError, LookupError) as error:
            problem = " ".join(str(error).split())[:200]
            raise GoldilexError(f"{entry.label} is not a valid PO file: {problem}") from None
        code = self.catalog.parseheader().get("Language", "").partition("@")[0]
        self.is_reversed = is_language_code(code) and is_reversed(None, code, options, entry.label)

    def __iter__(self) -> Iterator[Pair]:
        """Yield a pair for each singular and plural. A fuzzy entry counts as untranslated."""
        for unit in self.catalog.units:
            if unit.isheader() or unit.isobsolete() or unit.isblank():
                continue
            sources, targets = (
                getattr(text, "strings", [text]) for text in (unit.source, unit.target)
            )
            for index, source in enumerate(sources):
                target = "" if unit.isfuzzy() else targets[min(index, len(targets) - 1)]
                src, tgt = (
                    replace_newlines(str(text), self.entry.label) for text in (source, target)
                )
                yield (tgt, src) if self.is_reversed else (src, tgt)


def _detect_charset(content: bytes) -> str:
    """A byte-order mark takes precedence over the header, which an editor does not update."""
    encoding, declared = detect_encoding(content), CHARSET_PATTERN.search(content[:10_000])
    return declared[1].decode() if declared and encoding == "utf-8" else encoding
