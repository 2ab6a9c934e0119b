"""The time from raw text to a scored model of at least 34 BLEU."""

from functools import partial

from sacrebleu import corpus_bleu

from benchmarks.peers import eole, own
from benchmarks.peers.common import PEER_RECIPE, EncodedCorpus, Workspace, build_params, run_command
from benchmarks.peers.timing import compare_candidates, create_timer
from goldilex.utils.files import read_json, read_lines

# Both recipes were tuned on the dev set, to reach 34 BLEU in the least time.
OWN_OVERRIDES = {
    "train.max_steps": 800,
    "train.batch_tokens": 1200,
    "train.warmup_steps": 40,
    "train.learning_rate": 0.012,
    "train.muon_learning_rate": 0.016,
    "train.validate_every": 800,
    "decode.length_penalty": 2.0,
}
EOLE_OVERRIDES = PEER_RECIPE | {"train.max_steps": 1800, "train.warmup_steps": 300}


def measure_pipeline(workspace: Workspace) -> None:
    """Each repeat uses the next seed."""
    scores: dict[str, list[float]] = {"Goldilex": [], "Eole": []}

    def run_goldilex() -> float:
        overrides = OWN_OVERRIDES | {"train.seed": len(scores["Goldilex"]) + 1}
        project = own.create_project(workspace, "ci", overrides)
        seconds = create_timer(partial(run_command, "dvc", "repro", "bleu", cwd=project))()
        scores["Goldilex"].append(read_json(project / "metrics/bleu.json")["test"]["bleu"])
        return seconds

    def run_eole() -> None:
        raw_directory, directory = workspace.raw_directory, workspace.create_directory()
        pieces = EncodedCorpus.learn(raw_directory, directory / "pieces")
        params = build_params("default", EOLE_OVERRIDES | {"train.seed": len(scores["Eole"]) + 1})
        run_command(*eole.build_train_command(pieces, params, directory))
        translations = eole.translate_file(pieces, directory, raw_directory / "test.src")
        references = [*read_lines(raw_directory / "test.tgt")]
        scores["Eole"].append(corpus_bleu(translations, [references]).score)

    candidates = {"Goldilex": run_goldilex, "Eole": create_timer(run_eole)}
    compare_candidates("Raw text to a scored model: seconds", candidates, workspace.repeat_count)
    for name, values in scores.items():
        print(f"  {name}'s test BLEU: {', '.join(f'{value:.1f}' for value in values)}")
