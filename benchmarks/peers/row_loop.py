"""The loop that a user would write around a model: parse a row, answer it, write, flush."""

import csv
import sys


def answer_rows(probabilities_of, classes: int) -> None:
    """`probabilities_of(id, values)` gives a list."""
    rows, writer = csv.reader(sys.stdin), csv.writer(sys.stdout, lineterminator="\n")
    names = next(rows)[:2]
    writer.writerow([*names, "prediction", "confidence", *(f"probability_{n}" for n in range(classes))])
    for name, step, *cells in rows:
        probabilities = probabilities_of(name, [float(cell) for cell in cells])
        best = max(probabilities)
        writer.writerow(
            [name, step, probabilities.index(best), *(f"{p:.7g}" for p in (best, *probabilities))]
        )
        sys.stdout.flush()
