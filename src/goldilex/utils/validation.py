"""One-line messages for pydantic's validation errors."""

from reprlib import Repr

from pydantic import BaseModel, ValidationError

VALUE_FORMATTER = Repr(maxstring=80, maxother=80)


def format_validation_error(
    error: ValidationError, schema: type[BaseModel], prefix: str = ""
) -> str:
    """Describe the first error. A field's description completes "NAME must be ..."."""
    # A misspelt key is both unknown and missing, and the former is the cause.
    detail = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    reason = detail["msg"].removeprefix("Value error, ")
    if not detail["loc"]:
        return reason
    name, field = f"{prefix}{detail['loc'][0]}", schema.model_fields.get(str(detail["loc"][0]))
    if field is None:
        return f"{name} is not a parameter; allowed here: {', '.join(schema.model_fields)}"
    if field.description is None:
        return f"{prefix}{'.'.join(map(str, detail['loc']))}: {reason}"
    if detail["type"] == "missing":
        return f"{name} is missing; it must be {field.description}"
    return f"{name} must be {field.description}, not {VALUE_FORMATTER.repr(detail['input'])}"
