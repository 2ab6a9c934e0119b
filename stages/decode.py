"""Translate dev, test and the named test sets with the saved model."""

from goldilex.config.decode import DecodeParams
from goldilex.config.train import TrainParams
from goldilex.corpus.splits import read_evaluation_sets
from goldilex.inference.translator import Translator
from goldilex.models.device import configure_runtime
from goldilex.utils.files import write_lines
from stages import DATA, GENERATED, run


def main(train_params: TrainParams, decode_params: DecodeParams) -> None:
    configure_runtime()
    translator = Translator(DATA / "model", train_params.device)
    sets = read_evaluation_sets(GENERATED / "clean")
    # The test set is the union of the named ones, so most lines would otherwise occur twice.
    lines = list(dict.fromkeys(line for sources, _ in sets.values() for line in sources))
    outputs = translator.translate(lines, **decode_params.model_dump())
    translations = dict(zip(lines, outputs, strict=True))
    for name, (sources, _) in sets.items():
        write_lines(GENERATED / "decode" / f"{name}.hyp", map(translations.__getitem__, sources))
        print(f"{name}: translated {len(sources):,} lines")


if __name__ == "__main__":
    run(main)
