"""`--series`: plotting the series that the user names."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spelling_variants import normalized
from seqkit.errors import UserError, listed, quoted, suggestion
from seqkit.tasks.plots.kinds import Chart
from seqkit.tasks.prediction_table import id_names, sequence_names

MAX_CHOSEN_CHARTS = 24
MAX_SUGGESTED = 20_000  # names to search for a near one

Draw = Callable[[pl.DataFrame, Rows, list[str]], list[Chart]]  # given no targets, it chooses them


def plot_chosen(
    draw: Draw, schema: Schema, predictions: pl.DataFrame, rows: Rows, names: Sequence[str]
) -> list[Chart]:
    """Each name is an id, with the values of several id columns joined by commas, or else a target."""
    if not names:
        return draw(predictions, rows, [])
    owners, sequences = id_names(predictions, schema.id), sequence_names(rows, schema.id)
    ids, targets = _resolve(
        names, owners.unique(maintain_order=True) if schema.id else owners.clear(), schema
    )
    _check_count(max(len(ids), 1) * max(len(targets), 1))
    plots = [] if ids else draw(predictions, rows, targets)
    for name in ids:
        own = rows.where(np.repeat((sequences == name).to_numpy(), rows.lengths))
        plots += draw(predictions.filter(owners == name), own, targets)
    _check_count(len(plots))
    return plots


def _resolve(names: Sequence[str], known_ids: pl.Series, schema: Schema) -> tuple[list[str], list[str]]:
    ids, targets, known_targets = [], [], list(schema.past_targets)
    for name in dict.fromkeys(names):
        if (as_id := normalized(pl.Series([name]))[0]) in known_ids:
            ids.append(as_id)
        elif name in known_targets:
            targets.append(name)
        else:
            choices = [*known_ids[:MAX_SUGGESTED], *known_targets]
            joining = f" Join the values of {listed(schema.id)} with commas." if len(schema.id) > 1 else ""
            advice = suggestion(name, choices) + joining if choices else "There is only one. Leave it out."
            raise UserError(f"no series named {quoted(name)} has a prediction. {advice}", "--series")
    return ids, targets


def _check_count(charts: int) -> None:
    if charts > MAX_CHOSEN_CHARTS:
        problem = f"these names make {charts:,} charts, and one file holds {MAX_CHOSEN_CHARTS}."
        raise UserError(f"{problem} Name fewer.", "--series")
