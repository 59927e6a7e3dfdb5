import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from seqkit.data.sorting import LONG_RUN, sort_into_sequences


@pytest.mark.parametrize("run", [1, 3, LONG_RUN])
@pytest.mark.parametrize("time", [None, "t"])
@pytest.mark.parametrize("shops", [[7], [1, 2], [2, 10, 2, 1, 10, 3]])
def test_rows_are_sorted_by_id_as_text_and_then_by_time(shops, time, run):
    shop = np.repeat(shops, run)
    times = np.random.default_rng(0).integers(5, size=len(shop))
    frame = pl.DataFrame({"shop": shop, "t": times}).with_row_index()
    found, first = sort_into_sequences(frame, ["shop"], time)
    expected = frame.sort(pl.col("shop").cast(pl.String), *([time] if time else []), maintain_order=True)
    assert_frame_equal(found, expected)
    assert first.tolist() == expected["shop"].is_first_distinct().to_list()
