"""Splitting a line into parts like the training sentences. A model drops text from longer ones."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise, takewhile

import regex
import sentencex

from goldilex.preprocessing.segment import SLOT, Segment
from goldilex.preprocessing.spans import Span, SpanKind
from goldilex.tokenization.special_ids import MARKS, MAX_SEQUENCE_LENGTH

CLOSERS = "\"'”’»)]」』）*"
# sentencex never splits between quotation marks or brackets, however many sentences they enclose.
ENCLOSURE_PATTERN = re.compile(r"[\"“”„«»()\[\]「」『』（）*]|(?<!\w)['‘’]|['’](?!\w)")
# A fast pre-check: no character but the last can end a sentence.
SINGLE_SENTENCE_PATTERN = re.compile(r"[\w ,]*+(?:['-]\w[\w ,]*+)*+.?")
EMOJI_PATTERN = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}]")
SMALL_NUMBER, OTHER_VALUE = "1", "9"
UNSPACED_TERMINATORS = "。！？｡।॥"


def split_sentences(line: Segment, lang: str) -> list[Segment]:
    """`lang` is a base language code. Closing quotes and tags stay with their sentence."""
    text, spans = line.masked_text, iter(line.spans)
    if SINGLE_SENTENCE_PATTERN.fullmatch(text):
        return [line]
    # The segmenter reads a copy of equal length.
    plain = ENCLOSURE_PATTERN.sub(" ", re.sub(SLOT, lambda _: _get_substitute(next(spans)), text))
    boundaries = [0]
    for end in list(accumulate(map(len, sentencex.segment(lang, plain))))[:-1]:
        sentence = plain[boundaries[-1] : end]
        terminator_end = boundary = boundaries[-1] + len(sentence.rstrip())
        while boundary < end and text[boundary] in CLOSERS + SLOT:
            boundary += 1
        is_separated = text[boundary : boundary + 1] == " " or text[boundary - 1] == SLOT
        is_separated |= boundary == terminator_end and text[boundary - 1] in UNSPACED_TERMINATORS
        # Lower case follows an abbreviation or a quotation, unless the text is all in lower case.
        is_continued = (
            plain[end : end + 8].lstrip()[:1].islower() and not sentence.lstrip()[:1].islower()
        )
        is_continued |= lang == "de" and sentence.endswith(f" {SMALL_NUMBER}. ")  # der 3. Platz
        if is_separated and not is_continued and any(map(str.isalpha, sentence)):
            boundaries.append(boundary)
    return line.split_into(text[start:end] for start, end in pairwise([*boundaries, len(text)]))


def _get_substitute(span: Span) -> str:
    if span.kind == SpanKind.TAG:
        return " "
    return SMALL_NUMBER if span.kind == SpanKind.NUMBER and len(span.text) <= 2 else OTHER_VALUE


def detach_emoji(sentence: Segment) -> list[Segment]:
    """Split off emoji at either end, which a model would mistake for a value in the sentence."""
    text, spans = sentence.masked_text, sentence.spans
    if not spans:
        return [sentence]
    first_count, last_count = (
        len(list(takewhile(lambda span: EMOJI_PATTERN.match(span.text), order)))
        for order in (spans, reversed(spans))
    )
    words = re.findall(r" ?[^ ]+", text)
    start, end = 0, len(words)
    while start < min(first_count, end) and words[start].strip() == SLOT:
        start += 1
    while end > max(len(words) - last_count, start) and words[end - 1].strip() == SLOT:
        end -= 1
    return sentence.split_into(map("".join, (words[:start], words[start:end], words[end:])))


def limit_span_count(segment: Segment) -> list[Segment]:
    """Split a segment that has more spans than there are marks, at a space if possible."""
    if len(segment.spans) <= len(MARKS):
        return [segment]
    text, boundaries = segment.masked_text, [0]
    slots = [match.start() for match in re.finditer(SLOT, text)]
    for previous, slot in zip(
        slots[len(MARKS) - 1 :: len(MARKS)], slots[len(MARKS) :: len(MARKS)], strict=False
    ):
        boundaries.append(max(text.find(" ", previous, slot), previous + 1))
    return segment.split_into(text[start:end] for start, end in pairwise([*boundaries, len(text)]))


def get_split_threshold(max_length: int) -> int:
    """Return the length, in pieces, above which `split_long_sequence` splits a sequence."""
    return min(2 * max_length, MAX_SEQUENCE_LENGTH)


def split_long_sequence(
    ids: list[int], max_length: int, is_word_start: Callable[[int], bool]
) -> Iterator[list[int]]:
    """Split `ids`, if over twice `max_length`, into near-equal parts, between words if possible."""
    start, needs_split = 0, len(ids) > get_split_threshold(max_length)
    while needs_split and (remaining := len(ids) - start) > max_length:
        size = remaining // -(-remaining // max_length)
        ends = range(start + size, start + size // 2, -1)
        end = next((end for end in ends if is_word_start(ids[end])), start + size)
        yield ids[start:end]
        start = end
    yield ids[start:]
