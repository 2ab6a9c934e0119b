"""Turning hypotheses into translations that satisfy their segment's constraints.

The backend's search is unconstrained, since a trained model rarely breaks a constraint. Its
hypotheses are then repaired, and the model ranks the repairs by scoring them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from goldilex.inference.backends.protocol import Hypothesis
from goldilex.inference.pair_scoring import PairScorer, Translation
from goldilex.preprocessing import constraints
from goldilex.preprocessing.segment import Segment
from goldilex.tokenization.sequences import Sequences
from goldilex.utils.text import normalize_text


class Beam(NamedTuple):
    segment: Segment
    source_ids: list[int]
    hypotheses: list[Hypothesis]  # Best first.


class BeamRanker:
    def __init__(self, scorer: PairScorer) -> None:
        self._scorer = scorer

    def decode_hypothesis(self, hypothesis: Hypothesis) -> str:
        return normalize_text(self._scorer.directory.target_vocabulary.decode(hypothesis.ids))

    def select_best_texts(self, beams: Sequence[Beam], alpha: float) -> list[str]:
        """Take each beam's first hypothesis. Only if that needs a repair is the beam ranked."""
        texts = [self.decode_hypothesis(beam.hypotheses[0]) for beam in beams]
        invalid = {
            index: beam
            for index, (text, beam) in enumerate(zip(texts, beams, strict=True))
            if self._repair_text(text, beam.segment) != text or not beam.segment.is_complete(text)
        }
        for index, ranked in zip(invalid, self.rank_beams([*invalid.values()], alpha), strict=True):
            texts[index] = ranked[0].text
        return texts

    def rank_alternatives(
        self, beams: Sequence[Beam], best_texts: Sequence[str], alpha: float
    ) -> list[list[Translation]]:
        """Return each of `best_texts`, followed by its beam's translations that score lower."""
        candidates = [
            {text: beam.hypotheses[0]} | self._repair_hypotheses(beam)
            for text, beam in zip(best_texts, beams, strict=True)
        ]
        groups = self._rank_candidates(beams, candidates, alpha)
        return [
            ranked[[translation.text for translation in ranked].index(text) :]
            for text, ranked in zip(best_texts, groups, strict=True)
        ]

    def rank_beams(self, beams: Sequence[Beam], alpha: float) -> list[list[Translation]]:
        """Return each beam's complete hypotheses, or else its best one with the marks inserted."""

        def repair_best(beam: Beam) -> dict[str, Hypothesis]:
            best = beam.hypotheses[0]
            return {self._repair_text(self.decode_hypothesis(best), beam.segment): best}

        candidates = [self._repair_hypotheses(beam) or repair_best(beam) for beam in beams]
        ranked = self._rank_candidates(beams, candidates, alpha)
        # Each round inserts one missing mark into each incomplete segment, where it scores best.
        indices = list(range(len(beams)))
        while insertions := {
            n: texts
            for n in indices
            if (texts := constraints.insert_missing_mark(ranked[n][0].text, beams[n].segment))
        }:
            indices = list(insertions)
            sources = Sequences.from_lists(beams[index].source_ids for index in indices)
            groups = self._scorer.rank_targets(sources, list(insertions.values()), alpha)
            for index, group in zip(indices, groups, strict=True):
                ranked[index] = group[:1]
        return ranked

    def _rank_candidates(
        self, beams: Sequence[Beam], candidates: list[dict[str, Hypothesis]], alpha: float
    ) -> list[list[Translation]]:
        if not beams:
            return []  # Loading the target language's word rules takes time.
        sources = Sequences.from_lists(beam.source_ids for beam in beams)
        hypotheses = [hypothesis for group in candidates for hypothesis in group.values()]
        return self._scorer.rank_targets(sources, list(map(list, candidates)), alpha, hypotheses)

    def _repair_hypotheses(self, beam: Beam) -> dict[str, Hypothesis]:
        """Return the hypotheses that have every mark, by their repaired text."""
        repaired: dict[str, Hypothesis] = {}
        for hypothesis in beam.hypotheses:
            text = self._repair_text(self.decode_hypothesis(hypothesis), beam.segment)
            if beam.segment.is_complete(text):
                repaired.setdefault(text, hypothesis)
        return repaired

    def _repair_text(self, text: str, segment: Segment) -> str:
        if self._scorer.directory.preprocessor.protects_spans:
            text = normalize_text(constraints.remove_invented_spans(text, segment))
        return constraints.order_marks(constraints.remove_loops(text, segment.model_input), segment)
