"""Tokens and BLEU's tokeniser follow the script."""

import polars as pl
import pytest
import sacrebleu

from seqkit.data.encoders.writing_systems import are_characters, has_spaces
from seqkit.tasks.seq2seq.metrics import score_translations

CHINESE = "请在 Linux 上安装最新版本的驱动程序并重新启动电脑。"
JAPANESE = "わたしは 2019 年に東京へ引っ越して、にほんごをならいました。"
THAI = "วันนี้อากาศดีมาก เราไปเดินเล่นที่สวนกันเถอะ"


@pytest.mark.parametrize(
    ("texts", "tokens"),
    [
        ([CHINESE], "characters"),
        ([JAPANESE], "characters"),
        ([THAI], "characters"),
        ([CHINESE, "all went well", "it did not"], "characters"),
        (["ACGTTGCA"], "characters"),
        (["Anna", "Olivia", "Mary Ann", "Zoe"], "characters"),
        (["오늘 날씨가 정말 좋네요"], "words"),
        (["आज मौसम बहुत अच्छा है"], "words"),
        (["we flew to 北京 last spring"], "words"),
    ],
)
def test_tokens_are_chosen_by_script(prepared, texts, tokens):
    train = {"text": texts * 20, "y": ["a", "b"] * 10 * len(texts)}
    assert prepared("classification", train, target="y", validation=0, test=0).recipe.data.tokens == tokens


@pytest.mark.parametrize(("true", "tokenizer"), [(CHINESE, "zh"), (JAPANESE, "char"), (THAI, "char")])
@pytest.mark.parametrize("words", [False, True])
def test_bleu_of_an_unspaced_script_is_sacrebleus_whatever_the_tokens(true, tokenizer, words):
    written = true[:-3] + true[-1]
    expected = sacrebleu.corpus_bleu([written], [[true]], tokenize=tokenizer).score
    assert not has_spaces(pl.Series([true]))
    assert score_translations([written], [[true]], words=words).metrics["bleu"] == pytest.approx(expected)
    assert expected > 80


def test_chinese_is_tagged_by_character_despite_a_few_longer_tokens():
    assert are_characters(pl.Series(["2019", *"年他搬到了上海"]))
    assert not are_characters(pl.Series(["他", "搬到", "了", "上海"]))
