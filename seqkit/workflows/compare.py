"""Runs side by side, and whether their scores can be compared."""

from collections.abc import Sequence

from seqkit.errors import listed
from seqkit.runs.folder import RunFolder
from seqkit.workflows.rebuild import recipe_of
from seqkit.workflows.scoring import Result
from seqkit.workflows.train.identity import dotted_keys

SCORES = ("run", "task", "split", "examples", "parameters", "metric", "metrics", "baseline", "beats_baseline")


def compare_runs(runs: Sequence[RunFolder]) -> Result:
    settings = [dotted_keys(recipe_of(run)) for run in runs]
    differing = [key for key, value in settings[0].items() if any(one[key] != value for one in settings)]
    warnings = [warning for at in range(len(runs)) for warning in _why_apart(runs[at], runs[:at])]
    entries = [
        {name: run.metrics[name] for name in SCORES}
        | {
            "bytes": sum(len(run.files[graph]) for graph in run.manifest["graphs"]),
            "epochs": run.manifest["training"]["epochs"],
            "seconds": run.manifest["training"]["seconds"],
            "keys": {key: own[key] for key in differing},
        }
        for run, own in zip(runs, settings, strict=True)
    ]
    return {"runs": entries, "comparable": not warnings, "warnings": warnings}


def _why_apart(run: RunFolder, earlier: Sequence[RunFolder]) -> list[str]:
    """Against the first run that it differs from."""
    for other in earlier:
        if difference := _difference(other, run):
            return [f"The scores of {other.path} and {run.path} cannot be compared: {difference}."]
    return []


def _difference(first: RunFolder, second: RunFolder) -> str | None:
    one, other = first.manifest["scored"], second.manifest["scored"]
    if first.task.name != second.task.name:
        return f"the tasks are {first.task.name} and {second.task.name}"
    same_targets = sorted(one["targets"].values()) == sorted(other["targets"].values())
    if not same_targets and set(one["targets"]) != set(other["targets"]):
        names = (listed(scored["targets"]) or "nothing" for scored in (one, other))
        return "they were scored on different targets, {} against {}".format(*names)
    # Reading fewer columns of the same rows is a setting like any other.
    shared = one["inputs"].keys() & other["inputs"].keys()
    precise = one.get("precise", {}).items()
    edited = any(other.get("precise", {}).get(name, digest) != digest for name, digest in precise)
    if not same_targets or edited or any(one["inputs"][name] != other["inputs"][name] for name in shared):
        return "they were scored on different data. Score both on one file with `seqkit evaluate`"
    if not (shared or one["targets"] or sorted(one["inputs"].values()) == sorted(other["inputs"].values())):
        return "they were scored on different columns"
    if one["horizon"] != other["horizon"]:
        return f"the horizons are {one['horizon']} and {other['horizon']}"
    if one["vocabulary"] != other["vocabulary"]:
        return "their vocabularies differ, and the loss is counted for each token"
    if (count := first.metrics["examples"]) != (other_count := second.metrics["examples"]):
        return f"the same rows gave one {count:,} examples to score, and the other {other_count:,}"
    return None
