"""The progress of training and of reading media: a live display on a terminal, plain lines in a pipe."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from seqkit.media.parallel import FileProgressCallback, reporting
from seqkit.recipe.member_names import CHAIN
from seqkit.training.progress import Epoch, Progress, TrainingCallback

if TYPE_CHECKING:
    from rich.console import Console

SECONDS_BEFORE_BAR, SECONDS_BEFORE_LINE = 0.3, 2


@cache
def _console() -> "Console":
    """Returns the console that all bars share, so that they stack and do not draw over each other."""
    from rich.console import Console

    return Console(stderr=True)


@contextmanager
def file_progress() -> Iterator[None]:
    """Shows progress on media files inside the block, unless the work ends quickly."""
    started = 0.0
    show: FileProgressCallback | None = None

    def report(label: str, done: int, total: int) -> None:
        nonlocal started, show
        if done == 0:
            started, show = time.monotonic(), None
        elapsed = time.monotonic() - started
        if show:
            show(label, done, total)
        elif sys.stderr.isatty() and elapsed > SECONDS_BEFORE_BAR and done < total:
            show = bar.enter_context(_file_bar())
            show(label, done, total)
        elif not sys.stderr.isatty() and elapsed > SECONDS_BEFORE_LINE:
            print(f"{label}: {total:,} in all", file=sys.stderr, flush=True)
            show = lambda *_: None  # noqa: E731
        if done == total:
            bar.close()

    with ExitStack() as bar, reporting(report):
        yield


@contextmanager
def _bar(description: str, *columns: Any) -> Iterator[Callable[..., None]]:
    """Shows a live bar with Rich's `columns` after it, and yields the function that updates it."""
    from rich import progress

    first = progress.TextColumn("{task.description}", markup=False), progress.BarColumn(20)
    with progress.Progress(*first, *columns, console=_console(), transient=True, refresh_per_second=4) as bar:
        yield partial(bar.update, bar.add_task(description, total=None, status=""))


@contextmanager
def _file_bar() -> Iterator[FileProgressCallback]:
    from rich.progress import MofNCompleteColumn, TimeRemainingColumn

    with _bar("", MofNCompleteColumn(), TimeRemainingColumn(compact=True)) as update:
        yield lambda label, done, total: update(description=label, completed=done, total=total)


@contextmanager
def training_progress() -> Iterator[TrainingCallback]:
    if not sys.stderr.isatty():
        yield _print_line
        return
    from rich.progress import TextColumn

    losses = ""

    def show(state: Progress) -> None:
        nonlocal losses
        losses = _format_losses(state.finished) + "  " if state.finished else losses
        status = f"{losses}{_format_time(state.seconds_left)} left on {state.devices}"
        update(description=_format_epoch(state).capitalize(), total=1, completed=state.done, status=status)

    with _bar("Preparing", TextColumn("{task.fields[status]}")) as update:
        yield show


def _print_line(state: Progress) -> None:
    if epoch := state.finished:
        times = f"{epoch.seconds:.2f} s on {state.devices}  {_format_time(state.seconds_left)} left"
        print(f"{_format_epoch(state)}  {_format_losses(epoch)}  {times}", file=sys.stderr, flush=True)


def _format_epoch(state: Progress) -> str:
    epoch = f"{'' if state.member == CHAIN else 'fine-tuning '}epoch {state.epoch}/{state.epochs}"
    return epoch + (" (last fit)" if state.last_fit else "")


def _format_losses(epoch: Epoch) -> str:
    validation = "" if epoch.validation_loss is None else f"  validation {epoch.validation_loss:.4f}"
    return f"loss {epoch.loss:.4f}{validation}"


def _format_time(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}"
