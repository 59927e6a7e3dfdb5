"""The tasks, by name."""

from seqkit.errors import UserError, quoted, suggestion
from seqkit.tasks.anomalies import AnomalyDetection
from seqkit.tasks.base import Task
from seqkit.tasks.classification import Classification
from seqkit.tasks.forecasting import Forecasting
from seqkit.tasks.generation import TextGeneration
from seqkit.tasks.regression import Regression
from seqkit.tasks.tagging import Tagging
from seqkit.tasks.transcription import Transcription
from seqkit.tasks.translation import Translation

TASKS: dict[str, type[Task]] = {
    task.name: task
    for task in (
        Classification,
        Regression,
        Forecasting,
        TextGeneration,
        Tagging,
        Translation,
        Transcription,
        AnomalyDetection,
    )
}


def task_named(name: str) -> type[Task]:
    if name not in TASKS:
        raise UserError(f"unknown task {quoted(name)}. {suggestion(name, TASKS)}", key="task")
    return TASKS[name]
