"""Converting a TMX or XLIFF segment to text in which its inline codes are kept."""

import re
from collections.abc import Iterator, Mapping
from html import unescape
from typing import Any

PLACEHOLDER_TAGS = ("ph", "x")
CODE_TAGS = (*PLACEHOLDER_TAGS, "bpt", "ept", "it", "ut", "bx", "ex", "sc", "ec")
LINE_BREAK_PATTERN = re.compile(r"<br\s*/?>|\\(n|r\\n|line|par|tab)\s*", re.IGNORECASE)
SOFT_HYPHENS = ("\u00ad", "\\-")


def extract_text(segment: Any, original_data: Mapping[str, str]) -> str:
    """`original_data` has the native codes that XLIFF 2 stores outside the segment, by id."""
    if segment is None:
        return ""
    return "".join(_iterate_text(segment, original_data)) if len(segment) else segment.text or ""


def get_local_name(element: Any) -> str:
    return element.tag.rpartition("}")[2]


def _iterate_text(element: Any, original_data: Mapping[str, str]) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        tag, content = get_local_name(child), extract_text(child, original_data)
        if tag in CODE_TAGS:
            yield _convert_code(child, content or original_data.get(child.get("dataRef"), ""))
        elif tag == "pc":
            yield original_data.get(child.get("dataRefStart")) or child.get("equivStart", "")
            yield content
            yield original_data.get(child.get("dataRefEnd")) or child.get("equivEnd", "")
        else:  # <cp> is a control character. Other tags, such as <hi>, <g> and <mrk>, enclose text.
            yield " " if tag == "cp" else content
        yield child.tail or ""


def _convert_code(element: Any, code: str) -> str:
    code = code or element.get("equiv-text") or element.get("equiv") or element.get("disp") or ""
    code_types = {element.get(name) for name in ("type", "ctype", "subType")}
    if code_types & {"lb", "xlf:lb"} or LINE_BREAK_PATTERN.fullmatch(code):
        return " "
    if re.fullmatch(r"&#?\w+;", code):
        code = unescape(code)
    if not code and get_local_name(element) in PLACEHOLDER_TAGS:
        return f"{{{element.get('id') or element.get('x') or 0}}}"
    return "" if code in SOFT_HYPHENS else code
