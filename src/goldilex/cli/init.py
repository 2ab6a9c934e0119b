"""`goldilex init DIR`: create a project, with Git and DVC set up."""

from pathlib import Path

from goldilex.project import template
from goldilex.project.creation import (
    create_project,
    has_committed_pipeline,
    initialize_source_archive,
)


def run(directory: Path, corpora: list[Path], **corpus_options: int | str | None) -> None:
    directory = directory.resolve()
    if directory == template.ROOT and not corpora and not has_committed_pipeline(directory):
        initialize_source_archive()
        return
    overrides = {
        f"corpus.{key}": value for key, value in corpus_options.items() if value is not None
    }
    create_project(directory, corpora, overrides)
    print(f"Created a project in {directory}. Run `dvc repro` there.")
