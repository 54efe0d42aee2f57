"""Timing a whole process and its children, with their peak memory."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

NOTELAKE = Path(sys.executable).with_name("notelake")
CORPORA = ("asap", "pop909", "lakh_clean")


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gb: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_gb:.2f} GB"


def measure(*command, quiet: bool = True, statuses=(0,)) -> Cost:
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL if quiet else None)
    while True:
        try:
            status = process.wait(0.05)
            break
        except psutil.TimeoutExpired:
            peak = max(peak, _resident_bytes(process))
    if status not in statuses:
        raise SystemExit(f"{command} failed with status {status}")
    return Cost(time.perf_counter() - started, peak / 1e9)


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
    except psutil.Error:
        return 0
