"""A lake of a million synthetic pieces: ingest, dedup, split, audit, a query and 1,000 more files.

Usage: python benchmarks/million.py FOLDER [PIECES]      (FOLDER needs about 25 GB)

A work is 300 to 700 notes that wander along a scale, a third of them in chords. Stock figures, drawn
from 2,000 by Zipf's law, overwrite about a fifth of it. Three works in ten have one to four more
performances: transposed, re-timed, and with so many other notes that each shares only 0.06 to 0.4
of its shingles (Jaccard) with the first, and less with the rest.
"""

import io
import sys
import tarfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import smf
from measure import NOTELAKE, measure

from notelake.catalog.lake import open_lake

PIECES_PER_ARCHIVE, N_ADDED = 50_000, 1000
SCALE = np.array(
    [36 + 12 * octave + step for octave in range(5) for step in (0, 2, 4, 5, 7, 9, 11)]
)
STEPS = np.arange(-9, 10)
STEP_ODDS = np.cumsum(0.8 ** np.abs(STEPS)) / np.sum(0.8 ** np.abs(STEPS))
N_FIGURES = 2000
FIGURE_ODDS = np.cumsum(1 / np.arange(1, N_FIGURES + 1)) / np.sum(1 / np.arange(1, N_FIGURES + 1))


def wander(chance: np.random.Generator, n: int) -> np.ndarray:
    """Rows of a pitch, and whether it starts a chord."""
    top = len(SCALE) - 1
    degree = chance.integers(2 * top) + np.cumsum(
        STEPS[np.searchsorted(STEP_ODDS, chance.random(n))]
    )
    return np.column_stack([SCALE[np.abs(degree % (2 * top) - top)], chance.random(n) > 1 / 3])


FIGURES = [wander(np.random.default_rng([1, i]), 12 + i % 29) for i in range(N_FIGURES)]


def performed(chance: np.random.Generator, notes: np.ndarray) -> bytes:
    n = len(notes)
    onset_ms = np.cumsum(notes[:, 1] * chance.integers(90, 400, n)) + chance.integers(0, 20, n)
    pitch = notes[:, 0] + chance.integers(-6, 6)
    return smf.file([smf.note_track(onset_ms, onset_ms + 60, pitch, chance.integers(30, 110, n))])


def works(first: int) -> Iterator[tuple[str, bytes]]:
    for work in range(first, sys.maxsize):
        chance = np.random.default_rng([2, work])
        notes = wander(chance, chance.integers(300, 700))
        for number in np.searchsorted(FIGURE_ODDS, chance.random(len(notes) // 115)):
            at = chance.integers(len(notes) - 40)
            notes[at : at + len(FIGURES[number])] = FIGURES[number]
        yield f"{work}/0.mid", performed(chance, notes)
        for take in range(chance.integers(1, 5) * (chance.random() < 0.3)):
            jaccard = chance.uniform(0.06, 0.4)
            is_other = chance.random(len(notes)) > (2 * jaccard / (1 + jaccard)) ** (1 / 7)
            changed = notes.copy()
            changed[is_other, 0] += chance.choice([-2, -1, 1, 2], is_other.sum())
            yield f"{work}/{take + 1}.mid", performed(chance, changed)


def write_archive(job: tuple[Path, int, int]) -> Path:
    path, first_work, n_pieces = job
    if not path.exists():
        with tarfile.open(
            partial := path.with_suffix(".partial"), "w", format=tarfile.USTAR_FORMAT
        ) as tar:
            for _, (name, data) in zip(range(n_pieces), works(first_work), strict=False):
                (info := tarfile.TarInfo(name)).size = len(data)
                tar.addfile(info, io.BytesIO(data))
        partial.rename(path)
    return path


def score(lake: Path) -> None:
    pairs = "SELECT sum(n * (n - 1))::DOUBLE FROM (SELECT count(*) AS n FROM found GROUP BY {})"
    [row] = open_lake(lake).sql(
        "WITH found AS (SELECT family_id, split_part(path, '/', 1) AS work "
        "FROM files JOIN families USING (piece_id)) "
        f"SELECT ({pairs.format('work, family_id')}) AS hits, ({pairs.format('family_id')}) AS joined, "
        f"({pairs.format('work')}) AS planted"
    ).to_pylist()  # fmt: skip
    print(f"precision {row['hits'] / row['joined']:.4f}, recall {row['hits'] / row['planted']:.4f}")


def timed(label: str, *arguments) -> float:
    cost = measure(NOTELAKE, *arguments)
    print(f"{label}: {cost}", flush=True)
    return cost.seconds


if __name__ == "__main__":
    folder, n_pieces = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1_000_000
    folder.mkdir(parents=True, exist_ok=True)
    jobs = [
        (folder / f"part{i}.tar", i, PIECES_PER_ARCHIVE)
        for i in range(0, n_pieces, PIECES_PER_ARCHIVE)
    ]
    with ProcessPoolExecutor() as pool:
        *archives, added = pool.map(write_archive, [*jobs, (folder / "added.tar", 10**9, N_ADDED)])

    lake, terms = folder / "lake", ("--license", "CC0-1.0", "--rights", "cleared")
    if lake.exists():
        raise SystemExit(f"Remove {lake} first.")
    timed("ingest", "ingest", lake, *archives, *terms)
    print(
        f"together: {sum(timed(stage, stage, lake) for stage in ('dedup', 'split', 'audit')):.0f} s"
    )
    score(lake)
    one_file = "FROM files JOIN splits USING (piece_id) JOIN families USING (piece_id) WHERE path = '7/0.mid'"
    timed("one file's license, family and part", "sql", lake, one_file)
    by_tier = "SELECT corpus, license_tier, count(*), sum(seconds) FROM pieces GROUP BY ALL"
    timed("hours by corpus and tier", "sql", lake, by_tier)
    timed("ingest and dedup 1,000 more", "ingest", lake, added, *terms)
