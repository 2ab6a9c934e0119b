"""All of params.yaml, and the constraints between its sections."""

from pathlib import Path
from typing import NamedTuple

from goldilex.config.average import AverageParams
from goldilex.config.bpe import BpeParams
from goldilex.config.clean import CleanParams
from goldilex.config.corpus import CorpusParams
from goldilex.config.decode import DecodeParams
from goldilex.config.loading import PARAMS_PATH, read_yaml, validate_section
from goldilex.config.model import ModelParams
from goldilex.config.survey import SurveyParams
from goldilex.config.train import TrainParams
from goldilex.utils.errors import GoldilexError
from goldilex.utils.languages import require_bleu_tokenizer


class Params(NamedTuple):
    corpus: CorpusParams
    clean: CleanParams
    survey: SurveyParams
    bpe: BpeParams
    model: ModelParams
    train: TrainParams
    average: AverageParams
    decode: DecodeParams


SECTION_TYPES = Params.__annotations__


def load_params(path: Path = PARAMS_PATH) -> Params:
    return validate_params(read_yaml(path))


def validate_params(document: object) -> Params:
    section_names = ", ".join(SECTION_TYPES)
    if not isinstance(document, dict):
        raise GoldilexError(f"params.yaml must have the sections {section_names}")
    for name in document.keys() - SECTION_TYPES.keys():
        raise GoldilexError(f"{name} is not a parameter; allowed here: {section_names}")
    params = Params(
        *(validate_section(schema, document.get(name)) for name, schema in SECTION_TYPES.items())
    )
    max_vocab = params.survey.max_vocab
    for key, size in {"vocab": params.bpe.vocab, "src_vocab": params.bpe.src_vocab}.items():
        if isinstance(size, int) and size > max_vocab:
            raise GoldilexError(
                f"bpe.{key} must be at most survey.max_vocab ({max_vocab}), not {size}"
            )
    if params.average.last > params.train.keep_checkpoints:
        raise GoldilexError(
            f"average.last must be at most train.keep_checkpoints "
            f"({params.train.keep_checkpoints}), not {params.average.last}"
        )
    require_bleu_tokenizer(params.corpus.tgt)
    return params
