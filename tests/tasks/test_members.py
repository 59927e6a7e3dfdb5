import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqkit.tasks.members import MIN_WEIGHT, choose_weights

PRIOR = {"first": 1.0}


def weights(first, second, evidence):
    """For two constant estimates of a true value of 0."""
    estimates = {"first": np.array([first], float), "second": np.array([second], float)}
    return choose_weights(estimates, lambda blend: abs(blend[0]), evidence, PRIOR)


def test_errors_that_cancel_are_weighed_so_that_they_do():
    assert weights(-3, 7, evidence=1e6) == pytest.approx({"first": 0.7, "second": 0.3})


def test_a_worse_member_is_dropped_even_if_it_is_the_prior():
    assert weights(5, 1, evidence=1000) == {"first": 0, "second": 1}


def test_one_held_out_example_cannot_move_the_weights():
    assert weights(5, 0, evidence=1) == {"first": 1, "second": 0}


def test_a_member_that_gives_no_number_gets_no_weight():
    assert weights(5, np.nan, evidence=1000) == {"first": 1, "second": 0}


@given(st.floats(-10, 10), st.floats(-10, 10), st.floats(0, 1e4))
def test_weights_add_up_to_one_and_none_is_slight(first, second, evidence):
    chosen = weights(first, second, evidence).values()
    assert sum(chosen) == pytest.approx(1)
    assert all(weight == 0 or weight >= MIN_WEIGHT for weight in chosen)
