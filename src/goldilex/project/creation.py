"""Creating a project. Nothing is overwritten, and a failed attempt never blocks the next one."""

import filecmp
import logging
import shutil
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from goldilex.config.corpus import CorpusParams
from goldilex.config.editing import apply_overrides, serialize_yaml
from goldilex.config.loading import PARAMS_PATH
from goldilex.config.params import validate_params
from goldilex.corpus.inputs import has_downloads
from goldilex.corpus.loading import open_corpus
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.project import pinning, template
from goldilex.project.checks import GENERATED_DIRECTORIES
from goldilex.project.corpus_copy import CorpusCopy
from goldilex.project.default_params import build_default_document
from goldilex.project.gitignore import add_ignore_rules
from goldilex.project.pipeline import PIPELINE_PATH
from goldilex.project.workspace import run_dvc
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import replace_atomically
from goldilex.utils.git import FALLBACK_IDENTITY, require_supported_repository, run_git
from goldilex.utils.urls import redact_urls

logger = logging.getLogger(__name__)

# What Goldilex's repository has besides the sources of the wheel.
REPOSITORY_PATHS = (
    *(".ci", ".github", "CHANGELOG.md", "Makefile", "benchmarks", "data/README.md"),
    *("docs", "dvc.lock", "metrics", "tests"),
)
GITIGNORE = Path(".gitignore")
MAX_LISTED_PATHS = 3


def create_project(directory: Path, corpora: list[Path], overrides: Mapping[str, object]) -> None:
    """Create and commit a project. `overrides` has dotted parameter names."""
    if has_committed_pipeline(directory):
        raise GoldilexError(f"init overwrites nothing, and {directory / PIPELINE_PATH} exists")
    document = apply_overrides(build_default_document(), overrides)
    corpus_params = validate_params(document).corpus
    corpora = corpora or [template.ROOT / corpus_params.path]
    for path in corpora:
        if not path.exists():
            raise GoldilexError(redact_urls(f"there is no corpus at {path}"))
    corpus = CorpusCopy(corpora, ReaderOptions.from_params(corpus_params))
    document = apply_overrides(document, {"corpus.path": str(corpus.path)})

    wheel_path, wheel = pinning.build_wheel()
    contents = {path: file.read_bytes() for path, file in template.get_project_templates().items()}
    contents |= {
        PARAMS_PATH: serialize_yaml(document),
        wheel_path: wheel,
        pinning.REQUIREMENTS_PATH: pinning.format_requirements(wheel_path).encode(),
        pinning.CONSTRAINTS_PATH: pinning.format_constraints().encode(),
    }
    contents |= corpus.manifests
    dvc_files = [Path(f"{target}.dvc") for target in corpus.dvc_targets]
    _require_no_conflicts(directory, contents, corpus.files, dvc_files)
    _require_no_files_in_outputs(directory, GENERATED_DIRECTORIES)
    _validate_corpus(corpora, corpus_params)

    new_paths = [*contents, *corpus.files, *dvc_files, Path(".git")]
    with _remove_on_failure(directory / path for path in new_paths):
        for path, content in (contents | corpus.files).items():
            if not (directory / path).exists():
                _write_file(directory / path, content)
        _initialize_git(directory)
        for source in corpus.files.values():
            add_ignore_rules(source, directory, edit_work_tree=True)
        if dvc_files:
            run_dvc(directory, "add", "--no-relink", "--", *map(str, corpus.dvc_targets))
        _commit_files(directory, [*contents, *dvc_files])


def initialize_source_archive() -> None:
    """Create the Git repository that a downloaded zip of Goldilex lacks."""
    root = template.ROOT
    # The archive includes metrics/, and only the other directories can hold the user's files.
    _require_no_files_in_outputs(root, set(GENERATED_DIRECTORIES) - {Path("metrics")})
    files = [file for name in REPOSITORY_PATHS for file in template.list_files(root / name)]
    _initialize_git(root)
    _commit_files(root, [*template.get_wheel_sources(), *(f.relative_to(root) for f in files)])


