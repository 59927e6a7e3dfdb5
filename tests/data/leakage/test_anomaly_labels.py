import numpy as np
import pytest

from seqkit.errors import UserError


def watched(prepared, days, name, flags, **keys):
    table = {"day": days(200), "flow": np.sin(np.arange(200)), name: flags}
    schema = prepared("anomaly-detection", table, **keys).task.schema
    return list(schema.inputs), list(schema.targets)


@pytest.mark.parametrize(("name", "spelling"), [("is_anomaly", (0, 1)), ("Label", ("normal", "anomaly"))])
def test_known_anomalies_that_no_key_names_are_not_an_input(prepared, days, notes, name, spelling):
    flags = [spelling[row == 190] for row in range(200)]
    assert watched(prepared, days, name, flags) == (["flow"], [name])
    assert any("as the known anomalies" in note for note in notes)
    assert watched(prepared, days, name, flags, target=[]) == (["flow", name], [])


@pytest.mark.parametrize(("name", "values"), [("valve", [0, 1] * 100), ("target", [3, 9, 4, 1] * 50)])
def test_a_switch_or_a_measurement_stays_an_input(prepared, days, name, values):
    assert watched(prepared, days, name, values) == (["flow", name], [])


def test_a_column_that_marks_the_normal_rows_is_not_read_the_wrong_way_round(prepared, days):
    with pytest.raises(UserError, match="mark the normal rows"):
        watched(prepared, days, "is_normal", [int(row != 190) for row in range(200)])
