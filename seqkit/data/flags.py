"""Finding a column of known anomalies that no key names. As an input, it would give the answers away."""

import re

from seqkit.errors import listed
from seqkit.formats.columns import folded
from seqkit.formats.table import Table
from seqkit.notes import note

_NAMES = re.compile(
    r"(is|known|true)?(anomal(y|ies|ous)|outlier|(ab)?normal|fault|failure|attack|label|class|target)s?"
    r"(label|flag)?|groundtruth|normal/attack"
)


def columns_of_flags(table: Table, taken: list[str]) -> list[str]:
    free = [column for column in table.frame if column.name not in taken]
    flags = [
        column.name
        for column in free
        if _NAMES.fullmatch(folded(column.name)) and column.drop_nulls().n_unique() <= 2
    ]
    if not flags or len(flags) == len(free):
        return []
    for name in flags:
        if re.fullmatch("(is)?normals?", folded(name)):
            problem = (
                "this seems to mark the normal rows. Give a column that marks the anomalies in its place"
            )
            raise table.error(f"{problem}, or set `target: []` and leave it out of data.inputs.", column=name)
    note(
        f"Took {listed(flags)} as the known anomalies, which only score the answers. "
        "Set `target: []` to read it as an input."
    )
    return flags
