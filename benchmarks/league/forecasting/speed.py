"""The seconds of whole processes on M3 monthly."""

from pathlib import Path
from statistics import median

from workloads import SEQKIT, compile_seqkit, whole_process

from league.forecasting import sides
from league.forecasting.problems import Case, Problem

PROBLEM = "m3_monthly"
ROUNDS = 3  # whose median leaves out a first one that fills caches


def measure_speed(peer_python: Path, problem: Problem, cases: list[Case], scratch: Path) -> dict[str, float]:
    compile_seqkit()
    rows = sides.write_rows(cases, scratch / "rows.csv", future=False)
    forecast = [*sides.forecast_arguments(problem, cases), rows, sides.QUANTILES, "-o", scratch / "out.csv"]
    chronos = sides.peer_command(peer_python, "chronos", problem, cases, scratch)
    recipe = sides.write_recipe(problem, cases, scratch)
    rounds = [
        {
            "forecast": whole_process(SEQKIT, *forecast)["s"],
            "chronos": whole_process(*chronos)["s"],
            "train": whole_process(SEQKIT, "train", recipe, "--out", scratch / f"run{nth}")["s"],
        }
        for nth in range(ROUNDS)
    ]
    return {side: median(one[side] for one in rounds) for side in rounds[0]}
