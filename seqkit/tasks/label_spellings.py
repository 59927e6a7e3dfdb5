"""Labels that differ only in letter case or spaces, as `Spam` and `spam` do."""

import polars as pl

from seqkit.errors import UserError, counted, listed, quoted
from seqkit.notes import note

MOST_CODE_LETTERS = 2  # `a` and `A` may be two shapes, and `Am` and `AM` two chords


def usual_spellings(column: pl.Series, stated: bool) -> list[str]:
    """The commonest spelling of each label. `stated` is whether the recipe says that case does not count."""
    groups: dict[str, list[str]] = {}
    counts = column.drop_nulls().alias("label").value_counts()
    for label in counts.sort("count", "label", descending=[True, False])["label"]:
        groups.setdefault(_folded(label), []).append(label)
    are_codes = all(sum(map(str.isalpha, label)) <= MOST_CODE_LETTERS for label in groups)
    for spellings in groups.values() if are_codes and not stated else ():
        if len(spellings) > 1:
            raise UserError(
                f"the labels {listed(spellings)} differ only in letter case or spaces. Set this to true if "
                "they are different labels, or to false if they are one.",
                key="data.exact_labels",
            )
    return [spellings[0] for spellings in groups.values()]


def respelled(column: pl.Series, labels: list[str], source: str) -> pl.Series:
    """With each other spelling of one of `labels` replaced by it."""
    others = column.filter(~column.is_in(labels))
    by_fold = {_folded(label): label for label in labels} if len(others) else {}
    found = {
        cell: by_fold[_folded(cell)]
        for cell in others.unique(maintain_order=True)
        if _folded(cell) in by_fold
    }
    if not found:
        return column
    cell, label = next(iter(found.items()))
    note(
        f"{source}: respelled the label in {counted(int(others.is_in(list(found)).sum()), 'row')}, such as "
        f"{quoted(cell)} as {quoted(label)}. To keep them apart, train with `exact_labels: true` under data."
    )
    return column.replace(found)


def _folded(label: str) -> str:
    return " ".join(label.casefold().split())
