"""Compiled first half of the MIDI reader: one file's bytes to events in ticks.

numba checks no bounds, so every read here is guarded by the end of its track.
docs/midi.md states the rules.
"""

from typing import NamedTuple

import numpy as np

from ..support.jit import Int, inlined, kernel
from .midi_instruments import (
    BANK,
    CHANGE_PROGRAM,
    CHANGE_TICK,
    CHANNEL,
    CHUNK,
    PROGRAM,
    UNSET_AT,
    read_system_exclusive,
    reset_channels,
    settle_instruments,
)
from .piece import SOFT, SOSTENUTO, SUSTAIN

# The places of piece.REPAIRS.
UNCLOSED, OVERLAPPING, ZERO_LENGTH, STRAY_RELEASE, BAD_DATA = range(5)
BAD_KEY, BAD_METER, BAD_TEMPO, TRUNCATED, BAD_CHUNK, UNDECLARED = range(5, 11)

TEXT, COPYRIGHT, TRACK_NAME, LYRIC, MARKER = 0x01, 0x02, 0x03, 0x05, 0x06
END_OF_TRACK, TEMPO, METER, KEY = 0x2F, 0x51, 0x58, 0x59
BANK_SELECT = 0
NEW_SEQUENCE = 0x100  # ours: a type 2 file starts its next sequence, at the default tempo

MAX_TICK = 1 << 38  # times a 24-bit tempo, this still fits 64 bits
MAX_TRACKS = 32_767
MTRK = 0x4D54726B
N_NOTES, N_PEDALS, N_TRACKS, N_METAS = range(4)


class Events(NamedTuple):
    """Room for the events of one file, a row each, in file order."""

    notes: np.ndarray  # strike tick, release tick, pitch | velocity << 8 | track << 16, next held
    pedals: np.ndarray  # tick, controller, value, channel
    tracks: np.ndarray  # as midi_instruments has them
    metas: np.ndarray  # tick, type, chunk, start of its bytes, their length
    counts: np.ndarray
    channels: np.ndarray  # as midi_instruments has them


def room_for(n_bytes: int) -> Events:
    """No event takes fewer than three bytes. Rows never written cost no memory."""
    rows = n_bytes // 3 + 2
    tables = (np.empty((rows, width), np.int64) for width in (4, 4, 5, 5))
    return Events(*tables, np.zeros(4, np.int64), np.zeros((16, 4), np.int64))  # type: ignore[arg-type]


@kernel
def big_endian(data: np.ndarray, at: int, n_bytes: int) -> int:
    value = 0
    for i in range(at, at + n_bytes):
        value = value << 8 | data[i]
    return value


@inlined
def _variable_length(data: np.ndarray, at: int, stop: int) -> tuple[int, int]:
    """The number at `at` and the place after it, which is past `stop` if the number is broken."""
    value, limit, after = 0, min(at + 4, stop), stop + 1
    while at < limit:
        byte = data[at]
        at += 1
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            after = at
            break
    return value, after


@kernel
def _find_track(data: np.ndarray, at: int) -> int:
    for i in range(at, len(data) - 7):
        if data[i] == 0x4D and big_endian(data, i, 4) == MTRK:
            return i
    return len(data)


@kernel
def _chunk_starts_at(data: np.ndarray, at: int) -> bool:
    if at + 8 > len(data):
        return at == len(data)
    for i in range(at, at + 4):
        if not 0x20 <= data[i] < 0x7F:
            return False
    return big_endian(data, at, 4) == MTRK or at + 8 + big_endian(data, at + 4, 4) <= len(data)


@kernel
def _add_meta(events: Events, tick: int, kind: Int, chunk: int, start: int, length: int) -> None:
    row = events.metas[events.counts[N_METAS]]
    row[0], row[1], row[2], row[3], row[4] = tick, kind, chunk, start, length
    events.counts[N_METAS] += 1


