"""Synthetic text with the sentence lengths and long-tailed word distribution of news."""

from collections.abc import Iterator

import numpy as np

LEXICON_SIZE = 6_000_000
ONSETS = "b d f g h k l m n p r s t w z sch st tr br kl".split()  # noqa: SIM905
RHYMES = "a e i o u ä ü ei au er en an in ung el or ich at es".split()  # noqa: SIM905
PUNCTUATION_PROBABILITIES = {
    "{}": 0.9,
    "{},": 0.06,
    "{}.": 0.01,
    "({})": 0.01,
    "„{}“": 0.01,
    "{}:": 0.005,
    "{}'s": 0.005,
}


def generate_lexicon(generator: np.random.Generator) -> list[str]:
    """Return words by descending frequency. Rare ones include names, compounds and numbers."""
    syllables = np.array([onset + rhyme for rhyme in RHYMES for onset in ONSETS], dtype=object)
    stems = generator.choice(syllables, 30_000) + generator.choice(
        [*syllables, *[""] * 200], 30_000
    )

    def sample_stems() -> np.ndarray:
        return stems[(len(stems) ** generator.random(LEXICON_SIZE)).astype(int) - 1]

    linkers = generator.choice(
        np.array(["", "s", "-"], dtype=object), LEXICON_SIZE, p=[0.7, 0.15, 0.15]
    )
    rare_words = (
        sample_stems()
        + linkers
        + sample_stems()
        + generator.choice([*RHYMES, ""], LEXICON_SIZE).astype(object)
    )
    words = [*syllables[:100], *stems[:8000], *rare_words][:LEXICON_SIZE]
    for rank in np.flatnonzero(generator.random(LEXICON_SIZE) < 0.3):
        words[rank] = words[rank].capitalize()
    for rank in 1000 + np.flatnonzero(generator.random(LEXICON_SIZE - 1000) < 0.04):
        words[rank] = f"{rank / 10:,}" if rank % 2 else str(rank)
    return words


def generate_sentences(count: int, seed: int) -> Iterator[str]:
    """Yield `count` sentences. Lengths do not depend on `seed`, so two seeds form a corpus."""
    generator, length_generator = np.random.default_rng(seed), np.random.default_rng(0)
    words, ranks = (
        np.array(generate_lexicon(generator), dtype=object),
        np.arange(1, LEXICON_SIZE + 1),
    )
    # Zipf's law, which steepens beyond the core vocabulary.
    cumulative_weights = np.cumsum(1 / (ranks + 1) / np.maximum(1, ranks / 20_000) ** 0.55)
    for start in range(0, count, 100_000):
        ends = np.cumsum(
            2 + length_generator.gamma(3, 7.6, min(100_000, count - start)).astype(int)
        )
        text = words[
            np.searchsorted(cumulative_weights, generator.random(ends[-1]) * cumulative_weights[-1])
        ]
        pattern_indices = generator.choice(
            len(PUNCTUATION_PROBABILITIES), len(text), p=list(PUNCTUATION_PROBABILITIES.values())
        )
        for index, pattern in list(enumerate(PUNCTUATION_PROBABILITIES))[1:]:
            text[pattern_indices == index] = list(
                map(pattern.format, text[pattern_indices == index])
            )
        for sentence in np.split(text, ends[:-1]):
            line = " ".join(sentence.tolist())
            yield f"{line[0].upper()}{line[1:]}."
