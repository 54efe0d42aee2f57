"""Workers for tasks that are largely Python's own work, which threads cannot share."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from .parallel import N_CORES, Workers, workers

# Starting a process costs about a second, so each must have a few seconds of work.
SECONDS_PER_PROCESS = 3


@contextmanager
def python_workers(scheduler: str | None, expected_s: float) -> Iterator[Workers]:
    """Processes for a long job, threads for a short one, or the cluster at `scheduler`.

    The tasks already fill the cores, so matrix products get no threads of their own.
    """
    n_processes = min(N_CORES, int(expected_s / SECONDS_PER_PROCESS))
    if scheduler or n_processes < 2:
        with workers(scheduler) as pool, threadpool_limits(1, "blas"):
            yield pool
        return
    # Unlike multiprocessing, loky needs no guard in the caller's script, and forks no threads.
    from loky import ProcessPoolExecutor

    processes = ProcessPoolExecutor(
        n_processes,
        timeout=10,  # after which the idle workers of a killed run end
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env={"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
    )
    try:
        yield Workers(processes, n_processes)
    finally:
        processes.shutdown(kill_workers=True)
