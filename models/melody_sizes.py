"""The composer's presets. Importing this loads no torch."""

from dataclasses import dataclass

NORM_FLOOR = 1e-6


@dataclass(frozen=True)
class MelodySize:
    width: int
    n_layers: int
    n_heads: int
    hidden: int
    window: int = 64  # notes that attention reaches back


PRESETS = {
    "melody-tiny": MelodySize(32, 1, 2, 64, 16),
    "melody-1m": MelodySize(128, 3, 4, 384),
    "melody-7m": MelodySize(256, 8, 8, 1024, 128),
}


def slopes(size: MelodySize) -> list[float]:
    """What each head's scores lose for every note back, as in ALiBi."""
    return [2 ** (-6 * head / size.n_heads) for head in range(size.n_heads)]
