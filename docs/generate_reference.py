"""Generate the reference pages from the code. `make docs` runs this script."""

import inspect
import re
from annotationlib import Format
from argparse import SUPPRESS, Action, ArgumentParser
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import goldilex
from goldilex.cli.main import build_parser
from goldilex.config.loading import read_yaml
from goldilex.config.params import SECTION_TYPES

DOCS = Path(__file__).resolve().parent
NOTICE = "<!-- `make docs` generates this page from the code. Do not edit it. -->"
MAX_SIGNATURE_WIDTH = 88


def generate_pages() -> dict[Path, str]:
    pages = {
        "commands.md": format_commands(),
        "parameters.md": format_parameters(),
        "python.md": format_python_api(),
    }
    return {DOCS / name: "\n\n".join([NOTICE, *blocks]) + "\n" for name, blocks in pages.items()}


def format_commands() -> Iterator[str]:
    parser = build_parser()
    [commands] = (action.choices for action in list_arguments(parser) if action.dest == "command")
    yield "# Command reference"
    yield parser.description
    yield "Parentheses give an argument's default, or the [parameter](parameters.md) that it sets."
    for command in commands.values():
        yield f"## {command.prog}"
        yield format_sentence(command.description)
        arguments = list_arguments(command)
        usage = [command.prog, *(format_argument(a) for a in arguments if not a.option_strings)]
        usage += ["[OPTIONS]"] * any(argument.option_strings for argument in arguments)
        yield f"```text\n{' '.join(usage)}\n```"
        if rows := [(f"`{format_argument(a)}`", escape_markdown(a.help)) for a in arguments]:
            yield format_table(("Argument", "Description"), rows)


def list_arguments(parser: ArgumentParser) -> list[Action]:
    return [a for a in parser._actions if a.dest != "help" and a.help != SUPPRESS]


def format_argument(action: Action) -> str:
    value = action.metavar or "|".join(map(str, action.choices or [action.dest.upper()]))
    forms = {0: "", "?": f"[{value}]", "*": f"[{value} ...]", "+": f"{value} ..."}
    return f"{', '.join(action.option_strings)} {forms.get(action.nargs, value)}".strip()


def format_parameters() -> Iterator[str]:
    """Defaults come from the schema, because `dvc exp run -S` changes the values in params.yaml."""
    document = read_yaml(DOCS.parent / "params.yaml")
    yield "# Parameter reference"
    yield (
        "`params.yaml` must contain every parameter below, and no others. To change one, edit that "
        "file,\nrun `dvc exp run -S SECTION.KEY=VALUE`, or apply a [preset](presets.md)."
    )
    for section_name, schema in SECTION_TYPES.items():
        comments = document[section_name].ca.items
        rows = [
            (
                f"`{section_name}.{key}`",
                f"`{format_yaml_value(field.default)}`",
                escape_markdown(" ".join(comments[key][2].value.replace("# ", "").split())),
                escape_markdown(field.description),
            )
            for key, field in schema.model_fields.items()
        ]
        yield f"## {section_name}"
        yield format_table(("Parameter", "Default", "Description", "Allowed values"), rows)


def format_yaml_value(value: object) -> str:
    return {"None": "null", "True": "true", "False": "false", "": '""'}.get(str(value), str(value))


def format_python_api() -> Iterator[str]:
    yield "# Python reference"
    yield "These names are the public API. [Using a model](translating.md#python) has an example."
    for name in goldilex.__all__:
        yield from format_object(f"goldilex.{name}", getattr(goldilex, name), "##")


def format_object(name: str, value: Any, heading_marker: str) -> Iterator[str]:
    yield f"{heading_marker} {name}"
    if hasattr(value, "_fields"):  # A named tuple documents its fields in comments.
        declaration = inspect.getsource(value).replace(f'    """{value.__doc__}"""\n\n', "")
        yield f"```text\n{declaration}```"
    elif inspect.isfunction(value) or (inspect.isclass(value) and "__init__" in vars(value)):
        yield f"```text\n{name.rpartition('.')[2]}{format_signature(value)}\n```"
    yield inspect.getdoc(value)
    module_name = inspect.getmodule(value).__name__
    for member_name, member in vars(value).items():
        is_defined_here = inspect.isfunction(member) and member.__module__ == module_name
        if is_defined_here and not member_name.startswith("_"):
            yield from format_object(f"{name}.{member_name}", member, f"{heading_marker}#")


def format_signature(value: Any) -> str:
    signature = inspect.signature(value, annotation_format=Format.STRING)
    parameters = [p for p in signature.parameters.values() if p.name != "self"]
    text = signature.replace(parameters=parameters).format(
        max_width=MAX_SIGNATURE_WIDTH, quote_annotation_strings=False
    )
    return text.removesuffix(" -> None")


def format_sentence(text: str) -> str:
    return escape_markdown(f"{text[0].upper()}{text[1:].removesuffix('.')}.")


def escape_markdown(text: str) -> str:
    """Escape the markup characters outside code spans."""
    return re.sub(r"(`[^`]*`)|[<*\[]", lambda match: match[1] or f"\\{match[0]}", text)


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(
        f"| {' | '.join(cell.replace('|', r'\|') for cell in row)} |"
        for row in (header, ["---"] * len(header), *rows)
    )


if __name__ == "__main__":
    for path, content in generate_pages().items():
        path.write_text(content, encoding="utf-8")
