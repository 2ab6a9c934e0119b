"""`goldilex scores`: a summary of the last run."""

import json
from pathlib import Path

from goldilex.config.params import load_params
from goldilex.corpus.inputs import hash_listed_sources
from goldilex.evaluation.sanity import format_copy_warnings
from goldilex.project.checks import CORPUS_HASH_PATH
from goldilex.project.code_hash import CODE_HASH_DIRECTORY, CodeIndex
from goldilex.project.discovery import require_project
from goldilex.project.workspace import run_dvc
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import read_json

MODEL_DIRECTORY = Path("data/model")
IMBALANCE_FORMAT = "{vocab} pieces: D {D:.3f}, F95 {F95}, mu {mu:.1f}"
SCORE_FORMAT = (
    "BLEU {bleu:.1f} ± {bleu_ci:.1f}   chrF {chrf:.1f}   (copying the source: {bleu_copy:.1f})"
)


def run() -> None:
    directory = require_project()
    corpus = load_params().corpus
    # The metrics may be from another clone, or from several incomplete runs.
    if not _is_up_to_date(directory, Path(corpus.path)):
        raise GoldilexError("the results are not up to date; run `dvc repro`")
    imbalance = read_json(Path("metrics/imbalance.json"))
    print(f"{corpus.src} to {corpus.tgt}, {IMBALANCE_FORMAT.format_map(imbalance)}")
    scores = read_json(Path("metrics/bleu.json"))
    scores |= {f"tests/{name}": values for name, values in scores.pop("tests", {}).items()}
    for name, values in scores.items():
        print(f"{name:{1 + max(map(len, scores))}} {SCORE_FORMAT.format_map(values)}")
    print(f"Advice: {read_json(Path('data/generated/survey/advice.json'))['reason']}")
    print(f"The model is in {MODEL_DIRECTORY}, and the report is data/report/index.html")
    for warning in format_copy_warnings(scores["dev"]):
        print(warning)


def _is_up_to_date(directory: Path, corpus_path: Path) -> bool:
    """DVC always lists the check stage as changed, so this compares its hashes itself."""
    if json.loads(run_dvc(directory, "status", "--json")).keys() - {"check"}:
        return False
    if (
        not CORPUS_HASH_PATH.is_file()
        or CORPUS_HASH_PATH.read_text().strip() != hash_listed_sources(corpus_path)
    ):
        return False
    index = CodeIndex(directory)
    return all(
        path.read_text().strip() == index.compute_hash(path.name)
        for path in CODE_HASH_DIRECTORY.iterdir()
    )
