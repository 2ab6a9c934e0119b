"""The exception for invalid user input, and its handling in command-line programs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from goldilex.utils.urls import redact_urls


class GoldilexError(Exception):
    """A problem with the user's input. The message is one line that names the cause."""


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Exit with a one-line message instead of a traceback on an input or system error."""
    try:
        yield
    except (GoldilexError, OSError) as error:
        sys.exit(f"error: {redact_urls(str(error))}")
    except KeyboardInterrupt:
        sys.exit(130)
