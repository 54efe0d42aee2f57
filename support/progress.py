"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

LOG_EVERY_S = 15
_SHOWING = threading.Lock()


class Advance(Protocol):
    def __call__(self, amount: float = 1, note: str = "") -> None: ...


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Advance]:
    """Work that is part of other work, in any thread, leaves the showing to that."""
    if not _SHOWING.acquire(blocking=False):
        yield unseen
        return
    try:
        with (_bar if sys.stderr.isatty() else _log)(label, total) as advance:
            yield advance
    finally:
        _SHOWING.release()


def unseen(amount: float = 1, note: str = "") -> None:
    pass


@contextmanager
def _bar(label: str, total: float | None) -> Iterator[Advance]:
    from rich import progress as parts
    from rich.console import Console

    amount = parts.TaskProgressColumn() if total else parts.TextColumn("{task.completed:,.0f}")
    columns = (
        parts.TextColumn("{task.description}", markup=False),
        parts.BarColumn(20),
        amount,
        parts.TimeElapsedColumn(),
        parts.TextColumn("{task.fields[note]}", markup=False),
    )
    with parts.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=total, note="")
        yield lambda amount=1, note="": bar.update(task, advance=amount, note=note)


@contextmanager
def _log(label: str, total: float | None) -> Iterator[Advance]:
    done, shown_at = 0.0, time.monotonic()

    def advance(amount: float = 1, note: str = "") -> None:
        nonlocal done, shown_at
        done += amount
        if time.monotonic() - shown_at >= LOG_EVERY_S:
            shown_at = time.monotonic()
            extent = f"{min(1, done / total):.0%}" if total else f"{done:,.0f}"
            print(f"{label}: {extent} {note}".rstrip(), file=sys.stderr, flush=True)

    yield advance
