"""Running jobs side by side. The kernels release the GIL."""

import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from threading import Lock, Thread

from seqkit.cores import usable_cores

THREADS = usable_cores()

Job = Callable[[], object]


class _Crew:
    """Lighter than an executor, whose futures cost a small batch a tenth of its time."""

    def __init__(self) -> None:
        self.inboxes: list[SimpleQueue[Job]] = [SimpleQueue() for _ in range(THREADS - 1)]
        self.outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
        self.threads = [Thread(target=self._work, args=(inbox,), daemon=True) for inbox in self.inboxes]
        self.busy, self.callers_core = Lock(), -1
        for thread in self.threads:
            thread.start()

    def run(self, jobs: Sequence[Job]) -> None:
        handed = list(zip(self.inboxes, jobs[1:], strict=False))
        with self.busy:
            self._keep_apart()
            for inbox, job in handed:
                inbox.put(job)
            try:
                for job in (jobs[0], *jobs[1 + len(handed) :]):
                    job()
            finally:
                errors = [error for _ in handed if (error := self.outcomes.get())]
        if errors:
            raise errors[0]

    def _work(self, inbox: SimpleQueue[Job]) -> None:
        while True:
            job = inbox.get()
            try:
                job()
                self.outcomes.put(None)
            except BaseException as error:
                self.outcomes.put(error)

    def _keep_apart(self) -> None:
        """Linux may wake a thread on the waker's core, where the two take turns. Each gets other cores."""
        if sys.platform != "linux" or (core := _libc().sched_getcpu()) == self.callers_core:
            return
        self.callers_core = core
        others = sorted(os.sched_getaffinity(0) - {core})
        for index, thread in enumerate(self.threads):
            with suppress(OSError):  # the process has been given fewer cores since it began
                os.sched_setaffinity(thread.native_id or 0, others[index :: len(self.threads)])


_libc = cache(lambda: ctypes.PyDLL(None))
_crew = cache(_Crew)


def run_together(jobs: Sequence[Job]) -> None:
    """The calling thread does its share."""
    if len(jobs) == 1:
        jobs[0]()
    else:
        _crew().run(jobs)
