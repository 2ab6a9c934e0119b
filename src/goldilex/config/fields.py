"""The base class and field types of the sections of params.yaml.

Each field description completes the error message "this parameter must be ...".
"""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from goldilex.utils.errors import GoldilexError
from goldilex.utils.languages import get_base_language


class Section(BaseModel):
    """One section of params.yaml. The field defaults are the default recipe."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    section_name: ClassVar[str]

    @classmethod
    def get_defaults(cls) -> dict[str, Any]:
        return {name: field.default for name, field in cls.model_fields.items()}

    @model_validator(mode="after")
    def _require_all_keys(self) -> Self:
        """Defaults never fill a stored file: DVC and old models must record every value."""
        for name, field in type(self).model_fields.items():
            if name not in self.model_fields_set:
                key = f"{self.section_name}.{name}"
                raise ValueError(
                    f"{key} is missing; it must be {field.description} "
                    "(`goldilex update` adds missing parameters)"
                )
        return self


def _validate_language(code: str) -> str:
    try:
        get_base_language(code)
    except GoldilexError as error:
        raise ValueError(error) from None
    return code


# A section with `auto` values is generic in this type. Its resolved form has `Never` instead.
Auto = Literal["auto"]


def create_auto_field(*alternatives: str) -> Any:
    *others, last = "auto", *alternatives
    return Field("auto", description=f"{', '.join(others)} or {last}")


COUNT, FRACTION = "a whole number, 1 or more", "a number from 0 up to, not including, 1"
POSITIVE_FLOAT = "a number above 0"

Count = Annotated[int, Field(ge=1, description=COUNT)]
OptionalCount = Annotated[Count | None, Field(description=f"null or {COUNT}")]
Seed = Annotated[int, Field(ge=0, lt=2**32, description="a whole number from 0 to 4294967295")]
Fraction = Annotated[float, Field(ge=0, lt=1, description=FRACTION)]
PositiveFloat = Annotated[float, Field(gt=0, description=POSITIVE_FLOAT)]
LengthPenalty = Annotated[float, Field(ge=0, le=10)]
Flag = Annotated[bool, Field(description="true or false")]
LanguageCode = Annotated[
    str,
    AfterValidator(_validate_language),
    Field(description="a language code such as en, deu or pt-BR (und, if it has none)"),
]
