"""The reports that are one self-contained HTML file each."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from langcodes import Language

from goldilex.evaluation.sanity import format_copy_warnings
from goldilex.reporting.comparison import Comparison
from goldilex.reporting.provenance import Provenance
from goldilex.utils.files import replace_atomically, write_lines


def write_page(
    path: Path,
    comparisons: list[Comparison],
    figures: dict[str, bytes],
    provenance: Provenance,
    failed_labels: Sequence[str] = (),
) -> None:
    """Write the report of a run or a sweep. `figures` is the result of `render_figures`."""
    write_template(
        path,
        "page.html",
        comparisons=comparisons,
        figures={name: b64encode(svg).decode() for name, svg in figures.items()},
        provenance=provenance,
        failed_labels=failed_labels,
        format_copy_warnings=format_copy_warnings,
    )


def write_template(path: Path, template_name: str, **variables: object) -> None:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,  # Corpus text must not be interpreted as HTML.
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["thousands"] = "{:,}".format
    templates.filters["language"] = lambda code: Language.get(code).display_name()
    page = templates.get_template(template_name).render(variables)
    with replace_atomically(path) as temporary_path:
        write_lines(temporary_path, [page])
