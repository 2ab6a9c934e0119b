"""Translating CommonMark and GitHub's extensions. Only the ranges that hold text are replaced."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from goldilex.documents.html import CODE_ELEMENTS, VOID_ELEMENTS, translate_html
from goldilex.documents.inline import Code, Context, Part, merge_texts

# A task list's check box or an alert's label before the text, and a heading's id after it.
AFFIX_PATTERN = re.compile(r"(\[[ xX]\] +|\[!\w+\]\s*|)(.*?)( \{[#:][^{}]*\}|)\Z", re.DOTALL)
HTML_TAG_PATTERN = re.compile(r"<(/?)([\w-]+)[^>]*(?<!/)>")
EMPHASIS_TAGS = ("em", "strong", "s")
SPECIAL_PATTERN = re.compile(r"[\\`*_\[\]<&~$#]|^[-+>=]|!$|(?<=\d)[.)](?= |$)")

type _Rule = Callable[[StateInline, bool], bool]


def translate_markdown(source: str, context: Context) -> str:
    source = source.replace("\0", "\ufffd")  # As the parser does.
    environment: dict[str, Any] = {}  # Receives the link reference definitions.
    line_starts = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
    output: list[str] = []
    offset = 0
    for parent, token in pairwise([Token("", "", 0), *_PARSER.parse(source, environment)]):
        if token.type not in ("inline", "html_block") or not token.map or not token.content:
            continue
        start, end = max(offset, line_starts[token.map[0]]), line_starts[token.map[1]]
        content, is_cell = token.content, parent.tag in ("th", "td")
        if token.type == "html_block":
            start = source.find(content, start, end)
            end, text = start + len(content), translate_html(content, context)
        else:
            start, end = _locate_inline(source, start, end, content, parent.tag)
            text = _translate_inline(content, parent.tag == "p", environment, context)
            if is_cell:
                text = text.replace("|", r"\|")
            elif "\n" in text:  # Continue the enclosing lists and block quotes.
                prefix = re.sub(r"[^>\s]", " ", source[line_starts[token.map[0]] : start])
                text = re.sub(r"\n[ \t]*", "\n" + prefix, text)
        if start >= 0:
            output += source[offset:start], source[start:end] if text == content else text
            offset = end
    return "".join(output) + source[offset:]


def _locate_inline(source: str, start: int, end: int, content: str, tag: str) -> tuple[int, int]:
    """Return the range of `content` within the given one. The start is -1 if it is absent."""
    if tag in ("th", "td"):
        content = content.replace("|", r"\|")
        return (start := source.find(content, start, end)), start + len(content)
    lines = content.split("\n")
    first_line_end = (source[start:end] + "\n").index("\n") + start
    last = lines[-1].strip()
    return source.rfind(lines[0], start, first_line_end), source.rfind(last, start, end) + len(last)


def _translate_inline(
    content: str, is_paragraph: bool, environment: dict[str, Any], context: Context
) -> str:
    prefix, text, suffix = AFFIX_PATTERN.findall(content)[0]
    parts = _convert_tokens(_PARSER.parseInline(text, environment)[0])
    if (translated := context.translate_parts(parts)) == parts:
        return content
    # Use the plainest notation that is parsed as intended. Emphasis depends on its neighbours.
    for escapes_text in (False, True):
        text = _format_parts(translated, escapes_text)
        tokens = _PARSER.parse(text if is_paragraph else f"# {text}", dict(environment))
        is_one_block = len(tokens) == 3 and (tokens[0].tag == "p") == is_paragraph
        if is_one_block and _describe_parts(_convert_tokens(tokens[1])) == _describe_parts(
            translated
        ):
            return prefix + text + suffix
    return prefix + _format_parts(list(map(_convert_emphasis_to_html, translated)), True) + suffix


def _convert_tokens(inline: Token) -> list[Part]:
    return merge_texts([part for token in inline.children or [] for part in _convert_token(token)])


def _convert_token(token: Token) -> Iterator[Part]:
    source = token.meta.get("source", token.markup)
    match token.type:
        case "text":
            yield token.content.replace("\n", " ")
        case "softbreak":
            yield " "
        case "hardbreak":
            yield from (Code("  ", -1, "break"), "\n")  # With no partner, it stays at the line end.
        case "footnote_ref":
            yield Code(f"[^{token.meta['label']}]")
        case "math_inline":
            yield Code(f"{token.markup}{token.content}{token.markup}")
        case "html_inline" if (tag := HTML_TAG_PATTERN.fullmatch(source)) and (
            tag[2].lower() not in VOID_ELEMENTS
        ):
            yield Code(source, -1 if tag[1] else 1, f"<{tag[2]}>")
        case "link_open":
            yield Code("[", 1, "a")
        case _:
            yield Code(source, token.nesting, token.tag)


def _format_parts(parts: list[Part], escapes_text: bool) -> str:
    return "".join(
        part.value
        if isinstance(part, Code)
        else SPECIAL_PATTERN.sub(r"\\\g<0>" if escapes_text else r"\g<0>", part)
        for part in parts
    )


def _describe_parts(parts: list[Part]) -> list[object]:
    return [part if isinstance(part, str) else (part.value, part.nesting) for part in parts]


def _convert_emphasis_to_html(part: Part) -> Part:
    if isinstance(part, Code) and part.name in EMPHASIS_TAGS:
        return Code(f"<{'/' * (part.nesting < 0)}{part.name}>")
    return part


def _record_source(name: str, rule: _Rule) -> _Rule:
    """Wrap an inline rule so that its last token has the source text, which the parser discards."""

    def run_rule(state: StateInline, silent: bool) -> bool:
        start, token_count = state.pos, len(state.tokens)
        if not (is_match := rule(state, silent)) or len(state.tokens) == token_count:
            return is_match
        source = state.src[start : state.pos]
        if name == "autolink":
            state.tokens[-3:] = [Token("autolink", "", 0)]
            del state.tokens_meta[-2:]
        elif name == "link":
            label_end = state.md.helpers.parseLinkLabel(state, start, True) - start
            label, source = source[1:label_end], source[label_end:]
            source = f"][{label}]" if source in ("]", "][]") else source
        elif (tag := HTML_TAG_PATTERN.fullmatch(source)) and not tag[1] and tag[2] in CODE_ELEMENTS:
            end = state.src.find(end_tag := f"</{tag[2]}>", state.pos, state.posMax)
            state.pos = max(state.pos, end + len(end_tag) if end > 0 else 0)
            source = state.src[start : state.pos]
        state.tokens[-1].meta["source"] = source.replace("\n", " ")
        return True

    return run_rule


def _create_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(front_matter_plugin)
    parser.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False)
    for name in ("autolink", "backticks", "html_inline", "image", "link"):
        rule = getattr(rules_inline, name.removesuffix("s"))
        parser.inline.ruler.at(name, _record_source(name, rule))
    return parser


_PARSER = _create_parser()
