"""The text transformations that training and inference share, saved with each model."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Self

import regex
from pydantic import BaseModel, Field

from goldilex.config.fields import LanguageCode
from goldilex.preprocessing.casing import Truecaser, is_upper_case
from goldilex.preprocessing.normalization import fold_quotes, remove_invisibles
from goldilex.preprocessing.segment import SLOT, Segment
from goldilex.preprocessing.segmentation import detach_emoji, limit_span_count, split_sentences
from goldilex.preprocessing.spans import Span, SpanKind, find_spans, replace_spans
from goldilex.tokenization.special_ids import MARKS
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import read_json, write_json
from goldilex.utils.languages import get_base_language, get_script
from goldilex.utils.text import normalize_text

FILE_NAME = "preprocessor.json"
TAG_CHARACTERS = "".join(map(chr, range(0xFDD4, 0xFDE0)))  # One for each tag of a corpus source.
MIN_CHARACTER_COUNT = 3  # A model learns nothing about a character with fewer training examples.

# In a script without spaces, only the unknown character is copied, and not its whole clause.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
UNIT_PATTERN = regex.compile(
    rf"{SLOT}|(?:(?![{_UNSPACED}])[\p{{L}}\p{{M}}\u200c\u200d])+|[^\s{SLOT}]\p{{M}}*"
)


class Preprocessor(BaseModel, frozen=True):
    src: LanguageCode
    tgt: LanguageCode
    # False for model formats 1 and 2, which were trained without marks and without quote folding.
    protects_spans: bool = True
    tags: list[str] = Field(default=[], max_length=len(TAG_CHARACTERS))
    alphabet: str | None = None  # The source characters that the model has learned.
    truecaser: Truecaser = Truecaser()

    @classmethod
    def create(cls, src: str, tgt: str, source_tags: Iterable[str | None] = ()) -> Self:
        tags = list(dict.fromkeys(filter(None, source_tags)))
        if len(tags) > len(TAG_CHARACTERS):
            raise GoldilexError(
                f"the corpus has {len(tags)} distinct tags, and the limit is {len(TAG_CHARACTERS)}"
            )
        return cls(src=src, tgt=tgt, tags=tags)

    @classmethod
    def load(cls, directory: Path) -> Self:
        return cls.model_validate(read_json(directory / FILE_NAME))

    def save(self, directory: Path) -> None:
        write_json(directory / FILE_NAME, self.model_dump())

    def fit_to_sources(self, sources: TokenizedText) -> Self:
        """Return a copy with the alphabet and the casing of the training sources."""
        counts: Counter[str] = Counter()
        for count in range(1, MIN_CHARACTER_COUNT + 1):
            counts.update("".join(compress(sources.types, sources.counts >= count)))
        alphabet = "".join(sorted(c for c, n in counts.items() if n >= MIN_CHARACTER_COUNT))
        fitted = {"alphabet": alphabet, "truecaser": Truecaser.learn(sources, self.src)}
        return self.model_validate(dict(self) | fitted)

    def merge_initial(self, initial: Preprocessor, vocabulary_characters: set[str]) -> Self:
        """Return a copy that also knows what the model to fine-tune has learned."""
        alphabet = {*(self.alphabet or ""), *(initial.alphabet or vocabulary_characters)}
        forms = initial.truecaser.forms | self.truecaser.forms
        merged = {
            "alphabet": "".join(sorted(alphabet & vocabulary_characters)),
            "truecaser": self.truecaser.model_copy(update={"forms": forms}),
        }
        return self.model_validate(dict(self) | merged)

    def require_span_protection(self, feature: str) -> None:
        if not self.protects_spans:
            raise GoldilexError(
                f"{feature} needs a model that copies protected spans, and this model predates "
                "them; train it again with Goldilex 0.4.0 or later"
            )

    def split_line(self, line: str, terms: Sequence[Span] = ()) -> list[Segment]:
        """Return the segments that the model translates. A line with no letters has none.

        `line` must have passed through `remove_invisibles`. `terms` are further spans, which
        replace those inside them.
        """
        tag_character, untagged = self._split_tag(line)
        line, offset = untagged, len(line) - len(untagged)
        spans = find_spans(line) if self.protects_spans else []
        if terms:
            terms = [t._replace(start=t.start - offset, end=t.end - offset) for t in terms]
            covered = {index for term in terms for index in range(term.start, term.end)}
            spans = sorted([*terms, *(span for span in spans if span.start not in covered)])
        text = self._normalize_source(replace_spans(line, ((span, SLOT) for span in spans)))
        masked = Segment(text, tuple(spans), tag_character=tag_character)
        if not (masked.has_letters or terms):
            return []
        return [
            segment
            for sentence in split_sentences(masked, self._base_language)
            for part in detach_emoji(sentence)
            for segment in limit_span_count(self._mask_unknown_words(self._recase(part)))
        ]

    def join_translations(self, line: str, segments: list[Segment], texts: list[str]) -> str:
        """Restore the model's `texts`, one for each segment of `line`, and join them."""
        if not segments:
            return line if (line := self._split_tag(line)[1]).strip() else ""
        parts = [segments[0].restore_translation(texts[0], self.tgt)]
        for previous, segment, text in zip(segments, segments[1:], texts[1:], strict=False):
            is_spaced = segment.masked_text.startswith(" ")
            if not previous.masked_text.endswith(SLOT):
                is_spaced = self._has_spaced_target
            parts += " " * is_spaced, segment.restore_translation(text, self.tgt)
        return "".join(parts)

    def encode_pair(self, source: str, target: str, mask_numbers: bool = True) -> tuple[str, str]:
        """Normalize a pair, and give the same mark to each span that both sides contain."""
        tag_character, source = self._split_tag(remove_invisibles(source))
        target = remove_invisibles(target)
        if self.protects_spans and (source_spans := self._find_pair_spans(source)):
            unmatched: dict[str, deque[Span]] = defaultdict(deque)
            for span in self._find_pair_spans(target):
                if mask_numbers or span.kind != SpanKind.NUMBER:
                    unmatched[span.key].append(span)
            matches = [(s, unmatched[s.key].popleft()) for s in source_spans if unmatched[s.key]]
            source, target = (
                _insert_marks(text, [match[side] for match in matches])
                for side, text in enumerate((source, target))
            )
        return f"{tag_character} {self._normalize_source(source)}".strip(), normalize_text(target)

    def _normalize_source(self, text: str) -> str:
        """Only the source is folded: the output keeps the target language's typography."""
        return normalize_text(fold_quotes(text) if self.protects_spans else text)

    def _split_tag(self, line: str) -> tuple[str, str]:
        for tag, character in zip(self.tags, TAG_CHARACTERS, strict=False):
            if line.startswith(prefix := f"<{tag}> "):
                return character, line.removeprefix(prefix)
        return "", line

    def _recase(self, sentence: Segment) -> Segment:
        if not is_upper_case(text := sentence.masked_text):
            return sentence
        recased = self.truecaser.recase_text(text, self.src)
        # An acronym alone is already in its usual form, and its translation keeps its own casing.
        return replace(sentence, masked_text=recased, is_upper_case=recased != text)

    def _mask_unknown_words(self, sentence: Segment) -> Segment:
        if not (words := self._find_unknown_words(sentence.masked_text)):
            return sentence
        slots = [match.start() for match in regex.finditer(SLOT, sentence.masked_text)]
        ordered = sorted([*zip(slots, sentence.spans, strict=True), *((w.start, w) for w in words)])
        text = replace_spans(sentence.masked_text, ((word, SLOT) for word in words))
        return replace(sentence, masked_text=text, spans=tuple(span for _, span in ordered))

    def _find_pair_spans(self, text: str) -> list[Span]:
        spans = find_spans(text)
        if self.alphabet is None:  # In training, every word is known.
            return spans
        blanked = replace_spans(text, ((span, " " * len(span.text)) for span in spans))
        return sorted(spans + self._find_unknown_words(blanked))

    def _find_unknown_words(self, text: str) -> list[Span]:
        if self.alphabet is None or self._known_characters.issuperset(text):
            return []
        return [
            Span(*match.span(), SpanKind.WORD, match[0])
            for match in UNIT_PATTERN.finditer(text)
            if not self._known_characters.issuperset(self._normalize_source(match[0]))
        ]

    @cached_property
    def _known_characters(self) -> frozenset[str]:
        return frozenset(f"{self.alphabet} {SLOT}")

    @cached_property
    def _base_language(self) -> str:
        return get_base_language(self.src)

    @cached_property
    def _has_spaced_target(self) -> bool:
        return get_script(self.tgt) not in ("Hans", "Hant", "Jpan")


def _insert_marks(text: str, spans: list[Span]) -> str:
    """Spans beyond the number of marks stay as text."""
    marks = (
        mark + " " * span.is_word_prefix(text[span.end : span.end + 1])
        for mark, span in zip(MARKS, spans, strict=False)
    )
    return replace_spans(text, zip(spans, marks, strict=False))
