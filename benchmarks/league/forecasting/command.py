"""Score seqkit's forecasts beside Chronos-2, AutoETS and Theta, and print them with floors and targets.

The exit status is 1 if a floor is missed or a command fails.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from accuracy import DATA, train_seeds
from commands import Json
from datasets import ROWS
from measures import Measure

from league.forecasting import sides, speed
from league.forecasting.problems import PROBLEMS, Case, Problem, digest, load_cases
from league.forecasting.report import FROM_SCRATCH, report
from league.forecasting.scores import score
from league.results import Results

ROOT = Path(__file__).resolve().parents[3]
NAMES = [*PROBLEMS, "accuracy", "speed"]
SIDES = [*sides.THEIRS, *sides.OURS]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="league", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; by default all")
    add("--side", action="append", choices=SIDES, help="run only this side, and show the others as saved")
    add("--origins", choices=["scored", "development"], default="scored", help="by default the scored ones")
    add("--sample", type=int, metavar="N", help="use a seeded sample of N series of each problem")
    add("--data", type=Path, default=DATA, help="the folder that holds forecasts, etth1 and m4_hourly")
    add("--cache", type=Path, default=ROOT / ".league", help="the folder of saved results")
    add("--keep-stale", action="store_true", help="use seqkit's saved results even if its code has changed")
    add("--peer-python", type=Path, default=ROOT / ".venv-league/bin/python", help="the peers' interpreter")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.names if name not in NAMES]:
        parser.error(f'unknown name "{unknown[0]}". Choose from {", ".join(NAMES)}.')
    if options.sample is not None and options.sample < 1:
        parser.error("--sample must be at least 1.")
    if "accuracy" in options.names and options.origins != "scored":
        parser.error("accuracy reads the test parts, so it has no development origins.")
    if not options.peer_python.exists():
        parser.error(f"{options.peer_python} does not exist. Run make league, or give --peer-python.")
    if not (options.data / "forecasts").is_dir():
        parser.error(f"{options.data / 'forecasts'} is not a folder. Give the data's place with --data.")
    return options


def in_scratch(measure: Callable[..., Json], *arguments: object) -> Json:
    with tempfile.TemporaryDirectory() as scratch:
        return measure(*arguments, Path(scratch))


def measure_side(
    forecast: Callable[..., np.ndarray], problem: Problem, cases: list[Case], scratch: Path
) -> Json:
    truth, scale = np.stack([case.truth for case in cases]), np.array([case.scale for case in cases])
    return score(forecast(problem, cases, scratch), truth, scale) | {"cases": len(cases)}


def measure_accuracy(data: Path, scratch: Path) -> Json:
    """Train two rows of the accuracy table, which scores every origin of their test parts."""
    found = {}
    for name, metrics in FROM_SCRATCH.items():
        [result] = train_seeds(ROWS[name].recipe(data.resolve() / name, scratch), scratch, 1, [])
        found[name] = {metric: Measure(metric).of(result["metrics"]) for metric in metrics}
    return found


def main() -> None:
    options = parse_options()
    development = options.origins == "development"
    folder = options.origins + (f"-{options.sample}" if options.sample else "")
    results = Results(options.cache / folder, options.keep_stale)
    cases_of = partial(load_cases, data=options.data, development=development, sample=options.sample)
    forecasters = {name: partial(sides.peer, options.peer_python, name) for name in sides.THEIRS}
    forecasters |= {"forecast": sides.untrained, "train": sides.trained}

    scores = {side: {} for side in SIDES}
    for name in [name for name in options.names or NAMES if name in PROBLEMS]:
        rows = digest(cases := cases_of(name))
        for side, forecast in forecasters.items():
            measure = partial(in_scratch, measure_side, forecast, PROBLEMS[name], cases)
            wanted = side in (options.side or SIDES)
            if result := results.get(f"{name}/{side}", rows, side in sides.OURS, measure if wanted else None):
                scores[side][name] = result

    def time_commands(scratch: Path) -> Json:
        return speed.measure_speed(
            options.peer_python, PROBLEMS[speed.PROBLEM], cases_of(speed.PROBLEM), scratch
        )

    # Unless they are named, these two belong only to the whole league.
    whole = not (options.names or options.side or options.sample or development)
    extras = {"accuracy": partial(measure_accuracy, options.data), "speed": time_commands}
    found = {
        name: results.get(
            name, "", True, partial(in_scratch, measure) if whole or name in options.names else None
        )
        for name, measure in extras.items()
    }
    missed = report(scores, **found)
    sys.exit(f"Failed: {', '.join(results.failed)}." if results.failed else missed)
