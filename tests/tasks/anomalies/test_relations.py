import numpy as np
import pytest

from seqkit.tasks.anomalies.relations import fit_relations

pytestmark = pytest.mark.filterwarnings("error")


def test_a_relation_is_found_despite_gaps_wild_values_and_idle_channels():
    a, b, other, noise = np.random.default_rng(0).normal(size=(4, 1000))
    values = np.column_stack([1e9 + 2 * a - 3 * b + 0.1 * noise, a, b, other, 0 * a, np.nan * a])
    values[::50, 1], values[7, 2] = np.nan, 1e6
    found = {relation.channel: relation for relation in fit_relations(values)}
    assert set(found) == {0, 1, 2}
    assert dict(zip(found[0].partners, found[0].weights, strict=True)) == pytest.approx(
        {1: 2, 2: -3}, rel=0.03
    )
    inside, outside = found[0].estimate(np.array([[0, 1, 1, 0, 0, 0], [0, 100, 0, 0, 0, 0]]))
    assert inside - 1e9 == pytest.approx(-1, abs=0.1) and np.isnan(outside)


def test_channels_that_drift_apart_from_each_other_are_seldom_related():
    walks = np.random.default_rng(0).normal(size=(100, 500, 2)).cumsum(axis=1)
    assert sum(bool(fit_relations(pair)) for pair in walks) <= 5


def test_constant_channels_have_no_relation():
    assert fit_relations(np.ones((100, 3))) == []
