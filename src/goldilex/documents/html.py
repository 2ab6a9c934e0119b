"""Translating the text of HTML. All markup is copied from the source, character for character."""

import re
from collections.abc import Iterator
from html import escape
from html.parser import HTMLParser
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from goldilex.documents.inline import Code, Context, Part, merge_texts

WHITESPACE = " \t\n\f\r"
MAX_SEARCH_DEPTH = 512  # For the start tag that an end tag closes. Browsers nest no deeper.
VOID_ELEMENTS = {
    *("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source"),
    *("track", "wbr"),
}
CODE_ELEMENTS = {"code", "kbd", "samp", "tt", "var", "math", "svg", "script", "style"}
VERBATIM_ELEMENTS = CODE_ELEMENTS | {
    "pre",
    "textarea",
    "plaintext",
    *HTMLParser.CDATA_CONTENT_ELEMENTS,
}
# Any other element ends a sentence.
INLINE_ELEMENTS = CODE_ELEMENTS | {
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "data", "del", "dfn", "em", "font", "i"),
    *("img", "input", "ins", "mark", "q", "s", "small", "span", "strike", "strong", "sub", "sup"),
    *("time", "u", "wbr"),
}
# The start tag of one of these ends an open element in the same group.
IMPLIED_END_GROUPS = [{"p"}, {"li"}, {"dt", "dd"}, {"td", "th", "tr"}, {"option"}]


class _Token(NamedTuple):
    start: int
    name: str = ""  # Empty for text and comments.
    nesting: int = 0
    text: str | None = None  # With character references decoded.
    is_verbatim: bool = False
    is_in_link: bool = False

    @property
    def is_inline(self) -> bool:
        return not self.name or self.name in INLINE_ELEMENTS


class _Tokenizer(HTMLParser):
    def __init__(self, source: str) -> None:
        super().__init__()
        self._line_starts = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
        self._open_elements = [_Token(0)]
        self.tokens = [_Token(0, text="")]
        self.feed(source)
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if any({tag, self._open_elements[-1].name} <= group for group in IMPLIED_END_GROUPS):
            self._open_elements.pop()
        token, attributes = self._create_token(tag, int(tag not in VOID_ELEMENTS)), dict(attrs)
        is_excluded = (attributes.get("translate") or "").lower() == "no"
        is_excluded |= "notranslate" in (attributes.get("class") or "").split()
        token = token._replace(
            is_verbatim=token.is_verbatim or is_excluded or tag in VERBATIM_ELEMENTS,
            is_in_link=token.is_in_link or tag == "a",
        )
        self.tokens.append(token)
        self._open_elements += [token] * token.nesting

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tokens.append(self._create_token(tag))

    def handle_endtag(self, tag: str) -> None:
        self.tokens.append(self._create_token(tag, -1))
        for index in range(len(self._open_elements) - 1, 0, -1)[:MAX_SEARCH_DEPTH]:
            if self._open_elements[index].name == tag:
                del self._open_elements[index:]
                break

    def handle_data(self, data: str) -> None:
        self.tokens.append(self._create_token()._replace(text=data))

    def handle_comment(self, data: str) -> None:
        self.tokens.append(self._create_token())

    def handle_decl(self, decl: str) -> None:
        self.tokens.append(self._create_token("!"))

    handle_pi = unknown_decl = handle_comment

    def _create_token(self, name: str = "", nesting: int = 0) -> _Token:
        line, column = self.getpos()
        start = self._line_starts[line - 1] + column
        return self._open_elements[-1]._replace(start=start, name=name, nesting=nesting)


def translate_html(source: str, context: Context) -> str:
    tokens = _Tokenizer(source).tokens
    ends = [*(token.start for token in tokens[1:]), len(source)]
    items = [(token, source[token.start : end]) for token, end in zip(tokens, ends, strict=True)]
    output: list[str] = []
    for is_inline, group in groupby(items, lambda item: item[0].is_inline):
        run = list(group)
        if not is_inline:
            output += (markup for _, markup in run)
        elif all(token.is_in_link or not re.search(r"\w", token.text or "") for token, _ in run):
            # Nothing but links is a menu, and not a sentence.
            starts = [
                n for n, (token, _) in enumerate(run) if token.name == "a" and token.nesting > 0
            ]
            output += (
                _translate_run(run[a:b], context) for a, b in pairwise([0, *starts, len(run)])
            )
        else:
            output.append(_translate_run(run, context))
    return "".join(output)


def _translate_run(run: list[tuple[_Token, str]], context: Context) -> str:
    source, parts = "".join(markup for _, markup in run), merge_texts(list(_convert_tokens(run)))
    if (translated := context.translate_parts(parts)) == parts:
        return source
    text = "".join(escape(p, quote=False) if isinstance(p, str) else p.value for p in translated)
    indent, _, trailing = source.partition(source.strip(WHITESPACE))
    return indent + text.strip(WHITESPACE) + trailing


def _convert_tokens(run: list[tuple[_Token, str]]) -> Iterator[Part]:
    for is_verbatim, group in groupby(run, lambda item: item[0].is_verbatim):
        if is_verbatim:
            yield Code("".join(markup for _, markup in group))
            continue
        for token, markup in group:
            if token.text is None:
                yield Code(markup, token.nesting, token.name)
            else:
                yield re.sub(f"[{WHITESPACE}]+", " ", token.text)
