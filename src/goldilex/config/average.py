"""The `average` section of params.yaml."""

from typing import Literal

from pydantic import Field

from goldilex.config.fields import Count, Flag, Section


class AverageParams(Section):
    section_name = "average"

    last: Count = 2
    keep_better: Flag = True
    metric: Literal["score", "loss"] = Field("score", description="score or loss")
