import pytest

from goldilex.evaluation.metrics import compute_metrics
from goldilex.utils.languages import get_base_language, is_same_language


@pytest.mark.parametrize(("code", "base"), [("deu", "de"), ("pt-BR", "pt"), ("no", "no")])
def test_get_base_language(code, base):
    assert get_base_language(code) == base


@pytest.mark.parametrize(
    "codes", ["ko_KR ko", "EN-us eng", "nb no", "zh-Hans zh", "cmn zh-CN", "zh-TW zh-Hant"]
)
def test_equivalent_codes_match(codes):
    assert is_same_language(*codes.split())


@pytest.mark.parametrize("codes", ["pt-PT pt-BR", "zh-Hant zh", "nn nb", "da no", "hello en"])
def test_different_languages_do_not_match(codes):
    assert not is_same_language(*codes.split())


@pytest.mark.parametrize(
    ("lang", "tokenizer"),
    [("hi", "13a"), ("kor", "ko-mecab"), ("zh-TW", "zh"), ("ja", "ja-mecab"), ("tha", "char")],
)
def test_bleu_tokenizer_depends_on_language(lang, tokenizer):
    assert f"tok:{tokenizer}" in compute_metrics(["a"], [["a"]], ["a"], lang)["bleu_signature"]
