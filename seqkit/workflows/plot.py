"""Predicting, with a picture of the answers. Importing this loads matplotlib."""

from pathlib import Path

import polars as pl

from seqkit.data.dataset import load_rows
from seqkit.data.rows import Rows
from seqkit.errors import UserError
from seqkit.formats.table import Table
from seqkit.recipe.sources import without_part
from seqkit.report.drawing import check_picture_path, is_ours, save
from seqkit.runs.folder import RunFolder
from seqkit.tasks.base import PredictOptions
from seqkit.workflows import use


def predict_and_plot(
    run: RunFolder, file: str | None, text: str | None, options: PredictOptions, plot: Path
) -> pl.DataFrame:
    check_plot(run, file, plot)
    read: list[Rows | None] = []  # standard input can be read only once
    answers = use.predict(run, file, text, options, read.append)
    [rows] = read
    if rows is None and (kept := run.last_rows) is not None:
        rows = load_rows(Table(kept, "The recipe's data"), run.task.schema, with_targets=False)
    time = run.task.schema.time
    dated = (
        answers.with_columns(time.parse(Table(answers, "The predictions"))) if time and time.unix else answers
    )
    save(run.task.answer_pictures(dated, rows), plot)
    return answers


def check_plot(run: RunFolder, file: str | None, plot: Path) -> None:
    """No file of a run is a PNG or an SVG, so the name alone protects those."""
    check_picture_path(
        plot, [*map(Path, run.manifest["sources"]), *([without_part(Path(file))] if file else [])]
    )
    if run.task.schema.reads_media and plot.exists() and not is_ours(plot):  # a run does not list its images
        problem = "this picture was not drawn by seqkit, so it may be an input, which is never overwritten."
        raise UserError(f"{problem} Choose another name.", str(plot))
