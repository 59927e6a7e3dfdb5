import json
import re
import sys

import numpy as np
import polars as pl
import pytest


@pytest.fixture
def twelve_features(tmp_path):
    np.savez(tmp_path / "vowels.npz", x=np.random.default_rng(0).random((60, 7, 12)), y=np.arange(60) % 3)
    recipe = tmp_path / "vowels.yaml"
    data = "{train: vowels.npz, validation: 9, test: 12}"
    recipe.write_text(f"task: classification\ndata: {data}\nlayers: lstm(100) -> dense\n")
    return recipe


@pytest.fixture
def on_terminal(cli, monkeypatch):
    def call(*arguments):
        monkeypatch.setenv("COLUMNS", "100")
        monkeypatch.setenv("TERM", "dumb")
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        return cli(*arguments)

    return call


def test_check_gives_splits_shapes_and_parameters_and_trains_nothing(twelve_features, cli):
    understood = json.loads(cli("check", twelve_features, "--json").out)
    assert [part["examples"] for part in understood["splits"].values()] == [39, 9, 12]
    assert [(layer["layer"], layer["shape"], layer["parameters"]) for layer in understood["layers"]] == [
        ("lstm(100)", ["steps", 100], 4 * 100 * (12 + 100 + 1)),
        ("pool(last)", [100], 0),
        ("dense", [3], 303),
    ]
    assert understood["parameters"] == 45_503
    assert not (twelve_features.parent / "runs").exists()


def test_check_says_which_layers_use_cudnn_and_why_not(twelve_features, cli):
    layers = "layers=bigru(4) → lstm(4, activation=relu) → rnn(4)"
    described = json.loads(cli("check", twelve_features, "--set", layers, "--json").out)["layers"]
    assert [layer["cudnn"] for layer in described[:3]] == [True, False, False]
    assert (
        "no: cuDNN needs the tanh activation, not relu" in cli("check", twelve_features, "--set", layers).out
    )


def test_check_shows_what_it_understood_of_every_task(task, toy, cli):
    outcome = cli("check", toy(task).recipe)
    assert outcome.status == 0
    assert all(word in outcome.out for word in (task, "lstm(100)", "validation", "train.epochs"))


def test_scores_on_a_terminal_are_a_table_that_names_the_baseline(trained, on_terminal):
    run, _ = trained("classification")
    shown = on_terminal("evaluate", run.path).out
    assert "Scores on 20 test examples" in shown
    assert run.evaluate()["baseline"]["name"] in shown


def test_a_terminal_shows_each_labels_scores_and_the_confusion_matrix(trained, on_terminal):
    run, _ = trained("reviews")
    result, shown = run.evaluate(), on_terminal("evaluate", run.path).out
    lines = [line.split() for line in shown.splitlines()]
    for (label, one), counts in zip(result["by_label"].items(), result["confusion"]["counts"], strict=True):
        assert [label, f"{one['precision']:#.4g}", f"{one['recall']:#.4g}", str(one["examples"])] in lines
        assert [label, *map(str, counts)] in lines


def test_a_terminal_shows_the_naive_forecasts_error(trained, on_terminal):
    run, _ = trained("forecasting")
    assert f"an MAE of {run.evaluate()['naive_mae']:#.4g}" in on_terminal("evaluate", run.path).out


def test_check_says_when_networks_are_averaged(twelve_features, cli):
    assert "averaged" not in cli("check", twelve_features).out
    shown = cli("check", twelve_features, "--set", "head.ensemble=2").out
    assert "91,006 parameters in an ensemble of 2 such networks, whose outputs are averaged" in shown


def test_a_terminal_shows_the_first_answers_and_says_so(trained, on_terminal):
    run, toy = trained("reviews")
    outcome = on_terminal("predict", run.path, toy.data)
    assert re.search(r"confidence.*\s0\.\d{4}\s", outcome.out, re.DOTALL)
    assert len(outcome.out.splitlines()) < 200
    assert "of 200 rows" in outcome.err


def test_a_files_text_cannot_drive_the_terminal(trained, on_terminal, tmp_path):
    run, toy = trained("classification")
    pl.read_csv(toy.data).head(3).with_columns(case=pl.lit("[red]\x1b[2J")).write_csv(tmp_path / "odd.csv")
    assert "[red]�[2J" in on_terminal("predict", run.path, tmp_path / "odd.csv").out


def test_the_output_format_follows_the_extension(trained, cli, tmp_path):
    run, _ = trained("forecasting")
    assert cli("predict", run.path, "-o", tmp_path / "next.json").out == ""
    written = json.loads((tmp_path / "next.json").read_text())
    assert written[0]["day"] == "2024-06-17"
    assert written == json.loads(cli("predict", run.path, "--json").out)["answers"]


def test_json_is_printed_even_when_the_answers_go_to_a_file(trained, cli, tmp_path):
    run, _ = trained("forecasting")
    printed = json.loads(cli("predict", run.path, "-o", tmp_path / "next.csv", "--json").out)
    assert len(printed["answers"]) == pl.read_csv(tmp_path / "next.csv").height == 14


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_answers_never_replace_their_input_or_the_runs_own_files(command, copy_of, toy, cli):
    run, data = copy_of("classification"), toy("classification").data
    for output in (data, run / "history.csv"):
        before = output.read_bytes()
        assert cli(command, run, data, "-o", output).status == 2
        assert output.read_bytes() == before


def test_answers_are_not_written_through_a_link_into_the_run(copy_of, trained, cli, tmp_path):
    run = copy_of("regression")
    (tmp_path / "answers.csv").symlink_to(run / "model.onnx")
    outcome = cli("predict", run, trained("regression")[1].data, "-o", tmp_path / "answers.csv")
    assert outcome.status == 2 and "part of the run" in outcome.err
