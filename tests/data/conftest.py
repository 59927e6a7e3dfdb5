import polars as pl
import pytest

from seqkit.notes import collect_notes
from seqkit.recipe.loading import load_recipe
from seqkit.workflows.train.prepare import prepare


@pytest.fixture
def notes():
    with collect_notes() as said:
        yield said


@pytest.fixture
def prepared(tmp_path, notes):
    """Prepares a recipe in which a file may be given as a dict of columns."""

    def written(key, value):
        if not isinstance(value, dict):
            return value
        pl.DataFrame(value).write_csv(tmp_path / f"{key}.csv")
        return str(tmp_path / f"{key}.csv")

    def run(task, train, seed=0, **keys):
        data = {key: written(key, value) for key, value in {"train": train, **keys}.items()}
        return prepare(load_recipe({"task": task, "data": data, "train": {"seed": seed}}).recipe)

    return run


@pytest.fixture
def days():
    return lambda count, start=0: (
        pl.Series(range(19_723 + start, 19_723 + start + count)).cast(pl.Date).to_list()
    )
