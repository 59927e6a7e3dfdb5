"""The plots show the right numbers, and stay small."""

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.metrics import confusion_matrix

from seqkit.data.rows import TEST
from seqkit.data.spans import Examples, Spans
from seqkit.notes import collect_notes
from seqkit.recipe.loading import load_recipe
from seqkit.report.render import as_svg
from seqkit.runs.folder import RunFolder
from seqkit.runs.graph import OnnxGraph
from seqkit.tasks.classification.plots import confusion
from seqkit.tasks.forecasting.series_scores import series_scores
from seqkit.tasks.options import PredictOptions
from seqkit.tasks.plots.held_out import HeldOut, downsampled
from seqkit.tasks.plots.kinds import Lines, Token
from seqkit.tasks.seq2seq.plots import plot_worst_and_typical
from seqkit.tasks.tagging.plots import tagged_tokens
from seqkit.workflows.predict import predict
from seqkit.workflows.train.prepare import prepare


def held_out_plots(run, keys):
    folder = RunFolder.open(run.path)
    with collect_notes():
        prepared = prepare(load_recipe(keys).recipe)
        ours, theirs = (
            folder.task.score(one, prepared.parts[TEST], prepared.rows)
            for one in (folder.predictor, folder.baseline)
        )
        held = HeldOut(
            prepared.parts[TEST],
            prepared.rows,
            folder.graph,
            folder.predictor,
            folder.baseline,
            folder.metrics,
            None,
            theirs.details,
            series_scores([ours], [theirs]),
        )
        return folder.task.held_out_plots(held)


def answers_and_plots(run, data):
    folder, read = RunFolder.open(run.path), []
    with collect_notes():
        answers = predict(folder, data, None, PredictOptions(), read.append)
    return answers, folder.task.prediction_plots(answers, *read, PredictOptions())


def test_held_out_forecasts_lie_on_the_days_that_they_are_for(trained):
    run, toy = trained("forecasting")
    east, _, errors, coverage, worst = held_out_plots(run, toy.keys())
    sales = pl.read_csv(toy.data, try_parse_dates=True).filter(shop="east")
    earlier = sales[:-7].with_columns(pl.col("day").cast(pl.String))
    expected, last = answers_and_plots(run, earlier)[0], east.lines[-1]
    assert last.x.astype("datetime64[D]").tolist() == sales["day"][-7:].to_list()
    drawn = np.c_[last.y, *last.band]
    np.testing.assert_allclose(drawn, expected["units", "units_lower", "units_upper"], rtol=1e-5)
    scores = RunFolder.open(run.path).metrics
    assert errors.lines[0].y == pytest.approx([step["mae"] for step in scores["by_step"]], rel=1e-3)
    assert errors.lines[1].y.mean() == pytest.approx(scores["baseline"]["metrics"]["mae"], rel=1e-3)
    assert coverage.lines[1].y == pytest.approx([100 * step["coverage"] for step in scores["by_step"]])
    assert sorted(row[0] for row in worst.rows) == ["east", "west"]


def test_each_new_forecast_follows_its_own_history(trained):
    run, toy = trained("forecasting")
    answers, plots = answers_and_plots(run, toy.data)
    for shop, plot in zip(("west", "east"), plots, strict=True):
        history, forecast = plot.lines
        assert plot.title.endswith(shop)
        assert history.y[-1] == pytest.approx(pl.read_csv(toy.data).filter(shop=shop)["units"][-1])
        assert forecast.x[0] - history.x[-1] == np.timedelta64(1, "D")
        assert forecast.band[1].tolist() == answers.filter(shop=shop)["units_upper"].to_list()


def test_anomalies_are_marked_on_their_rows_in_a_file_of_any_order(trained):
    run, toy = trained("anomaly-detection")
    data = pl.read_csv(toy.data).sample(fraction=1, shuffle=True, seed=0)
    answers, [plot, *_] = answers_and_plots(run, data)
    flagged = data.filter(answers["anomaly"], pump="small").sort("time")
    assert len(flagged) and plot.marks[0].y == pytest.approx(flagged["flow"].to_numpy())


