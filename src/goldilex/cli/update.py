"""`goldilex update`: move a project to the running release of Goldilex."""

from goldilex.project import template
from goldilex.project.discovery import require_project
from goldilex.project.updating import update_project


def run() -> None:
    require_project()
    update_project()
    print(f"The project now pins Goldilex {template.read_pyproject()['project']['version']}.")
    print("Review the changes with `git status`, commit them, and run `make`.")
