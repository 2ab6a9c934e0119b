"""Translating a message: a string with placeholders, tags and ICU plural or select arguments."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce

import regex

from goldilex.documents.html import VOID_ELEMENTS
from goldilex.documents.inline import Code, Context, Part
from goldilex.preprocessing.constraints import POSITIONAL_PATTERN, SYNTAX_KINDS, TAG_PATTERN
from goldilex.preprocessing.spans import Span, SpanKind, find_spans

ICU_PATTERN = re.compile(r"\{\s*[\w.]+\s*,\s*(?:plural|select|selectordinal)\s*,")
ICU_BRANCH_PATTERN = regex.compile(r"\{((?:[^{}]++|(?R))*+)\}")
# Syntax that is not a protected span in ordinary text: references to other messages in i18next and
# Vue I18n, Chrome's $NAME$, command-line options, and deeply nested ICU arguments.
_BRACES = reduce(lambda inner, _: rf"\{{(?:[^{{}}]++|{inner})*+\}}", range(12), r"\{[^{}]*+\}")
REFERENCE_PATTERN = re.compile(
    r"\$t\([^()]*\)|@(?:\.\w+)?:[\w.]*\w|\$\w+\$|(?<![\w-])(?:--[a-z][\w=-]*|-[A-Za-z]\b)"
    rf"|(?={ICU_PATTERN.pattern}){_BRACES}"
)
# Also directives such as strftime's %Y.
STRAY_SYNTAX_PATTERN = re.compile(r"(%[-_^:]?[A-Za-z]|[%{}|])")
BRANCH_SYNTAX_PATTERN = re.compile(r"([%{}|#])")  # In an ICU branch, # is the number.
PLURAL_SEPARATOR = " | "  # In Vue I18n.


class _Syntax(Code):
    """A code that is part of the message's own text."""


def translate_message(message: str, context: Context, is_icu_branch: bool = False) -> str:
    return "".join(map(str, translate_message_parts([message], context, is_icu_branch)))


def translate_message_parts(
    parts: Sequence[Part], context: Context, is_icu_branch: bool = False
) -> list[Part]:
    """Like `Context.translate_parts`, but also keep the message syntax in the texts."""
    syntax_pattern = BRANCH_SYNTAX_PATTERN if is_icu_branch else STRAY_SYNTAX_PATTERN
    forms: list[list[Part]] = [[]]
    for part in parts:
        for piece in _split_spans(part) if isinstance(part, str) else [part]:
            if not isinstance(piece, str):
                forms[-1].append(
                    _convert_span(piece, context) if isinstance(piece, Span) else piece
                )
                continue
            for index, text in enumerate(piece.split(PLURAL_SEPARATOR)):
                forms += [[]] * bool(index)
                items = enumerate(syntax_pattern.split(text))
                forms[-1] += (_Syntax(t, is_positional=t != "#") if n % 2 else t for n, t in items)
    # A message with no percent sign is no printf format, so its translation may have one.
    reserved = "{}|" + "%" * any("%" in part for part in parts if isinstance(part, str))
    result: list[Part] = []
    for form in forms:
        translated = context.translate_parts(form)
        result += PLURAL_SEPARATOR, *(_restore_part(part, reserved) for part in translated)
    return result[1:]


def _split_spans(message: str) -> Iterator[str | Span]:
    """Yield the texts, and the spans of syntax and the addresses between them."""
    references = [
        Span(*match.span(), SpanKind.PLACEHOLDER, match[0])
        for match in REFERENCE_PATTERN.finditer(message)
    ]
    offset = 0
    for span in sorted(find_spans(message) + references, key=lambda s: (s.start, -s.end)):
        if span.start >= offset and span.kind in (*SYNTAX_KINDS, SpanKind.ADDRESS):
            yield from (message[offset : span.start], span)
            offset = span.end
    yield message[offset:]


def _convert_span(span: Span, context: Context) -> Part:
    text = span.text
    if span.kind == SpanKind.TAG:
        if (match := TAG_PATTERN.fullmatch(text)) and match[2].lower() not in VOID_ELEMENTS:
            return _Syntax(text, -1 if match[1] else 1, match[2])
        if not text.startswith("<"):
            return _Syntax(text, -1 if text.startswith("]") else 1, "Markdown link")
    elif ICU_PATTERN.match(text):
        text = "{" + ICU_BRANCH_PATTERN.sub(
            lambda branch: f"{{{translate_message(branch[1], context, True)}}}", text[1:]
        )
    elif text == " ".join(text.split()) and not REFERENCE_PATTERN.match(text):
        return text  # The preprocessor protects it.
    return _Syntax(text, is_positional=bool(POSITIONAL_PATTERN.match(text)))


def _restore_part(part: Part, reserved: str) -> Part:
    if isinstance(part, str):  # The source's stray syntax is in codes, so the model invented any.
        pieces = _split_spans(part)
        return "".join(
            re.sub(f"[{reserved}]", "", p) if isinstance(p, str) else p.text for p in pieces
        )
    return part.value if isinstance(part, _Syntax) else part
