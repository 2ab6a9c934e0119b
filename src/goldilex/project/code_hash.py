"""Hashing a stage's static import closure, so that DVC reruns a stage only if its code changes."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.metadata import Distribution, distributions
from importlib.util import resolve_name
from pathlib import Path

from goldilex.project import template

CODE_HASH_DIRECTORY = Path("data/generated/code")

# These cannot change a stage's outputs: the first decides when stages run, and the others are
# optional, so that installing one would otherwise invalidate results.
EXCLUDED_PACKAGES = ("goldilex.project", "ctranslate2", "tensorboard")


class CodeIndex:
    """The modules that a project's stages import. It parses files, and imports none of them."""

    def __init__(self, project_directory: Path) -> None:
        source_root = project_directory / "src"
        has_library = (source_root / "goldilex/__init__.py").is_file()
        self._default_roots = [source_root, project_directory]
        self._roots = {
            "goldilex": [source_root] if has_library else [template.PACKAGE.parent, source_root],
            "stages": [project_directory, template.ROOT],
        }
        self._get_imports = cache(self._read_imports)  # Stages share most modules.

    def list_stages(self) -> list[str]:
        paths = (path for root in self._roots["stages"] for path in root.glob("stages/*.py"))
        return sorted({path.stem for path in paths} - {"__init__", "runtime", "check"})

    def compute_hash(self, stage_name: str) -> str:
        """Hash module names and contents, so that the installation directory has no effect."""
        digest = hashlib.sha256()
        modules, libraries = self.find_closure(f"stages.{stage_name}")
        for name, path in sorted(modules.items()):
            for file in (path, *(_find_resources(path) if "." in name else ())):
                digest.update(name.encode() + hashlib.sha256(file.read_bytes()).digest())
        digest.update(" ".join(sorted(libraries)).encode())
        return digest.hexdigest()

    def find_closure(self, module_name: str) -> tuple[dict[str, Path], set[str]]:
        """Return the source files by module name, and the libraries as `name==version`."""
        modules: dict[str, Path] = {}
        libraries: set[str] = set()
        pending, visited = {(module_name, True)}, set()
        while pending:
            name, is_explicit = item = pending.pop()
            visited.add(item)
            if any(f"{name}.".startswith(f"{package}.") for package in EXCLUDED_PACKAGES):
                continue
            if path := self.find_module(name):
                modules[name] = path
                pending |= {(other, True) for other in self._get_imports(name, path, is_explicit)}
            elif name.partition(".")[0] not in self._roots:
                libraries.update(self._find_library(name))
            if parent := name.rpartition(".")[0]:
                pending.add((parent, False))
            pending -= visited
        return modules, libraries

    def find_module(self, name: str) -> Path | None:
        parts = name.split(".")
        for root in self._roots.get(parts[0], self._default_roots):
            base = root.joinpath(*parts)
            for path in (base / "__init__.py", base.with_name(f"{base.name}.py")):
                if path.is_file():
                    return path
        return None

    def _read_imports(self, name: str, path: Path, is_explicit: bool) -> frozenset[str]:
        # A package declares its lazy attributes under TYPE_CHECKING. They are unreachable when
        # the package is only the parent of the imported module.
        include_lazy = is_explicit and path.stem == "__init__"
        package = name if path.stem == "__init__" else name.rpartition(".")[0]
        return _parse_imports(path.read_bytes(), package, include_lazy)

    def _find_library(self, name: str) -> Iterator[str]:
        top_level, *submodules = name.split(".")
        if top_level in sys.stdlib_module_names:
            return
        # The second component identifies the owner in a namespace package such as `google`.
        for prefix in ("/".join([top_level, *submodules[:1]]), f"{top_level}/__init__"):
            if prefix in self._distributions:
                yield self._get_pin(self._distributions[prefix])
                return

    @cached_property
    def _distributions(self) -> dict[str, Distribution]:
        """Map path prefixes to their owners. `packages_distributions` takes seconds."""
        return {
            prefix: distribution
            for distribution in reversed(list(distributions()))
            for prefix in set(
                re.findall(r"^\w+(?:/\w+)?", distribution.read_text("RECORD") or "", re.MULTILINE)
            )
        }

    @staticmethod
    @cache
    def _get_pin(distribution: Distribution) -> str:
        """Omit a local version such as `+cpu`, which a pinned requirement cannot select."""
        return f"{distribution.name}=={distribution.version.partition('+')[0]}"


@cache  # A stage is hashed both before and after it runs, each time with a new index.
def _parse_imports(source: bytes, package: str, include_type_checking: bool) -> frozenset[str]:
    """List the imports at any depth. `from a import b` gives `a` and `a.b`, a possible module."""
    try:
        nodes: list[ast.AST] = [ast.parse(source)]
    except SyntaxError:  # Python reports it when a stage that imports this module runs.
        return frozenset()
    names: set[str] = set()
    while nodes:
        match node := nodes.pop():
            case ast.Import():
                names.update(alias.name for alias in node.names)
            case ast.ImportFrom():
                base = resolve_name("." * node.level + (node.module or ""), package)
                names.update([base], (f"{base}.{alias.name}" for alias in node.names))
            case ast.If(test=ast.Name(id="TYPE_CHECKING")) if not include_type_checking:
                nodes += node.orelse
            case _:
                nodes += (c for c in ast.iter_child_nodes(node) if not isinstance(c, ast.expr))
    return frozenset(names)


def _find_resources(module_path: Path) -> list[Path]:
    """Find the sibling files, such as templates, that a module names directly or through others."""
    candidates = sorted(p for p in module_path.parent.iterdir() if p.suffix not in ("", ".py"))
    files = [module_path]
    for file in files:
        content = file.read_bytes()
        files += [
            path
            for path in candidates
            if path not in files and path.name.encode() in content and path.is_file()
        ]
    return files[1:]
