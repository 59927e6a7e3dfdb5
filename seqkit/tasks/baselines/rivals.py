"""A win against every baseline, for tasks where the best on validation is too often the luckiest."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from seqkit.data.spans import Array, Examples
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.scores import Scores, beats

# On noise, a better estimate of the same constant gains a little, and many series make that significant.
MIN_LEAD = 0.01


@dataclass(frozen=True)
class WithRivals(Baseline):
    """The chosen baseline, with the other methods that a network must also beat."""

    members: list[Baseline]  # the chosen one first

    @property
    def name(self) -> str:
        return self.members[0].name

    def __call__(self, examples: Examples) -> Array:
        return self.members[0](examples)


def judge(network: Scores, baseline: Scores, rivals: Mapping[str, Scores]) -> dict[str, Any]:
    """Returns the verdict. A win that does not hold against all `rivals` is withheld, naming the best one.

    Each is tested at 95% with no correction, since needing all of them can only make a false win rarer.
    """
    if verdict := beats(network, baseline):
        unbeaten = [name for name, scores in rivals.items() if not beats(network, scores, MIN_LEAD)]
        if unbeaten:
            name = max(unbeaten, key=lambda name: rivals[name].overall())
            return {"beats_baseline": None, "unbeaten": {"name": name, "metrics": rivals[name].metrics}}
    return {"beats_baseline": verdict}
