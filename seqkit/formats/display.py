"""Values as people read them."""

import polars as pl
import polars.selectors as cs

_DATETIME = "%Y-%m-%dT%H:%M:%S%.f"  # %.f writes nothing for a whole second


def iso_times(frame: pl.DataFrame) -> pl.DataFrame:
    """Dates, times and durations as ISO 8601 text. Other columns stay as they are."""
    return frame.with_columns(
        cs.datetime(time_zone=None).dt.to_string(_DATETIME),
        cs.datetime(time_zone="*").dt.to_string(_DATETIME + "%:z"),
        (cs.date() | cs.time() | cs.duration()).dt.to_string("iso"),
    )


def as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Every cell as it is spelled in CSV, a missing one being empty."""
    return iso_times(frame).cast(pl.String).fill_null("")
