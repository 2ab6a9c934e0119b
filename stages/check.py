"""params.yaml, the code, a manifest's sources -> the hashes that the other stages depend on"""

from pathlib import Path

from goldilex.corpus.inputs import hash_listed_sources
from goldilex.project.checks import CORPUS_HASH_PATH, check_project, protect_inputs
from goldilex.project.code_hash import CodeIndex
from goldilex.utils.files import write_lines
from stages import GENERATED, PROJECT, run


def main() -> None:
    params = check_project()
    if not PROJECT.samefile("."):
        protect_inputs(params.corpus.path, params.train.init_from, PROJECT, edit_work_tree=False)
    write_lines(CORPUS_HASH_PATH, [hash_listed_sources(Path(params.corpus.path))])
    index = CodeIndex(Path.cwd())
    for stage_name in index.list_stages():
        write_lines(GENERATED / "code" / stage_name, [index.compute_hash(stage_name)])


if __name__ == "__main__":
    run(main)
