"""Normalizing and comparing language codes."""

from functools import cache
from typing import Literal

import langcodes

from goldilex.utils.errors import GoldilexError
from goldilex.utils.extras import require_extra

WordRules = Literal["moses", "indic"]  # The pre-tokenization rule set.

# The Moses rules would split words in these scripts at vowel signs and tone marks.
BRAHMIC_SCRIPTS = "Beng Deva Gujr Guru Khmr Knda Laoo Mlym Mymr Orya Sinh Taml Telu Thai Tibt"


def is_language_code(code: str) -> bool:
    return code.isascii() and langcodes.tag_is_valid(code)


def get_base_language(code: str) -> str:
    """Return the code that Moses and sacreBLEU use: `de` for `deu`, `DE` or `de-AT`."""
    if not langcodes.tag_is_valid(code):
        raise GoldilexError(f"{code!r} is not a language code such as en, deu or pt-BR")
    return langcodes.Language.get(code).prefer_macrolanguage().language or "und"


def get_script(code: str) -> str:
    """Return the ISO 15924 script code: `Deva` for `hi`, and `Hant` for `zh-TW`."""
    language = langcodes.get(code).update_dict({"language": get_base_language(code)})
    return language.maximize().script or ""


@cache
def get_word_rules(lang: str) -> WordRules:
    return "indic" if get_script(lang) in BRAHMIC_SCRIPTS.split() else "moses"


def is_same_language(code: str, other: str) -> bool:
    """Return whether two codes match in language and script, and do not conflict in region.

    `en` matches `en-GB`, but `en-US` does not, and `zh` does not match `zh-Hant`. An invalid `code`
    matches nothing.
    """
    if not is_language_code(code) or langcodes.get(code).extlangs:
        return False  # A tag such as en-dev is formally valid, as an extended language subtag.
    base_languages = {get_base_language(code), get_base_language(other)}
    regions = {langcodes.get(tag).territory for tag in (code, other)} - {None}
    # `no` nearly always means Bokmål.
    is_same = len(base_languages) == 1 or base_languages == {"no", "nb"}
    return is_same and len(regions) < 2 and get_script(code) == get_script(other)


def require_bleu_tokenizer(code: str) -> None:
    require_extra(get_base_language(code), f"BLEU for corpus.tgt {code}")
