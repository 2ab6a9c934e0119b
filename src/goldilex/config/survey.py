"""The `survey` section of params.yaml."""

from typing import Literal

from pydantic import Field

from goldilex.config.fields import Count, Section


class SurveyParams(Section):
    section_name = "survey"

    recipe: Literal["auto", "paper"] = Field("auto", description="auto or paper")
    max_vocab: int = Field(
        64_000, ge=1, le=1_000_000, description="a whole number from 1 to 1000000"
    )
    min_count: Count = 100
    min_share: float = Field(
        0.95, gt=0, le=1, description="a number above 0 and at most 1, such as 0.95"
    )
