"""Work on many files side by side, and a hook that hears how far it has got."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import islice
from typing import TypeVar

from seqkit.cores import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")
Reporter = Callable[[str, int, int], None]

QUEUED_PER_CORE = 4

_reporter: ContextVar[Reporter] = ContextVar("reporter", default=lambda doing, done, total: None)


@contextmanager
def reporting(callback: Reporter) -> Iterator[None]:
    """Inside the block, `each` calls `callback(doing, done, total)` as it starts and after every item."""
    token = _reporter.set(callback)
    try:
        yield
    finally:
        _reporter.reset(token)


def each(work: Callable[[Item], Result], items: Sequence[Item], doing: str) -> list[Result]:
    """The results in the items' order. The first item to fail, in that order, ends it with its error."""
    from concurrent.futures import ThreadPoolExecutor  # every command imports this module

    report, pool = _reporter.get(), ThreadPoolExecutor(usable_cores())
    submitted = (pool.submit(copy_context().run, work, item) for item in items)  # so that notes are heard
    results: list[Result] = []
    try:
        report(doing, 0, len(items))
        pending = deque(islice(submitted, QUEUED_PER_CORE * usable_cores()))
        while pending:
            results.append(pending.popleft().result())
            pending.extend(islice(submitted, 1))
            report(doing, len(results), len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
