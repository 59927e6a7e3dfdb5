"""Selects the strongest of a task's baselines on the validation set."""

from dataclasses import dataclass
from functools import cached_property

from seqkit.data.batches import subsample
from seqkit.data.rows import Rows
from seqkit.data.spans import Examples
from seqkit.tasks.base import Task
from seqkit.tasks.baselines.base import Baseline

MAX_VALIDATION_EXAMPLES = 20_000


@dataclass(frozen=True)
class BestBaseline:
    task: Task
    train: Examples
    validation: Examples
    rows: Rows

    @cached_property
    def _choice(self) -> tuple[list[Baseline], int]:
        sample = self.validation[subsample(len(self.validation), MAX_VALIDATION_EXAMPLES)]
        candidates = self.task.baselines(self.train)
        scores = [self.task.score(candidate, sample, self.rows).overall() for candidate in candidates]
        return candidates, scores.index(max(scores))

    def fitted_on(self, examples: Examples) -> Baseline:
        """Refits the best baseline. To be fair to it, pass all that the network was trained on."""
        candidates, best = self._choice
        refitted = candidates if examples is self.train else self.task.baselines(examples)
        chosen = (refitted if len(refitted) == len(candidates) else candidates)[best]
        return chosen.calibrated(candidates[best], self.validation)
