"""Keeping a user's corpus out of Git."""

import os
import re
from pathlib import Path

from goldilex.utils.git import run_git


def add_ignore_rules(path: Path, directory: Path, edit_work_tree: bool) -> bool:
    """Make the repository of `directory` ignore `path`. Return whether it lacked a rule.

    An experiment commits every dependency that is not ignored, even that of a skipped stage.
    `info/exclude` applies the rule on every branch of this clone, and `.gitignore`, which is
    written only with `edit_work_tree`, applies it in other clones.
    """
    if not (top_level := run_git(directory, "rev-parse", "--show-toplevel", check=False)):
        return False
    root = Path(top_level).resolve()
    unignored = [entry for entry in _list_entries(path, root) if not _is_ignored(entry, root)]
    for entry in unignored:
        rule = "/" + re.sub(r"[\\*?\[\] ]", r"\\\g<0>", entry.as_posix())
        _append_rule(root / run_git(root, "rev-parse", "--git-path", "info/exclude"), rule)
        if edit_work_tree:
            _append_rule(root / ".gitignore", rule)
    return bool(unignored)


def _list_entries(path: Path, root: Path) -> list[Path]:
    """List the target of `path` and its symbolic links, relative to `root`. DVC follows links."""
    path = path.absolute()
    links = [p.parent.resolve() / p.name for p in (path, *path.parents) if p.is_symlink()]
    return [entry.relative_to(root) for entry in (path.resolve(), *links) if root in entry.parents]


def _is_ignored(entry: Path, root: Path) -> bool:
    """Only a `.gitignore` counts, since other clones have no other rules."""
    options = ["-c", f"core.excludesFile={os.devnull}", "check-ignore", "--no-index", "--verbose"]
    match = run_git(root, *options, f"./{entry.as_posix()}", check=False)  # file:line:pattern
    return bool(re.match(r"[^:]*\.gitignore:\d+:[^!]", match))


def _append_rule(ignore_file: Path, rule: str) -> None:
    ignore_file.parent.mkdir(exist_ok=True)
    with ignore_file.open("a+b") as file:
        file.seek(0)
        if os.fsencode(rule) not in file.read().splitlines():
            file.write(os.fsencode(f"\n# Corpus text stays out of Git.\n{rule}\n"))
