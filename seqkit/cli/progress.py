"""Training's progress: a live display on a terminal, a line for each epoch in a pipe."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from seqkit.training.progress import Epoch, Progress, Watcher


@contextmanager
def watching() -> Iterator[Watcher]:
    if not sys.stderr.isatty():
        yield _print_line
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(20),
        progress.TextColumn("{task.fields[rest]}"),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
    ) as display:
        bar = display.add_task("Getting ready", total=None, rest="")
        losses = ""

        def update(now: Progress) -> None:
            nonlocal losses
            losses = _losses(now.finished) + "  " if now.finished else losses
            rest = f"{losses}{_clock(now.seconds_left)} left"
            display.update(bar, description=_epoch(now).capitalize(), total=1, completed=now.done, rest=rest)

        yield update


def _print_line(now: Progress) -> None:
    if now.finished:
        times = f"{now.finished.seconds:.2f} s  {_clock(now.seconds_left)} left"
        print(f"{_epoch(now)}  {_losses(now.finished)}  {times}", file=sys.stderr, flush=True)


def _epoch(now: Progress) -> str:
    return f"epoch {now.epoch}/{now.epochs}" + (" (last fit)" if now.last_fit else "")


def _losses(epoch: Epoch) -> str:
    validation = "" if epoch.validation_loss is None else f"  validation {epoch.validation_loss:.4f}"
    return f"loss {epoch.loss:.4f}{validation}"


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}"
