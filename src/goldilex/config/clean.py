"""The `clean` section of params.yaml."""

from pydantic import Field

from goldilex.config.fields import Count, Section


class CleanParams(Section):
    section_name = "clean"

    max_ratio: float = Field(5, ge=1, description="a number, 1 or more")
    max_words: Count = 512
    # SentencePiece cannot learn from a word of more than 65,535 characters.
    max_chars: int = Field(5000, ge=1, le=60_000, description="a whole number from 1 to 60000")
    max_dropped: float = Field(0.5, ge=0, le=1, description="a number from 0 to 1")
