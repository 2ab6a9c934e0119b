"""Average the last checkpoints, fit the length penalty, and save a model directory."""

from goldilex.config.average import AverageParams
from goldilex.config.model import ModelShape
from goldilex.config.train import TrainParams
from goldilex.models.device import configure_runtime, select_device
from goldilex.models.model_directory import FORMAT_VERSION, ModelConfig, ModelDirectory
from goldilex.models.transformer import Transformer
from goldilex.preprocessing.preprocessor import Preprocessor
from goldilex.training.checkpoints import Checkpoints
from goldilex.training.data import TrainingData
from goldilex.training.dev_loss import DevSet
from goldilex.training.run_directories import remove_stale_runs
from goldilex.training.selection import save_final_model
from goldilex.utils.files import read_json, read_pairs, write_json
from goldilex.utils.languages import get_word_rules
from stages import DATA, GENERATED, METRICS, UNFINISHED, run


def main(train_params: TrainParams, average_params: AverageParams) -> None:
    remove_stale_runs(UNFINISHED)  # DVC now holds the outputs of training.
    configure_runtime()
    data, preprocessor = TrainingData.load(GENERATED / "bpe"), Preprocessor.load(GENERATED / "bpe")
    source, target = data.source_vocabulary, data.target_vocabulary
    config = ModelConfig(
        format_version=FORMAT_VERSION,
        src=preprocessor.src,
        tgt=preprocessor.tgt,
        src_rules=get_word_rules(preprocessor.src),
        tgt_rules=get_word_rules(preprocessor.tgt),
        length_ratio=round(len(data.train.target.ids) / len(data.train.source.ids), 4),
        longest_source=int(data.train.source.lengths.max()),
        length_penalty=0,
        shape=ModelShape(**read_json(GENERATED / "train" / "shape.json")),
        engine="torch",
        crc32={},
    )
    device = select_device(train_params.device)
    model = Transformer(config.shape, len(source), len(target), share_embeddings=data.is_joint)
    report = save_final_model(
        model.to(device),
        ModelDirectory(DATA / "model", config, source, target, preprocessor),
        Checkpoints.from_directory(GENERATED / "train"),
        DevSet(data.dev, target, device),
        list(read_pairs(GENERATED / "clean", "dev")),
        average_params,
    )
    write_json(METRICS / "average.json", report)
    losses = "average {average:.4f}, best {best:.4f}".format_map(report["dev_bits_per_byte"])
    print(f"Dev bits per byte: {losses}.")
    print(f"Saved the {report['saved']}, with a length penalty of {report['length_penalty']}.")


if __name__ == "__main__":
    run(main)
