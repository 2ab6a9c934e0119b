"""The `decode` section of params.yaml."""

from pydantic import Field

from goldilex.config.fields import Auto, LengthPenalty, Section, create_auto_field

MAX_BEAM = 100


class DecodeParams(Section):
    section_name = "decode"

    beam: int = Field(4, ge=1, le=MAX_BEAM, description=f"a whole number from 1 to {MAX_BEAM}")
    length_penalty: LengthPenalty | Auto = create_auto_field("a number from 0 to 10")
    mbr_samples: int = Field(
        0, ge=0, le=MAX_BEAM, description=f"a whole number from 0 to {MAX_BEAM}"
    )
