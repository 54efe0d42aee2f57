"""`analyze`: the musical analysis of a lake's notes and recordings."""

from dataclasses import dataclass, field
from pathlib import Path

from ..catalog.lake import Lake, open_lake
from ..support.processes import python_workers
from .analyze_notes import analyze_notes


@dataclass(frozen=True)
class Analyzed:
    n_pieces: int  # recordings included, and blocked pieces not
    n_new: int
    refused: dict[str, int] = field(default_factory=dict)  # recordings without stems, by reason


def analyze(
    lake: Lake | str | Path,
    analyzer: str | Path | None = None,
    separator: str = "htdemucs",
    scheduler: str | None = None,
    audio: bool = True,
) -> Analyzed:
    """Work out what the annotations leave open. Only what is new or has changed is analysed.

    `analyzer` is a folder from `fit-analyzer`; by default, the one that ships.
    """
    snapshot = open_lake(lake).snapshot()
    n_pieces, n_new = analyze_notes(snapshot, analyzer and Path(analyzer).absolute(), scheduler)
    recordings = snapshot.query("SELECT piece_id FROM contents WHERE kind IN ('mix', 'stems')")
    if not (audio and recordings.num_rows):
        return Analyzed(n_pieces, n_new)
    from .analyze_recordings import analyze_recordings  # it needs the song extra

    # Threads, since a separator is too large to load in each of several processes.
    with python_workers(scheduler, expected_s=0) as pool:
        heard = analyze_recordings(snapshot, recordings, separator, pool)
    return Analyzed(n_pieces + heard.n_recordings, n_new + heard.n_new, heard.refused)
