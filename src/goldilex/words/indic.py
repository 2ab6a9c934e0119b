"""The Indic NLP Library's rules: each punctuation mark is a token, except inside a number."""

import re
import string

# ASCII punctuation except the backslash, plus dandas and Meetei Mayek and Ol Chiki punctuation.
PUNCTUATION = (
    re.escape(string.punctuation.replace("\\", "")) + "।॥\uaaf0\uaaf1\uabeb-\uabef\u1c7e\u1c7f"
)
WORD_PATTERN = re.compile(rf"(?:[^{PUNCTUATION}]|(?<=[0-9])[,.:/](?=[0-9]))+|.")


class IndicSplitter:
    def is_context_free(self, chunk: str) -> bool:
        """Return whether `chunk` splits the same way in every context."""
        return True

    def split_chunk(self, before: str, chunk: str, after: str) -> list[str]:
        first, *others = WORD_PATTERN.findall(chunk)
        return [" " + first, *others]
