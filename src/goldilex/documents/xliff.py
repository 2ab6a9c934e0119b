"""Filling the untranslated units of an XLIFF 1.2 or 2 file."""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from lxml import etree

from goldilex.documents.inline import Code, Context, Part
from goldilex.documents.messages import translate_message_parts
from goldilex.utils.errors import GoldilexError

DECLARATION_PATTERN = re.compile(r"<\?xml\s[^>]*>\s*|")
CONTAINER_TAGS = ("g", "pc", "mrk")
NESTING_BY_TAG = {"bpt": 1, "bx": 1, "sc": 1, "sm": 1, "ept": -1, "ex": -1, "ec": -1, "em": -1}
UNTRANSLATED_STATES = ("new", "needs-translation", "initial")
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def translate_xliff(text: str, context: Context) -> str:
    declaration = DECLARATION_PATTERN.findall(text[:200])[0]
    try:
        parser = etree.XMLParser(resolve_entities="internal", strip_cdata=False)
        root = etree.fromstring(text.removeprefix(declaration), parser)
    except (etree.XMLSyntaxError, ValueError) as error:
        raise GoldilexError(f"it is not well-formed XML: {error}") from None
    if _get_name(root) != "xliff":
        raise GoldilexError(f"its root element is <{_get_name(root)}>, not <xliff>")
    if root.get("version", "1").startswith("1"):
        for file in root.iter("{*}file"):
            context.check_languages(file.get("source-language"), file.get("target-language"))
            file.set("target-language", file.get("target-language") or context.tgt)
        for unit in root.iter("{*}trans-unit"):
            if (target := _fill_target(unit, context)) is not None:
                target.set("state", "needs-review-translation")
                target.set("state-qualifier", "mt-suggestion")
    else:
        context.check_languages(root.get("srcLang"), root.get("trgLang"))
        root.set("trgLang", root.get("trgLang") or context.tgt)
        for segment in root.iter("{*}segment"):
            if _fill_target(segment, context) is not None:
                segment.set("state", "translated")
                segment.set("subState", "goldilex:needs-review")
    return declaration + etree.tostring(root.getroottree(), encoding="unicode") + "\n"


def _fill_target(unit: Any, context: Context) -> Any:
    """Return the new target element, or None if `unit` needs no translation."""
    sources = unit.findall("{*}source") + unit.findall("{*}seg-source")
    if not sources or _get_inherited(unit, "translate") == "no":
        return None
    source, target = sources[-1], unit.find("{*}target")
    if target is None:
        target = etree.Element(sources[0].tag.removesuffix("source") + "target")
        source.addnext(target)
        target.tail, source.tail = source.tail, unit.text
    elif old_text := "".join(target.itertext()).strip():
        # Some tools copy the source into each new target.
        is_copy = old_text == "".join(source.itertext()).strip()
        if not (is_copy and target.get("state", unit.get("state")) in UNTRANSLATED_STATES):
            return None
    elif target.find("{*}x") is not None or target.find("{*}ph") is not None:
        return None
    _translate_element(source, target, context)
    return target


def _translate_element(source: Any, target: Any, context: Context) -> None:
    target[:], target.text = [], None
    parents = [target]
    for part in translate_message_parts(list(_flatten_element(source, context)), context):
        parent = parents[-1]
        if isinstance(part, str):
            if len(parent):
                parent[-1].tail = (parent[-1].tail or "") + part
            else:
                parent.text = (parent.text or "") + part
        elif part.value is None:
            parents.pop()
        else:
            parent.append(part.value)
            parents += [part.value] * (part.name == "container")


def _flatten_element(element: Any, context: Context) -> Iterator[Part]:
    def convert_text(text: str | None) -> str:
        """A line break before an indent is the file's formatting, unless spaces are preserved."""
        is_preserved = _get_inherited(element, XML_SPACE) == "preserve"
        return (text or "") if is_preserved else re.sub(r"\n[ \t]+", " ", text or "")

    yield convert_text(element.text)
    for child in element:
        name, copy = _get_name(child), deepcopy(child)
        copy.tail = None
        is_protected = child.get("translate") == "no" or child.get("mtype") == "protected"
        if child.get("mtype") == "seg":
            _translate_element(child, copy, context)
            yield Code(copy, is_positional=True)
        elif name in CONTAINER_TAGS and not is_protected:
            copy[:], copy.text = [], None
            yield Code(copy, 1, "container")
            yield from _flatten_element(child, context)
            yield Code(None, -1, "container")
        else:
            pair_id = child.get("startRef") or child.get("rid") or child.get("id")
            yield Code(copy, NESTING_BY_TAG.get(name, 0), f"id {pair_id}")
        yield convert_text(child.tail)


def _get_inherited(element: Any, attribute: str) -> str | None:
    values = (ancestor.get(attribute) for ancestor in (element, *element.iterancestors()))
    return next(filter(None, values), None)


def _get_name(element: Any) -> str:
    """Return the tag without its namespace, which is empty for a comment."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""
