"""Running tasks side by side: in threads, or on a Dask cluster."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from .errors import NotelakeError

Item = TypeVar("Item")
Result = TypeVar("Result")

N_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Workers:
    executor: Executor
    n_slots: int

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order. Items are drawn only as slots fall free, which bounds memory."""
        running: deque[Future[Result]] = deque()
        try:
            for item in items:
                running.append(self.executor.submit(task, item))
                if len(running) > 2 * self.n_slots:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()


@contextmanager
def workers(scheduler: str | None = None) -> Iterator[Workers]:
    """A thread per core, or the `dask.distributed` cluster at the address `scheduler`."""
    if scheduler is None:
        with ThreadPoolExecutor(N_CORES) as threads:
            yield Workers(threads, N_CORES)
        return
    import dask.config
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise NotelakeError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    # Tasks carry the files that they parse, on purpose: workers need not see the sources.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        n_threads = sum(client.nthreads().values())  # type: ignore[union-attr]
        if n_threads == 0:  # an adaptive cluster starts workers only once it has tasks
            print(
                f"The cluster at {scheduler} has no workers yet. Tasks wait for one.",
                file=sys.stderr,
            )
        try:
            yield Workers(client.get_executor(pure=False), n_threads or N_CORES)
        except KilledWorker as error:
            raise NotelakeError(
                "Workers keep dying during one task, which is usually for lack of memory. "
                "Give each thread more, and run this again."
            ) from error
        except CancelledError as error:
            raise NotelakeError(
                f"The cluster at {scheduler} stopped or was restarted. Run this again to go on."
            ) from error


def in_threads(task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """For tasks that share this process's arrays."""
    with workers() as threads:
        return list(threads.map(task, items))
