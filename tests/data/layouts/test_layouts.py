import numpy as np
import pytest

from seqkit.data.layouts.series import MonitoredSeries, TimeSeries
from seqkit.data.schema import Schema
from seqkit.tasks.registry import TASKS


def stored(task_layout):
    return Schema(task_layout=task_layout, layout="steps", inputs={}).model_dump(mode="json")


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_stored_schema_gets_its_tasks_layout_back(task):
    restored = Schema.model_validate(stored(task.task_layout)).task_layout
    assert (type(restored), restored.target) == (type(task.task_layout), task.task_layout.target)


def test_a_layout_of_a_later_release_is_not_taken_for_another():
    fields = stored(TimeSeries(target="number")) | {"task_layout": {"name": "graph", "target": None}}
    with pytest.raises(ValueError, match="unknown layout 'graph'"):
        Schema.model_validate(fields)


def test_a_spike_is_a_sentinel_to_a_forecast_but_real_in_a_monitored_series():
    values = np.random.default_rng(0).normal(20, 1, 200)
    assert TimeSeries(target="number").sentinel_limits("level", values)[1] < 9999
    assert MonitoredSeries(target="category").sentinel_limits("level", values)[1] > 9999


def test_the_future_that_a_forecast_reads_holds_known_inputs_and_no_target(prepared):
    sold, price = np.random.default_rng(0).normal(size=(2, 60))
    run = prepared("forecasting", {"sold": sold, "price": price}, target="sold", known="price")
    assert run.task.encoders["future"].known.numbers == ["price"]
