"""Compiled second half of the MIDI reader: events in ticks to columns in microseconds."""

import numpy as np

from ..support.jit import kernel
from ..support.sorting import merge_runs
from .midi_events import (
    BAD_KEY,
    BAD_METER,
    BAD_TEMPO,
    KEY,
    MAX_TICK,
    MAX_TRACKS,
    METER,
    N_METAS,
    N_NOTES,
    N_PEDALS,
    N_TRACKS,
    NEW_SEQUENCE,
    TEMPO,
    ZERO_LENGTH,
    Events,
    big_endian,
    read_chunks,
)
from .piece import DEFAULT_US_PER_QUARTER, MAX_PIECE_US, MIN_NOTE_US, Batch

MAX_NOTES = 2_000_000
REASONS = (
    None,
    "not a MIDI file",
    "invalid time division",
    "no tracks",
    "no notes",
    f"over the limit of {MAX_NOTES:,} notes",
    f"over the limit of {MAX_TRACKS:,} tracks",
    f"over the limit of {MAX_PIECE_US // 3_600_000_000} hours",
)
READ, NOT_MIDI, BAD_DIVISION, NO_TRACKS, NO_NOTES, MANY_NOTES, MANY_TRACKS, TOO_LONG = range(8)

MTHD = 0x4D546864
MAX_HEADER_OFFSET = 4096  # RIFF and MacBinary wrappers put a little before the header
ROW_BITS = 24
ROW_MASK = (1 << ROW_BITS) - 1
MAX_FILE_BYTES = 32 << 20  # so that a row number fits ROW_BITS

# The columns of `marks`, the meta events that were kept. A and B are a tempo; a numerator and
# denominator; sharps and whether minor; or the start and length of a text's bytes.
TIME_US, TYPE, CHUNK, A, B = range(5)


@kernel
def _find_header(data: np.ndarray) -> int:
    for at in range(min(MAX_HEADER_OFFSET, len(data) - 13)):
        if big_endian(data, at, 4) == MTHD:
            return at
    return -1


@kernel
def _clock(division: int) -> tuple[int, int]:
    """Ticks per quarter (0 if invalid), and for SMPTE timing the one tempo that gives its rate."""
    if division < 0x8000:
        return division, 0
    frames_per_s, ticks_per_frame = 256 - (division >> 8), division & 255
    if frames_per_s == 29:  # 29.97
        return 30 * ticks_per_frame, 1_001_000
    if frames_per_s == 24 or frames_per_s == 25 or frames_per_s == 30:
        return frames_per_s * ticks_per_frame, 1_000_000
    return 0, 0


@kernel
def _order_by_tick(rows: np.ndarray, n: int) -> np.ndarray:
    """tick << ROW_BITS | row, ascending: ties stay in file order."""
    keys = np.empty(n, np.int64)
    for row in range(n):
        keys[row] = rows[row, 0] << ROW_BITS | row
    merge_runs(keys, np.empty(n, np.int64))
    return keys


@kernel
def _place_marks(
    data: np.ndarray,
    events: Events,
    clock: tuple[int, int],
    marks: np.ndarray,
    repairs: np.ndarray,
) -> tuple[int, np.ndarray]:
    """Write the valid meta events; give their count and the tempo map.

    A row of the map is a tick, its time multiplied by the ticks per quarter (a whole number, so
    nothing drifts) and the tempo from there on.
    """
    ticks_per_quarter, fixed_tempo = clock
    tempo_map = np.full((events.counts[N_METAS] + 2, 3), MAX_TICK + 1, np.int64)
    tempo = fixed_tempo or DEFAULT_US_PER_QUARTER
    tempo_map[0, 0], tempo_map[0, 1], tempo_map[0, 2] = 0, 0, tempo
    marks[0, TIME_US], marks[0, TYPE], marks[0, A] = 0, TEMPO, tempo
    marks[1, TIME_US], marks[1, TYPE], marks[1, A], marks[1, B] = 0, METER, 4, 4
    n_marks, last = 2, 0
    for key in _order_by_tick(events.metas, events.counts[N_METAS]):
        meta = events.metas[key & ROW_MASK]
        tick, kind, start, length = meta[0], meta[1], meta[3], meta[4]
        elapsed = tempo_map[last, 1] + (tick - tempo_map[last, 0]) * tempo_map[last, 2]
        a, b = start, length
        if kind == TEMPO or kind == NEW_SEQUENCE:
            if fixed_tempo:
                continue
            a = DEFAULT_US_PER_QUARTER
            if kind == TEMPO:
                a = big_endian(data, start, 3) if length >= 3 else 0
            if a == 0:
                repairs[BAD_TEMPO] += 1
                continue
            kind, last = TEMPO, last + 1
            tempo_map[last, 0], tempo_map[last, 1], tempo_map[last, 2] = tick, elapsed, a
        elif kind == METER:
            if length < 2 or data[start] == 0 or data[start + 1] > 8:
                repairs[BAD_METER] += 1
                continue
            a, b = np.int64(data[start]), 1 << np.int64(data[start + 1])
        elif kind == KEY:
            if length < 2 or abs(np.int64(np.int8(data[start]))) > 7 or data[start + 1] > 1:
                repairs[BAD_KEY] += 1
                continue
            a, b = np.int64(np.int8(data[start])), np.int64(data[start + 1])
        mark = marks[n_marks]
        mark[TIME_US], mark[TYPE], mark[CHUNK] = elapsed // ticks_per_quarter, kind, meta[2]
        mark[A], mark[B] = a, b
        n_marks += 1
    return n_marks, tempo_map[: last + 2]


