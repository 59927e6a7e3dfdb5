"""What a program needs to use a run's graphs without seqkit: how to build inputs, and to read outputs.

Each field is chosen by name, so that nothing else of the user's data travels with an export.
"""

from functools import singledispatch
from typing import Any

from seqkit.data.encoding import Encoding
from seqkit.data.future import FutureEncoding
from seqkit.data.media import MediaEncoding
from seqkit.data.numeric import SequenceEncoding, StepEncoding
from seqkit.data.text import BETWEEN_SPACES, WITH_THEIR_SPACES, WORDS_AND_MARKS, TextEncoding
from seqkit.tasks.anomalies import AnomalyDetection
from seqkit.tasks.base import Task
from seqkit.tasks.classification import Classification
from seqkit.tasks.forecasting import Forecasting
from seqkit.tasks.generation import TextGeneration
from seqkit.tasks.regression import Regression
from seqkit.tasks.tagging import Tagging
from seqkit.tasks.transcription import Transcription
from seqkit.tasks.translation import Translation
from seqkit.tasks.usual import FACTS

Fields = dict[str, Any]

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
HARMONICS = (("sin", 1), ("sin", 2), ("cos", 1), ("cos", 2))


def described(task: Task) -> Fields:
    return {"inputs": _inputs(task.encoding), "window": task.schema.window, **_particulars(task)}


def _inputs(encoding: Encoding) -> Fields:
    match encoding:
        case StepEncoding():
            fields: Fields = {"features": _features(encoding)}
        case SequenceEncoding():
            fields = {"column": encoding.column, "typical": encoding.scaling.typical.tolist()}
        case TextEncoding():
            fields = _text(encoding)
        case MediaEncoding():
            fields = encoding.model_dump(include={"column", "medium", "size", "frames"})
    return {"kind": encoding.kind, **fields}


def _features(encoding: StepEncoding) -> list[Fields]:
    measured: list[Fields] = [{"column": name} for name in encoding.numbers]
    if encoding.uneven:
        time, spacing = encoding.uneven
        measured.append({"column": time, "usual_gap": spacing.size})
    typical = encoding.scaling.typical[: len(measured)].tolist()
    return [feature | {"typical": value} for feature, value in zip(measured, typical, strict=True)] + [
        {"column": name, "equals": entry}
        for name, vocabulary in encoding.categories.items()
        for entry in vocabulary.entries
    ]


def _text(encoding: TextEncoding) -> Fields:
    words = WORDS_AND_MARKS if encoding.split_punctuation else BETWEEN_SPACES
    split = encoding.tokens == "words" and not encoding.by_row
    return {
        **encoding.model_dump(include={"column", "tokens", "lowercase", "framed", "spelling", "by_row"}),
        "pattern": (WITH_THEIR_SPACES if encoding.spaced else words) if split else None,
        "vocabulary": _vocabulary(encoding),
    }


def _vocabulary(encoding: TextEncoding) -> list[str | None]:
    """A token's number is its place in the list."""
    return [None, *encoding.vocabulary.entries]


def _future(future: FutureEncoding) -> list[Fields]:
    features = _features(future.known)
    for cycle in future.cycles:
        if cycle == "week":
            features += [{"weekday": day} for day in WEEKDAYS]
        else:
            features += [{"cycle": cycle, "wave": wave, "harmonic": times} for wave, times in HARMONICS]
    return features


@singledispatch
def _particulars(task: Task) -> Fields:
    raise NotImplementedError(f"{task.name} has no description")


@_particulars.register
def _classification(task: Classification) -> Fields:
    rare = [] if task.threshold is None else task.rare or [task.rarest]
    return {
        "outputs": "The probability of each of `labels`.",
        "labels": task.labels,
        "rare_labels": [task.labels[label] for label in rare],
        "threshold": task.threshold,
    }


@_particulars.register
def _regression(task: Regression) -> Fields:
    return {"outputs": "The value of each of `targets`.", "targets": task.names}


@_particulars.register
def _forecasting(task: Forecasting) -> Fields:
    targets = list(task.schema.targets)
    return {
        "outputs": "For each step ahead and each of `targets`: the forecast, the lower end, the upper end.",
        "window": task.window,
        "horizon": task.horizon,
        "targets": targets,
        "future": _future(task.future),
        "floor_at_zero_except": {targets[at]: series for at, series in task.floors.negative_in.items()},
    }


@_particulars.register
def _anomalies(task: AnomalyDetection) -> Fields:
    assert isinstance(task.encoding, StepEncoding)
    usual = zip(task.usual.names, task.usual.facts, strict=True)
    return {
        "outputs": "For each step ahead and each of `targets`: the forecast, the lower end, the upper end. "
        "The anomaly score is not in the graph.",
        "window": task.window,
        "horizon": task.horizon,
        "targets": task.encoding.numbers,
        "future": _future(task.future),
        "season": task.usual.lag,
        "limits": task.limits,
        "usual": {series: dict(zip(FACTS, facts, strict=True)) for series, facts in usual},
    }


@_particulars.register
def _generation(task: TextGeneration) -> Fields:
    return {
        "outputs": "After each step, the log probability of each token of `inputs.vocabulary`.",
        "window": None,  # it bounds only what training looks back on
    }


@_particulars.register
def _tagging(task: Tagging) -> Fields:
    return {
        "outputs": "At each step, the log probability of each of `labels`.",
        "labels": task.labels,
        "entities": task.entities,
        "outside_penalty": task.outside_penalty,
    }


@_particulars.register
def _translation(task: Translation) -> Fields:
    return {
        "outputs": "The decoder's memory. After each step, the decoder gives the log probability of each "
        "token of `target_vocabulary`, where a newline opens and closes a text.",
        "target_vocabulary": _vocabulary(task.target),
        "beam": task.beam,
    }


@_particulars.register
def _transcription(task: Transcription) -> Fields:
    return {
        "outputs": "At each frame, the log probability of each token of `target_vocabulary`; 0 is the blank.",
        "target_vocabulary": _vocabulary(task.target),
    }
