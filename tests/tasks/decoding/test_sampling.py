import numpy as np
import pytest

from seqkit.tasks.decoding.sampling import Sampler
from seqkit.tasks.options import PredictOptions

CHANCES = [0.5, 0.25, 0.15, 0.075, 0.025]  # the first is the unknown token; without it, 0.5 0.3 0.15 0.05


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({"temperature": 1}, [50, 30, 15, 5]),
        ({"temperature": 0.5}, [50**2, 30**2, 15**2, 5**2]),
        ({"temperature": 0}, [1, 0, 0, 0]),
        ({"temperature": 1, "top_k": 2}, [50, 30, 0, 0]),
        ({"temperature": 1, "top_k": 99}, [50, 30, 15, 5]),
        ({"temperature": 1, "top_p": 0.85}, [50, 30, 15, 0]),
        ({"temperature": 1, "top_p": 1}, [50, 30, 15, 5]),
        ({"temperature": 0.5, "top_p": 0.85}, [50**2, 30**2, 0, 0]),
        ({"temperature": 1, "top_k": 2, "top_p": 0.6}, [1, 0, 0, 0]),
    ],
)
def test_known_tokens_are_drawn_with_the_chances_that_the_options_give(options, weights):
    tokens = Sampler(PredictOptions(seed=0, **options))(np.log(np.tile(CHANCES, (20_000, 1))))
    shares, expected = np.bincount(tokens, minlength=5) / 20_000, np.array([0, *weights]) / sum(weights)
    np.testing.assert_allclose(shares, expected, atol=0.015)
    assert not shares[expected == 0].any()
