"""Without `layers`: the pretrained network, fine-tuned and blended as far as held-out origins show a gain."""

import json
from datetime import date, timedelta

import numpy as np
import onnxruntime
import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal

from seqkit.errors import UserError
from seqkit.notes import collect_notes
from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.pretrained.forecaster.runtime import forecast
from seqkit.recipe.loading import dump_recipe, load_recipe
from seqkit.runs.folder import RunFolder
from seqkit.tasks.forecasting import blending
from seqkit.workflows import export
from seqkit.workflows.scoring import verdict
from seqkit.workflows.train.prepare import prepare

YEAR = np.array([3, 3, 4, 4, 5, 5, 5, 4, 4, 5, 7, 12]) * 100.0


def months(count):
    sales = np.resize(YEAR, count) + np.random.default_rng(0).normal(0, 10, count)
    return pl.DataFrame(
        {"month": [date(2020 + at // 12, at % 12 + 1, 1) for at in range(count)], "sales": sales}
    )


def shops(count, days):
    """Two targets with gaps, a known price and offer, and the past heat. Two days are to come."""
    random, frames = np.random.default_rng(0), []
    for shop in range(count):
        price, offer = random.uniform(1, 2, days), random.choice(["none", "flyer"], days)
        units = 100 - 30 * price + 20 * (offer == "flyer") + random.normal(0, 1, days)
        visits = np.resize([5.0, 6, 7, 8, 9, 20, 2], days) + random.normal(0, 0.3, days)
        visits[[5, 6, -5]] = units[-2:] = visits[-2:] = np.nan
        columns = {"shop": f"s{shop}", "day": [date(2024, 1, 1) + timedelta(day) for day in range(days)]}
        columns |= {"units": units, "visits": visits, "price": price, "offer": offer}
        frames.append(pl.DataFrame(columns | {"heat": random.normal(size=days)}, nan_to_null=True))
    return pl.concat(frames)


SHOPS = {"id": "shop", "target": ["units", "visits"], "known": ["price", "offer"], "horizon": 2}
WEIGHTS = {"pretrained": 0.6, "regression": 0.15, "chain": 0.25}


def recipe_for(frame, folder, data, **sections):
    frame.write_csv(folder / "rows.csv")
    return {"task": "forecasting", "data": {"train": str(folder / "rows.csv"), **data}, **sections}


def prepared(frame, folder, data, **sections):
    with collect_notes():
        return prepare(load_recipe(recipe_for(frame, folder, data, **sections)).recipe)


@pytest.fixture(scope="module")
def three_years(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("three_years")
    return train(recipe_for(months(36), folder, {"horizon": 12}), folder / "run")


@pytest.fixture(scope="module")
def blend(train, tmp_path_factory):
    """Every member, with the weights fixed, so that the graph holds all whatever they have learned."""
    folder = tmp_path_factory.mktemp("blend")
    head, keys = (
        {"members": ["pretrained", "regression", "chain"], "fine_tune": 96},
        {"epochs": 2, "last_fit": 0.3},
    )
    recipe = recipe_for(shops(3, 60), folder, SHOPS, layers="gru(4) → dense", head=head, train=keys)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blending, "choose_weights", lambda *_: WEIGHTS)
        return train(recipe, folder / "run")


def test_three_years_of_months_keep_their_peak_and_are_scored_on_the_last(three_years):
    result, sales = three_years.evaluate(), three_years.predict()["sales"]
    assert (result["split"], result["examples"], result["learned"]) == ("test", 1, False)
    assert "too few rows to hold out a horizon of 12 as validation" in str(result["warnings"])
    assert sales.arg_max() == 11 and np.abs(sales.to_numpy() - YEAR).mean() < 60


def test_a_short_series_gets_the_pretrained_forecast_untouched(three_years):
    result = three_years.evaluate()
    assert [(one["name"], one["weight"], one["metrics"]) for one in result["members"]] == [
        ("pretrained", 1, result["metrics"])
    ]
    assert "with no training on this data" in verdict(result)
    expected = forecast(months(36)["sales"].to_numpy()[None], [12], 12)[0, :, LEVELS.index(0.5)]
    np.testing.assert_allclose(three_years.predict()["sales"], expected, rtol=1e-3)


def test_one_row_of_history_is_forecast_with_a_wider_interval(three_years):
    one, many = (three_years.predict(months(count)).row(0, named=True) for count in (1, 36))
    assert one["sales_lower"] < months(1)["sales"][0] < one["sales_upper"]
    assert one["sales_upper"] - one["sales_lower"] > many["sales_upper"] - many["sales_lower"]


def test_a_stream_gives_the_forecasts_of_predict(three_years, shell):
    streamed = shell("stream", three_years.path, stdin=months(30).write_csv(), tensorflow=False).table()
    for count in (1, 30):
        expected = three_years.predict(months(count))
        actual = streamed[12 * (count - 1) : 12 * count].select(expected.columns)
        assert_frame_equal(actual, expected, check_dtypes=False, rel_tol=1e-3)


def test_the_pretrained_member_reads_gaps_and_inputs_as_the_runtime_does(train, tmp_path):
    rows = shops(1, 60)
    run = train(recipe_for(rows, tmp_path, SHOPS), tmp_path / "run")
    known = rows.select("price", flyer=pl.col("offer") == "flyer", none=pl.col("offer") == "none").to_numpy()
    history, past = rows.select("units", "visits")[:-2].to_numpy().T, rows.select("heat")[:-2].to_numpy()
    expected = forecast(history, [7, 365], 2, np.stack([known] * 2), np.stack([past] * 2))
    actual = run.predict().select("units", "visits").to_numpy().T
    np.testing.assert_allclose(actual, expected[:, :, LEVELS.index(0.5)], rtol=2e-3)


def test_a_blend_scores_each_member_and_logs_its_epochs(blend):
    result = blend.evaluate()
    assert {one["name"]: one["weight"] for one in result["members"]} == WEIGHTS
    assert len({one["metrics"]["mae"] for one in [result, *result["members"]]}) == 4
    assert (
        "a weight of 25%" in verdict(result) and "a weight of 25%" in (blend.path / "report.html").read_text()
    )
    assert set(pl.read_csv(blend.path / "history.csv")["member"]) == {"pretrained", "chain"}


@pytest.mark.parametrize(("to", "name"), [("savedmodel", "model"), ("litert", "model.tflite")])
def test_a_blend_exports(blend, to, name, tmp_path):
    assert export.export(RunFolder.open(blend.path), to, tmp_path / name).gap.largest < 1e-3


def test_model_json_says_how_to_feed_gaps(blend, tmp_path):
    export.export(RunFolder.open(blend.path), "onnx", tmp_path / "model.onnx")
    about, rows = json.loads((tmp_path / "model.json").read_bytes()), shops(1, 60)

    def column(feature):
        if "missing" in feature:
            return rows[feature["missing"]].is_null()
        if "column" not in feature:
            return rows["day"].dt.strftime("%A") == feature["weekday"]
        values = rows[feature["column"]]
        return values == feature["equals"] if "equals" in feature else values.forward_fill()

    past, future = (
        np.float32([*map(column, one)]).T for one in (about["inputs"]["features"], about["future"])
    )
    inputs = np.pad(past[:-2], ((0, about["window"] - 58), (0, 0)))
    feed = {"inputs": inputs[None], "lengths": np.int32([58]), "future": future[None, -2:]}
    [outputs] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["outputs"], feed)
    expected = blend.predict().filter(shop="s0").select("units", "visits")
    np.testing.assert_allclose(outputs[0, :, :, 0], expected.to_numpy(), rtol=1e-4)


def test_a_member_with_no_weight_leaves_the_run_and_can_train_again_from_it(train, tmp_path, monkeypatch):
    monkeypatch.setattr(blending, "choose_weights", lambda *_: {"pretrained": 1.0, "chain": 0.0})
    keys = {"adapter": {"calendar": ["year"]}, "train": {"epochs": 1}}
    run = train(recipe_for(months(80), tmp_path, {"horizon": 3}, **keys), tmp_path / "run")
    assert {layer.name.split("_")[0] for layer in run.keras_model().layers if layer.weights} == {"pretrained"}
    assert "was left out" in verdict(run.evaluate())
    recipe = recipe_for(months(120), tmp_path, {"horizon": 3}, train={"epochs": 1})
    later = train(recipe, tmp_path / "later", start_from=run.path)
    assert [one["name"] for one in later.evaluate()["members"]] == ["pretrained", "chain"]


def visits(days):
    """Returns noisy rows, and the line and waves that they follow."""
    time = np.arange(days)
    true = 100 + time / 50 + np.resize([0, 1, 3, 2, 5, -6, -8], days) + 15 * np.sin(2 * np.pi * time / 365.25)
    noisy = true + np.random.default_rng(0).normal(0, 3, days)
    return pl.DataFrame({"day": np.datetime64("2018-01-01") + time, "visits": noisy}), true


def test_a_regression_that_clearly_wins_takes_over_but_not_on_a_short_history(train, tmp_path):
    rows, true = visits(2600)
    rows = rows.with_columns(rows["visits"].scatter(range(900, 960), None))
    run = train(recipe_for(rows[:2235], tmp_path, {"horizon": 365}), tmp_path / "run")
    assert run.evaluate()["members"][1]["name"] == "regression"
    assert np.abs(run.predict()["visits"].to_numpy() - true[2235:]).mean() < 0.5
    expected = forecast(rows["visits"][:40].to_numpy()[None], [7, 365], 365)[0, :, LEVELS.index(0.5)]
    np.testing.assert_allclose(run.predict(rows[:40])["visits"], expected, rtol=5e-3)


def series(count, length, **more):
    values = np.random.default_rng(0).normal(size=(1 + len(more), count * length))
    columns = {"id": np.repeat(np.arange(count), length), "y": values[0]}
    return pl.DataFrame(columns | dict(zip(more, values[1:], strict=True)))


@pytest.mark.parametrize(
    ("rows", "horizon", "sections", "trained"),
    [
        (series(1, 200), 1, {}, []),
        (series(1, 200), 1, {"train": {"epochs": 5}}, []),
        (series(1, 4000), 100, {}, []),  # too few held-out horizons to show a gain
        (series(100, 60), 6, {}, ["pretrained"]),
        (series(100, 60), 6, {"head": {"fine_tune": 0}}, []),
        (series(100, 60, price=True), 6, {}, ["pretrained", "chain"]),
        (series(2, 10_000), 24, {}, ["pretrained", "chain"]),
        (series(1, 200), 1, {"head": {"ensemble": 2}}, ["chain"]),
        (series(100, 60), 6, {"layers": "gru(4) → dense"}, ["chain"]),
    ],
)
def test_what_trains_follows_the_data_and_the_resolved_recipe_repeats_it(
    rows, horizon, sections, trained, tmp_path
):
    first = prepared(rows, tmp_path, {"id": "id", "target": "y", "horizon": horizon}, **sections)
    assert list(first.regimens) == trained
    resolved = yaml.safe_load(dump_recipe(first.recipe))
    with collect_notes():
        again = prepare(load_recipe(resolved).recipe)
    assert (again.blueprint, again.regimens) == (first.blueprint, first.regimens)
    assert [len(part) for part in again.parts] == [len(part) for part in first.parts]


def test_the_chain_alone_has_the_window_that_it_has_in_a_blend(tmp_path):
    data = {"id": "id", "target": "y", "horizon": 24}
    alone = prepared(series(2, 10_000), tmp_path, data, head={"members": ["chain"]})
    blended = prepared(series(2, 10_000), tmp_path, data)
    assert blended.blueprint.only("chain").head == alone.blueprint.head
    assert blended.recipe.layers == alone.recipe.layers
    assert blended.task.window > alone.task.window


def test_layers_that_no_member_would_use_are_refused(tmp_path):
    with pytest.raises(UserError, match="Add it, or remove them"):
        prepared(months(80), tmp_path, {}, layers="gru(4) → dense", head={"members": ["pretrained"]})


def test_a_series_that_can_hold_nothing_out_trains_on_all_its_rows(tmp_path):
    recipe = prepared(months(20), tmp_path, {"horizon": 12}).recipe
    assert (recipe.data.validation, recipe.data.test) == (0, 0)
    with pytest.raises(UserError, match="too few rows"):
        prepared(months(20), tmp_path, {"horizon": 12, "test": 12})


def test_a_file_shorter_than_the_window_is_scored_and_its_learned_rows_are_recognised(blend):
    rows = shops(3, 60).filter(pl.col("day") >= date(2024, 1, 12), pl.col("units").is_not_null())
    assert blend.evaluate(rows)["learned"]
    assert not blend.evaluate(rows.with_columns(pl.col("units") * 1.1))["learned"]
