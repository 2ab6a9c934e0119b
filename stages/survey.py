"""Learn each side's merges, measure every candidate size, and advise one."""

from goldilex.analysis.advice import advise_vocabulary_size, format_advice, survey_sides
from goldilex.config.bpe import BpeParams
from goldilex.config.survey import SurveyParams
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.utils.files import write_csv, write_json
from stages import GENERATED, METRICS, SIDES, run


def main(survey_params: SurveyParams, bpe_params: BpeParams) -> None:
    texts = [TokenizedText.load(GENERATED / "tokenize" / f"train.{side}") for side in SIDES]
    source, target = survey_sides(texts[0], texts[1], survey_params, bpe_params.joint)
    for side, survey in zip(SIDES, (source, target), strict=True):
        survey.merges.save(GENERATED / "survey" / f"{side}.model")

    advice = advise_vocabulary_size(source, target, survey_params)
    write_json(GENERATED / "survey" / "advice.json", advice)
    write_csv(METRICS / "survey.csv", advice["sizes"])
    print(format_advice(advice))


if __name__ == "__main__":
    run(main)
