"""One system's translations of a split, and the lines that several systems have in common."""

from collections.abc import Sequence
from typing import NamedTuple

from goldilex.evaluation.metrics import resample_score
from goldilex.evaluation.significance import BootstrapScores

MIN_SHARED_LINE_COUNT = 30  # The bootstrap underestimates the variance of fewer lines.


class TranslatedSplit(NamedTuple):
    sources: list[str]
    references: list[list[str]]  # A complete list of lines for each translator.
    translations: list[str]

    def resample_score(self, metric: str, language: str) -> BootstrapScores:
        return resample_score(metric, self.translations, self.references, language)

    def select_lines(self, indices: Sequence[int]) -> TranslatedSplit:
        columns = self.sources, self.translations, *self.references
        sources, translations, *references = ([lines[i] for i in indices] for lines in columns)
        return TranslatedSplit(sources, references, translations)


def select_shared_lines(splits: Sequence[TranslatedSplit]) -> list[TranslatedSplit] | None:
    """Keep the lines whose source and references are in every split, or return None if too few."""
    rows = [list(zip(split.sources, *split.references, strict=True)) for split in splits]
    if all(other_rows == rows[0] for other_rows in rows):
        return list(splits)
    indices = [{row: index for index, row in enumerate(split_rows)} for split_rows in rows]
    shared = [row for row in indices[0] if all(row in by_row for by_row in indices)]
    if len(shared) < MIN_SHARED_LINE_COUNT:
        return None
    return [
        split.select_lines([by_row[row] for row in shared])
        for split, by_row in zip(splits, indices, strict=True)
    ]
