"""What a program needs to use a run's graphs without seqkit: how to build inputs, and to read outputs.

Each field is chosen by name, so that nothing else of the user's data travels with an export.
"""

from typing import Any

from seqkit.data.encoders.future_covariates import FutureEncoding
from seqkit.data.encoders.media import MediaEncoding
from seqkit.data.encoders.numeric import SequenceEncoding, StepEncoding
from seqkit.data.encoders.registry import Encoding
from seqkit.data.encoders.text import BETWEEN_SPACES, WITH_THEIR_SPACES, WORDS_AND_MARKS, TextEncoding

Fields = dict[str, Any]

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
HARMONICS = (("sin", 1), ("sin", 2), ("cos", 1), ("cos", 2))


def inputs_of(encoding: Encoding) -> Fields:
    match encoding:
        case StepEncoding():
            fields: Fields = {"features": _features(encoding)}
        case SequenceEncoding():
            fields = {"column": encoding.column, "typical": encoding.scaling.typical.tolist()}
            fields |= {"changes": encoding.changes} if encoding.changes else {}
        case TextEncoding():
            fields = _text(encoding)
        case MediaEncoding():
            fields = encoding.model_dump(include={"column", "medium", "size", "frames"})
    return {"kind": encoding.kind, **fields}


def _features(encoding: StepEncoding) -> list[Fields]:
    measured: list[Fields] = [{"column": name} for name in encoding.numbers]
    measured += [{"column": name, "change": True} for name in encoding.changes]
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
        "vocabulary": numbered(encoding),
    }


def numbered(encoding: TextEncoding) -> list[str | None]:
    """A token's number is its place in the list."""
    return [None, *encoding.vocabulary.entries]


def future_features(future: FutureEncoding) -> list[Fields]:
    features = _features(future.known)
    for cycle in future.cycles:
        if cycle == "week":
            features += [{"weekday": day} for day in WEEKDAYS]
        else:
            features += [{"cycle": cycle, "wave": wave, "harmonic": times} for wave, times in HARMONICS]
    return features
