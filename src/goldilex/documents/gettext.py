"""Filling the untranslated entries of a gettext PO catalog."""

import re
from gettext import c2py
from typing import Any

from translate.lang.data import get_language
from translate.storage.pypo import pofile

from goldilex.documents.inline import Context
from goldilex.documents.messages import translate_message
from goldilex.preprocessing.spans import find_spans
from goldilex.utils.errors import GoldilexError
from goldilex.utils.languages import get_base_language

MAX_PLURAL_FORM_COUNT = 10


def translate_po(text: str, context: Context) -> str:
    try:
        text = re.sub(r'(Content-Type:[^"]*charset=)[\w-]+', r"\1UTF-8", text, count=1)
        catalog = pofile.parsestring(text.encode())
        _complete_header(catalog, context)
        for unit in catalog.units:
            is_message = not (unit.isheader() or unit.isobsolete() or unit.isblank())
            if is_message and not any(getattr(unit.target, "strings", [unit.target])):
                sources = _list_plural_sources(unit, catalog) if unit.hasplural() else [unit.source]
                unit.target = [_translate_source(str(source), unit, context) for source in sources]
                unit.markfuzzy()
    except (ValueError, ZeroDivisionError) as error:
        raise GoldilexError(f"it is not a valid PO file: {error!s:.200}") from None
    return bytes(catalog).decode()


def _translate_source(source: str, unit: Any, context: Context) -> str:
    translation = translate_message(source, context)
    is_format = any(map(unit.hastypecomment, ("c-format", "python-format", "php-format")))
    return translation.replace("%", "%%") if is_format and "%" not in source else translation


def _complete_header(catalog: Any, context: Context) -> None:
    """Fill in the fields that a template leaves open."""
    language = catalog.parseheader().get("Language")
    context.check_languages(None, language)
    language = language or context.tgt.replace("-", "_")
    catalog.updateheader(add=True, Language=language, Content_Type="text/plain; charset=UTF-8")
    if not all(catalog.getheaderplural()) and (
        rules := get_language(language) or get_language(get_base_language(context.tgt))
    ):
        catalog.updateheaderplural(*rules[1:])


def _list_plural_sources(unit: Any, catalog: Any) -> list[str]:
    """Return the source of each plural form of the target language."""
    form_count, expression = catalog.getheaderplural()
    if not (expression and 0 < int(form_count or 0) <= MAX_PLURAL_FORM_COUNT):
        raise ValueError("the header needs a Plural-Forms field for the target language")
    get_form = c2py(expression)
    singular, plural = map(str, unit.source.strings)
    sources = [plural] * int(form_count)
    # In Russian, the form for 1 is also that for 21, so it cannot omit the number's placeholder.
    is_only_for_one = get_form(1) not in map(get_form, (21, 101))
    has_all_spans = len(find_spans(singular)) == len(find_spans(plural))
    if get_form(1) != get_form(2) and (is_only_for_one or has_all_spans):
        return [singular if n == get_form(1) else plural for n in range(len(sources))]
    return sources