def has_committed_pipeline(directory: Path) -> bool:
    return (directory / PIPELINE_PATH).is_file() and bool(
        run_git(directory, "ls-tree", "HEAD", PIPELINE_PATH, check=False)
    )


def _validate_corpus(paths: list[Path], params: CorpusParams) -> None:
    """Read everything that needs no download, since the readers report errors only then."""
    if local_paths := [path for path in paths if not has_downloads(path)]:
        with open_corpus(local_paths, ReaderOptions.from_params(params)) as corpus:
            for source in corpus.read_splits(params.seed if local_paths == paths else None).train:
                deque(source.pairs, maxlen=0)


def _require_no_conflicts(
    directory: Path, contents: dict[Path, bytes], copies: dict[Path, Path], dvc_files: list[Path]
) -> None:
    """A file that already has the right content, as after a killed attempt, is no conflict."""

    def has_expected_content(path: Path) -> bool:
        if not (directory / path).is_file():
            return False
        if path in copies:
            return filecmp.cmp(directory / path, copies[path], shallow=False)
        if path not in contents:  # `dvc add` writes it, after the other files are in place.
            return all(map(has_expected_content, (*contents, *copies)))
        content = (directory / path).read_bytes()
        # Rules for the corpus are appended to .gitignore.
        return (
            content.startswith(contents[path]) if path == GITIGNORE else content == contents[path]
        )

    paths = [*contents, *copies, *dvc_files]
    conflicts = {
        directory / path
        for path in paths
        if (directory / path).exists(follow_symlinks=False) and not has_expected_content(path)
    }
    conflicts |= {p for path in paths for p in (directory / path).parents if p.is_file()}
    if conflicts:
        raise GoldilexError(f"init overwrites nothing, and these exist: {_format_paths(conflicts)}")


def _require_no_files_in_outputs(directory: Path, output_paths: Iterable[Path]) -> None:
    if files := {file for path in output_paths for file in template.list_files(directory / path)}:
        raise GoldilexError(
            f"move these files first, since a run would delete them: {_format_paths(files)}"
        )


def _format_paths(paths: set[Path]) -> str:
    names = [str(path) for path in sorted(paths)]
    return ", ".join(names[:MAX_LISTED_PATHS]) + (", ..." if names[MAX_LISTED_PATHS:] else "")


@contextmanager
def _remove_on_failure(paths: Iterable[Path]) -> Iterator[None]:
    """If the block fails, remove those of `paths` and of their parents that it created."""
    created = {p for path in paths for p in (path, *path.parents) if not p.exists()}
    try:
        yield
    except BaseException:
        for path in sorted(created, reverse=True):
            if path.name in (".git", ".dvc"):  # Git and DVC add files of their own.
                shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
        raise


def _write_file(path: Path, content: bytes | Path) -> None:
    with replace_atomically(path) as temporary:
        if isinstance(content, Path):
            shutil.copyfile(content, temporary)
        else:
            temporary.write_bytes(content)


def _initialize_git(directory: Path) -> None:
    if not (directory / ".git/HEAD").exists() and not (directory / ".git").is_file():
        run_git(directory, "init", "--quiet", "--initial-branch=main")
    require_supported_repository(directory)
    for key, fallback in FALLBACK_IDENTITY.items():
        if not run_git(directory, "config", key, check=False):  # DVC's experiments need both.
            run_git(directory, "config", key, fallback)
            logger.info(
                "Git has no %s, so this project uses %s; `git config` changes it.", key, fallback
            )


def _commit_files(directory: Path, paths: list[Path]) -> None:
    """Commit only `paths`, since the directory's other files may be private."""
    pathspecs = ["--", *(f":(literal){path}" for path in paths)]
    try:
        run_git(directory, "add", "--force", *pathspecs)
        run_git(directory, "commit", "--quiet", "--message", "Start a Goldilex project", *pathspecs)
    except BaseException:
        run_git(directory, "reset", "--quiet", *pathspecs, check=False)
        raise
