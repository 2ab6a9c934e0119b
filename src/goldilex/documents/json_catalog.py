"""Translating the string values of a JSON message catalog, in place."""

import json
import re
from collections.abc import Iterator
from typing import Any

from goldilex.documents.inline import Context
from goldilex.documents.messages import translate_message
from goldilex.utils.errors import GoldilexError

STRING_PATTERN = re.compile(r'"(?:[^"\\]|\\.)*+"')
# In Chrome's and FormatJS's catalogs, these keys describe the message next to them.
MESSAGE_KEYS, METADATA_KEYS = {"message", "defaultMessage"}, {"description", "placeholders", "id"}


def translate_json(text: str, context: Context) -> str:
    try:
        flags = iter(list(_flag_messages(json.loads(text, object_pairs_hook=tuple), True)))
    except (ValueError, RecursionError) as error:
        raise GoldilexError(f"it is not valid JSON: {error}") from None

    def translate_string(match: re.Match[str]) -> str:
        message = json.loads(match[0])
        if not next(flags) or re.search("[\ud800-\udfff]", message):
            return match[0]
        translation = translate_message(message, context)
        return match[0] if translation == message else json.dumps(translation, ensure_ascii=False)

    return STRING_PATTERN.sub(translate_string, text)


def _flag_messages(value: Any, is_message: bool, is_root: bool = True) -> Iterator[bool]:
    """Yield whether each string is a message, in document order. An object is a tuple of pairs."""
    if isinstance(value, str):
        yield is_message
    elif isinstance(value, list):
        for item in value:
            yield from _flag_messages(item, is_message, False)
    elif isinstance(value, tuple):
        keys = {key for key, _ in value}
        is_entry = not is_root and keys & MESSAGE_KEYS and keys <= MESSAGE_KEYS | METADATA_KEYS
        for key, item in value:
            yield False
            # ARB and MediaWiki prefix metadata with @.
            is_metadata = key.startswith(("@", "$schema")) or (is_entry and key in METADATA_KEYS)
            yield from _flag_messages(item, is_message and not is_metadata, False)
