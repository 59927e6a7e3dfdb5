"""Brings a run of an earlier format up to the current one, in memory, as it is opened.

No other module but `format_1` knows of earlier formats.
"""

from typing import Any

from seqkit.runs.folder import RunFolder
from seqkit.runs.format_1 import Format1Run

Manifest = dict[str, Any]


def migrate(manifest: Manifest, files: dict[str, bytes]) -> type[RunFolder]:
    """Changes the verified manifest and files in place, and returns the class to open them with."""
    if manifest["format"] != 1:
        return RunFolder
    _from_format_1(manifest, files)
    return Format1Run


def _from_format_1(manifest: Manifest, files: dict[str, bytes]) -> None:
    manifest["format"] = 2
    manifest.setdefault("left_out", [])
    _name_task_layout(manifest)
    _join_dialect(manifest["fitted"]["schema"])
    _name_encoders(manifest["fitted"])
    _counted_years_as_pattern(manifest)
    _merge_task_fields(manifest["fitted"])


def _name_encoders(fitted: dict[str, Any]) -> None:
    """Format 1 had `encoding`, and for a series `future`, even one with no features."""
    fitted["encoders"] = {"inputs": fitted.pop("encoding")}
    future, time = fitted.pop("future", None), fitted["schema"]["time"]
    if future and (future["cycles"] or future["known"]["scaling"]["mean"]):
        name = time and (time["columns"][0] if len(time["columns"]) == 1 else "time")
        fitted["encoders"]["future"] = future | {"kind": "future", "time": name}


def _name_task_layout(manifest: Manifest) -> None:
    """Format 1 stored five flags, which the task decided."""
    name, target = {
        "anomaly-detection": ("monitored series", "category"),
        "classification": ("labelled examples", "category"),
        "forecasting": ("time series", "number"),
        "regression": ("labelled examples", "number"),
        "tagging": ("tagged steps", "category"),
        "text-generation": ("plain text", None),
    }.get(manifest["task"], ("labelled examples", "text"))
    manifest["fitted"]["schema"]["task_layout"] = {"name": name, "target": target}


def _join_dialect(schema: dict[str, Any]) -> None:
    """Format 1 had the recipe's keys as `dialect`, and what training found beside it."""
    keys, separator = schema["dialect"], schema.pop("separator")
    found = {
        key: schema.pop(key) for key in ("decimal", "encoding", "percentages", "labels") if key in schema
    }
    schema["dialect"] = found | keys | {"separator": separator, "stated": list(keys)}


def _counted_years_as_pattern(manifest: Manifest) -> None:
    time = manifest["fitted"]["schema"]["time"]
    if time and time["spelling"] == "year number and month":
        time["spelling"] = "%-Y-%m"


def _merge_task_fields(fitted: dict[str, Any]) -> None:
    """Format 1 kept a forecast's bound at zero apart from the others, and two flags for letter case."""
    if floors := fitted.pop("floors", None):
        zero = {"never_negative": floors["everywhere"], "negative_in": floors["negative_in"]}
        fitted["bounds"] = fitted.get("bounds", {}) | zero
    if "exact" in fitted:
        exact, caseless = fitted.pop("exact"), fitted.pop("caseless", False)
        fitted["ignore_case"] = "never" if exact else "always" if caseless else "words"
