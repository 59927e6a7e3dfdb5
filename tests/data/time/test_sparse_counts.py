"""Sales that have a row only on the days with any."""

from datetime import date, timedelta

import polars as pl
import pytest

from seqkit.notes import collect_notes
from seqkit.recipe.loading import load_recipe
from seqkit.workflows.train.prepare import prepare


def notes_on(days, least=1, **keys):
    """`days` has each shop's days with a sale."""
    rows = [(shop, date(2024, 1, 1) + timedelta(day), least + day % 4) for shop in days for day in days[shop]]
    data = {"train": pl.DataFrame(rows, ["shop", "day", "units"], orient="row"), "id": "shop", **keys}
    with collect_notes() as notes:
        prepare(load_recipe({"task": "forecasting", "data": data}).recipe)
    return " ".join(notes)


FEW = [day for day in range(300) if day % 11 in (0, 1, 5)]
MOST = [day for day in range(300) if day % 11 != 5]


@pytest.mark.parametrize(
    ("days", "least", "told"), [(FEW, 1, True), (MOST, 1, True), (FEW, 0, False), (range(300), 1, False)]
)
def test_counts_that_skip_zero_and_some_days_have_zeros_there(days, least, told):
    assert ("a time with no row is taken as 0" in notes_on({"a": days}, least)) == told


def test_a_series_whose_last_sale_is_before_the_files_end_is_named():
    assert '1 series ("b") as zero, up to 2024-10-25' in notes_on({"a": FEW, "b": FEW[:-4]}, gaps="zero")
    assert "up to" not in notes_on({"a": FEW, "b": FEW}, gaps="zero")
