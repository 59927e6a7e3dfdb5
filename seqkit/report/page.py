"""`report.html`: one file, with no script and nothing to fetch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from seqkit.report.display_text import label, printable
from seqkit.report.render import as_svg
from seqkit.tasks.plots.held_out import thinned
from seqkit.tasks.plots.kinds import Lines, Marks, Plot, Texts, Tokens
from seqkit.training.progress import Epoch

LONGEST_WORD = 16  # that a table keeps whole
MAX_COLUMNS = 40
MAX_RECIPE_LINES = 200


@dataclass(frozen=True)
class Page:
    name: str
    verdict: str
    scores: Mapping[str, Any]  # as in `metrics.json`
    figures: Sequence[tuple[str, str, str]]  # each metric, with the network's and the baseline's, as printed
    training: Mapping[str, Any]  # as in `run.json`
    history: Sequence[Epoch]
    plots: Sequence[Plot]
    understood: Mapping[str, Any]  # as `check` gives it
    recipe: str


def render(page: Page) -> str:
    environment = Environment(
        loader=PackageLoader("seqkit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    # matplotlib escapes the text that it puts into an SVG.
    environment.filters.update(svg=lambda chart: Markup(as_svg(chart)), label=label, count="{:,}".format)
    environment.tests.update(
        texts=lambda one: isinstance(one, Texts), tokens=lambda one: isinstance(one, Tokens)
    )
    environment.tests["unwieldy"] = lambda text: any(len(word) > LONGEST_WORD for word in text.split())
    return environment.get_template("report.html").render(
        vars(page),
        curves=learning_curves(page.history, page.training),
        max_columns=MAX_COLUMNS,
        max_recipe_lines=MAX_RECIPE_LINES,
    )


def learning_curves(history: Sequence[Epoch], training: Mapping[str, Any]) -> Lines:
    numbers = np.array([epoch.number for epoch in history])
    losses, held_out = np.array([(epoch.loss, epoch.validation_loss) for epoch in history], float).T
    count, kept = training["epochs"], numbers == training["kept_epoch"]
    lines = [thinned("training", numbers[:count], losses[:count])]
    if validated := np.isfinite(held_out).any():
        lines.append(thinned("validation", numbers[:count], held_out[:count]))
    caption = f"Training {training['stopped']}, and kept epoch {training['kept_epoch']:,} of {count:,}."
    if more := training["last_fit_epochs"]:
        lines.append(thinned("last fit", numbers[count:], losses[count:], muted=True))
        caption += f" The last fit went on from there for {more:,} more, with held-out rows added."
    mark = Marks("kept", numbers[kept], (held_out if validated else losses)[kept], hollow=True)
    return Lines("Learning curves", "epoch", "loss", lines, [mark], caption)
