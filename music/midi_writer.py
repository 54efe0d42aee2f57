"""A piece into a type 1 MIDI file: its notes, pedals, tempos, signatures and text."""

import io
from pathlib import Path

import mido
import numpy as np

from ..support.store import write_file
from .piece import DRUM_CHANNEL, MIN_NOTE_US, Cues, Piece, select

KEY_NAMES = "Cb Gb Db Ab Eb Bb F C G D A E B F# C# G# D# A#".split()  # noqa: SIM905
MAX_DELTA_TICKS = (1 << 28) - 1

Timed = tuple[int, mido.Message | mido.MetaMessage]


def write_midi(piece: Piece, path: str | Path) -> None:
    write_file(path, midi_bytes(piece))


def midi_bytes(piece: Piece) -> bytes:
    file = mido.MidiFile(type=1, ticks_per_beat=piece.ticks_per_quarter)
    channels = _channels(piece)
    tracks = [_notes(piece, track, channel) for track, channel in enumerate(channels)]
    conductor = _conductor(piece)
    conductor += _cues(piece, piece.markers, "marker")
    (tracks[0] if tracks else conductor)[:0] = _cues(piece, piece.sung_cues, "lyrics")
    for track, event in _pedals(piece, channels):
        (conductor if track is None else tracks[track]).append(event)
    file.tracks = [_in_order(events) for events in (conductor, *tracks)]
    buffer = io.BytesIO()
    file.save(file=buffer)
    return buffer.getvalue()


def _as_utf8(text: str) -> str:
    """mido writes Latin-1. Its `charset` option sets a global, which other threads would undo."""
    return text.encode().decode("latin-1")


def _ticks(piece: Piece, time_us: np.ndarray, round_down: np.ndarray | bool = False) -> list[int]:
    starts_us, tempos = piece.tempos
    ticks_per_us = piece.ticks_per_quarter / tempos
    start_ticks = np.append(0, np.cumsum(np.rint(np.diff(starts_us) * ticks_per_us[:-1])))
    at = np.searchsorted(starts_us, time_us, "right") - 1
    exact = start_ticks[at] + (time_us - starts_us[at]) * ticks_per_us[at]
    return np.floor(exact + np.where(round_down, 1e-6, 0.5)).astype(np.int64).tolist()


def _channels(piece: Piece) -> list[int]:
    """Each track's own channel, unless another program has it and a free one remains."""
    wanted = list(zip(piece.tracks.channel.tolist(), piece.tracks.program.tolist(), strict=True))
    taken = {DRUM_CHANNEL, *piece.tracks.channel.tolist(), *piece.pedals.channel.tolist()}
    free = [channel for channel in range(16) if channel not in taken]
    given: dict[tuple[int, int], int] = {}
    for channel, program in dict.fromkeys(wanted):
        must_move = channel in given.values() and channel != DRUM_CHANNEL
        given[channel, program] = free.pop(0) if must_move and free else channel
    return [given[instrument] for instrument in wanted]


def _conductor(piece: Piece) -> list[Timed]:
    meta = mido.MetaMessage
    events: list[Timed] = []
    if piece.words.copyright:
        events.append((0, meta("copyright", text=_as_utf8(piece.words.copyright))))
    for tick, tempo in _rows(piece, piece.tempos):
        events.append((tick, meta("set_tempo", tempo=tempo)))
    for tick, above, below in _rows(piece, piece.meters):
        events.append((tick, meta("time_signature", numerator=above, denominator=below)))
    for tick, sharps, is_minor in _rows(piece, piece.keys):
        name = KEY_NAMES[sharps + 7 + 3 * is_minor] + "m" * is_minor
        events.append((tick, meta("key_signature", key=name)))
    return events


def _cues(piece: Piece, cues: Cues, kind: str) -> list[Timed]:
    ticks = _ticks(piece, np.array([time_us for time_us, _ in cues], np.int64))
    return [
        (tick, mido.MetaMessage(kind, text=_as_utf8(text)))
        for tick, (_, text) in zip(ticks, cues, strict=True)
    ]


def _rows(piece: Piece, timed: tuple[np.ndarray, ...]) -> list[tuple[int, ...]]:
    values = (column.tolist() for column in timed[1:])
    return list(zip(_ticks(piece, timed[0]), *values, strict=True))


def _notes(piece: Piece, track: int, channel: int) -> list[Timed]:
    notes = select(piece.notes, piece.notes.track == track)
    strikes = _ticks(piece, notes.onset_us)
    # Rounded down, the shortest note reads back as it was, however coarse the ticks.
    releases = _ticks(piece, notes.onset_us + notes.duration_us, notes.duration_us <= MIN_NOTE_US)
    shares_channel = (piece.tracks.channel == channel).sum() > 1
    program = int(piece.tracks.program[track])
    events: list[Timed] = [
        (
            strikes[0] if strikes and shares_channel else 0,
            mido.Message("program_change", channel=channel, program=program),
        )
    ]
    if any(piece.words.track_names):
        name = _as_utf8(piece.words.track_names[track])
        events.insert(0, (0, mido.MetaMessage("track_name", name=name)))
    # Note by note: the stable sort by tick then puts each release before the key's next strike.
    for on, off, pitch, velocity in zip(
        strikes, releases, notes.pitch.tolist(), notes.velocity.tolist(), strict=True
    ):
        key = {"skip_checks": True, "channel": channel, "note": pitch}
        events.append((on, mido.Message("note_on", velocity=velocity, **key)))
        events.append((max(on, off), mido.Message("note_off", **key)))
    return events


def _pedals(piece: Piece, channels: list[int]) -> list[tuple[int | None, Timed]]:
    """Beside the notes that they act on, since many programs look for them nowhere else."""
    homes: dict[int, dict[int, int | None]] = {}
    for track, (before, now) in enumerate(
        zip(piece.tracks.channel.tolist(), channels, strict=True)
    ):
        homes.setdefault(before, {}).setdefault(now, track)
    return [
        (
            track,
            (tick, mido.Message("control_change", True, channel=now, control=pedal, value=value)),
        )
        for tick, pedal, value, channel in _rows(piece, piece.pedals)
        for now, track in homes.get(channel, {channel: None}).items()
    ]


def _in_order(events: list[Timed]) -> mido.MidiTrack:
    track, now = mido.MidiTrack(), 0
    for tick, message in sorted(events, key=lambda event: event[0]):
        while tick - now > MAX_DELTA_TICKS:
            track.append(mido.MetaMessage("marker", time=MAX_DELTA_TICKS))
            now += MAX_DELTA_TICKS
        vars(message)["time"], now = tick - now, tick  # mido's checked setter is the slow part
        track.append(message)
    return track
