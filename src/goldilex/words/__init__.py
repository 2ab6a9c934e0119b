"""Reversible pre-tokenization: rules set the word boundaries, and words keep their leading space.

No detokenizer is needed, because `"".join(split(text, lang)).strip()` is the normalized text.
"""

from functools import cache

from goldilex.utils.languages import WordRules, get_word_rules
from goldilex.utils.text import normalize_text
from goldilex.words.indic import IndicSplitter
from goldilex.words.moses import MosesSplitter, get_context_marker


def split(text: str, lang: str) -> list[str]:
    """Split text into words: `split("Ein Hund?", "de") == [" Ein", " Hund", "?"]`."""
    chunks = normalize_text(text).split()
    split_chunk = get_splitter(lang, get_word_rules(lang)).split_chunk
    before = ["x" if index else "" for index in range(len(chunks))]
    after = [*map(get_context_marker, chunks[1:]), ""]
    return [
        word for words in map(split_chunk, before, chunks, after, strict=False) for word in words
    ]


@cache
def get_splitter(lang: str, rules: WordRules) -> MosesSplitter | IndicSplitter:
    return IndicSplitter() if rules == "indic" else MosesSplitter(lang)
