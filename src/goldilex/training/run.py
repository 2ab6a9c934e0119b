"""A training run, from encoded pairs to checkpoints."""

import hashlib
import logging
import math
from collections.abc import Buffer, Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import torch

from goldilex.config.model import ModelShape
from goldilex.models.device import (
    PRECISIONS,
    configure_runtime,
    convert_memory_errors,
    select_device,
    select_precision,
)
from goldilex.models.model_directory import ModelDirectory
from goldilex.models.serialization import WEIGHTS_FILE_NAME, load_model
from goldilex.models.transformer import Transformer
from goldilex.training.augmentation import BatchAugmenter
from goldilex.training.data import TrainingData
from goldilex.training.dev_loss import DevSet
from goldilex.training.distributed import open_process_group
from goldilex.training.history import History
from goldilex.training.loop import TrainingLoop
from goldilex.training.recipe import EpochSize, Recipe, RequestedRecipe, resolve_recipe
from goldilex.training.run_directories import (
    FINISHED_FILE_NAME,
    get_run_key,
    lock_run_directory,
)
from goldilex.training.sampler import BatchSampler
from goldilex.training.state import StateStore
from goldilex.training.tensorboard import CurveWriter
from goldilex.training.update import Updater
from goldilex.utils.extras import require_extra

logger = logging.getLogger(__name__)

# These do not affect which pairs an update sees, so a run resumes after they change. The weights
# that train.init_from names are compared by content.
RESUMABLE_KEYS = {"device_tokens", "launcher", "tensorboard", "init_from"}


class RunPaths(NamedTuple):
    checkpoints: Path  # Written when the run ends.
    unfinished_runs: Path  # Shared by all runs.
    tensorboard: Path  # Shared by all runs.


class TrainingResult(NamedTuple):
    summary: dict[str, object]
    history: History
    shape: ModelShape


@convert_memory_errors("lower train.device_tokens (null is no limit), and the run resumes")
def train_model(
    data: TrainingData,
    requested: RequestedRecipe,
    paths: RunPaths,
    code_hash: str,
    report_progress: Callable[[History, int], None],
) -> TrainingResult | None:
    """Every rank calls this. Only rank 0 reports its history and total steps, and gets a result."""
    configure_runtime()
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    device = select_device(requested.train.device)
    precision = select_precision(requested.train.precision, device)
    if requested.train.tensorboard:
        require_extra("tensorboard", "train.tensorboard")
    initial_directory = requested.train.initial_model_directory
    initial = load_model(ModelDirectory.load(initial_directory)) if initial_directory else None
    size = EpochSize(*map(data.sum_over_epoch, (data.word_counts, data.train.lengths)))
    recipe = resolve_recipe(requested, size, device.type, initial.shape if initial else None)
    params, model = recipe.train, _create_model(data, recipe, initial)
    weight_count = sum(parameter.numel() for parameter in model.parameters())

    with ExitStack() as stack, open_process_group(device, params) as group:
        store = curve_writer = None
        if group.rank == 0:
            settings = _collect_settings(data, recipe) | {"the code hash": code_hash}
            settings |= {"train.device": device.type, "train.precision": precision}
            directory = stack.enter_context(lock_run_directory(paths.unfinished_runs, settings))
            store = StateStore(directory, params.keep_checkpoints)
            if params.tensorboard:
                name = f"vocab-{len(data.target_vocabulary)}-{get_run_key(settings)[:6]}"
                curve_writer = stack.enter_context(closing(CurveWriter(paths.tensorboard / name)))

        lengths = data.word_counts if params.batch_unit == "words" else None
        loop = TrainingLoop(
            Updater(group, model, params, PRECISIONS[precision]),
            BatchSampler(data.train, params.batch_tokens, params.seed, data.sources, lengths),
            BatchAugmenter(recipe, data.source_vocabulary, data.target_vocabulary),
            DevSet(data.dev, data.target_vocabulary, group.device),
            store,
        )
        loop.restore_state()
        if store:
            if resolved := recipe.list_resolved_values(requested):
                logger.info("Resolved auto as %s.", ", ".join(resolved))
            hardware = device.type + f" x {group.world_size}" * (group.world_size > 1)
            logger.info(
                f"Training {weight_count:,} weights on {hardware} in {precision} for "
                f"{loop.total_steps:,} updates, in about "
                f"{_format_duration(loop.estimate_remaining_seconds())}."
            )
        for history in loop.iterate_updates():
            if store:
                report_progress(history, loop.total_steps)
            if curve_writer:
                curve_writer.write_latest_point(history)
        if not store:
            return None
        history = loop.history
        store.get_checkpoints(history).copy_files(paths.checkpoints)
        # The state stays until `average` runs, in case the disk is too full for DVC's cache.
        (store.directory / FINISHED_FILE_NAME).touch()

    summary: dict[str, object] = {
        "steps": history.step,
        "epochs": round(history.step / len(loop.sampler), 2),
        "stopped_early": history.step < loop.total_steps,
        "target_tokens": history.target_token_count,
        "weights": weight_count,
        "best_step": history.best_point.step,
        "dev_bits_per_byte": round(history.best_point.dev_bits_per_byte, 6),
        "device": device.type,
        "precision": precision,
        "threads": torch.get_num_threads(),
        **recipe._replace(
            train=params.model_copy(update={"max_steps": loop.total_steps})
        ).to_dict(),
    }
    return TrainingResult(summary, history, recipe.shape)


@convert_memory_errors("lower bpe.vocab, or the sizes under model")
def _create_model(data: TrainingData, recipe: Recipe, initial: Transformer | None) -> Transformer:
    params, sizes = recipe.train, (len(data.source_vocabulary), len(data.target_vocabulary))
    torch.manual_seed(params.seed)
    model = Transformer(
        recipe.shape, *sizes, params.dropout, params.attention_dropout, data.is_joint
    )
    if initial:
        initial_weights = initial.state_dict()
        for name, parameter in model.named_parameters():
            # An embedding has more rows if the bpe stage added reserved characters.
            parameter.detach()[: len(initial_weights[name])] = initial_weights[name]
    return model


def _format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 2 * 3600 else f"{seconds / 3600:,.0f} h"


def _collect_settings(data: TrainingData, recipe: Recipe) -> dict[str, object]:
    shape, params = recipe.shape, recipe.train
    arrays = [array for side in (*data.train, *data.dev) for array in (side.ids, side.offsets)]
    vocabularies = data.source_vocabulary.model, data.target_vocabulary.model
    settings: dict[str, object] = {
        **{f"model.{key}": value for key, value in shape},
        **{f"train.{key}": value for key, value in params if key not in RESUMABLE_KEYS},
        "bpe.joint": data.is_joint,
        "bpe.dropout": recipe.bpe_dropout,
        "the source weights": [source.weight for source in data.sources],
        "the vocabulary size": len(data.target_vocabulary),
        "the data hash": _hash_buffers([*(array.data for array in arrays), *vocabularies]),
    }
    directory = params.initial_model_directory
    weights_hash = directory and _hash_buffers([(directory / WEIGHTS_FILE_NAME).read_bytes()])
    return settings | {"the hash of train.init_from": weights_hash}


def _hash_buffers(buffers: Iterable[Buffer]) -> str:
    digest = hashlib.sha256()
    for buffer in buffers:
        digest.update(buffer)
    return digest.hexdigest()[:16]
