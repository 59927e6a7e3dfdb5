"""Write data/sensors.csv, made-up readings of a pump, from a fixed seed. Usage: generate_sensors.py"""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

DATA = Path(__file__).resolve().parents[1] / "data"
HOURS = 100 * 24


def sensors() -> pl.DataFrame:
    random, hour = np.random.default_rng(0), np.arange(HOURS)
    load = np.sin(2 * np.pi * (hour - 8) / 24) + 0.4 * np.sin(4 * np.pi * hour / 24)
    flow = 50 + 12 * load + random.normal(0, 1, HOURS)
    temperature = 60 + 3 * np.roll(load, 2) + random.normal(0, 0.4, HOURS)
    fault = np.zeros(HOURS, np.int8)
    # All the faults lie in the last 15 days, which are the test.
    spike, stuck, shift, drift = slice(2070, 2071), slice(2120, 2144), slice(2230, 2250), slice(2340, HOURS)
    flow[spike] += 12
    temperature[stuck] = temperature[stuck.start - 1]
    flow[shift] -= 9
    temperature[drift] += np.linspace(1, 6, HOURS - drift.start)
    for hours in (spike, stuck, shift, drift):
        fault[hours] = 1
    time = [datetime(2024, 1, 1) + timedelta(hours=step) for step in range(HOURS)]
    return pl.DataFrame({"time": time, "flow": flow, "temperature": temperature, "fault": fault})


if __name__ == "__main__":
    sensors().write_csv(DATA / "sensors.csv", datetime_format="%Y-%m-%d %H:%M", float_precision=2)