@kernel
def _place_notes(
    events: Events, tempo_map: np.ndarray, per_quarter: int, out: Batch, at: int
) -> tuple[int, int]:
    """Write the notes from row `at`. Gives the last release, and how many were lengthened."""
    onset_us, duration_us, pitch, velocity, track = out.notes
    notes, segment, end_us, n_lengthened = events.notes, 0, 0, 0
    for key in _order_by_tick(notes, events.counts[N_NOTES]):
        row = key & ROW_MASK
        strike, release, packed = notes[row, 0], notes[row, 1], notes[row, 2]
        while tempo_map[segment + 1, 0] <= strike:
            segment += 1
        low = segment
        if tempo_map[low + 1, 0] <= release:
            high = len(tempo_map) - 1
            while high - low > 1:
                middle = (low + high) >> 1
                low, high = (middle, high) if tempo_map[middle, 0] <= release else (low, middle)
        on = tempo_map[segment, 1] + (strike - tempo_map[segment, 0]) * tempo_map[segment, 2]
        off = tempo_map[low, 1] + (release - tempo_map[low, 0]) * tempo_map[low, 2]
        on, off = on // per_quarter, off // per_quarter
        if off - on < MIN_NOTE_US:
            off, n_lengthened = on + MIN_NOTE_US, n_lengthened + 1
        onset_us[at], duration_us[at] = on, off - on
        pitch[at], velocity[at], track[at] = packed & 127, packed >> 8 & 127, packed >> 16
        end_us = max(end_us, off if release < MAX_TICK else MAX_PIECE_US + 1)
        at += 1
    return end_us, n_lengthened


@kernel
def _place_pedals(
    events: Events, tempo_map: np.ndarray, per_quarter: int, out: Batch, at: int
) -> int:
    """Write the pedal messages from row `at`. Gives the time of the last."""
    time_us, controller, value, channel = out.pedals
    pedals, segment, last_us = events.pedals, 0, 0
    for key in _order_by_tick(pedals, events.counts[N_PEDALS]):
        row, tick = key & ROW_MASK, key >> ROW_BITS
        while tempo_map[segment + 1, 0] <= tick:
            segment += 1
        elapsed = tempo_map[segment, 1] + (tick - tempo_map[segment, 0]) * tempo_map[segment, 2]
        time_us[at] = last_us = elapsed // per_quarter
        controller[at], value[at], channel[at] = pedals[row, 1], pedals[row, 2], pedals[row, 3]
        at += 1
    return last_us


@kernel
def _read_file(
    data: np.ndarray, i: int, events: Events, out: Batch, marks: np.ndarray, repairs: np.ndarray
) -> tuple[int, int, int, int]:
    """Gives the reason, the ticks per quarter, the last release and the number of marks."""
    header = _find_header(data)
    if header < 0:
        return NOT_MIDI, 0, 0, 0
    clock = _clock(big_endian(data, header + 12, 2))
    if clock[0] == 0:
        return BAD_DIVISION, 0, 0, 0
    n_chunks = read_chunks(data, header, events, repairs)
    if n_chunks == 0:
        return NO_TRACKS, 0, 0, 0
    if max(n_chunks, events.counts[N_TRACKS]) > MAX_TRACKS:
        return MANY_TRACKS, 0, 0, 0
    if events.counts[N_NOTES] == 0:
        return NO_NOTES, 0, 0, 0
    if events.counts[N_NOTES] > MAX_NOTES:
        return MANY_NOTES, 0, 0, 0
    n_marks, tempo_map = _place_marks(data, events, clock, marks, repairs)
    end_us, n_lengthened = _place_notes(events, tempo_map, clock[0], out, out.note_starts[i])
    repairs[ZERO_LENGTH] = n_lengthened
    last_pedal_us = _place_pedals(events, tempo_map, clock[0], out, out.pedal_starts[i])
    if max(end_us, last_pedal_us) > MAX_PIECE_US:
        return TOO_LONG, 0, 0, 0
    for row in range(events.counts[N_TRACKS]):
        at, track = out.track_starts[i] + row, events.tracks[row]
        out.tracks.chunk[at], out.tracks.channel[at] = track[0], track[1]
        out.tracks.program[at] = track[2]
    return READ, clock[0], end_us, n_marks


@kernel
def read_files(
    data: np.ndarray,
    file_starts: np.ndarray,
    events: Events,
    out: Batch,
    marks: np.ndarray,
    mark_starts: np.ndarray,
    facts: np.ndarray,
    repairs: np.ndarray,
) -> None:
    """Read files laid end to end. A row of `facts` is a reason, ticks per quarter and length."""
    for i in range(len(file_starts) - 1):
        file = data[file_starts[i] : file_starts[i + 1]]
        reason, facts[i, 1], facts[i, 2], n_marks = _read_file(
            file, i, events, out, marks[mark_starts[i] :], repairs[i]
        )
        facts[i, 0], kept = reason, reason == READ
        out.note_starts[i + 1] = out.note_starts[i] + kept * events.counts[N_NOTES]
        out.pedal_starts[i + 1] = out.pedal_starts[i] + kept * events.counts[N_PEDALS]
        out.track_starts[i + 1] = out.track_starts[i] + kept * events.counts[N_TRACKS]
        mark_starts[i + 1] = mark_starts[i] + n_marks
