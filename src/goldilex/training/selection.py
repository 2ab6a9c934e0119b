"""Choosing the final weights and the length penalty on the dev set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TypedDict

from torch import Tensor

from goldilex.config.average import AverageParams
from goldilex.evaluation.metrics import MIN_RELIABLE_BLEU, DevScore, create_scorer
from goldilex.inference.translator import Translator
from goldilex.models.model_directory import ModelDirectory
from goldilex.models.serialization import save_model
from goldilex.models.transformer import Transformer
from goldilex.training.averaging import average_weights
from goldilex.training.checkpoints import Checkpoints
from goldilex.training.dev_loss import DevSet

LENGTH_PENALTIES = (0.0, 0.6, 1.2, 2.0, 3.0, 4.5)
INITIAL_PENALTY_INDEX = 2
# Each candidate costs one translation of this many dev lines. With fewer, sampling error decides.
MAX_LINE_COUNT = 1000
# Reference lengths vary by about 2% between samples of text, and output that is too long loses
# more BLEU than output that is too short.
MAX_LENGTH_RATIO = 0.98

type ScoreFunction = Callable[[float], DevScore]


class SelectionReport(TypedDict):
    checkpoints: int  # The number averaged; a short run may have fewer than average.last.
    dev_bits_per_byte: dict[str, float]  # Of the "average" and of the "best".
    saved: str
    length_penalty: float


def save_final_model(
    model: Transformer,
    directory: ModelDirectory,
    checkpoints: Checkpoints,
    dev_set: DevSet,
    dev_pairs: Sequence[tuple[str, str]],
    params: AverageParams,
) -> SelectionReport:
    """Write `directory` with the better candidate's weights, and the penalty that suits them."""
    steps = checkpoints.last_steps[-params.last :]
    candidates = {
        "average": average_weights(map(checkpoints.load_weights, steps)),
        "best": checkpoints.load_weights(checkpoints.best_step),
    }
    losses = {}
    for name, weights in candidates.items():
        model.load_weights(weights)
        losses[name] = round(dev_set.compute_loss(model).bits_per_byte, 6)
    names = ["best" if params.keep_better and losses["best"] < losses["average"] else "average"]
    # Once a model overfits, its dev loss rises while its translations still improve.
    if params.metric == "score" and names == ["best"]:
        names.append("average")

    sources, references = zip(*sample_evenly(dev_pairs, MAX_LINE_COUNT), strict=True)
    compute_score = create_scorer(references, directory.config.tgt)

    def save_weights(weights: Mapping[str, Tensor], length_penalty: float) -> None:
        model.load_weights(weights)
        save_model(model, directory.path)
        config = directory.config.model_copy(update={"length_penalty": length_penalty})
        replace(directory, config=config).save()

    def create_score_function(name: str) -> ScoreFunction:
        save_weights(candidates[name], 0)
        translator = Translator(directory.path, model.output_projection.device.type)
        return cache(lambda alpha: compute_score(translator.translate(sources, 4, alpha)))

    functions = {name: create_score_function(name) for name in names}
    initial_penalty = LENGTH_PENALTIES[INITIAL_PENALTY_INDEX]
    saved = max(names, key=lambda name: functions[name](initial_penalty).total)
    length_penalty = fit_length_penalty(functions[saved])
    save_weights(candidates[saved], length_penalty)
    return SelectionReport(
        checkpoints=len(steps), dev_bits_per_byte=losses, saved=saved, length_penalty=length_penalty
    )


def sample_evenly[T](items: Sequence[T], max_count: int) -> list[T]:
    count = min(len(items), max_count)
    return [items[index * len(items) // count] for index in range(count)]


def fit_length_penalty(compute_score: ScoreFunction) -> float:
    """Hill-climb over LENGTH_PENALTIES. No increase may exceed MAX_LENGTH_RATIO."""
    best = LENGTH_PENALTIES[INITIAL_PENALTY_INDEX]
    larger = LENGTH_PENALTIES[INITIAL_PENALTY_INDEX + 1 :]  # First, since output is usually short.
    for penalties in (larger, LENGTH_PENALTIES[:INITIAL_PENALTY_INDEX][::-1]):
        for penalty in penalties:
            score = compute_score(penalty)
            if score.total <= compute_score(best).total:
                break
            is_too_long = score.length_ratio > MAX_LENGTH_RATIO and score.bleu >= MIN_RELIABLE_BLEU
            if penalty > best and is_too_long:
                return best
            best = penalty
        if best in larger:
            break
    return best
