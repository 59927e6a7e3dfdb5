"""The progress of training and of reading media: a live display on a terminal, plain lines in a pipe."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from seqkit.media.parallel import Reporter, reporting
from seqkit.training.progress import Epoch, Progress, Watcher

if TYPE_CHECKING:
    from rich.console import Console

SECONDS_BEFORE_BAR, SECONDS_BEFORE_LINE = 0.3, 2


@cache
def _console() -> "Console":
    """One for all bars, so that they stack and do not draw over each other."""
    from rich.console import Console

    return Console(stderr=True)


@contextmanager
def showing_files() -> Iterator[None]:
    """Shows the work on media files inside the block, unless it is over in a moment."""
    started = 0.0
    show: Reporter | None = None

    def report(doing: str, done: int, total: int) -> None:
        nonlocal started, show
        if done == 0:
            started, show = time.monotonic(), None
        waited = time.monotonic() - started
        if show:
            show(doing, done, total)
        elif sys.stderr.isatty() and waited > SECONDS_BEFORE_BAR and done < total:
            show = bar.enter_context(_file_bar())
            show(doing, done, total)
        elif not sys.stderr.isatty() and waited > SECONDS_BEFORE_LINE:
            print(f"{doing}: {total:,} in all", file=sys.stderr, flush=True)
            show = lambda *_: None  # noqa: E731
        if done == total:
            bar.close()

    with ExitStack() as bar, reporting(report):
        yield


@contextmanager
def _file_bar() -> Iterator[Reporter]:
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(20),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(compact=True),
    )
    with progress.Progress(*columns, console=_console(), transient=True, refresh_per_second=4) as display:
        bar = display.add_task("", total=None)
        yield lambda doing, done, total: display.update(bar, description=doing, completed=done, total=total)


@contextmanager
def watching() -> Iterator[Watcher]:
    if not sys.stderr.isatty():
        yield _print_line
        return
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(20),
        progress.TextColumn("{task.fields[rest]}"),
    )
    with progress.Progress(*columns, console=_console(), transient=True, refresh_per_second=4) as display:
        bar = display.add_task("Getting ready", total=None, rest="")
        losses = ""

        def update(now: Progress) -> None:
            nonlocal losses
            losses = _losses(now.finished) + "  " if now.finished else losses
            rest = f"{losses}{_clock(now.seconds_left)} left on {now.devices}"
            display.update(bar, description=_epoch(now).capitalize(), total=1, completed=now.done, rest=rest)

        yield update


def _print_line(now: Progress) -> None:
    if now.finished:
        times = f"{now.finished.seconds:.2f} s on {now.devices}  {_clock(now.seconds_left)} left"
        print(f"{_epoch(now)}  {_losses(now.finished)}  {times}", file=sys.stderr, flush=True)


def _epoch(now: Progress) -> str:
    return f"epoch {now.epoch}/{now.epochs}" + (" (last fit)" if now.last_fit else "")


def _losses(epoch: Epoch) -> str:
    validation = "" if epoch.validation_loss is None else f"  validation {epoch.validation_loss:.4f}"
    return f"loss {epoch.loss:.4f}{validation}"


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}"
