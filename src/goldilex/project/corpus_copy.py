"""Planning how `init` copies one or several corpora into a project's corpora/ directory."""

import glob
import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from goldilex.corpus.entries import list_files
from goldilex.corpus.inputs import is_download_pattern, match_local_paths
from goldilex.corpus.loading import detect_manifest
from goldilex.corpus.manifest import Manifest, get_lock_path, is_manifest, load_manifest
from goldilex.corpus.readers.language_names import ReaderOptions

CORPORA = Path("corpora")
COMBINED_MANIFEST_NAME = "corpus.yaml"


class CorpusCopy:
    """The keys are relative to the project."""

    def __init__(self, paths: Sequence[Path], options: ReaderOptions) -> None:
        self.manifests: dict[Path, bytes] = {}  # Git tracks these, with their lock files.
        self.files: dict[Path, Path] = {}  # DVC tracks these, by top-level name.
        self._originals: dict[str, Path] = {}  # By top-level name.
        roots = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
        if len(roots) == 1:
            self.path = CORPORA / self._add_path(roots[0], roots[0].parent)
            return
        self.path = CORPORA / self._reserve_name(COMBINED_MANIFEST_NAME, Path())
        destinations = {root: self._add_path(root, root.parent) for root in roots}

        def relocate(path: str) -> str:
            root = next(root for root in roots if Path(path).is_relative_to(root))
            return str(destinations[root] / Path(path).relative_to(root))

        self.manifests[self.path] = detect_manifest(roots, options).map_paths(relocate).serialize()

    @property
    def dvc_targets(self) -> list[Path]:
        return sorted({CORPORA / path.parts[1] for path in self.files})

    def _add_path(self, path: Path, base: Path) -> Path:
        """Copy what `path` matches, and return its new form, relative to corpora/."""
        if is_manifest(path):
            return self._add_manifest(path)
        top_name, *names = path.relative_to(base).parts
        for match in (base / match for match in match_local_paths(str(path), base)):
            for file in list_files(match) if match.is_dir() else [match]:
                first, *others = file.relative_to(base).parts
                self.files[CORPORA.joinpath(self._reserve_name(first, base / first), *others)] = (
                    file
                )
        return Path(self._reserve_name(top_name, base / top_name), *names)

    def _add_manifest(self, path: Path) -> Path:
        """A manifest is copied unchanged, unless a source is outside its directory."""
        manifest, name = load_manifest(path), self._reserve_name(path.name, path)
        if CORPORA / name not in self.manifests:
            self.manifests[CORPORA / name] = path.read_bytes()
            copy = manifest.map_paths(lambda p: self._relocate_source(p, manifest, path.parent))
            if copy != manifest:
                self.manifests[CORPORA / name] = copy.serialize()
            if get_lock_path(path).is_file():
                self.manifests[get_lock_path(CORPORA / name)] = get_lock_path(path).read_bytes()
        return Path(name)

    def _relocate_source(self, pattern: str, manifest: Manifest, directory: Path) -> str:
        if is_download_pattern(pattern, manifest):
            return pattern
        path = Path(os.path.normpath(directory / pattern))
        # A wildcard directly in corpora/ would also match the files of other corpora.
        if directory not in path.parents or glob.has_magic(path.relative_to(directory).parts[0]):
            directory = next(p for p in (path, *path.parents) if p.exists()).parent
        destination = self._add_path(path, directory)
        return pattern if destination == Path(pattern) else str(destination)

    def _reserve_name(self, name: str, original: Path) -> str:
        """Number the name if another file or directory already has it."""
        candidates = (f"{number}-{name}" if number > 1 else name for number in count(1))
        return next(c for c in candidates if self._originals.setdefault(c, original) == original)
