"""Converting text in capitals to the casing of the training text, and back."""

from collections import Counter
from functools import cache
from typing import Literal, Self

import numpy as np
import regex
from pydantic import BaseModel

from goldilex.tokenization.sequences import IntArray
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.utils.languages import get_base_language

MAX_FORM_COUNT = 100_000
MIN_NAME_SHARE = 1 / 3  # A name in lower case loses more than an ordinary word with a capital.
ACRONYM_PATTERN = regex.compile(r"[B-DF-HJ-NP-TV-XZ]{2,5}")
WORD_PATTERN = regex.compile(r"[\p{L}\p{M}]+")


@cache
def _has_dotless_i(lang: str) -> bool:
    return get_base_language(lang) in ("tr", "az")


def convert_to_upper(text: str, lang: str) -> str:
    return (text.replace("i", "İ") if _has_dotless_i(lang) else text).upper()


def convert_to_lower(text: str, lang: str) -> str:
    return (text.replace("I", "ı") if _has_dotless_i(lang) else text).replace("İ", "i").lower()


def is_upper_case(text: str) -> bool:
    return text.replace("ß", "").isupper()  # Capitals often keep the ß.


class Truecaser(BaseModel, frozen=True):
    forms: dict[str, str] = {}  # The usual form of each word, by its capitals.
    first_word: Literal["capitalized", "unchanged"] = "capitalized"
    unknown_word: Literal["capitalized", "lower"] = "lower"

    @classmethod
    def learn(cls, text: TokenizedText, lang: str) -> Self:
        initial_counts = _count_initial_words(text)
        inner_counts = text.counts - initial_counts
        weights: Counter[str] = Counter()
        for index in np.argsort(-text.counts, kind="stable")[:MAX_FORM_COUNT].tolist():
            for word in WORD_PATTERN.findall(text.types[index]):
                # A capital at the start of a sentence says little, so it only breaks ties.
                weights[word] += 100 * inner_counts[index] + initial_counts[index]
        forms = {convert_to_upper(word, lang): word for word, _ in weights.most_common()[::-1]}
        # [types]: 1 for a capitalized word, -1 for a lower-case word, and 0 for any other type.
        signs = np.array([t.strip()[:1].isupper() - t.strip()[:1].islower() for t in text.types])
        # The words that occur once are the best sample of the words that never occur.
        rare_signs = signs[(text.counts == 1) & (inner_counts == 1)]
        is_often_name = (rare_signs > 0).sum() > MIN_NAME_SHARE * np.count_nonzero(rare_signs)
        return cls(
            forms=dict(sorted(forms.items())),
            first_word="capitalized" if signs @ initial_counts >= 0 else "unchanged",
            unknown_word="capitalized" if is_often_name else "lower",
        )

    def recase_text(self, text: str, lang: str) -> str:
        def recase_word(match: regex.Match[str]) -> str:
            capitals, start = match[0], match.start()
            if start > 1 and text[start - 1] == "'" and len(capitals) <= 2:
                return convert_to_lower(capitals, lang)  # The T of DON'T.
            usual_form = self.forms.get(capitals.upper())
            if not usual_form and ACRONYM_PATTERN.fullmatch(capitals):
                return capitals
            word = usual_form or convert_to_lower(capitals, lang)
            is_capitalized = start == first_start and self.first_word == "capitalized"
            is_capitalized |= not usual_form and self.unknown_word == "capitalized"
            return capitals[0] + word[1:] if is_capitalized and word.islower() else word

        first_start = len(text) - len(text.lstrip("\"'([¿¡ "))
        return WORD_PATTERN.sub(recase_word, text)


def _count_initial_words(text: TokenizedText) -> IntArray:
    """Return [types]: the occurrences at the start of a line, or after final punctuation."""
    is_terminator = np.array([word in (".", "!", "?", ":") for word in text.types])
    counts = np.zeros(len(text.types), np.int64)
    for block in text.sentences.iterate_blocks():
        is_initial = np.append(True, is_terminator[block.ids])
        is_initial[block.offsets] = True
        counts += np.bincount(block.ids[is_initial[:-1]], minlength=len(counts))
    return counts
