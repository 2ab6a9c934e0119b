"""The runs that make up a sweep."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Self

from goldilex.analysis.advice import Advice
from goldilex.config.editing import apply_overrides, parse_override
from goldilex.config.params import validate_params
from goldilex.project.checks import PATH_PARAMS, check_input_paths
from goldilex.reporting.comparison import VOCAB
from goldilex.utils.errors import GoldilexError

SEED, CORPUS_SIZE, BATCH_UNIT = "train.seed", "corpus.size", "train.batch_unit"
VOCABULARY_PREFIXES = (VOCAB, "bpe.src_vocab", "bpe.joint", "survey.")
# A comma may be part of these values, so only a repeated -S gives them several.
TEXT_PARAMS = (*PATH_PARAMS, "train.launcher", "corpus.src_column", "corpus.tgt_column")
MAX_RUN_COUNT = 1000

Size = int | str
Axes = dict[str, list[Any]]  # Each parameter's values.
Values = tuple[tuple[str, Any], ...]  # One value for each axis, in a hashable form.


class GridPoint(NamedTuple):
    corpus_values: Values  # Points are compared only if these are equal.
    values: Values
    seed: int

    def get_overrides(self) -> dict[str, Any]:
        return dict(self.values + self.corpus_values) | {SEED: self.seed}


@dataclass(frozen=True)
class Grid:
    constants: dict[str, Any]
    corpus_axes: Axes
    axes: Axes  # An empty list of sizes stands for those around the advice.
    seeds: list[int]

    @classmethod
    def parse_arguments(
        cls,
        document: Any,
        sizes: Sequence[Size],
        assignments: Iterable[str],
        seeds: Sequence[int] = (),
        pair_counts: Sequence[int | str] = (),
    ) -> Self:
        """Build the grid for `document`, a params.yaml, and validate every point of it."""
        values = _parse_assignments(assignments)
        sizes, seeds = [*sizes, *values.pop(VOCAB, ())], [*seeds, *values.pop(SEED, ())]
        corpus_axes: Axes = {}
        if pair_counts:
            counts = (*pair_counts, *values.pop(CORPUS_SIZE, ()))
            corpus_axes[CORPUS_SIZE] = _deduplicate(None if n == "all" else n for n in counts)
        constants = {name: options[0] for name, options in values.items() if len(options) == 1}
        axes: Axes = {}
        if sizes or constants.keys() == values.keys():
            axes[VOCAB] = _deduplicate(sizes)
        for name in filter(lambda name: name not in constants, values):
            # Such a parameter can change the dev set, and scores on different text do not compare.
            is_corpus_axis = name.startswith("corpus.") and name != CORPUS_SIZE
            (corpus_axes if is_corpus_axis else axes)[name] = values[name]

        document = apply_overrides(document, constants | dict.fromkeys({VOCAB} & {*axes}, "auto"))
        grid = cls(constants, corpus_axes, axes, _deduplicate(seeds))
        grid._validate_points(document)
        train = validate_params(document).train
        is_automatic = train.batch_unit == "auto" and train.batch_tokens == "auto"
        counts_words = train.batch_unit == "words" or (
            is_automatic and "train.batch_tokens" not in axes
        )
        if grid._varies_vocabulary() and not (counts_words or BATCH_UNIT in values):
            constants[BATCH_UNIT] = "words"  # Then no update depends on the vocabulary.
        return cls(constants, corpus_axes, axes, grid.seeds or [train.seed])

    def list_points(self, corpus_values: Values, sizes: list[Size]) -> list[GridPoint]:
        axes = self.axes | ({VOCAB: sizes} if VOCAB in self.axes else {})
        combinations = product(self.seeds, list_combinations(axes))
        return [GridPoint(corpus_values, values, seed) for seed, values in combinations]

    def format_label(self, point: GridPoint) -> str:
        """Return a name that is valid for a file and for a Git ref."""
        has_seed = self.seeds != [point.seed]
        return format_label(point.values + point.corpus_values + ((SEED, point.seed),) * has_seed)

    def _varies_vocabulary(self) -> bool:
        return any(name.startswith(VOCABULARY_PREFIXES) for name in self.axes)

    def _validate_points(self, document: Any) -> None:
        axes = self.corpus_axes | self.axes | {SEED: self.seeds}
        combinations = list_combinations({name: axes[name] for name in axes if axes[name]})
        if len(combinations) > MAX_RUN_COUNT:
            raise GoldilexError(f"the grid has over {MAX_RUN_COUNT:,} runs; give fewer values")
        for values in combinations:
            check_input_paths(params := validate_params(apply_overrides(document, dict(values))))
            if params.train.initial_model_directory and self._varies_vocabulary():
                raise GoldilexError(
                    "train.init_from fixes the vocabulary; sweep another parameter, as in "
                    "-S train.epochs=1,3"
                )


def list_combinations(axes: Mapping[str, Sequence[Any]]) -> list[Values]:
    return [tuple(zip(axes, values, strict=True)) for values in product(*axes.values())]


def format_label(values: Values) -> str:
    parts = []
    for name, value in values:
        if name == CORPUS_SIZE and value is None:
            continue
        text = str(value).lower() if value is None or isinstance(value, bool) else str(value)
        if not re.fullmatch(r"[\w-]{1,20}(\.\d+)?", text, re.ASCII):
            text = f"{zlib.crc32(text.encode()):08x}"
        parts += ["pairs" if name == CORPUS_SIZE else name.partition(".")[2], text]
    return "-".join(parts) or "all"


def get_default_sizes(advice: Advice) -> list[Size]:
    """Return sizes from a quarter of the advice to four times it, within the corpus's limits."""
    sizes = (advice["vocab"] * factor // 4 for factor in (1, 2, 4, 8, 16))
    return [
        min(size, max(advice["largest"], advice["vocab"]))
        for size in sizes
        if size >= advice["smallest"]
    ]


def deduplicate_sizes(sizes: list[Size], advice: Advice) -> list[Size]:
    """Keep one size for each target vocabulary. The largest is first, as it trains longest."""
    by_piece_count: dict[int, Size] = {}
    for size in sizes:
        by_piece_count.setdefault(_count_pieces(size, advice), size)
    return [by_piece_count[count] for count in sorted(by_piece_count, reverse=True)]


def select_extension(sizes: list[Size], leading_size: Size, advice: Advice) -> int | None:
    """Return twice or half `leading_size` if it is at an edge of `sizes` and the corpus allows."""
    counts, count = [_count_pieces(s, advice) for s in sizes], _count_pieces(leading_size, advice)
    if len(counts) > 1 and max(counts) == count < advice["largest"]:
        size = min(2 * count, advice["largest"])
    elif len(counts) > 1 and min(counts) == count:
        size = count // 2
    else:
        return None
    return size if size >= advice["smallest"] else None


def _count_pieces(size: Size, advice: Advice) -> int:
    aliases: dict[Size, int] = {"auto": advice["vocab"], "char": advice["sizes"][0]["vocab"]}
    return min(aliases.get(size) or int(size), advice["largest"])


def _parse_assignments(assignments: Iterable[str]) -> Axes:
    """Collect the values of each `NAME=VALUE,VALUE`, also over repetitions of a name."""
    values = defaultdict(list)
    for assignment in assignments:
        name, value = parse_override(assignment)
        text = assignment.partition("=")[2]
        if name in TEXT_PARAMS or text.startswith((*"'\"[{",)):
            values[name].append(value)
        elif "" in (items := [item.strip() for item in text.split(",")]) and "," in text:
            raise GoldilexError(f"-S {assignment} has an empty value")
        elif re.fullmatch(r"\d+(,0\d\d)+", text):
            raise GoldilexError(f"-S {assignment}: a comma separates values, not thousands")
        else:
            values[name] += [parse_override(f"{name}={item}")[1] for item in items]
    return {name: _deduplicate(options) for name, options in values.items()}


def _deduplicate[T](items: Iterable[T]) -> list[T]:
    """By `repr`, since the items are not validated yet and may be unhashable."""
    return list({repr(item): item for item in items}.values())
