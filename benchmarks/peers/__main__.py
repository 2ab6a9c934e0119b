from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.peers import decoding, pipeline, text, training
from benchmarks.peers.common import ROOT, Workspace
from benchmarks.peers.timing import REPEAT_COUNT
from goldilex.corpus.loading import open_corpus
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.corpus.splits import write_splits

PARTS = {
    "tutorial": lambda workspace: training.measure_training(workspace, "tutorial", options.compile),
    "paper": lambda workspace: training.measure_training(workspace, "paper", options.compile),
    "pipeline": pipeline.measure_pipeline,
    "decoding": lambda workspace: decoding.measure_decoding(workspace, options.lines),
    "tokenizing": text.measure_tokenizing,
    "statistics": lambda workspace: text.measure_statistics(workspace, options.tatoeba),
}

parser = ArgumentParser(description="Time Goldilex and its peers. Run on an idle machine.")
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
parser.add_argument(
    "--repeats", type=int, default=REPEAT_COUNT, help="measurements of each candidate"
)
parser.add_argument(
    "--lines", type=int, nargs="+", default=[1000, 20_000], help="input sizes for decoding"
)
parser.add_argument(
    "--no-compile",
    dest="compile",
    action="store_false",
    help="skip Eole's torch_compile, which warms up for minutes",
)
parser.add_argument("--multi30k", type=Path, default=ROOT / "corpora/multi30k.yaml")
parser.add_argument("--tatoeba", type=Path, default=ROOT / "corpora/tatoeba-de-en.yaml")
options = parser.parse_args()

with TemporaryDirectory() as directory:
    workspace = Workspace(Path(directory), options.multi30k.resolve(), options.repeats)
    with open_corpus([workspace.corpus], ReaderOptions("en", "de")) as corpus:
        write_splits(workspace.raw_directory, corpus.read_splits(seed=1))
    for name in options.only:
        PARTS[name](workspace)
