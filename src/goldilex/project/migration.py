"""The part of an update that is specific to projects with a copy of the library (before 0.4.0)."""

import ast
import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from goldilex.project import template
from goldilex.project.baseline import Baseline
from goldilex.project.code_hash import CODE_HASH_DIRECTORY, CodeIndex
from goldilex.project.lock_file import LOCK_PATH
from goldilex.utils.files import replace_atomically

logger = logging.getLogger(__name__)

MOVED_OUTPUTS = "download|clean|tokenize|survey|bpe|train|decode"
OLD_PATH_PATTERN = re.compile(rf"(?<![\w/.-])(?:\./)?data/({MOVED_OUTPUTS})(?![\w.-])")
OLD_EXPRESSION_PATTERN = re.compile(rf"""DATA / f?["']({MOVED_OUTPUTS})["'/]""")
LIBRARY_MARKER = template.LIBRARY / "__init__.py"


def find_edited_code(baseline: Baseline) -> list[str]:
    """List the copied modules with edits, and the user's stages whose names are now taken."""
    shipped_stages = {
        f"stages/{path.name}" for path in template.list_files(template.ROOT / "stages")
    }
    return [
        name
        for name in sorted(baseline.names | shipped_stages)
        if name.startswith(("src/", "stages/"))
        and (path := Path(name)).is_file()
        and not baseline.contains(name, content := path.read_bytes())
        # An interrupted update has already replaced this one.
        and not (name == "stages/__init__.py" and content == (template.ROOT / name).read_bytes())
    ]


def migrate_stage(stage: Any, baseline: Baseline) -> Any:
    """Point a user's stage at the moved outputs, and replace its dependencies on copied code."""
    stage = rewrite_paths(stage)
    body = stage.get("do", stage)  # A `foreach` stage nests its definition.
    dependencies = [
        dependency
        for dependency in body.get("deps", ())
        if not (
            dependency.startswith(("src/goldilex", "stages/"))
            and any(Path(name).is_relative_to(dependency) for name in baseline.names)
        )
    ]
    modules = re.findall(r"-m stages\.(\w+)", str(body.get("cmd")))
    dependencies += [str(CODE_HASH_DIRECTORY / module) for module in modules]
    if dependencies or "deps" in body:
        body["deps"] = list(dict.fromkeys(dependencies))
    return stage


def rewrite_paths(node: Any) -> Any:
    """Replace `data/STAGE` with `data/generated/STAGE` in a YAML node's keys and values."""
    if isinstance(node, str):
        return OLD_PATH_PATTERN.sub(r"data/generated/\1", node)
    if isinstance(node, list):
        for index, item in enumerate(node):
            node[index] = rewrite_paths(item)
    elif isinstance(node, dict):
        for key in list(node):
            value = node[key] if rewrite_paths(key) == key else node.pop(key)
            node[rewrite_paths(key)] = rewrite_paths(value)
    return node


def move_outputs(input_paths: list[Path]) -> None:
    """Move the recorded outputs to data/generated, so that DVC still tracks them."""
    if not LOCK_PATH.is_file():
        return
    lock = LOCK_PATH.read_text(encoding="utf-8")
    for name in set(re.findall(rf"path: data/({MOVED_OUTPUTS})$", lock, re.MULTILINE)):
        source, destination = Path("data", name), Path("data/generated", name)
        if any(path.resolve().is_relative_to(source.resolve()) for path in input_paths):
            continue  # The user has put an input there since that run.
        if source.exists() and not destination.exists():
            destination.parent.mkdir(exist_ok=True)
            source.rename(destination)
    with replace_atomically(LOCK_PATH) as temporary:
        temporary.write_text(rewrite_paths(lock), encoding="utf-8")


def remove_copied_files(baseline: Baseline, kept_paths: set[Path]) -> None:
    """Remove unedited copies. The library's marker goes last, so that a retry still migrates."""
    paths = sorted(
        {*map(Path, baseline.names)} - kept_paths, key=lambda p: (p == LIBRARY_MARKER, p)
    )
    for path in paths:
        if path.is_file() and baseline.contains(path, path.read_bytes()):
            path.unlink()
    for directory in sorted({parent for p in paths for parent in p.parents[:-1]}, reverse=True):
        shutil.rmtree(directory / "__pycache__", ignore_errors=True)
        with suppress(OSError):  # It still has files of the user's.
            directory.rmdir()


def warn_about_user_code() -> None:
    """Name each line in the user's modules that refers to a moved module or output."""
    if Path("pyproject.toml").exists():  # It would have been removed if it had no edits.
        logger.warning("`make` no longer reads pyproject.toml; list libraries in requirements.txt.")
    index = CodeIndex(Path.cwd())
    for path in sorted([*Path("stages").rglob("*.py"), *Path("src").rglob("*.py")]):
        source = path.read_text(encoding="utf-8", errors="replace")
        for line_number, line in enumerate(source.split("\n"), 1):
            if match := OLD_PATH_PATTERN.search(line) or OLD_EXPRESSION_PATTERN.search(line):
                message = f"data/{match[1]} is now data/generated/{match[1]}"
                logger.warning("%s:%d: %s", path, line_number, message)
        with suppress(SyntaxError):
            for line_number, message in _find_stale_imports(ast.parse(source), index):
                logger.warning("%s:%d: %s", path, line_number, message)


def _find_stale_imports(tree: ast.AST, index: CodeIndex) -> Iterator[tuple[int, str]]:
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        for alias in node.names:
            module = (node.module or "") if isinstance(node, ast.ImportFrom) else alias.name
            if module.startswith("goldilex.") and not (
                index.find_module(module) or index.find_module(f"{module}.{alias.name}")
            ):
                locations = "".join(
                    f"; {alias.name} is in {m}" for m in _find_definitions(alias.name)
                )
                yield node.lineno, f"{module} no longer exists{locations}"


def _find_definitions(name: str) -> Iterator[str]:
    pattern = re.compile(rf"^(def|class) {re.escape(name)}\b", re.MULTILINE)
    for relative_path, file in template.get_wheel_sources().items():
        if relative_path.full_match("src/**/*.py") and pattern.search(
            file.read_text(encoding="utf-8")
        ):
            yield ".".join(relative_path.with_suffix("").parts[1:])
