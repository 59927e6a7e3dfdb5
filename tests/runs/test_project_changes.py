"""A project is moved or copied, its data grows, and its runs are replaced."""

import shutil
import warnings
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from starlette.testclient import TestClient

import seqkit
from seqkit.runs.folder import RunFolder
from seqkit.server.app import create_app

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

SALES, RUN = Path("sales.csv"), Path("runs/toy")
LAST_DAY = date(2024, 6, 16)


@pytest.fixture
def project(trained, tmp_path, monkeypatch):
    """Works in a copy of the forecasting toy's folder, at another depth."""
    copy = shutil.copytree(trained("forecasting")[1].recipe.parent, tmp_path / "deeper" / "project")
    monkeypatch.chdir(copy)
    return copy


def grow(days):
    with SALES.open("a") as file:
        for day in range(1, days + 1):
            file.writelines(f"{shop},{LAST_DAY + timedelta(day)},500\n" for shop in ("west", "east"))


def client_of(run):
    return TestClient(create_app(RunFolder.open(run), None), "http://127.0.0.1")


def test_a_moved_project_finds_its_held_out_rows(toy, train, cli, tmp_path, monkeypatch):
    problem = toy("forecasting")
    train(problem.keys() | {"layers": "rnn(2)", "train": {"epochs": 1}}, problem.recipe.parent / RUN)
    monkeypatch.chdir(shutil.move(problem.recipe.parent, tmp_path / "moved"))
    assert cli("evaluate", RUN, "-o", "held_out.csv").status == 0
    assert pl.read_csv("held_out.csv")["day"].max() == str(LAST_DAY)


@pytest.mark.parametrize("command", ["predict", "evaluate"])
@pytest.mark.parametrize("change", ["none", "grown", "renamed"])
def test_the_data_of_a_moved_project_is_never_overwritten(command, change, project, cli):
    grow(3 * (change == "grown"))
    data = SALES.rename("old.csv") if change == "renamed" else SALES
    before = data.read_bytes()
    outcome = cli(command, "toy.yaml", "-o", data)
    assert outcome.status == 2 and "input file" in outcome.err
    assert data.read_bytes() == before


def test_a_forecast_goes_on_from_the_last_row_of_a_grown_file(project, cli):
    run = seqkit.load("toy.yaml")
    grow(30)
    outcome = cli("predict", "toy.yaml", "--plot", "next.svg")
    assert outcome.table()["day"].min() == LAST_DAY + timedelta(31)
    assert "sales.csv is new or has changed" in outcome.err
    assert_frame_equal(run.predict(), run.predict(SALES))


def test_a_forecast_reads_the_new_files_of_a_glob(train, tmp_path):
    def write(month):
        days = pl.date_range(date(2024, month, 1), date(2024, month + 1, 1), closed="left", eager=True)
        pl.DataFrame({"day": days, "units": days.dt.weekday()}).write_csv(project / f"2024-{month}.csv")

    (project := tmp_path / "project").mkdir()
    write(1)
    write(2)
    (project / "r.yaml").write_text("task: forecasting\ndata: {train: 2024-*.csv}\ntrain: {epochs: 1}\n")
    train(project / "r.yaml")
    project = project.rename(tmp_path / "moved")
    write(3)
    assert seqkit.load(project / "r.yaml").predict()["day"].min() == date(2024, 4, 1)


def test_a_forecast_follows_a_file_that_was_rewritten_shorter(project):
    pl.read_csv(SALES).filter(shop="east").head(20).write_csv(SALES)
    run = seqkit.load(RUN)
    assert run.predict()["day"].min() == date(2024, 1, 21)
    assert_frame_equal(run.predict(), run.predict(SALES))


def test_a_file_that_now_holds_other_columns_gives_no_old_forecast(project, cli):
    SALES.write_text("a,b\n1,2\n")
    outcome = cli("predict", RUN)
    assert (outcome.status, outcome.out) == (2, "") and "sales.csv" in outcome.err
    assert client_of(RUN).get("/health").status_code == 200


