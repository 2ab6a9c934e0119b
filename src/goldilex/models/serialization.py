"""The weights in a model directory."""

from collections.abc import Mapping
from pathlib import Path

from safetensors.torch import load_file, save
from torch import Tensor

from goldilex.config.model import ModelShape
from goldilex.models.model_directory import CONFIG_FILE_NAME, ModelDirectory, convert_load_errors
from goldilex.models.transformer import Transformer
from goldilex.utils.errors import GoldilexError

WEIGHTS_FILE_NAME = "model.safetensors"


def save_model(model: Transformer, directory: Path) -> None:
    # A shared embedding is written under both names, so that readers need no special case.
    weights = {name: weight.clone() for name, weight in model.state_dict().items()}
    directory.mkdir(parents=True, exist_ok=True)
    (directory / WEIGHTS_FILE_NAME).write_bytes(save(weights))


def load_model(directory: ModelDirectory) -> Transformer:
    if directory.config.engine != "torch":
        raise GoldilexError(f"{directory.path} is an export; give the model that it was made from")
    with convert_load_errors(directory.path):
        weights, shape = load_file(directory.path / WEIGHTS_FILE_NAME), directory.config.shape
        _validate_shape(shape, weights)
        model = Transformer(
            shape, len(directory.source_vocabulary), len(directory.target_vocabulary)
        )
        model.load_state_dict(weights)
    return model.eval()


def _validate_shape(shape: ModelShape, weights: Mapping[str, Tensor]) -> None:
    """Compare before allocating: a wrong size in config.json could exhaust the memory."""
    feed_forward, width = weights["encoder.0.feed_forward.widen.weight"].shape
    actual_sizes = {"width": width, "feed_forward": feed_forward} | {
        f"{stack}_layers": len({n.split(".")[1] for n in weights if n.startswith(f"{stack}.")})
        for stack in ("encoder", "decoder")
    }
    for name, actual in actual_sizes.items():
        if (declared := getattr(shape, name)) != actual:
            raise ValueError(
                f"{CONFIG_FILE_NAME} has shape.{name} {declared}, but the weights have {actual}"
            )
