"""Finding a glossary's source terms in a line, and its target terms in a translation."""

from collections import Counter
from collections.abc import Iterator, Mapping
from unicodedata import normalize

import regex

from goldilex.preprocessing.normalization import fold_quotes, remove_invisibles
from goldilex.preprocessing.spans import Span, SpanKind, find_spans
from goldilex.utils.errors import GoldilexError
from goldilex.utils.text import normalize_text

MAX_TERM_CHARS = 200

# In these scripts no space marks the end of a term, so each character is a token.
_UNSPACED = (
    r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
)
TOKEN_PATTERN = regex.compile(rf"(?:(?![{_UNSPACED}])[\p{{L}}\p{{M}}\p{{N}}])+|\S\p{{M}}*")

type _Key = tuple[str, ...]


class Glossary:
    def __init__(self, terms: Mapping[str, str]) -> None:
        self.terms = {_clean_term(source): _clean_term(target) for source, target in terms.items()}
        # The source terms under their case-folded tokens.
        self._sources: dict[_Key, list[str]] = {}
        for source in self.terms:
            self._sources.setdefault(_fold_tokens(source), []).append(source)
        self._prefixes = {key[:end] for key in self._sources for end in range(1, len(key) + 1)}

    def find_terms(self, line: str) -> list[Span]:
        """Return the leftmost longest matches in `line`. Each span's text is the target term."""
        tokens = list(TOKEN_PATTERN.finditer(line))
        keys = [_fold_token(token[0]) for token in tokens]
        # A term can contain a protected span, as COVID-19 does, but cannot start or end inside one.
        interior = {n for span in find_spans(line) for n in range(span.start + 1, span.end)}

        def iterate_matches(first: int) -> Iterator[Span]:
            for last in range(first, len(tokens)):
                if (key := tuple(keys[first : last + 1])) not in self._prefixes:
                    return
                start, end = tokens[first].start(), tokens[last].end()
                source = _select_source(self._sources.get(key, []), line[start:end])
                if source and interior.isdisjoint((start, end)):
                    yield Span(start, end, SpanKind.WORD, self.terms[source])

        terms: list[Span] = []
        for index, token in enumerate(tokens):
            if not terms or terms[-1].end <= token.start():
                terms += list(iterate_matches(index))[-1:]
        return terms


def list_missing_targets(terms: list[Span], translation: str) -> set[str]:
    """Return the target terms that occur less often in `translation` than in `terms`."""
    tokens = TOKEN_PATTERN.findall(translation)

    def count_occurrences(target: str) -> int:
        forms = [
            TOKEN_PATTERN.findall(form) for form in (target, _capitalize(target), target.upper())
        ]
        return sum(tokens[n : n + len(forms[0])] in forms for n in range(len(tokens)))

    counts = Counter(term.text for term in terms)
    return {target for target, count in counts.items() if count_occurrences(target) < count}


def capitalize_initial_term(translation: str, line: str, terms: list[Span]) -> str:
    """Capitalize a lowercase term that starts the translation of a capitalized `line`."""
    lowercase = tuple(t.text for t in terms if t.text.islower() and t.text not in line)
    if line.lstrip()[:1].isupper() and translation.startswith(lowercase):
        return _capitalize(translation)
    return translation


def _select_source(sources: list[str], text: str) -> str | None:
    """Prefer the entry with the case of `text`. An acronym such as WHO only matches capitals."""
    if text in sources:
        return text
    return next((source for source in sources if text.isupper() or not source.isupper()), None)


def _clean_term(term: object) -> str:
    text = normalize_text(remove_invisibles(term)) if isinstance(term, str) else ""
    if not 0 < len(text) <= MAX_TERM_CHARS:
        raise GoldilexError(
            f"a glossary term must be a text of 1 to {MAX_TERM_CHARS} characters, not {term!r:.60}"
        )
    return text


def _fold_tokens(text: str) -> _Key:
    return tuple(map(_fold_token, TOKEN_PATTERN.findall(text)))


def _fold_token(token: str) -> str:
    return fold_quotes(normalize("NFC", token)).replace("İ", "i").casefold()


def _capitalize(text: str) -> str:
    return text[:1].title() + text[1:]
