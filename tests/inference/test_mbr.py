from goldilex.inference.mbr import rank_by_expected_chrf
from goldilex.inference.pair_scoring import Translation


def test_the_consensus_of_the_samples_ranks_first():
    samples = ["ein roter Hund", "ein roter Ball", "der rote Hund"]
    candidates = [Translation(text, 0, 0) for text in ["", "Katze", "ein roter Hund"]]
    ranked = rank_by_expected_chrf(candidates, samples)
    assert [translation.text for translation in ranked] == ["ein roter Hund", "Katze", ""]
