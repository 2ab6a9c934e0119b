"""`goldilex export`: convert a model to CTranslate2's format."""

from pathlib import Path

from goldilex.models.model_directory import ModelDirectory
from goldilex.utils.errors import GoldilexError
from goldilex.utils.extras import require_extra
from goldilex.utils.files import replace_atomically


def run(output: Path | None, model: Path, precision: str) -> None:
    require_extra("export", "goldilex export")
    output = output or Path("models") / f"ctranslate2-{precision}"
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise GoldilexError(f"{output} already exists; export requires a new or empty directory")
    model_directory = ModelDirectory.load(model)
    from goldilex.models.export import export_model

    with replace_atomically(output) as temporary_path:
        temporary_path.mkdir()
        export_model(model_directory, temporary_path, precision)
    print(f"Exported {model} to {output}; `goldilex translate --model {output}` runs it.")
