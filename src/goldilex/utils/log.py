"""Logging set-up for the programs in `cli` and `stages`. The library itself never prints."""

import logging


def configure_logging() -> None:
    """Write this package's messages, and other libraries' warnings, to standard error."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("goldilex").setLevel(logging.INFO)
