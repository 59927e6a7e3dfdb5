"""What a program needs to use a run's graphs without seqkit: how to build inputs, and to read outputs.

Each field is chosen by name, so that nothing else of the user's data travels with an export.
"""

from typing import Any

from seqkit.data.encoders.base import Encoder
from seqkit.data.encoders.future_covariates import FutureEncoder
from seqkit.data.encoders.media import MediaEncoder
from seqkit.data.encoders.numeric import SequenceEncoder, StepEncoder
from seqkit.data.encoders.text import BETWEEN_SPACES, WITH_THEIR_SPACES, WORDS_AND_MARKS, TextEncoder

Fields = dict[str, Any]

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
HARMONICS = (("sin", 1), ("sin", 2), ("cos", 1), ("cos", 2))


def inputs_of(encoder: Encoder) -> Fields:
    match encoder:
        case StepEncoder():
            fields: Fields = {"features": _features(encoder)}
        case SequenceEncoder():
            fields = {"column": encoder.column, "typical": encoder.scaling.typical.tolist()}
            fields |= {"changes": encoder.changes} if encoder.changes else {}
        case TextEncoder():
            fields = _text(encoder)
        case MediaEncoder():
            fields = encoder.model_dump(include={"column", "medium", "size", "frames"})
    return {"kind": encoder.kind, **fields}


def _features(encoder: StepEncoder) -> list[Fields]:
    measured: list[Fields] = [{"column": name} for name in encoder.numbers]
    measured += [{"column": name, "change": True} for name in encoder.changes]
    if encoder.uneven:
        time, spacing = encoder.uneven
        measured.append({"column": time, "usual_gap": spacing.size})
    typical = encoder.scaling.typical[: len(measured)].tolist()
    return [feature | {"typical": value} for feature, value in zip(measured, typical, strict=True)] + [
        {"column": name, "equals": entry}
        for name, vocabulary in encoder.categories.items()
        for entry in vocabulary.entries
    ]


def _text(encoder: TextEncoder) -> Fields:
    words = WORDS_AND_MARKS if encoder.split_punctuation else BETWEEN_SPACES
    split = encoder.tokens == "words" and not encoder.by_row
    return {
        **encoder.model_dump(include={"column", "tokens", "lowercase", "framed", "spelling", "by_row"}),
        "pattern": (WITH_THEIR_SPACES if encoder.spaced else words) if split else None,
        "vocabulary": numbered(encoder),
    }


def numbered(encoder: TextEncoder) -> list[str | None]:
    """A token's number is its place in the list."""
    return [None, *encoder.vocabulary.entries]


def future_features(encoders: dict[str, Encoder]) -> list[Fields]:
    if not isinstance(future := encoders.get("future"), FutureEncoder):
        return []
    features = _features(future.known)
    for cycle in future.cycles:
        if cycle == "week":
            features += [{"weekday": day} for day in WEEKDAYS]
        else:
            features += [{"cycle": cycle, "wave": wave, "harmonic": times} for wave, times in HARMONICS]
    return features
