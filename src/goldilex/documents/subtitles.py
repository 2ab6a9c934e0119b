"""Translating the cues of a SubRip (SRT) file."""

import re

import srt

from goldilex.documents.inline import Context
from goldilex.documents.messages import translate_message
from goldilex.utils.errors import GoldilexError

# Position overrides such as {\an8}, and the dash that starts a speaker's turn.
TURN_START_PATTERN = re.compile(r"((?:^|\n)(?:\{\\[^{}]*\})*(?:<\w+>)*[-–—] *|^(?:\{\\[^{}]*\})+)")
BREAK_POINT_PATTERN = re.compile(r"<[^<>]*>|( )")


def translate_srt(text: str, context: Context) -> str:
    try:
        cues = list(srt.parse(text))
    except srt.SRTParseError as error:
        raise GoldilexError(
            f"it is not a valid SRT file at {error.unmatched_content!r:.60}"
        ) from None
    for cue in cues:
        pieces = TURN_START_PATTERN.split(cue.content)
        pieces[::2] = [_translate_turn(turn, context) for turn in pieces[::2]]
        cue.content = "".join(pieces)
    return srt.compose(cues, reindex=False)


def _translate_turn(turn: str, context: Context) -> str:
    """Translate the lines as one text, and wrap it into as many lines of similar length."""
    text = translate_message(turn.replace("\n", " "), context)
    characters, line_count = list(text), turn.count("\n") + 1
    spaces = [match.start() for match in BREAK_POINT_PATTERN.finditer(text) if match[1]]
    for index in range(1, min(line_count, len(spaces) + 1)):
        ideal = index * len(text) / line_count
        characters[min((abs(space - ideal), space) for space in spaces)[1]] = "\n"
    return "".join(characters)
