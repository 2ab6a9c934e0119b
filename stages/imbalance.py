"""bpe, tokenize -> metrics/imbalance.json, metrics/rank_frequency.png"""

from goldilex.analysis.imbalance import compute_imbalance, sort_nonzero_counts
from goldilex.analysis.token_counts import count_classes
from goldilex.reporting.plots import plot_rank_frequency
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.tokenization.vocabulary import Vocabulary
from goldilex.utils.files import write_json
from stages import GENERATED, METRICS, run


def main() -> None:
    text = TokenizedText.load(GENERATED / "tokenize" / "train.tgt")
    counts = count_classes(text, Vocabulary.load(GENERATED / "bpe" / "tgt.model"))
    imbalance = compute_imbalance(counts)
    write_json(METRICS / "imbalance.json", imbalance)
    plot_rank_frequency(
        sort_nonzero_counts(counts).tolist(), imbalance["F95"], METRICS / "rank_frequency.png"
    )
    print(
        "{classes} of {vocab} pieces occur: D {D:.3f}, F95 {F95}, mu {mu:.1f}".format(**imbalance)
    )


if __name__ == "__main__":
    run(main)
