"""NumPy's .npz files, read safely from any thread."""

import threading
from pathlib import Path
from typing import IO

import numpy as np

# NumPy parses each array's header with `ast`, which in Python 3.11 can fail in two threads at once.
_ONE_AT_A_TIME = threading.Lock()


def read_arrays(source: str | Path | IO[bytes]) -> dict[str, np.ndarray]:
    with _ONE_AT_A_TIME, np.load(source, allow_pickle=False) as file:
        return dict(file)
