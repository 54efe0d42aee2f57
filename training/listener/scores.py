"""Labelled music from three kinds of source, in one form. Positions are in beats."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ...features.audio.network import CHORD_QUALITIES
from ...music.chords import QUALITIES, Chord
from ...music.keys import Key, key_of_signature
from ...music.piece import DRUM_CHANNEL, PEDAL_DOWN, SUSTAIN, US_PER_S, Piece
from ...music.song import Song
from ...music.timeline import Timeline, bar_length_q

NOTE = np.dtype(
    [("start", "f8"), ("end", "f8"), ("pitch", "i8"), ("velocity", "f8"), ("part", "i8")]
)
MELODY = 0  # the part that may be sung
FIRST_EFFECT, DRUMS = 120, 128  # programs: General MIDI's, then a drum kit for each from DRUMS on
MIN_BEATS = 48
MIN_SHARE_ON_BEATS, MIN_SHARE_OF_BACKBEATS = 0.25, 0.4
SNARES = (37, 38, 39, 40)


@dataclass(frozen=True)
class Score:
    notes: np.ndarray  # of NOTE
    programs: tuple[int, ...]  # one for each part
    beat_lengths_s: np.ndarray
    bar_starts: np.ndarray  # whole beats; the last is the end
    is_compound: bool
    # Each lasts until the next. There are none if they are unknown.
    chords: tuple[tuple[float, Chord | None], ...] = ()
    keys: tuple[tuple[float, Key], ...] = ()


def notes_of(*columns: object) -> np.ndarray:
    arrays = np.broadcast_arrays(*map(np.asarray, columns))
    notes = np.empty(arrays[0].size, NOTE)
    for name, values in zip(NOTE.names or (), arrays, strict=True):
        notes[name] = values.ravel()
    return notes


def from_multitrack(piece: Piece) -> Score | None:
    """Beats from the tick grid, or None where the notes show that it is not the real pulse."""
    score = _on_grid(piece, _timeline(piece))
    notes, programs = score.notes, np.array(score.programs)
    notes = notes[(programs[notes["part"]] < FIRST_EFFECT) | (programs[notes["part"]] >= DRUMS)]
    if not _has_true_grid(score) or _lacks_backbeat(score):
        return None
    tunes = [p for p in np.unique(notes["part"]) if programs[p] < DRUMS]
    if tunes:
        tune = max(tunes, key=lambda part: _tunefulness(notes[notes["part"] == part]))
        notes["part"][notes["part"] == tune] = MELODY
        programs[MELODY] = programs[tune]
    return replace(score, notes=notes, programs=tuple(programs.tolist()))


def from_pop909_cl(piece: Piece, original: Piece) -> Score | None:
    """A piano track and a track of block chords. Only POP909's `original` has the tempo."""
    timeline = _timeline(piece)
    score = _on_grid(piece, timeline)
    if len(score.programs) != 3 or not _has_true_grid(score):
        return None
    piano, blocks = (score.notes[score.notes["part"] == part] for part in (1, 2))
    chords: list[tuple[float, Chord | None]] = [(0.0, None)]
    for start in np.unique(blocks["start"]):
        block = blocks[blocks["start"] == start]
        chord = nearest_chord(frozenset(block["pitch"] % 12), int(block["pitch"].min()) % 12)
        chords += [(float(start), chord)] * (chord != chords[-1][1])
    keys = [
        (float(_beats(timeline, timeline.quarters(us / US_PER_S))), key_of_signature(sharps, minor))
        for us, sharps, minor in zip(*(column.tolist() for column in piece.keys), strict=True)
    ]
    # The melody is merged in. It is mostly the top of what is loud and high.
    is_top = [
        note["pitch"] >= piano["pitch"][np.abs(piano["start"] - note["start"]) < 0.2].max()
        for note in piano
    ]
    is_high = piano["pitch"] > np.median(piano["pitch"])
    piano["part"][is_top & is_high & (piano["velocity"] >= np.median(piano["velocity"]))] = MELODY
    played_us = piece.notes.onset_us[piece.notes.track == 0]
    lengths_s = score.beat_lengths_s * np.ptp(original.notes.onset_us) / np.ptp(played_us)
    return Score(
        piano, (0, 0), lengths_s, score.bar_starts, score.is_compound, tuple(chords), tuple(keys)
    )


def from_lead_sheet(song: Song) -> Score:
    timeline, melody = song.timeline, song.melody
    starts, ends = _beats(timeline, melody.start_q), _beats(timeline, melody.end_q)
    chords = [(float(_beats(timeline, span.start_q)), span.chord) for span in song.chords]
    return replace(
        _score(timeline, notes_of(starts, ends, melody.pitch, 95, MELODY), (0,)),
        chords=((0.0, None), *chords),
        keys=tuple((0.0, key) for key in filter(None, [_closing_key(song)])),
    )


def in_compound_time(score: Score) -> Score:
    """Few are in compound time. Turn each pair of eighths into a long one and a short one."""
    return replace(score, notes=swung(score.notes, 1.0, 2 / 3), is_compound=True)


def swung(notes: np.ndarray, unit: float, middle: float) -> np.ndarray:
    """Move the middle of every `unit` of beats to the share `middle` of it."""
    notes = notes.copy()
    for edge in ("start", "end"):
        whole, part = np.divmod(notes[edge] / unit, 1)
        notes[edge] = (whole + np.interp(part, [0, 0.5, 1], [0, middle, 1])) * unit
    return notes


