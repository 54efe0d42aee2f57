"""Which of a MIDI file's tracks is the tune, and that track as one voice."""

import re
from dataclasses import dataclass

import numpy as np

from ..support.errors import NotelakeError
from .piece import DRUM_CHANNEL, US_PER_S, Notes, Piece, select

TOGETHER_US = 35_000  # notes struck this close are a chord
WITH_SYLLABLE_US = 90_000
CHORDAL_SHARE = 0.3
SUNG_NAME = re.compile(
    r"melod|vocal|voice|\bvox|\bvoc\b|\bvoz|sing|\bcanto|\bchant|旋律|人[声聲]|主唱", re.I
)
UNSUNG_NAME = re.compile(r"back|harmon|counter|\bbg|choir|chorus|\b2\b|和[声聲]|伴", re.I)


@dataclass(frozen=True)
class MelodyTrack:
    notes: Notes  # none overlaps the next
    name: str  # as `--track` takes it, with its number
    n_tracks: int  # that it was chosen from
    n_left_out: int  # notes under the top line


def melody_of(piece: Piece, track: str | int | None = None) -> MelodyTrack:
    """`track` is a name or a number, counted from 1 over the tracks that have pitched notes."""
    tracks = _pitched_tracks(piece)
    if not tracks:
        raise NotelakeError("The MIDI file has no notes but drums.")
    names = [f"{n} ({name or 'unnamed'})" for n, (name, _) in enumerate(tracks, 1)]
    asked = str(track).strip().casefold()
    candidates = [
        i
        for i, (name, _) in enumerate(tracks)
        if track is None or asked in (str(i + 1), name.casefold())
    ]
    if not candidates:
        raise NotelakeError(f'There is no track "{track}". The tracks are {", ".join(names)}.')
    best = max(candidates, key=lambda i: _tunefulness(piece, *tracks[i]))
    notes = tracks[best][1]
    top = _top_line(notes)
    return MelodyTrack(top, names[best], len(tracks), len(notes.pitch) - len(top.pitch))


def _pitched_tracks(piece: Piece) -> list[tuple[str, Notes]]:
    """A change of program does not make another track here."""
    homes: dict[tuple[int, int], list[int]] = {}
    for i, home in enumerate(zip(*(column.tolist() for column in piece.tracks[:2]), strict=True)):
        if home[1] != DRUM_CHANNEL:
            homes.setdefault(home, []).append(i)
    names = dict(enumerate(piece.words.track_names))
    tracks = [
        (names.get(members[0], ""), select(piece.notes, np.isin(piece.notes.track, members)))
        for _, members in sorted(homes.items())
    ]
    return [(name, notes) for name, notes in tracks if len(notes.pitch)]


def _chordal_share(notes: Notes) -> float:
    return float((np.diff(notes.onset_us) < TOGETHER_US).sum() / len(notes.pitch))


def _top_line(notes: Notes) -> Notes:
    chord = np.cumsum(np.diff(notes.onset_us, prepend=-TOGETHER_US) >= TOGETHER_US)
    order = np.lexsort((notes.pitch, chord))
    top = select(notes, order[np.diff(chord[order], append=-1) != 0])
    if _chordal_share(notes) > CHORDAL_SHARE:  # an accompaniment moves under the held notes too
        is_kept, held_until_us, held = np.ones(len(top.pitch), bool), 0, 0
        for i, (onset_us, length_us, pitch) in enumerate(
            zip(*(c.tolist() for c in top[:3]), strict=True)
        ):
            is_under_held = held_until_us - onset_us >= min(length_us * 0.75, 200_000)
            is_kept[i] = pitch > held - 3 or not is_under_held
            if is_kept[i]:
                held_until_us, held = onset_us + length_us, pitch
        top = select(top, is_kept)
    room_us = np.diff(top.onset_us, append=np.iinfo(np.int64).max)
    return top._replace(duration_us=np.minimum(top.duration_us, room_us))


def _tunefulness(piece: Piece, name: str, notes: Notes) -> float:
    """Words struck with the notes say most, then the name, then how much it moves like a voice."""
    top = _top_line(notes)
    pitch = top.pitch.astype(int)
    steps = np.abs(np.diff(pitch, append=pitch[-1]))
    seconds = max(piece.seconds, 1)
    presence = len(np.unique(top.onset_us // (2 * US_PER_S))) * 2 / seconds
    notes_per_s = len(pitch) / (presence * seconds)
    patterns = np.lib.stride_tricks.sliding_window_view(np.pad(pitch, (0, 3)), 4)
    score = (
        1.5 * min(presence, 0.65) / 0.65
        - 1.5 * max(presence - 0.9, 0) / 0.1 * (len(piece.tracks.chunk) > 3) * 0.3
        - 2.0 * _chordal_share(notes)
        - max(abs(float(np.median(pitch)) - 68) - 8, 0) / 6
        + 2.0 * np.mean((steps >= 1) & (steps <= 4))
        - 2.0 * np.mean(steps > 9)
        - 0.7 * max(abs(np.log2(notes_per_s / 1.9)) - 0.4, 0)
        + 0.35 * np.log2(min(len(np.unique(patterns, axis=0)), 128))
        + float(notes.velocity.mean()) / 127
    )
    score += 3.0 * bool(SUNG_NAME.search(name)) - 3.0 * bool(UNSUNG_NAME.search(name))
    sung_us = np.unique([time_us for time_us, text in piece.sung_cues if re.search(r"\w", text)])
    if len(sung_us):
        after = np.searchsorted(top.onset_us, sung_us - WITH_SYLLABLE_US).clip(max=len(pitch) - 1)
        n_met = (np.abs(top.onset_us[after] - sung_us) <= WITH_SYLLABLE_US).sum()
        score += 15 * 2 * n_met / (len(sung_us) + len(pitch))
    return float(score)
