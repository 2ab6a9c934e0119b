"""Making a hypothesis satisfy its segment: each mark once and in a valid order, and no loop."""

import re

from goldilex.preprocessing.segment import Segment
from goldilex.preprocessing.spans import Span, SpanKind, find_spans, replace_spans
from goldilex.tokenization.special_ids import MARK_PATTERN

MAX_INSERTION_POINTS = 8

# One or two words occur three times in a row, or a longer phrase twice. A word may well be doubled.
PHRASE_LOOP_PATTERNS = [
    re.compile(r"(?<!\w)(\S{1,50}(?: \S++)??)(?: \1){2,}(?!\w)"),
    re.compile(r"(?<!\S)(\S++(?: \S++){2,11}?)(?: \1)+(?!\w)"),
]
WORD_PATTERN = re.compile(r"\w+")
LONG_WORD_PATTERN = re.compile(r"\S{12,}")
SYLLABLE_LOOP_PATTERN = re.compile(r"(\D{2,20}?)\1{2,}")

TAG_PATTERN = re.compile(r"<(/?)([\w:.-]+)(?:\s.*)?(?<!/)>")
# A formatter fills these from left to right.
POSITIONAL_PATTERN = re.compile(r"%(?!\d+\$|\d+$|[(%{<]|\w{3,}%)|\{(?:[:!][^{}]*)?\}")
SYNTAX_KINDS = (SpanKind.TAG, SpanKind.PLACEHOLDER, SpanKind.CODE)


def remove_loops(text: str, source: str) -> str:
    """Reduce each run of repetitions to one occurrence, unless the source repeats itself too."""
    reduced = _reduce_repetitions(text)
    return reduced if reduced == text or _reduce_repetitions(source) == source else text


def _reduce_repetitions(text: str) -> str:
    words = WORD_PATTERN.findall(text)
    if len(words) - len(set(words)) >= 2:  # Otherwise no pattern can match.
        for pattern in PHRASE_LOOP_PATTERNS:
            text = pattern.sub(r"\1", text)
    return LONG_WORD_PATTERN.sub(lambda word: SYLLABLE_LOOP_PATTERN.sub(r"\1", word[0]), text)


def remove_invented_spans(text: str, segment: Segment) -> str:
    """Remove repeated and unknown marks, and any placeholder or tag that the model spelled out."""
    if not (MARK_PATTERN.search(text) or find_spans(text)):
        return text
    remaining = set(segment.marks)

    def keep_first(match: re.Match[str]) -> str:
        is_expected = match[0] in remaining
        remaining.discard(match[0])
        return match[0] * is_expected

    text = MARK_PATTERN.sub(keep_first, text)
    invented = [span for span in find_spans(text) if span.kind in SYNTAX_KINDS]
    return replace_spans(text, ((s, "".join(MARK_PATTERN.findall(s.text))) for s in invented))


def insert_missing_mark(text: str, segment: Segment) -> list[str]:
    """List ways to insert the first mark that `text` lacks, near its position in the source."""
    mark, source = next((m for m in segment.marks if m not in text), None), segment.marked_text
    if not mark:
        return []
    index = source.index(mark)
    space = " " * (not source[index - 1 : index].strip())  # A closing tag adjoins its word.
    boundaries = {0, len(text), *(match.start() for match in re.finditer(r" |[.!?:]+$", text))}
    expected = len(text) * index / max(1, len(source) - 1)
    points = sorted(boundaries, key=lambda point: (abs(point - expected), point))
    candidates = (
        f"{text[:point]}{space}{mark}{' ' * (not point)}{text[point:]}"
        for point in points[:MAX_INSERTION_POINTS]
    )
    return [order_marks(candidate.strip(), segment) for candidate in candidates]


def order_marks(text: str, segment: Segment) -> str:
    """If tags or positional placeholders are out of order, give them the order of the source.

    A text that still lacks a mark is returned unchanged.
    """
    if len(segment.spans) < 2 or not segment.is_complete(text):
        return text
    spans = dict(zip(segment.marks, segment.spans, strict=True))
    order = MARK_PATTERN.findall(text)
    tags = [mark for mark in order if spans[mark].kind == SpanKind.TAG]
    positional = [mark for mark in order if _is_positional(spans[mark])]
    is_nesting_kept = _describe_nesting(tags, spans) == _describe_nesting(sorted(tags), spans)
    if is_nesting_kept and positional == sorted(positional):
        return text
    constrained = [mark for mark in order if mark in tags or mark in positional]
    return text.translate(dict(zip(map(ord, constrained), sorted(constrained), strict=True)))


def _is_positional(span: Span) -> bool:
    return span.kind != SpanKind.ADDRESS and bool(POSITIONAL_PATTERN.search(span.text))


def _describe_nesting(tags: list[str], spans: dict[str, Span]) -> dict[str, tuple[object, ...]]:
    """Map each tag to the tags that are open before it. Siblings may swap without changing this."""
    open_tags: list[tuple[str, str]] = []
    nesting: dict[str, tuple[object, ...]] = {}
    unmatched_count = 0  # Closing tags of elements that began in an earlier sentence.
    for mark in tags:
        nesting[mark] = (unmatched_count, *open_tags)
        is_closing, name = _parse_tag(spans[mark].text)
        if not is_closing:
            open_tags += [(name, mark)] * bool(name)
        elif open_tags and open_tags[-1][0] == name:
            open_tags.pop()
        else:
            unmatched_count += 1
    return nesting


def _parse_tag(text: str) -> tuple[bool, str]:
    """Return whether the tag closes an element, and its name, which is empty for a lone tag."""
    if match := TAG_PATTERN.fullmatch(text):
        return bool(match[1]), match[2]
    return text.startswith("]"), "" if text.startswith("<") else "Markdown link"
