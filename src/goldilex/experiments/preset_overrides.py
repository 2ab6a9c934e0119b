"""Applying a preset to two revisions without hiding the parameters that differ between them."""

from typing import Any

# Within a group, the preset's value for one would cancel or contradict a change to another.
COUPLED_PARAMS = (
    {"train.epochs", "train.max_steps"},
    {"model.width", "model.heads"},
    {"average.last", "train.keep_checkpoints"},
    {"bpe.vocab", "survey.max_vocab", "survey.min_count", "survey.min_share"},
)


def find_preserved_params(base: dict[str, Any], head: dict[str, Any]) -> set[str]:
    """Return the parameters that differ, and those coupled to them."""
    changed = {name for name in base.keys() & head.keys() if base[name] != head[name]}
    return changed.union(*(group for group in COUPLED_PARAMS if group & changed))
