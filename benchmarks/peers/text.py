"""Tokenizing, and the statistics of ten vocabulary sizes."""

import sys
from collections import Counter
from io import BytesIO
from itertools import chain
from pathlib import Path

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from benchmarks.peers.common import PEERS, Workspace, build_params, run_command
from benchmarks.peers.timing import compare_candidates, create_timer
from benchmarks.synthetic import generate_sentences
from goldilex.analysis.survey import STUDY_SIZES, survey_sizes
from goldilex.corpus.loading import open_corpus
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.tokenization.bpe import learn_merges
from goldilex.tokenization.pretokenization import tokenize_lines
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.utils.files import write_lines
from goldilex.utils.parallel import count_usable_cores

TOKENIZE_SCRIPT = """
import sys, pathlib
from goldilex.utils.files import read_lines
from goldilex.tokenization.pretokenization import tokenize_to_files
tokenize_to_files(pathlib.Path(sys.argv[1]), read_lines(pathlib.Path(sys.argv[1])), "de")
"""

# nlcodec's fastest method: learn from word counts, and encode each distinct word once.
NLCODEC_SCRIPT = """
import sys, collections, nlcodec
words = collections.Counter(open(sys.argv[1]).read().split())
for level, size in [("char", -1), *(("bpe", int(size)) for size in sys.argv[2:])]:
    lines = [f"{word}\\t{count}" for word, count in words.items()]
    scheme = nlcodec.REGISTRY[level](nlcodec.learn_vocab(lines, level, None, size, term_freqs=True))
    counts = collections.Counter()
    for word, count in words.items():
        for piece in scheme.encode(word):
            counts[piece] += count
"""


def measure_tokenizing(workspace: Workspace) -> None:
    write_lines(text := workspace.directory / "million", generate_sentences(1_000_000, seed=3))
    moses = (
        f'sacremoses -q -l de -j {count_usable_cores()} tokenize --xml-escape < "$0" > "$0.moses"'
    )
    candidates = {
        "Goldilex": create_timer(run_command, sys.executable, "-c", TOKENIZE_SCRIPT, text),
        "sacremoses": create_timer(run_command, "sh", "-c", moses, text),
    }
    compare_candidates(
        "Tokenizing 1 million generated lines of news length: seconds",
        candidates,
        workspace.repeat_count,
    )


def measure_statistics(workspace: Workspace, corpus: Path) -> None:
    """Time the statistics of ten sizes. Every toolkit starts from tokenized text."""
    with open_corpus([corpus], ReaderOptions("en", "de")) as opened:
        pairs = [pair for source in opened.read_splits(None).train for pair in source.pairs]
    text, survey_params = (
        tokenize_lines((tgt for _, tgt in pairs), "de"),
        build_params("default", {}).survey,
    )
    lines = [" ".join(text.types[type_id].strip() for type_id in ids) for ids in text.sentences]
    write_lines(workspace.directory / "tokenized", lines)

    def run_goldilex() -> None:
        uncounted = TokenizedText(text.types, text.sentences)
        survey_sizes(uncounted, learn_merges(uncounted, survey_params.max_vocab), survey_params)

    candidates = {
        "Goldilex": create_timer(run_goldilex),
        "SentencePiece for each size": create_timer(_train_each_size, lines),
        "nlcodec": create_timer(
            run_command,
            PEERS / "nlcodec/bin/python",
            "-c",
            NLCODEC_SCRIPT,
            workspace.directory / "tokenized",
            *STUDY_SIZES,
        ),
    }
    compare_candidates(
        f"Statistics of ten sizes on {len(lines):,} lines: seconds",
        candidates,
        workspace.repeat_count,
    )


def _train_each_size(lines: list[str]) -> None:
    for model_type, size in [("char", 500), *(("bpe", size) for size in STUDY_SIZES)]:
        SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=(model := BytesIO()),
            model_type=model_type,
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            minloglevel=2,
        )
        pieces = SentencePieceProcessor(model_proto=model.getvalue()).encode(lines)
        Counter(chain.from_iterable(pieces))
