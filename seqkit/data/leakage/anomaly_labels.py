"""Finding a column of anomaly labels that no key names. As an input, it would leak the target."""

import re

import polars as pl

from seqkit.data import columns
from seqkit.data.schema import Schema
from seqkit.errors import listed
from seqkit.formats.csv.column_types import normalize_name
from seqkit.formats.table import Table
from seqkit.notes import note

ANOMALY_LABELS = " known anomalies"  # the column for labels that a file to score has, and training had not

_NAMES = re.compile(
    r"(is|known|true)?(anomal(y|ies|ous)|outlier|(ab)?normal|fault|failure|attack|label|class|target)s?"
    r"(label|flag)?|groundtruth|normal/attack"
)


def find_anomaly_labels(table: Table, taken: list[str]) -> list[str]:
    free = [column for column in table.frame if column.name not in taken]
    if all(map(_is_label, free)):  # there would be nothing left to monitor
        return []
    return _label_columns(table, free, " Set `target: []` to read it as an input.")


def read_anomaly_labels(table: Table, schema: Schema) -> list[pl.Series]:
    """Return the anomaly labels of a file to score, where training had none or another name for them."""
    if any(columns.find(table, name) for name in schema.targets):
        return []
    roles = (*schema.id, *(schema.time.columns if schema.time else []), *schema.inputs)
    taken = {columns.find(table, name) for name in roles}
    free = [column for column in table.frame if column.name not in taken]
    labels = _label_columns(table, free, "")
    if len(labels) > 1:
        raise table.error(f"each of {listed(labels)} may mark the known anomalies. Keep one of them.")
    if not labels and schema.targets:
        name = listed(schema.targets)
        note(f"{table.source} has no column {name}, so there is nothing known to score against.")
    elif not labels and free:
        names = listed(column.name for column in free)
        note(f'left out {names}. Call a column "anomaly" to score against it.', table.source)
    return [columns.labels(table, name).alias(ANOMALY_LABELS) for name in labels]


def _is_label(column: pl.Series) -> bool:
    return bool(_NAMES.fullmatch(normalize_name(column.name))) and column.drop_nulls().n_unique() <= 2


def _label_columns(table: Table, free: list[pl.Series], remedy: str) -> list[str]:
    labels = [column.name for column in free if _is_label(column)]
    for name in labels:
        if re.fullmatch("(is)?normals?", normalize_name(name)):
            problem = "this seems to mark the normal rows. Give a column that marks the anomalies"
            other = ", or set `target: []` and leave it out of data.inputs" if remedy else ""
            raise table.error(f"{problem} in its place{other}.", column=name)
    if labels:
        note(f"Took {listed(labels)} as the known anomalies, which only score the predictions.{remedy}")
    return labels
