"""Translating and scoring raw text."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from pathlib import Path
from pkgutil import resolve_name

from goldilex.config.decode import MAX_BEAM, DecodeParams
from goldilex.config.fields import Auto
from goldilex.config.loading import validate_section
from goldilex.inference.backends.protocol import SearchOptions
from goldilex.inference.batching import BatchedBackend
from goldilex.inference.line_job import LineJob
from goldilex.inference.pair_scoring import PairScorer, Translation
from goldilex.inference.segment_search import SegmentSearch
from goldilex.models.model_directory import ModelConfig, ModelDirectory
from goldilex.preprocessing.glossary import Glossary
from goldilex.utils.errors import GoldilexError

__all__ = ["CHUNK_LINE_COUNT", "Translation", "Translator", "create_search_options"]

BEAM = DecodeParams.get_defaults()["beam"]
CHUNK_LINE_COUNT = 5000  # Enough to fill batches with sentences of equal length.


class Translator:
    """Loads a model directory such as `data/model`, or an export of one.

    A list of directories is an ensemble, whose models must share their vocabularies. `device` is
    `auto`, `cpu` or `cuda`; an export always runs on the CPU. An invalid directory or a setting out
    of range raises `goldilex.GoldilexError`.
    """

    def __init__(
        self, model_dir: str | Path | list[str] | list[Path], device: str = "auto"
    ) -> None:
        paths = model_dir if isinstance(model_dir, list) else [model_dir]
        directories = [ModelDirectory.load(Path(path)) for path in paths]
        self._scorer = PairScorer(directories[0], BatchedBackend(directories, device))
        self.search = SegmentSearch(self._scorer)
        self.preprocessor = directories[0].preprocessor
        self.config = directories[0].config
        # Identifies the weights, whose checksums each config lists.
        self.checksum = f"{zlib.crc32(repr([d.config for d in directories]).encode()):08x}"

    def translate(
        self,
        lines: Iterable[str],
        beam: int = BEAM,
        length_penalty: float | Auto = "auto",
        mbr_samples: int = 0,
        glossary: Glossary | Mapping[str, str] | str | Path | None = None,
    ) -> list[str]:
        """Return one translation per line, in order. A blank line gives an empty string.

        `length_penalty="auto"` is the value saved with the model. If `mbr_samples` is positive, the
        translation with the highest expected chrF against that many samples is chosen.
        `glossary` maps source terms to the target terms that must appear, or is a file of them.
        """
        options = create_search_options(self.config, beam, length_penalty, mbr_samples)
        terms = self.load_glossary(glossary)
        return [
            ranked[0].text
            for chunk in _split_chunks(lines)
            for ranked in self._translate_chunk(chunk, 1, options, mbr_samples, terms)
        ]

    def nbest(
        self,
        lines: Iterable[str],
        n: int,
        beam: int = BEAM,
        length_penalty: float | Auto = "auto",
        mbr_samples: int = 0,
        glossary: Glossary | Mapping[str, str] | str | Path | None = None,
    ) -> list[list[Translation]]:
        """Return 1 to `n` distinct translations per line, best first. The beam is at least `n`."""
        if not 1 <= n <= MAX_BEAM:
            raise GoldilexError(f"the size of an n-best list must be from 1 to {MAX_BEAM}, not {n}")
        options = create_search_options(
            self.config, max(beam, n) if n > 1 else beam, length_penalty, mbr_samples
        )
        terms = self.load_glossary(glossary)
        results: list[list[Translation]] = []
        for chunk in _split_chunks(lines):
            # A translation has scores only if it has been ranked against alternatives.
            lists = self._translate_chunk(chunk, max(n, 2), options, mbr_samples, terms)
            # A line of several segments is scored as a whole.
            indices = [index for index, ranked in enumerate(lists) if ranked[0].score is None]
            sources, targets = [chunk[i] for i in indices], [lists[i][0].text for i in indices]
            for index, scored in zip(
                indices, self.score(sources, targets, options.alpha), strict=True
            ):
                lists[index] = [scored]
            results += (ranked[:n] for ranked in lists)
        return results

    def sample(self, lines: Iterable[str], seed: int = 1) -> list[str]:
        """Draw one translation per line. The same lines and `seed` give the same result."""
        options = SearchOptions(beam=1, alpha=0, sampling_seed=seed)
        chunks = _split_chunks(lines)
        return [ranked[0].text for c in chunks for ranked in self._translate_chunk(c, 1, options)]

    def score(
        self, sources: Iterable[str], targets: Iterable[str], length_penalty: float | Auto = "auto"
    ) -> list[Translation]:
        """Score each target as a translation of its source, as `nbest` would."""
        alpha = create_search_options(self.config, 1, length_penalty, 0).alpha
        results: list[Translation] = []
        for chunk in _split_chunks(
            zip(_reject_string(sources), _reject_string(targets), strict=True)
        ):
            lines, texts = zip(
                *(self.preprocessor.encode_pair(*pair) for pair in chunk), strict=True
            )
            scored = self._scorer.score_targets(self._scorer.encode_sources(lines), texts, alpha)
            results += (t._replace(text=pair[1]) for t, pair in zip(scored, chunk, strict=True))
        return results

    def load_glossary(
        self, glossary: Glossary | Mapping[str, str] | str | Path | None
    ) -> Glossary | None:
        """Read and index a glossary once, to pass it to many calls of `translate` or `nbest`."""
        if isinstance(glossary, str | Path):
            # An import statement would make the decode stage depend on every corpus reader.
            read_terms = resolve_name("goldilex.inference.glossary_file:read_glossary_terms")
            glossary = read_terms(Path(glossary), self.config.src, self.config.tgt)
        if not glossary:
            return None
        self.preprocessor.require_span_protection("a glossary")
        return glossary if isinstance(glossary, Glossary) else Glossary(glossary)

    def _translate_chunk(
        self,
        lines: Sequence[str],
        n: int,
        options: SearchOptions,
        mbr_samples: int = 0,
        glossary: Glossary | None = None,
    ) -> list[list[Translation]]:
        job = LineJob(self.search, lines, n, glossary)
        while not job.is_finished:
            job.advance(self.search.translate_segments(job.pending_segments, options, mbr_samples))
        return job.results


def create_search_options(
    config: ModelConfig, beam: int, length_penalty: float | Auto, mbr_samples: int
) -> SearchOptions:
    """Validate the settings, and resolve `length_penalty` for the model."""
    values = {"beam": beam, "length_penalty": length_penalty, "mbr_samples": mbr_samples}
    alpha = validate_section(DecodeParams, values).length_penalty
    return SearchOptions(beam, config.length_penalty if alpha == "auto" else alpha)


def _split_chunks[T](items: Iterable[T]) -> Iterable[tuple[T, ...]]:
    return batched(_reject_string(items), CHUNK_LINE_COUNT, strict=False)


def _reject_string[T](lines: Iterable[T]) -> Iterable[T]:
    if isinstance(lines, str):
        raise TypeError("expected a list of lines, not one string")
    return lines
