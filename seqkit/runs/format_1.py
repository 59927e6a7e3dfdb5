"""What a run of format 1 did not store, worked out on demand from the recipe's data."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from seqkit.data.rows import Rows
from seqkit.data.spans import Array, Examples
from seqkit.notes import collect_notes
from seqkit.runs.folder import RunFolder
from seqkit.runs.sources import data_changed_error, held_out_examples
from seqkit.tasks.evaluation import score
from seqkit.tasks.evaluation_table import evaluation_table
from seqkit.tasks.forecasting.series_scores import series_scores


class Format1Run(RunFolder):
    def learned_examples(self, examples: Examples, rows: Rows) -> Array:
        """Marks all or none, since its fingerprints cannot tell a copy from an honest repeat."""
        return np.full(len(examples), super().learned_examples(examples, rows).any())

    def was_scored_on(self, fingerprint: dict[str, Any]) -> bool:
        """Format 1 took no digests of columns that need 64 bits."""
        return super().was_scored_on(fingerprint | {"precise": {}})

    def held_out_scores(self) -> dict[str, Any]:
        """Stored scores may have been taken at a threshold that the run no longer applies."""
        stored = self.metrics
        if self._scores_are_current:
            return stored
        split, parameters, learned = stored["split"], stored["parameters"], stored["learned"]
        with collect_notes() as notes:
            rows, examples = self._held_out()
            scored = score(
                self.task, self.predictor, self.baseline, examples, rows, split, parameters, learned
            )
        return {"run": stored["run"], **scored.result, "warnings": notes}

    def held_out_predictions(self) -> pl.DataFrame:
        rows, examples = self._unchanged_held_out
        return self.task.schema.as_written(
            evaluation_table(self.task, self.predictor, self.baseline, examples, rows)
        )

    def held_out_series(self) -> pl.DataFrame | None:
        rows, examples = self._unchanged_held_out
        return series_scores(
            *([self.task.score(one, examples, rows)] for one in (self.predictor, self.baseline))
        )

    @cached_property
    def _unchanged_held_out(self) -> tuple[Rows, Examples]:
        task, (rows, examples) = self.task, self._held_out()
        if self._scores_are_current:  # the history before the held-out rows may have changed
            scores = task.score(self.predictor, examples, rows)
            now, then = (one[scores.metric] or 0 for one in (scores.metrics, self.metrics["metrics"]))
            if not math.isclose(now, then, rel_tol=1e-3, abs_tol=1e-6):  # machines round differently
                raise data_changed_error(rows.source, "score")
        return rows, examples

    @property
    def _scores_are_current(self) -> bool:
        threshold = self.metrics.get("threshold")
        return threshold is None or threshold == self.task.export_fields().get("threshold")

    def _held_out(self) -> tuple[Rows, Examples]:
        rows, examples = held_out_examples(self, "score")
        if len(examples) != self.metrics["examples"]:
            raise data_changed_error(rows.source, "score")
        return rows, examples
