"""Train the Transformer on the encoded pairs, and write its checkpoints and loss curves."""

import sys
from contextlib import closing
from typing import Any

from tqdm import tqdm

from goldilex.config.bpe import BpeParams
from goldilex.config.model import ModelParams
from goldilex.config.train import TrainParams
from goldilex.training.data import TrainingData
from goldilex.training.history import History
from goldilex.training.recipe import RequestedRecipe
from goldilex.training.run import RunPaths, train_model
from goldilex.utils.files import write_csv, write_json
from stages import GENERATED, METRICS, PROJECT, UNFINISHED, get_code_hash, run

BAR_FORMAT = "{percentage:3.0f}% |{bar:20}| {n}/{total} updates, {remaining} left{postfix}"


class ProgressBar:
    """Starts at the first report, so its rate excludes start-up and resumed updates."""

    def __init__(self) -> None:
        self.bar: tqdm[Any] | None = None

    def report_progress(self, history: History, total_steps: int) -> None:
        if self.bar is None:
            self.initial_token_count = history.target_token_count
            self.bar = tqdm(
                initial=history.step,
                total=total_steps,
                bar_format=BAR_FORMAT,
                mininterval=0.5 if sys.stderr.isatty() else 20,  # A log file keeps every redraw.
                miniters=1,
                smoothing=0,
            )
            return
        token_count = history.target_token_count - self.initial_token_count
        status = f"{token_count / self.bar.format_dict['elapsed']:,.0f} tokens/s"
        if history.curve:
            status += f", dev {history.curve[-1].dev_bits_per_byte:.3f} bits/byte"
        self.bar.set_postfix_str(status, refresh=False)
        self.bar.update(history.step - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()


def main(bpe_params: BpeParams, model_params: ModelParams, train_params: TrainParams) -> None:
    data = TrainingData.load(GENERATED / "bpe")
    requested = RequestedRecipe(model_params, train_params, bpe_params.dropout)
    paths = RunPaths(GENERATED / "train", UNFINISHED, PROJECT / "data/tensorboard")
    with closing(ProgressBar()) as bar:
        result = train_model(data, requested, paths, get_code_hash("train"), bar.report_progress)
    if result:
        write_json(METRICS / "train.json", result.summary)
        write_json(GENERATED / "train" / "shape.json", dict(result.shape))
        write_json(GENERATED / "train" / "rates.json", result.history.learning_rates)
        write_csv(METRICS / "curves.csv", [point._asdict() for point in result.history.curve])


if __name__ == "__main__":
    run(main)