def in_parallel_minor(score: Score) -> Score:
    """Few lead sheets are in minor. Lower a major tune's third and sixth, and its chords' too."""
    tonic = score.keys[0][1].tonic

    def lowered(pitch: np.ndarray) -> np.ndarray:
        return pitch - np.isin((pitch - tonic) % 12, (4, 9))

    def changed(chord: Chord) -> Chord:
        bass, *others = lowered(np.array([chord.root + chord.bass, *chord.pitch_classes])) % 12
        return nearest_chord(frozenset(others), int(bass))

    notes = score.notes.copy()
    notes["pitch"] = lowered(notes["pitch"])
    chords = tuple((start, chord and changed(chord)) for start, chord in score.chords)
    return replace(score, notes=notes, chords=chords, keys=((0.0, Key(tonic, True)),))


@cache
def nearest_chord(pitch_classes: frozenset[int], bass: int) -> Chord:
    """In the listener's vocabulary; of equals, the one in root position."""
    chords = [Chord(root, QUALITIES[name]) for name in CHORD_QUALITIES for root in range(12)]
    best = min(
        chords, key=lambda chord: (len(chord.pitch_classes ^ pitch_classes), chord.root != bass)
    )
    return replace(best, bass=(bass - best.root) % 12)


def _closing_key(song: Song) -> Key | None:
    """Signatures seldom give the mode, and some are wrong. Trust an ending on the tonic."""
    last = [span.chord for span in song.chords if span.chord][-1]
    key = Key(last.root, "b3" in last.degrees)
    agrees = key.sharps == song.key_at(0).sharps or song.melody.pitch[-1] % 12 == last.root
    return key if agrees and "b7" not in last.degrees and len(song.keys) <= 1 else None


def _is_on_beat(notes: np.ndarray) -> np.ndarray:
    return np.abs(notes["start"] - notes["start"].round()) < 0.07


def _has_true_grid(score: Score) -> bool:
    has_bars = len(score.beat_lengths_s) >= max(MIN_BEATS, 1.5 * len(score.bar_starts))
    return has_bars and _is_on_beat(score.notes).mean() >= MIN_SHARE_ON_BEATS


def _lacks_backbeat(score: Score) -> bool:
    """Snares off two and four show a file written at half or double speed, or a beat out."""
    is_drum = np.array(score.programs)[score.notes["part"]] >= DRUMS
    snares = score.notes[is_drum & np.isin(score.notes["pitch"], SNARES)]
    if np.median(np.diff(score.bar_starts)) != 4 or len(snares) <= MIN_BEATS:
        return False
    beats = snares["start"].round()
    in_bar = beats - score.bar_starts[np.searchsorted(score.bar_starts, beats, "right") - 1]
    is_backbeat = _is_on_beat(snares) & (in_bar % 2 == 1)
    return bool(np.average(is_backbeat, weights=snares["velocity"] ** 3) < MIN_SHARE_OF_BACKBEATS)


def _timeline(piece: Piece) -> Timeline:
    starts_us, us_per_quarter = piece.tempos
    starts_q = np.append(0, np.cumsum(np.diff(starts_us) / us_per_quarter[:-1]))
    tempos = tuple(zip(starts_q.tolist(), (60 * US_PER_S / us_per_quarter).tolist(), strict=True))
    clock = Timeline((), tempos)
    ends_q = clock.quarters(np.append(piece.meters.time_us[1:] / US_PER_S, piece.seconds))
    meters, at_q = [], 0.0
    for end_q, above, below in zip(ends_q, *piece.meters[1:], strict=True):
        while at_q < end_q - 0.01:
            meters.append((int(above), int(below)))
            at_q += bar_length_q(meters[-1])
    return Timeline(tuple(meters), tempos)


def _on_grid(piece: Piece, timeline: Timeline) -> Score:
    """Track i becomes part i + 1."""
    notes, channels = piece.notes, piece.tracks.channel
    ends_us = notes.onset_us + notes.duration_us
    for channel in np.unique(piece.pedals.channel):
        is_sustain = (piece.pedals.channel == channel) & (piece.pedals.controller == SUSTAIN)
        times_us = piece.pedals.time_us[is_sustain]
        is_down = np.append(False, piece.pedals.value[is_sustain] >= PEDAL_DOWN)
        lifts_us = np.append(times_us[~is_down[1:]], ends_us.max())
        held = (channels[notes.track] == channel) & is_down[np.searchsorted(times_us, ends_us)]
        ends_us[held] = lifts_us[np.searchsorted(lifts_us[:-1], ends_us[held])]
    starts, ends = (
        _beats(timeline, timeline.quarters(us / US_PER_S)) for us in (notes.onset_us, ends_us)
    )
    programs = np.where(channels == DRUM_CHANNEL, DRUMS, piece.tracks.program.astype(int))
    rows = notes_of(starts, ends, notes.pitch, notes.velocity, notes.track + 1)
    return _score(timeline, rows, (0, *programs.tolist()))


def _score(timeline: Timeline, notes: np.ndarray, programs: tuple[int, ...]) -> Score:
    edges_q = np.append(timeline.beats_q, timeline.end_q)
    bar_starts = _beats(timeline, timeline.bar_starts_q).round().astype(int)
    is_compound = bool(np.median(np.diff(edges_q)) == 1.5)
    return Score(notes, programs, np.diff(timeline.seconds(edges_q)), bar_starts, is_compound)


def _beats(timeline: Timeline, position_q: np.ndarray | float) -> np.ndarray:
    edges_q = np.append(timeline.beats_q, timeline.end_q)
    return np.asarray(np.interp(position_q, edges_q, np.arange(len(edges_q))))


def _tunefulness(notes: np.ndarray) -> float:
    """The count of lone notes in a singer's range, less those that are not."""
    is_alone = np.diff(notes["start"], append=np.inf) > 0.2
    is_singable = (notes["pitch"] >= 55) & (notes["pitch"] <= 84)
    return float(np.where(is_alone & is_singable, 1, -3) @ notes["velocity"] ** 2)
