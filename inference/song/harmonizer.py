"""Keys and chords for a melody. docs/harmonizer.md describes the method."""

from functools import cache
from pathlib import Path

from ...features.harmony.harmonizing import (
    Harmonizer,
    find_keys,
    harmonize,
    key_probabilities,
    needs_harmonizer,
    read_harmonizer,
)
from ...support.store import store_at

__all__ = [
    "SHIPPED",
    "Harmonizer",
    "find_keys",
    "harmonize",
    "key_probabilities",
    "load_harmonizer",
    "needs_harmonizer",
]

SHIPPED = ("default", "open")
SHIPPED_FOLDER = Path(__file__).parent / "harmonizers"


def load_harmonizer(name_or_path: str | Path = "default") -> Harmonizer:
    """One of SHIPPED, or a folder made by `notelake fit-harmonizer`."""
    return (
        _shipped(name_or_path)
        if name_or_path in SHIPPED
        else read_harmonizer(store_at(name_or_path))
    )


@cache
def _shipped(name: str) -> Harmonizer:
    return read_harmonizer(store_at(SHIPPED_FOLDER / name))