def test_known_anomalies_are_shaded_from_their_first_step_to_their_last(trained):
    run, toy = trained("anomaly-detection")
    [stretch] = held_out_plots(run, toy.keys())[0].stretches
    assert ((stretch.x - np.datetime64("2024-01-01")) / np.timedelta64(1, "h")).tolist() == [680, 685]


def test_mistakes_are_the_wrong_answers_with_the_surest_first(trained, toy):
    other = toy("classification", other_test=True)  # where every test label is a new one
    run = trained("classification")[0]
    answers, _ = answers_and_plots(run, pl.read_csv(other.data).filter(part="test"))
    by_case = {case: (said, sure) for case, said, sure in answers["case", "prediction", "confidence"].rows()}
    shown = held_out_plots(run, other.keys())[1].rows
    assert [row[1:3] for row in shown] == [("flat", by_case[row[0]][0]) for row in shown]
    surest = answers["confidence"].sort(descending=True)[:8].to_list()
    assert [by_case[row[0]][1] for row in shown] == pytest.approx(surest)


def test_a_thousand_labels_show_as_those_most_confused():
    truth, labels = np.tile(np.arange(1000), 5), [f"c{number}" for number in range(1000)]
    predicted = np.where(truth == 700, 900, truth)
    spans = Spans.of_rows(truth)
    matrix = confusion(
        HeldOut(Examples.of(spans, spans), None, None, None, None, {}, None), labels, truth, predicted
    )
    shown = [labels.index(name) for name in matrix.rows]
    assert {700, 900} <= set(shown) and len(shown) == 11
    np.testing.assert_array_equal(matrix.values[:, :-1], confusion_matrix(truth, predicted, labels=shown))


def test_a_million_steps_make_a_small_plot_that_keeps_its_spikes():
    y = np.random.default_rng(0).normal(size=1_000_000)
    y[[123_457, 876_543]], y[:5000] = (50, -60), np.nan
    line = downsampled("y", np.arange(len(y)), y)
    assert (line.x[np.nanargmax(line.y)], line.x[np.nanargmin(line.y)]) == (123_457, 876_543)
    assert len(as_svg(Lines("title", "x", "y", [line]))) < 50_000


def test_steps_are_tagged_in_runs_with_the_truth_under_a_mistake():
    shown = tagged_tokens(None, pl.Series(list("aaabb")), pl.Series(["a", None, "a", "a", "b"]))
    assert shown == [Token("1–3", "a"), Token("4", "b", "a"), Token("5", "b")]


def test_the_worst_lines_come_first_and_typical_ones_from_the_middle():
    texts = ["b" * wrong + "a" * (20 - wrong) for wrong in range(21)]
    worst, typical = plot_worst_and_typical("line", texts, ["a" * 20] * 21, texts, 21)
    assert [row[-1] for row in worst.rows] == ["100%", "95%", "90%", "85%", "80%"]
    assert [row[-1] for row in typical.rows] == ["60%", "55%", "50%", "45%", "40%"]


def test_the_attention_graph_gives_the_decoders_own_weights(toy):
    from seqkit.network.model import Network
    from seqkit.network.onnx_graph import attention_to_onnx

    keys = toy("translation").keys() | {"layers": "gru(4) → dense", "head": {"tied": False}}
    with collect_notes():
        recipe = load_recipe(keys | {"decoder": "embedding(8) → attention → dense"}).recipe
        network = Network(prepare(recipe).blueprint)
    [embedding], gist, query = (layer.get_weights() for layer in network.decoder.chain.layers)
    tokens, memory = np.array([[1, 3, 2]], "i4"), np.random.default_rng(0).normal(size=(1, 5, 8)).astype("f4")
    feed = {"inputs": tokens, "lengths": np.int32([4]), "memory": memory}
    weights = OnnxGraph({"model": attention_to_onnx(network)})(feed)["outputs"]
    vectors = embedding[tokens[0]] + memory[0, :4].mean(axis=0) @ gist[0] + gist[1]
    expected = softmax((vectors @ query[0] + query[1]) @ memory[0, :4].T / 8**0.5, axis=1)
    np.testing.assert_allclose(weights[0], np.c_[expected, np.zeros(3)], atol=1e-5)
