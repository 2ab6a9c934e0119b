"""Removing credentials from URLs before they appear in a message."""

import re

# One slash also matches, because pathlib collapses the two in a URL that is passed as a path.
URL_PATTERN = re.compile(r"\b(?:https?|ftp|file):/\S+", re.IGNORECASE)


def redact_url(url: str) -> str:
    """Replace the user info, query and fragment of `url` with asterisks."""
    scheme, location, suffix = re.split(r"(?s)\A(\w+:/+)?([^?#]*)", url)[1:]
    if "@" in suffix:  # An unescaped ? or # may be part of a password.
        return f"{scheme or ''}***"
    location = re.sub(r"(?s).*@", "***@", location)
    return f"{scheme or ''}{location}{suffix and f'{suffix[0]}***'}"


def redact_urls(message: str) -> str:
    """Apply `redact_url` to every URL in `message`."""
    return URL_PATTERN.sub(lambda match: redact_url(match[0]), message)
