"""Formatting scores, and the verdict against the baseline."""

from seqkit.tasks.evaluation import Result

MAX_CLOSE_RATIO = 1.25  # of two scores that are called close


def verdict(result: Result) -> str:
    metric, baseline = result["metric"], result["baseline"]
    figures = f"{metric} {figure(result['metrics'][metric])} against {figure(baseline['metrics'][metric])}"
    if result["split"] == "train":
        return "Nothing was held out. These scores are on the training rows, and say nothing about new data."
    if result["learned"]:
        return (
            f"The network has learned from rows that are scored here, so there is no verdict against "
            f"the baseline, {baseline['name']}. Score other rows."
        )
    if result["beats_baseline"] is None:
        low, high = sorted(scores["metrics"][metric] or 0 for scores in (result, baseline))
        if high - low > (MAX_CLOSE_RATIO - 1) * min(abs(low), abs(high)):
            return f"There are too few examples to judge against the baseline, {baseline['name']}: {figures}."
        close = f"Too close to tell from the baseline, {baseline['name']}: {figures}."
        return (
            close if low == high else f"{close} The held-out set is too small to show that this gap is real."
        )
    if result["beats_baseline"]:
        return f"The network beats the baseline, {baseline['name']}: {figures}."
    return f"The network loses to the baseline, {baseline['name']}: {figures}. The simpler method wins here."


def metric_rows(result: Result) -> list[tuple[str, str, str]]:
    """Returns each metric's name, with the network's score and the baseline's."""
    baseline = result["baseline"]["metrics"]
    return [(name, figure(value), figure(baseline[name])) for name, value in result["metrics"].items()]


def figure(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 999.95 else f"{value:#.4g}"
