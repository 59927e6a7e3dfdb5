"""Time zones: converting between instants and wall-clock time, and inferring the zone."""

from contextlib import suppress
from datetime import timedelta
from zoneinfo import available_timezones

import numpy as np
import polars as pl

from seqkit.data.spans import Array
from seqkit.data.time.date_formats import normalize, sample
from seqkit.notes import note

# Many zones share their clock changes; these are the names that a reader expects.
_COMMON_ZONES = [
    *["Europe/Berlin", "Europe/London", "Europe/Athens", "Australia/Sydney", "Pacific/Auckland"],
    *["America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"],
    *["Asia/Kolkata", "Asia/Kathmandu", "Australia/Darwin", "Australia/Adelaide", "America/St_Johns"],
]


def zone_of(times: pl.Series) -> str | None:
    return times.dtype.time_zone if isinstance(times.dtype, pl.Datetime) else None


def wall_clock(times: pl.Series) -> pl.Series:
    return (times.dt.replace_time_zone(None) if zone_of(times) else times).cast(pl.Datetime("us"))


def localize(wall: pl.Series, zone: str) -> pl.Series:
    """Attach a zone. An ambiguous time takes its first occurrence; a nonexistent one moves an hour on."""
    times = wall.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    if times.null_count() == wall.null_count():
        return times
    return times.fill_null(localize(wall.set(times.is_not_null(), None) + timedelta(hours=1), zone))


def in_zone(times: pl.Series, zone: str) -> pl.Series:
    """Convert to a zone, keeping the instants. Naive times are taken as UTC."""
    return times.cast(pl.Datetime("us", zone))


def second_occurrence(times: pl.Series) -> pl.Series:
    """Move ambiguous times, in the hour that the clocks repeat, to their second occurrence."""
    return wall_clock(times).dt.replace_time_zone(zone_of(times), ambiguous="latest").cast(times.dtype)


def resolve_repeated_hour(frame: pl.DataFrame, ids: list[str], time: str) -> pl.DataFrame:
    """Move each id's second row at an ambiguous local time an hour on, as the clocks have gone back."""
    later = second_occurrence(frame[time])
    rows = (later != frame[time]).arg_true()
    rows = rows.filter(~frame[rows].select(pl.struct(*ids, time).is_first_distinct()).to_series())
    return frame.with_columns(frame[time].clone().scatter(rows, later.gather(rows))) if len(rows) else frame


def local_zone(times: pl.Series, period: int) -> str | None:
    """Return the zone whose daylight saving explains two phases, an hour apart, in `period` minutes."""
    minutes, counts = _phases(times, period)
    commonest = minutes[counts.argmax()]
    shifted = counts[np.isin((minutes - commonest) % period, (60, period - 60))].sum()
    if not shifted or counts.max() + shifted < 0.8 * len(times):
        return None
    best, min_misfit = None, ((len(times) - counts.max()) / 4, True)
    for zone in [*_COMMON_ZONES, *sorted(available_timezones())]:
        if min_misfit[0] < 1 and best and zone not in _COMMON_ZONES:
            break
        with suppress(pl.exceptions.ComputeError):  # Polars has its own list of zones
            minutes, counts = _phases(in_zone(times, zone), period)
            misfit = len(times) - counts.max(), minutes[counts.argmax()] != 0
            # Naive times are local already, unless they are local midnights written in UTC.
            if misfit < min_misfit and (zone_of(times) or not misfit[1]):
                best, min_misfit = zone, misfit
    return best


def note_local_zone(zone: str, source: str) -> None:
    note(
        f"the times shift as the clocks of {zone} do, so the steps follow that time zone. "
        "If it is another, set data.timezone.",
        source,
    )


def _phases(times: pl.Series, period: int) -> tuple[Array, Array]:
    """Return the distinct minutes into the period, and their counts."""
    return np.unique(wall_clock(times).cast(pl.Int64).to_numpy() // 60_000_000 % period, return_counts=True)


def zone_from_offsets(instants: pl.Series, text: pl.Series) -> pl.Series:
    """Convert UTC instants to a zone that has the UTC offsets that their text ends with."""
    offsets = _offsets(text)
    evidence = instants
    if offsets.min() != offsets.max():
        if zone := _matching_zone(instants, offsets):
            note(f"The times' offsets change as the clocks of {zone} do, so that time zone is used.")
            return instants.dt.convert_time_zone(zone)
        latest = offsets[instants.arg_max() or 0]
        note("The times' offsets vary and fit no one time zone, so the latest offset is used.")
        evidence, offsets = instants.top_k(1), pl.Series([latest])
    hours, minutes = divmod(offsets[0], 60)
    if not minutes and -12 <= hours <= 14:
        return instants.dt.convert_time_zone(f"Etc/GMT{-hours:+}" if hours else "UTC")  # Etc reverses signs
    # Polars holds other offsets only as named zones.
    zone = _matching_zone(evidence, offsets)
    if not zone:
        note("No time zone has the times' offset, so they are given in UTC.")
    return instants.dt.convert_time_zone(zone or "UTC")


def _offsets(text: pl.Series) -> pl.Series:
    """Parse the UTC offsets, in minutes."""
    endings = text.str.strip_chars_end().str.tail(6)
    distinct = endings.unique()
    parts = normalize(distinct).str.extract_groups(r"([+-])([0-9]{2}):?([0-9]{2})?$").struct.unnest()
    sign, hours, minutes = parts.get_columns()
    size = hours.cast(pl.Int64).fill_null(0) * 60 + minutes.cast(pl.Int64).fill_null(0)
    return endings.replace_strict(distinct, size.zip_with(sign.ne_missing("-"), -size))


def _matching_zone(instants: pl.Series, offsets: pl.Series) -> str | None:
    def matches(zone: str, instants: pl.Series, offsets: pl.Series) -> bool:
        ahead = wall_clock(instants.dt.convert_time_zone(zone)) - wall_clock(instants)
        return (ahead.dt.total_minutes() == offsets).all()

    # The rows on either side of a change tell zones apart best.
    edges = (offsets.ne_missing(offsets.shift(1)) | offsets.ne_missing(offsets.shift(-1))).arg_true()
    rows = sample(edges, 1000)
    probe = instants.gather(rows), offsets.gather(rows)
    for zone in [*_COMMON_ZONES, *sorted(available_timezones())]:
        with suppress(pl.exceptions.ComputeError):  # Polars has its own list of zones
            if matches(zone, *probe) and matches(zone, instants, offsets):
                return zone
    return None
