"""How much one request may ask for. `seqkit predict` has none of these limits."""

from seqkit.data.rows import Rows
from seqkit.formats.guards import TooLarge
from seqkit.tasks.base import Task
from seqkit.tasks.options import PredictOptions
from seqkit.tasks.protocols import Forecasts, Generative

MAX_BODY_BYTES = 16 << 20
MAX_EXPANDED_BYTES = 64 << 20
BODY_SECONDS = 60  # so that a stalled client neither keeps its place nor holds up a shutdown
MAX_COLUMNS = 10_000
MAX_UNDER_WAY = 64
MAX_ROWS = 100_000
MAX_STEPS_IN_CELL = 100_000
MAX_STEPS = 1_000_000
MAX_GENERATED = 100_000  # tokens
MAX_BEAM = 16


def check_work(task: Task, options: PredictOptions, rows: Rows | None) -> None:
    """`rows` are those that the request brought."""
    _at_most(options.beam or 1, MAX_BEAM, "as its beam", "Lower beam.")
    if isinstance(task, Generative):
        tokens = task.tokens_to_write(options) * (len(rows) if rows else 1)
        _at_most(tokens, MAX_GENERATED, "tokens to write (length × samples × prompts)", "Ask for fewer.")
    if rows is None:
        return
    _at_most(len(rows), MAX_ROWS, "rows")
    if isinstance(task, Forecasts):
        _at_most(len(rows.lengths) * task.horizon, MAX_STEPS, "steps to forecast (series × horizon)")
    for name, kind in task.schema.inputs.items():
        if kind in ("text", "sequence"):
            cells, unit = rows.frame[name], "characters" if kind == "text" else "steps"
            counts = (cells.str.len_chars() if kind == "text" else cells.list.len()).drop_nulls().to_numpy()
            _at_most(int(counts.max(initial=0)), MAX_STEPS_IN_CELL, f"{unit} in one example", "Shorten it.")
            copies = options.samples or options.beam or 1
            _at_most(int(counts.sum()) * copies, MAX_STEPS, f"{unit} (counted for each sample or beam)")


def _at_most(found: int, most: int, what: str, remedy: str = "Split it into several requests.") -> None:
    if found > most:
        raise TooLarge(f"the request has {found:,} {what}, and the most is {most:,}. {remedy}")
