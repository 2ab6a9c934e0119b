"""Scoring single pairs for a copied source, swapped sides, or the wrong script or language.

A score is positive for a faulty pair, negative for a correct one, and zero if undecided.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import langcodes
import regex

from goldilex.corpus.pairs import Pair
from goldilex.corpus.similarity import get_similarity_key
from goldilex.utils.languages import get_base_language
from goldilex.utils.text import count_words

FAULTY, CORRECT = 1.0, -0.5  # A run scores above zero if over a third of its pairs are faulty.
SHORT_PAIR_SCORE = 0.1  # Names and terms are often the same in both languages.
MAX_CHARS = 300
MIN_SWAP_MARGIN = 0.5
# Sentences of a known language usually reach this. Those of an unknown one almost never do.
MIN_CONFIDENCE = 0.95
MAX_EXPECTED_PROBABILITY = 0.01
# Languages that the identifier confuses, or labels with another code, count as their first.
LANGUAGE_GROUPS = (
    *("hr bs sr sh cnr", "no nb nn da", "ms id", "zh wuu yue", "ar arz ary", "he hbo", "el grc"),
    *("uz uzs", "gn gug", "fil tl", "lv ltg", "ku sdh", "kok gom", "ki kik", "ff fuv", "zu xh"),
)
GROUPS_BY_LANGUAGE = {code: group.split()[0] for group in LANGUAGE_GROUPS for code in group.split()}
COMPOSITE_SCRIPTS = {"Hans": "Han", "Hant": "Han", "Jpan": "Han Hira Kana", "Kore": "Hang Han"}


class ContentCheck(NamedTuple):
    parameter: str  # The one that turns it off.
    score_pair: Callable[[Pair], float]
    describe: Callable[[list[Pair]], str]


def list_content_checks(src: str, tgt: str) -> Iterator[ContentCheck]:
    """Yield the checks, with each specific cause before those that it also triggers."""
    if _get_group(src) != _get_group(tgt):
        yield ContentCheck(
            "check_copies", _score_copy, lambda _: "the target is a copy of the source"
        )
        yield ContentCheck(
            "check_language",
            partial(_score_swap, src=src, tgt=tgt),
            lambda _: f"the sides are swapped: {tgt} text is in the place of {src}",
        )
    for side, lang in enumerate((src, tgt)):
        yield ContentCheck(
            "check_language",
            partial(_score_language, side=side, lang=lang),
            partial(_describe_language, side=side, lang=lang),
        )


def _score_copy(pair: Pair) -> float:
    if not all(any(map(str.isalpha, text)) for text in pair):
        return 0
    is_copy = get_similarity_key(pair[0]) == get_similarity_key(pair[1])
    if count_words(pair[0].strip()) <= 2:
        return SHORT_PAIR_SCORE if is_copy else -SHORT_PAIR_SCORE
    return FAULTY if is_copy else CORRECT


def _score_swap(pair: Pair, src: str, tgt: str) -> float:
    def rate_order(first: str, second: str) -> float:
        return _rate_language(first, src) + _rate_language(second, tgt)

    margin = rate_order(pair[1], pair[0]) - rate_order(*pair)
    return FAULTY if margin > MIN_SWAP_MARGIN else CORRECT if margin < 0.1 else 0


def _rate_language(text: str, lang: str) -> float:
    """Return the probability that `text` is `lang`, or -1 if its script rules that out."""
    return -1 if _lacks_script(text, lang) else _identify_language(text).get(_get_group(lang), 0)


def _score_language(pair: Pair, side: int, lang: str) -> float:
    text = pair[side]
    if pair[0] == pair[1] or not any(map(str.isalpha, text)):
        return 0
    if _lacks_script(text, lang):
        return FAULTY
    # A script in the code, as in hi-Latn, may be one that the identifier does not know.
    probabilities = {} if langcodes.get(lang).script else _identify_language(text)
    if (probability := probabilities.get(_get_group(lang), 1)) > MAX_EXPECTED_PROBABILITY:
        return CORRECT * min(1, 5 * probability)
    return FAULTY if max(probabilities.values()) > MIN_CONFIDENCE else 0


def _describe_language(pairs: list[Pair], side: int, lang: str) -> str:
    totals: Counter[str] = Counter()
    for pair in pairs:
        if _score_language(pair, side, lang) > 0:
            totals.update(_identify_language(pair[side]))
    [(code, _)] = totals.most_common(1)
    return (
        f"the {('source', 'target')[side]} is in the wrong language or script: it should be "
        f"{lang}, but looks like {langcodes.get(code).display_name()} ({code})"
    )


def _lacks_script(text: str, lang: str) -> bool:
    pattern = _get_script_pattern(lang)
    return bool(pattern and not pattern.search(text) and any(map(str.isalpha, text)))


@cache
def _get_script_pattern(lang: str) -> regex.Pattern[str] | None:
    """Only a script in the code counts, or one that the IANA registry gives as the standard."""
    script = langcodes.get(lang).assume_script().script or ""
    names = COMPOSITE_SCRIPTS.get(script, script).split()
    try:
        return regex.compile("|".join(rf"\p{{Script={name}}}" for name in names)) if names else None
    except regex.error:  # Unicode has no property for a variant such as Latf.
        return None


@cache
def _get_group(lang: str) -> str:
    return GROUPS_BY_LANGUAGE.get(base := get_base_language(lang), base)


@lru_cache(maxsize=2048)
def _identify_language(text: str) -> dict[str, float]:
    probabilities: dict[str, float] = {}
    for code, probability in _load_identifier().rank(text[:MAX_CHARS]):
        group = GROUPS_BY_LANGUAGE.get(code, code)
        probabilities[group] = probabilities.get(group, 0) + probability
    probabilities.pop("zxx")  # No linguistic content, as in code or numbers.
    return probabilities


@cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # Slow to import.

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
