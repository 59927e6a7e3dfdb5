"""Running jobs in parallel threads. The kernels release the GIL."""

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


class _ThreadPool:
    """Lighter than an executor, whose futures cost a small batch a tenth of its time."""

    def __init__(self) -> None:
        self.queues: list[SimpleQueue[Job]] = [SimpleQueue() for _ in range(THREADS - 1)]
        self.outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
        self.threads = [Thread(target=self._work, args=(queue,), daemon=True) for queue in self.queues]
        self.busy, self.callers_core = Lock(), -1
        for thread in self.threads:
            thread.start()

    def run(self, jobs: Sequence[Job]) -> None:
        assigned = list(zip(self.queues, jobs[1:], strict=False))
        with self.busy:
            self._set_affinity()
            for queue, job in assigned:
                queue.put(job)
            try:
                for job in (jobs[0], *jobs[1 + len(assigned) :]):
                    job()
            finally:
                errors = [error for _ in assigned if (error := self.outcomes.get())]
        if errors:
            raise errors[0]

    def _work(self, queue: SimpleQueue[Job]) -> None:
        while True:
            job = queue.get()
            try:
                job()
                self.outcomes.put(None)
            except BaseException as error:
                self.outcomes.put(error)

    def _set_affinity(self) -> None:
        """Keeps workers off the caller's core. Linux may wake one there, and the two would take turns."""
        if sys.platform != "linux" or (core := _libc().sched_getcpu()) == self.callers_core:
            return
        self.callers_core = core
        others = sorted(os.sched_getaffinity(0) - {core})
        for index, thread in enumerate(self.threads):
            with suppress(OSError):  # the process has been given fewer cores since it began
                os.sched_setaffinity(thread.native_id or 0, others[index :: len(self.threads)])


_libc = cache(lambda: ctypes.PyDLL(None))
_pool = cache(_ThreadPool)


def run_parallel(jobs: Sequence[Job]) -> None:
    """Runs the jobs in parallel, with the calling thread as one of the workers."""
    if len(jobs) == 1:
        jobs[0]()
    else:
        _pool().run(jobs)
