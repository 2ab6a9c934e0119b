"""Translating segments under their constraints, with any backend."""

from collections.abc import Sequence

from goldilex.inference.backends.protocol import SearchOptions
from goldilex.inference.mbr import rank_by_expected_chrf
from goldilex.inference.pair_scoring import PairScorer, Translation
from goldilex.inference.ranking import Beam, BeamRanker
from goldilex.preprocessing.segment import SLOT, Segment
from goldilex.preprocessing.segmentation import get_split_threshold, split_long_sequence
from goldilex.tokenization.sequences import Sequences
from goldilex.tokenization.special_ids import MARK_PATTERN


class SegmentSearch:
    def __init__(self, scorer: PairScorer) -> None:
        self.scorer, self.directory, self._ranker = scorer, scorer.directory, BeamRanker(scorer)
        pieces = self.directory.source_vocabulary.get_piece_texts()
        self._is_word_start = [text.startswith(" ") for text in pieces]

    def split_long_segments(self, segments: Sequence[Segment]) -> list[list[Segment]]:
        """Return each segment's parts. Only one far longer than any in training has several."""
        max_length = self.directory.config.longest_source
        vocabulary = self.directory.source_vocabulary
        parts = [[segment] for segment in segments]
        threshold = get_split_threshold(max_length)  # No piece is shorter than one character.
        indices = [n for n, segment in enumerate(segments) if len(segment.model_input) >= threshold]
        encoded = self.scorer.encode_sources([segments[n].model_input for n in indices])
        for index, ids in zip(indices, encoded, strict=True):
            groups = list(split_long_sequence(ids, max_length, self._is_word_start.__getitem__))
            if len(groups) > 1:
                segment = segments[index]
                texts = (MARK_PATTERN.sub(SLOT, vocabulary.decode(group)) for group in groups)
                parts[index] = segment.split_into(
                    text.removeprefix(f" {segment.tag_character}")
                    if segment.tag_character
                    else text
                    for text in texts
                )
        return parts

    def translate_segments(
        self, segments: Sequence[Segment], options: SearchOptions, mbr_samples: int = 0
    ) -> list[list[Translation]]:
        """Return each segment's distinct translations, with marks, best first.

        Alternatives come from a second, unpruned search, so they never change the best translation.
        """
        sources = self.scorer.encode_sources([segment.model_input for segment in segments])
        beams = [Beam(segment, ids, []) for segment, ids in zip(segments, sources, strict=True)]
        if mbr_samples:
            return self._rank_by_sampling(self._fill_beams(beams, options), options, mbr_samples)
        beams = self._fill_beams(beams, options._replace(is_pruned=True))
        texts = self._ranker.select_best_texts(beams, options.alpha)
        results = [[Translation(text, None, None)] for text in texts]
        indices = [index for index, segment in enumerate(segments) if segment.needs_alternatives]
        beams, texts = [beams[index] for index in indices], [texts[index] for index in indices]
        if self.scorer.backend.can_prune:
            beams = self._fill_beams(beams, options)
        groups = self._ranker.rank_alternatives(beams, texts, options.alpha)
        for index, ranked in zip(indices, groups, strict=True):
            results[index] = ranked[: options.beam]
        return results

    def _fill_beams(self, beams: list[Beam], options: SearchOptions) -> list[Beam]:
        sources = Sequences.from_lists(beam.source_ids for beam in beams)
        groups = self.scorer.backend.generate_hypotheses(sources, options)
        return [beam._replace(hypotheses=group) for beam, group in zip(beams, groups, strict=True)]

    def _rank_by_sampling(
        self, beams: list[Beam], options: SearchOptions, sample_count: int
    ) -> list[list[Translation]]:
        sampling = SearchOptions(beam=1, alpha=0, sampling_seed=0)
        drawn = iter(self._fill_beams([b for b in beams for _ in range(sample_count)], sampling))
        samples = [[next(drawn).hypotheses[0] for _ in range(sample_count)] for _ in beams]
        pools = [
            beam._replace(hypotheses=beam.hypotheses + group)
            for beam, group in zip(beams, samples, strict=True)
        ]
        ranked = self._ranker.rank_beams(pools, options.alpha)
        return [
            rank_by_expected_chrf(translations, list(map(self._ranker.decode_hypothesis, group)))
            for translations, group in zip(ranked, samples, strict=True)
        ]