def test_unchanged_data_is_not_remarked_on(project):
    with warnings.catch_warnings(action="error"):
        assert seqkit.load(RUN).predict()["day"].min() == LAST_DAY + timedelta(1)


def test_a_served_run_stays_as_it_was_at_the_start(project):
    grow(1)
    client = client_of(RUN)
    first = client.post("/predict").json()
    assert first[0]["day"] == str(LAST_DAY + timedelta(2))
    shutil.rmtree(RUN)
    SALES.write_text("a,b\n1,2\n")
    assert client.post("/predict").json() == first
    assert client.get("/openapi.json").status_code == 200


def test_a_loaded_run_is_whole_after_its_folder_is_replaced(copy_of, trained, train, tmp_path):
    (sound, toy), run = trained("reviews"), seqkit.load(copy_of("reviews"))
    shutil.rmtree(run.path)
    copy_of("regression")
    assert_frame_equal(run.predict(toy.data), sound.predict(toy.data))
    assert_frame_equal(run.history, sound.history)
    for data in (None, toy.data):
        assert run.evaluate(data) | {"run": ""} == sound.evaluate(data) | {"run": ""}
    assert run.explain(text="so awful")["steps"] == sound.explain(text="so awful")["steps"]
    assert run.keras_model().count_params() == sound.keras_model().count_params()
    assert train(toy.keys() | {"train": {"epochs": 1}}, tmp_path / "next", start_from=run).history.height


@pytest.mark.parametrize(
    ("command", "option", "suffix"),
    [
        ("predict", "-o", ".csv"),
        ("evaluate", "-o", ".csv"),
        ("predict", "--plot", ".svg"),
        ("explain", "--plot", ".svg"),
    ],
)
def test_every_output_spares_protected_files_and_follows_links(command, option, suffix, project, cli):
    other, keep, link = shutil.copytree(RUN, Path("runs/other")), Path("keep" + suffix), Path("link" + suffix)
    keep.write_text("keep")
    keep.chmod(0o444)
    for target in (keep, other / "history.csv", SALES):
        before = target.read_bytes()
        link.symlink_to(target)
        assert [cli(command, RUN, option, path).status for path in (target, link)] == [2, 2]
        assert target.read_bytes() == before
        link.unlink()
    keep.chmod(0o644)
    link.symlink_to(keep)
    assert cli(command, RUN, option, link).status == 0
    assert link.is_symlink() and keep.read_text(encoding="utf-8") != "keep"


def test_the_file_on_standard_input_is_never_overwritten(project, cli, monkeypatch):
    pl.read_csv(SALES).head(100).write_csv(file := Path("in.csv"))
    with file.open() as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        assert cli("predict", RUN, "-", "-o", file).status == 2
    assert pl.read_csv(file).height == 100


@pytest.fixture
def globbed(train, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("days").mkdir()
    pl.DataFrame({"units": [day % 7 + 0.5 for day in range(60)]}).write_csv("days/first.csv")
    (recipe := Path("r.yaml")).write_text(
        "task: forecasting\ndata: {train: days/*.csv}\ntrain: {epochs: 1}\n"
    )
    train(recipe)
    return recipe


def test_a_forecast_is_not_written_where_it_would_be_read_as_data(globbed, cli):
    statuses = [
        cli("predict", globbed, "-o", name).status for name in ("days/next.csv", "days/next.json", "next.csv")
    ]
    assert statuses == [2, 0, 0]


def test_a_file_that_the_recipe_names_since_training_is_not_overwritten(globbed, cli):
    Path("newer.csv").write_text("units\n1\n")
    globbed.write_text(globbed.read_text().replace("days/*.csv", "newer.csv"))
    assert cli("predict", globbed, "-o", "newer.csv").status == 2
    assert Path("newer.csv").read_text() == "units\n1\n"
