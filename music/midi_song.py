"""A MIDI file as a song: its tune, its bars, and the words and sections that it carries."""

import numpy as np

from .grid import Grid, declared_grid, grid_of
from .keys import Key, key_of_signature
from .melody_track import melody_of
from .midi_syllables import syllables_of
from .phrasing import with_lines
from .piece import Piece
from .section_labels import label_of
from .song import Section, Song, marked_sections, one_voice
from .tracked_timeline import timeline_of_beats

SNAP_Q = 1e-3  # what rounding to ticks and microseconds leaves
LONGEST_USUAL_LINE = 30  # syllables


def song_of_piece(
    piece: Piece,
    track: str | None = None,
    keeps_bars: bool = False,
    beats: tuple[np.ndarray, np.ndarray] | None = None,
) -> tuple[Song, list[str]]:
    """With notices of every choice that was made on the way.

    `beats` are annotated ones: their times in seconds, and which are downbeats.
    """
    tune = melody_of(piece, track)
    onset_us, duration_us, pitch = tune.notes[:3]
    if beats:
        grid = Grid(*timeline_of_beats(*beats, piece.seconds))
    else:
        grid = declared_grid(piece) if keeps_bars else grid_of(piece, onset_us)
    start_q, end_q = (_snapped(grid.quarters(us)) for us in (onset_us, onset_us + duration_us))
    melody = one_voice(start_q, np.maximum(end_q, start_q + SNAP_Q), pitch)

    syllables, n_unsung = syllables_of(piece.sung_cues, onset_us, melody)
    song = Song(
        grid.timeline,
        melody,
        _keys(piece, grid),
        syllables,
        sections=_sections(piece, grid),
        origin_q=grid.origin_q,
    )
    n_lines = len({syllable.line for syllable in song.syllables})
    has_lines = n_lines > max(1, len(song.syllables) / LONGEST_USUAL_LINE)
    notices = [grid.notice] if grid.notice else []
    if tune.n_tracks > 1 and track is None:
        notices.append(
            f"The melody is track {tune.name} of {tune.n_tracks}. --track takes another."
        )
    if n_unsung:
        notices.append(
            f"{n_unsung} syllables of the file are far from any note of the melody, and are not sung."
        )
    if tune.n_left_out:
        notices.append(
            f"Track {tune.name} has several notes at once. The top line is sung, and the "
            f"{tune.n_left_out} notes under it are left out."
        )
    return (song if has_lines else with_lines(song)), notices


def _snapped(position_q: np.ndarray) -> np.ndarray:
    even_q = np.rint(position_q * 96) / 96
    return np.where(np.abs(position_q - even_q) < SNAP_Q, even_q, position_q)


def _keys(piece: Piece, grid: Grid) -> tuple[tuple[float, Key], ...]:
    """Each holds from the nearest bar line, and the first from the start."""
    starts_q = grid.timeline.bar_starts_q[_nearest_bars(grid, piece.keys.time_us)]
    starts_q[:1] = 0
    keys = map(key_of_signature, piece.keys.sharps.tolist(), map(bool, piece.keys.is_minor))
    return tuple(dict(zip(starts_q.tolist(), keys, strict=True)).items())


def _sections(piece: Piece, grid: Grid) -> tuple[Section, ...]:
    labels = {time_us: label for time_us, text in piece.markers if (label := label_of(text))}
    bars = _nearest_bars(grid, np.array(list(labels))).tolist()
    return marked_sections(dict(zip(bars, labels.values(), strict=True)), grid.timeline.n_bars)


def _nearest_bars(grid: Grid, time_us: np.ndarray) -> np.ndarray:
    starts_q = grid.timeline.bar_starts_q[:-1]
    return np.rint(np.interp(grid.quarters(time_us), starts_q, range(len(starts_q)))).astype(int)
