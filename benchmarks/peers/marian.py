"""Training with Marian through pymarian, which does not support bf16."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.peers.common import PEERS, SIDES, EncodedCorpus, watch_output
from goldilex.config.params import Params
from goldilex.utils.parallel import count_usable_cores

TRAIN = "import sys, pymarian; pymarian.Trainer(sys.argv[1]).train()"


def watch_progress(
    pieces: EncodedCorpus, params: Params, directory: Path
) -> Iterator[tuple[float, float]]:
    shape, train, threads = params.model, params.train, count_usable_cores()
    options = f"""
        --type transformer --cpu-threads {threads} --sync-sgd --workspace 3000 --model model.npz
        --train-sets {" ".join(str(pieces.directory / f"train.{side}") for side in SIDES)}
        --vocabs src.yml tgt.yml --tied-embeddings --dim-emb {shape.width}
        --enc-depth {shape.encoder_layers} --dec-depth {shape.decoder_layers}
        --transformer-heads {shape.heads} --transformer-dim-ffn {shape.feed_forward}
        --transformer-ffn-activation {shape.activation} --transformer-preprocess n
        --transformer-postprocess da --transformer-postprocess-top n
        --transformer-dropout {train.dropout} --label-smoothing {train.label_smoothing}
        --transformer-dropout-attention {train.attention_dropout}
        --mini-batch-words {train.batch_tokens} --maxi-batch 1000 --clip-norm 0
        --disp-freq 2 --cost-type ce-mean-words
    """
    command: list[object] = [PEERS / "marian/bin/python", "-c", TRAIN, " ".join(options.split())]
    tokens = 0.0
    for time, match in watch_output(command, r"Time ([\d.]+)s : ([\d.]+) words/s", directory):
        yield time, (tokens := tokens + float(match[1]) * float(match[2]))
