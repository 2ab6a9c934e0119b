"""`words.split` for many lines: each distinct chunk is split once for each context."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import batched, count
from pathlib import Path
from unicodedata import normalize

import numpy as np

from goldilex.tokenization.sequences import Sequences
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.utils.files import write_lines
from goldilex.utils.languages import WordRules, get_word_rules
from goldilex.utils.parallel import map_in_processes
from goldilex.words import get_splitter
from goldilex.words.moses import get_context_marker

CHUNK_LINE_COUNT = 50_000

LEFT_MARKERS, RIGHT_MARKERS = ("", "x"), ("", "a", "0", "A")
CONTEXTS = [(before, after) for before in LEFT_MARKERS for after in RIGHT_MARKERS]


def tokenize_lines(lines: Iterable[str], lang: str) -> TokenizedText:
    """Split `lines` into words, in parallel if there are more than CHUNK_LINE_COUNT."""
    type_ids: dict[str, int] = defaultdict(count().__next__)
    sentences = Sequences.concatenate(_encode_word_blocks(lines, lang, type_ids))
    return TokenizedText(list(type_ids), sentences)


def tokenize_to_files(stem: Path, lines: Iterable[str], lang: str) -> None:
    """Like `tokenize_lines`, but stream the result to files that `TokenizedText.load` reads."""
    type_ids: dict[str, int] = defaultdict(count().__next__)
    Sequences.write(stem, _encode_word_blocks(lines, lang, type_ids))
    write_lines(TokenizedText.get_types_path(stem), type_ids)


def _encode_word_blocks(
    lines: Iterable[str], lang: str, type_ids: dict[str, int]
) -> Iterator[Sequences]:
    tokenize = partial(tokenize_block, lang=lang, rules=get_word_rules(lang))
    for _, block in map_in_processes(tokenize, batched(lines, CHUNK_LINE_COUNT, strict=False)):
        global_ids = np.fromiter(map(type_ids.__getitem__, block.types), np.int32)
        yield Sequences(global_ids[block.sentences.ids], block.sentences.offsets)


def tokenize_block(lines: Iterable[str], lang: str, rules: WordRules) -> TokenizedText:
    """Split `lines` into words in this process."""
    text = TokenizedText.from_words(normalize("NFC", line).split() for line in lines)
    chunks, ids, offsets = text.types, text.sentences.ids, text.sentences.offsets
    splitter = get_splitter(lang, rules)
    is_line_start = np.zeros(len(ids) + 1, dtype=bool)
    is_line_start[offsets] = True
    marker_indices = np.array(
        [RIGHT_MARKERS.index(get_context_marker(chunk)) for chunk in chunks], dtype=np.int8
    )
    # [chunks in the text]: each one's index in CONTEXTS.
    contexts = ~is_line_start[:-1] * len(RIGHT_MARKERS) + ~is_line_start[1:] * np.roll(
        marker_indices[ids], -1
    )
    contexts *= ~np.fromiter(map(splitter.is_context_free, chunks), bool)[ids]

    # Each key identifies one (chunk, context) combination.
    keys = ids * len(CONTEXTS) + contexts
    is_key_used = np.bincount(keys) > 0

    def split_in_context(key: int) -> list[str]:
        chunk, context = divmod(key, len(CONTEXTS))
        before, after = CONTEXTS[context]
        return splitter.split_chunk(before, chunks[chunk], after)

    words = TokenizedText.from_words(map(split_in_context, np.flatnonzero(is_key_used).tolist()))
    sentences = Sequences((np.cumsum(is_key_used) - 1)[keys], offsets).expand(words.sentences)
    return TokenizedText(words.types, sentences)