@kernel
def _read_track(
    data: np.ndarray, at: int, stop: int, tick: int, chunk: int, events: Events, repairs: np.ndarray
) -> tuple[int, int]:
    """Append one chunk's events. Gives its last tick, and where its end marker ended (or -1)."""
    notes, pedals, tracks, channels = events.notes, events.pedals, events.tracks, events.channels
    n_notes, n_pedals = events.counts[N_NOTES], events.counts[N_PEDALS]
    first_note, n_held, running_status, ended_at = n_notes, 0, 0, -1
    # Per channel and pitch, a queue of the notes that wait for their release.
    oldest, newest = np.full(16 * 128, -1, np.int32), np.empty(16 * 128, np.int32)
    programs, banks = np.full(16, -1, np.int32), np.zeros(16, np.int64)
    track_of = np.full(16 * 128, -1, np.int32)
    broken = False

    while at < stop:
        delta, at = _variable_length(data, at, stop)
        if at >= stop:
            broken = True
            break
        status = np.int64(data[at])
        if status < 0x80:
            status = running_status
        else:
            at += 1

        meta, length = -1, 0
        if status < 0xF0:
            length = 1 if 0xC0 <= status < 0xE0 else 2
        elif status == 0xFF or status == 0xF0 or status == 0xF7:
            if status == 0xFF and at < stop:
                meta = np.int64(data[at])
                at += 1
            length, at = _variable_length(data, at, stop)
        elif status <= 0xF3:
            length = 2 if status == 0xF2 else 1
        if status == 0 or at + length > stop:
            broken = meta != END_OF_TRACK
            break
        tick = min(tick + delta, MAX_TICK)
        start = at
        at += length

        if status >= 0xF0:
            if meta == END_OF_TRACK:
                ended_at = at
                break
            if TEXT <= meta <= MARKER or meta == TEMPO or meta == METER or meta == KEY:
                _add_meta(events, tick, meta, chunk, start, length)
            elif status == 0xF0:
                read_system_exclusive(data[start:at], channels)
            continue

        running_status, kind, channel = status, status >> 4, status & 15
        number, value = np.int64(data[start]), np.int64(data[at - 1])
        if (number | value) > 127:
            repairs[BAD_DATA] += 1
            value = min(value, 127)
            if number > 127:
                continue

        key = channel << 7 | number
        if kind == 9 and value > 0:
            instrument = channel << 7 | max(programs[channel], 0)
            if track_of[instrument] < 0:
                track = track_of[instrument] = events.counts[N_TRACKS]
                tracks[track, CHUNK], tracks[track, CHANNEL] = chunk, channel
                tracks[track, PROGRAM], tracks[track, BANK] = instrument & 127, banks[channel]
                tracks[track, UNSET_AT] = tick if programs[channel] < 0 else -1
                events.counts[N_TRACKS] += 1
            notes[n_notes, 0], notes[n_notes, 1], notes[n_notes, 3] = tick, -1, -1
            notes[n_notes, 2] = number | value << 8 | np.int64(track_of[instrument]) << 16
            if oldest[key] < 0:
                oldest[key] = n_notes
            else:
                notes[newest[key], 3] = n_notes
            newest[key] = n_notes
            n_notes += 1
            n_held += 1
        elif kind <= 9:
            note = oldest[key]
            if note < 0:
                repairs[STRAY_RELEASE] += 1
                continue
            notes[note, 1] = tick
            oldest[key] = notes[note, 3]
            n_held -= 1
            if oldest[key] >= 0 and notes[oldest[key], 0] < tick:
                repairs[OVERLAPPING] += 1
        elif kind == 0xB and (number == SUSTAIN or number == SOSTENUTO or number == SOFT):
            pedals[n_pedals, 0], pedals[n_pedals, 1] = tick, number
            pedals[n_pedals, 2], pedals[n_pedals, 3] = value, channel
            n_pedals += 1
        elif kind == 0xB and number == BANK_SELECT:
            banks[channel] = value
        elif kind == 0xC:
            programs[channel] = number
            if tick <= channels[channel, CHANGE_TICK]:
                channels[channel, CHANGE_TICK], channels[channel, CHANGE_PROGRAM] = tick, number

    if n_held:
        for note in range(first_note, n_notes):
            if notes[note, 1] < 0:
                notes[note, 1] = notes[notes[note, 3], 0] if notes[note, 3] >= 0 else tick
    repairs[UNCLOSED] += n_held
    repairs[TRUNCATED] += broken
    events.counts[N_NOTES], events.counts[N_PEDALS] = n_notes, n_pedals
    return tick, ended_at


@kernel
def read_chunks(data: np.ndarray, header: int, events: Events, repairs: np.ndarray) -> int:
    """Read the tracks after the header, and give their number."""
    events.counts[:] = 0
    reset_channels(events.channels)
    in_sequence = big_endian(data, header + 8, 2) == 2
    declared = big_endian(data, header + 10, 2)
    at, chunk, first_tick = header + 14, 0, 0
    while at + 8 <= len(data) and chunk <= MAX_TRACKS:
        start = at + 8
        stop = start + big_endian(data, at + 4, 4)
        length_holds = _chunk_starts_at(data, stop)
        if big_endian(data, at, 4) != MTRK:
            at = stop if length_holds and _chunk_starts_at(data, at) else _find_track(data, at)
            continue
        if chunk >= declared > 0 and events.counts[N_NOTES]:  # left over from an earlier save
            repairs[UNDECLARED] += 1
            at = _find_track(data, start)
            continue
        if in_sequence:
            _add_meta(events, first_tick, NEW_SEQUENCE, chunk, 0, 0)
        at = stop if length_holds else _find_track(data, start)
        was_truncated = repairs[TRUNCATED]
        last_tick, ended_at = _read_track(data, start, at, first_tick, chunk, events, repairs)
        if ended_at < 0 and stop > len(data) and at == len(data):
            repairs[TRUNCATED] = was_truncated + 1
        elif ended_at != stop and (ended_at >= 0 or not length_holds):
            repairs[BAD_CHUNK] += 1
            if ended_at >= 0:  # a length that is too long may have swallowed the next track
                at = min(at, _find_track(data, ended_at))
        if in_sequence:
            first_tick = last_tick
        chunk += 1
    repairs[TRUNCATED] += max(0, declared - chunk)
    settle_instruments(events.tracks[: events.counts[N_TRACKS]], events.channels)
    return chunk
