"""Goldilex: from a parallel corpus to a scored Transformer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from goldilex.utils.errors import GoldilexError

__all__ = ["GoldilexError", "Translation", "Translator", "words"]

if TYPE_CHECKING:
    from goldilex.inference.translator import Translation, Translator
else:

    def __getattr__(name: str) -> Any:
        # Loaded on first use, so that `goldilex --help` waits for no library.
        if name in ("Translation", "Translator"):
            return getattr(import_module("goldilex.inference.translator"), name)
        if name == "words":
            return import_module("goldilex.words")
        raise AttributeError(f"module 'goldilex' has no attribute {name!r}")
