"""The report of a run that has just been trained."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from seqkit.notes import collecting
from seqkit.runs import folder
from seqkit.runs.graph import OnnxGraph
from seqkit.tasks.evaluation import Result
from seqkit.tasks.plots.held_out import HeldOut
from seqkit.tasks.plots.kinds import Plot, Texts
from seqkit.tasks.protocols import Plottable
from seqkit.workflows.check import describe_training
from seqkit.workflows.scoring import figure, verdict
from seqkit.workflows.train.fit import Fitted
from seqkit.workflows.train.prepare import Prepared

if TYPE_CHECKING:
    from seqkit.network.model import Network


def write_report(
    draft: Path, prepared: Prepared, fitted: Fitted, shipped: Fitted, network: "Network", name: str | None
) -> None:
    """Call this once the run's scores and recipe are in `draft`. The plots are of `fitted`, as scored."""
    from seqkit.report.page import Page, render

    scores = json.loads((draft / folder.METRICS).read_bytes())
    theirs = scores["baseline"]["metrics"]
    page = Page(
        name or "Run",
        verdict(scores),
        scores,
        [(metric, figure(ours), figure(theirs[metric])) for metric, ours in scores["metrics"].items()],
        shipped.training,
        shipped.history,
        [],
        describe_training(prepared, network),
        (draft / folder.RECIPE).read_text(encoding="utf-8"),
    )
    try:
        html = render(replace(page, plots=_plots(prepared, fitted, scores)))
    except Exception as error:  # such as a date that no axis can hold; hours of training are worth more
        scores["warnings"].append(f"The plots of {folder.REPORT} could not be drawn: {error!r}")
        folder.write_json(draft / folder.METRICS, scores)
        html = render(replace(page, plots=[Texts("The plots could not be drawn", [], [], repr(error))]))
    (draft / folder.REPORT).write_text(html, encoding="utf-8")


def _plots(prepared: Prepared, fitted: Fitted, scores: Result) -> list[Plot]:
    if not isinstance(fitted.task, Plottable):
        return []
    attention = OnnxGraph({"model": fitted.attention}) if fitted.attention else None
    examples = prepared.parts[prepared.scored_part]
    held = HeldOut(examples, prepared.rows, fitted.graph, fitted.network, fitted.baseline, scores, attention)
    with collecting():  # all that can be noted about these rows has been
        return fitted.task.held_out_plots(held)
