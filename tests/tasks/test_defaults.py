"""The five rules that always hold."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import seqkit
from seqkit.recipe.loading import load_recipe
from seqkit.workflows.scoring import verdict
from seqkit.workflows.train.prepare import prepare


def assert_close(left, right):
    assert_frame_equal(left, right, check_dtypes=False, rel_tol=1e-4, abs_tol=1e-5)


def test_other_test_rows_change_nothing_that_is_fitted_or_trained(task, trained, toy, train):
    run, other = trained(task)[0], train(toy(task, other_test=True).recipe)
    assert other.evaluate()["metrics"] != run.evaluate()["metrics"]
    assert (other.path / "model.onnx").read_bytes() == (run.path / "model.onnx").read_bytes()
    fitted = [json.loads((each.path / "run.json").read_bytes())["fitted"] for each in (run, other)]
    assert fitted[0] == fitted[1]
    np.testing.assert_equal(*(dict(np.load(each.path / "baseline.npz")) for each in (run, other)))


@pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")
def test_other_test_rows_change_no_default(task, toy):
    def defaults(problem):
        data = {key: value for key, value in problem.keys()["data"].items() if key != "window"}
        recipe = prepare(load_recipe({"task": task, "data": data}).recipe).recipe
        return recipe.model_dump(exclude={"data": {"train", "test"}})

    assert defaults(toy(task)) == defaults(toy(task, other_test=True))


def test_a_text_gets_the_same_answer_alone_as_in_any_batch(trained):
    run, _ = trained("reviews")
    texts = ["awful", "the plot was so superb", "the film was " * 40, "so very"]
    alone = pl.concat(run.predict(text=text) for text in texts)
    assert_close(run.predict(texts), alone)
    assert_close(run.predict(texts * 333).tail(4), alone)


@pytest.mark.parametrize(
    ("name", "column", "one"), [("classification", "case", "s7"), ("forecasting", "shop", "east")]
)
def test_an_answer_depends_neither_on_other_ids_nor_on_the_order_of_columns(name, column, one, trained):
    run, toy = trained(name)
    rows, chosen = pl.read_csv(toy.data), pl.col(column) == one
    assert_close(
        run.predict(rows.filter(chosen).select(rows.columns[::-1])), run.predict(rows).filter(chosen)
    )


@pytest.mark.parametrize("name", ["classification", "forecasting"])
def test_a_path_and_frames_in_python_agree_with_the_command_line(name, trained, cli):
    import pandas

    run, toy = trained(name)
    printed = cli("predict", run.path, toy.data).table()
    for data in (toy.data, str(toy.data), pl.read_csv(toy.data, try_parse_dates=True)):
        assert_close(run.predict(data), printed)
    answers = run.predict(pandas.read_csv(toy.data))
    assert isinstance(answers, pandas.DataFrame)
    assert_close(pl.read_csv(answers.to_csv(index=False).encode(), try_parse_dates=True), printed)

    scores = json.loads(cli("evaluate", run.path, toy.data, "--json").out)
    for data in (toy.data, pl.read_csv(toy.data), pandas.read_csv(toy.data)):
        assert run.evaluate(data)["metrics"] == pytest.approx(scores["metrics"])


def test_an_array_its_file_evaluate_and_keras_all_agree(trained, cli, tmp_path):
    import keras

    run, toy = trained("regression")
    x, y = np.load(toy.data).values()
    answers = run.predict(x)
    assert_close(cli("predict", run.path, toy.data).table(), answers)

    scores = json.loads(cli("evaluate", run.path, toy.data, "-o", tmp_path / "both.csv", "--json").out)
    assert_close(pl.read_csv(tmp_path / "both.csv"), answers.select(pl.Series("y", y), "prediction"))
    assert scores["metrics"]["mae"] == pytest.approx((answers["prediction"] - y).abs().mean(), rel=1e-4)

    model = keras.saving.load_model(run.path / "model.keras", safe_mode=True)
    outputs = keras.tree.flatten(model([x, np.full(len(x), 5, np.int32)][: len(model.inputs)]))[0]
    np.testing.assert_allclose(np.ravel(outputs), answers["prediction"], rtol=1e-4)


def test_every_score_has_the_baselines_beside_it(task, trained, cli):
    run, toy = trained(task)
    for result in (run.evaluate(), run.evaluate(toy.data)):
        assert result["baseline"]["metrics"].keys() == result["metrics"].keys()
        assert result["baseline"]["metrics"][result["metric"]] is not None
        assert result["baseline"]["name"] in verdict(result)
    assert cli("evaluate", run.path).table().columns == ["metric", "network", "baseline"]


def test_a_network_that_loses_says_so_in_plain_words(toy, cli):
    unlearned = ["train.epochs=1", "train.learning_rate=1e-9", "layers=rnn(1)"]
    outcome = cli("train", toy("regression").recipe, "--json", *(f"--set={key}" for key in unlearned))
    assert json.loads(outcome.out)["beats_baseline"] is False
    assert "The network loses to the baseline" in outcome.err


def test_filled_inputs_are_counted(trained):
    run, toy = trained("classification")
    rows = pl.read_csv(toy.data)
    result = run.evaluate(rows.with_columns(rows["level"].scatter([1, 2, 11], None)))
    assert result["examples"] == 20 + 2  # the test's, and the two that are no longer as they were learned
    assert "filled 3 missing inputs" in str(result["warnings"])


def test_sequences_with_no_label_are_left_out_and_counted(trained):
    run, toy = trained("classification")
    rows = pl.read_csv(toy.data).filter(part="test")
    labelled = ~pl.col("case").is_in(rows["case"].unique()[:2].to_list())
    result = run.evaluate(rows.with_columns(pl.when(labelled).then("trend")))
    assert result["examples"] == 18
    assert "2 examples with no target" in str(result["warnings"])


def test_an_unseen_category_is_unknown_and_counted(trained):
    run, toy = trained("classification")
    rows = pl.read_csv(toy.data).head(3).with_columns(colour=pl.lit("mauve"))
    with pytest.warns(seqkit.SeqkitWarning, match='"colour" as unknown in 3 rows'):
        assert run.predict(rows).height == 1


def test_an_unseen_word_is_unknown_and_counted(trained, cli):
    outcome = cli("predict", trained("reviews")[0].path, "--text", "superb zither music")
    assert outcome.table().height == 1
    assert "2 words of 3 as unknown" in outcome.err


def test_an_unseen_character_is_unknown_and_counted(trained):
    with pytest.warns(seqkit.SeqkitWarning, match="1 character of 4 as unknown"):
        [text] = trained("text-generation")[0].predict(prompt="the🦊", length=5)["text"]
    assert text.startswith("the🦊")
    assert len(text) == 9
