"""What dedup knows of a piece: its trace, and MinHash sketches of the trace's shingles.

A trace is lines of pitches. The first line is the *texture*: all pitched notes, chords from the
top down, whichever tracks they are in. The others are *melodies*: the top voice of each track.
A shingle is a run of intervals along a line, so neither key nor tempo changes it.
"""

from typing import NamedTuple

import numpy as np

from ..music.piece import DRUM_CHANNEL, Batch
from ..support.jit import Int, inlined, kernel, lean

TEXTURE, MELODY, N_VIEWS = 0, 1, 2
CHORD_US = 35_000
INTERVALS = 6
MELODY_INTERVALS = 7  # a single voice tells less with each step
MAX_LEAP = 12  # a wider one ends a melody's shingle: it is a bass answering its chords
MIN_MELODY_PITCH_CLASSES = 4  # fewer is a trill or a broken chord, which anything may hold
PERMUTATIONS = 128
SKETCH_SIZE = N_VIEWS * PERMUTATIONS
EMPTY = 0xFFFFFFFF
# One sketch of an hour-long recital would hardly sample any one work in it. So a long piece is
# also sketched in sections of at most this many texture shingles.
SECTION_SHINGLES = 2500

# An entry of a trace: milliseconds (wrapping) << 15 | starts a line << 14 | velocity << 7 | pitch.
LINE_START, TIME_SHIFT, TIME_MASK = 1 << 14, 15, (1 << 17) - 1

# Drawn as datasketch draws them for MinHash(num_perm=128, seed=1, scheme="affine32").
_random = np.random.RandomState(1)
_MULTIPLIERS = _random.randint(0, 1 << 31, PERMUTATIONS, np.uint32) * np.uint32(2) + np.uint32(1)
_ADDENDS = _random.randint(0, 1 << 32, PERMUTATIONS, np.uint32)
_N_BITS = np.array([bits.bit_count() for bits in range(1 << 12)], np.uint8)
_CLASS_BIT = np.array([1 << pitch % 12 for pitch in range(128)], np.uint16)


class Fingerprints(NamedTuple):
    traces: np.ndarray
    trace_starts: np.ndarray
    sketches: np.ndarray  # [piece, SKETCH_SIZE]: the texture's MinHash, then the melodies'
    sections: np.ndarray  # [section, SKETCH_SIZE], of the pieces that have several
    n_shingles: np.ndarray  # [piece, view], distinct
    notes_hash: np.ndarray  # equal for the same onsets and pitches, in any key or track order


def fingerprint(batch: Batch) -> Fingerprints:
    n = len(batch.note_starts) - 1
    prints = Fingerprints(
        np.empty(2 * len(batch.notes.pitch), np.uint32),
        np.zeros(n + 1, np.int64),
        np.full((n, SKETCH_SIZE), EMPTY, np.uint32),
        np.empty((2 * len(batch.notes.pitch) // SECTION_SHINGLES, SKETCH_SIZE), np.uint32),
        np.zeros((n, N_VIEWS), np.int32),
        np.zeros(n, np.int64),
    )
    n_sections = _fingerprint(batch, prints, _MULTIPLIERS, _ADDENDS)
    traces, sections = prints.traces[: prints.trace_starts[-1]], prints.sections[:n_sections]
    return prints._replace(traces=traces, sections=sections)


@inlined
def n_sections_of(n_texture_shingles: Int) -> Int:
    return (n_texture_shingles - 1) // SECTION_SHINGLES + 1 + (n_texture_shingles == 0)


@inlined
def _entry(time_us: Int, velocity: Int, pitch: Int) -> Int:
    return (time_us // 1000 & TIME_MASK) << TIME_SHIFT | np.int64(velocity) << 7 | np.int64(pitch)


@kernel
def _trace_texture(batch: Batch, piece: int, out: np.ndarray) -> int:
    onset_us, _, pitch, velocity, track = batch.notes
    channels = batch.tracks.channel[batch.track_starts[piece] :]
    n, chord, chord_us = 0, 0, -CHORD_US - 1
    chord_of = np.full(128, -1, np.int64)
    for i in range(batch.note_starts[piece], batch.note_starts[piece + 1]):
        if channels[track[i]] == DRUM_CHANNEL:
            continue
        if onset_us[i] - chord_us > CHORD_US:
            chord, chord_us = n, onset_us[i]
        if chord_of[pitch[i]] == chord:
            continue
        chord_of[pitch[i]], at = chord, n
        while at > chord and out[at - 1] & 127 < pitch[i]:
            out[at] = out[at - 1]
            at -= 1
        out[at] = _entry(chord_us, velocity[i], pitch[i])
        n += 1
    if n:
        out[0] |= LINE_START
    return n


@kernel
def _trace_melodies(batch: Batch, piece: int, out: np.ndarray) -> int:
    """Repeated pitches count once, since versions of a song divide its syllables differently."""
    onset_us, _, pitch, velocity, track = batch.notes
    first, stop = batch.note_starts[piece], batch.note_starts[piece + 1]
    channels = batch.tracks.channel[batch.track_starts[piece] : batch.track_starts[piece + 1]]
    starts = np.zeros(len(channels) + 1, np.int64)
    for i in range(first, stop):
        starts[track[i] + 1] += 1
    for t in range(len(channels)):
        starts[t + 1] += starts[t]
    ends, chord_us = starts.copy(), np.full(len(channels), -CHORD_US - 1, np.int64)
    for i in range(first, stop):
        t = track[i]
        if onset_us[i] - chord_us[t] > CHORD_US:
            chord_us[t] = onset_us[i]
            ends[t] += 1
        elif pitch[i] <= out[ends[t] - 1] & 127:
            continue
        out[ends[t] - 1] = _entry(chord_us[t], velocity[i], pitch[i])
    n = 0
    for t in range(len(channels)):
        if channels[t] != DRUM_CHANNEL and ends[t] > starts[t]:
            previous = out[starts[t]] & 127
            out[n] = out[starts[t]] | LINE_START
            n += 1
            for i in range(starts[t] + 1, ends[t]):
                entry = out[n] = out[i]
                n += entry & 127 != previous
                previous = entry & 127
    return n


@inlined
def _hash(window: np.uint64, n_intervals: int) -> np.uint64:
    tagged = window << np.uint64(64 - 8 * n_intervals) | np.uint64(n_intervals)
    return (tagged ^ tagged >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)


@lean
def shingle(trace: np.ndarray, hashes: np.ndarray, places: np.ndarray) -> tuple[Int, Int]:
    """Write each shingle's hash and last entry. Gives the texture's number, and the total."""
    # Unsigned indices spare numba's check for negative ones, which doubles these loops' time.
    one, size = np.uint64(1), np.uint64(len(trace))
    i, n, window, previous = np.uint64(0), np.uint64(0), np.uint64(0), 0
    while i < size and (i == 0 or not trace[i] & LINE_START):
        pitch = np.int64(trace[i] & 127)
        window, previous = window << np.uint64(8) | np.uint64(pitch - previous & 255), pitch
        hashes[n], places[n] = _hash(window, INTERVALS), i
        n += np.uint64(i >= INTERVALS)
        i += one
    n_texture, length, recent, older = n, 0, 0, 0
    while i < size:
        pitch = np.int64(trace[i] & 127)
        is_break = (trace[i] & LINE_START != 0) | (abs(pitch - previous) > MAX_LEAP)
        length = 1 if is_break else length + 1
        window, previous = window << np.uint64(8) | np.uint64(pitch - previous & 255), pitch
        # The pitch classes of the last eight notes, four to a word.
        recent, older = recent << 16 | _CLASS_BIT[pitch], older << 16 | recent >> 48 & 4095
        classes = recent | older
        classes |= classes >> 32
        is_varied = _N_BITS[(classes | classes >> 16) & 4095] >= MIN_MELODY_PITCH_CLASSES
        hashes[n], places[n] = _hash(window, MELODY_INTERVALS), i
        n += np.uint64(is_varied & (length > MELODY_INTERVALS))
        i += one
    return np.int64(n_texture), np.int64(n)


@kernel
def _keep_distinct(hashes: np.ndarray) -> int:
    size = 64
    while size < 4 * len(hashes):
        size *= 2
    table, n = np.zeros(size, np.uint32), 0
    for i in range(len(hashes)):
        value = hashes[i]
        slot = value & (size - 1)
        while (table[slot] != 0) & (table[slot] != value):
            slot = (slot + 1) & (size - 1)
        hashes[n] = value
        n += table[slot] == 0
        table[slot] = value
    return n


@kernel
def _minhash(
    hashes: np.ndarray, multipliers: np.ndarray, addends: np.ndarray, sketch: np.ndarray
) -> None:
    """Bit for bit what datasketch gives with hashfunc=int: a Murmur3 finaliser, then affine maps."""
    for i in range(len(hashes)):
        h = hashes[i]
        h = np.uint32((h ^ h >> 16) * 0x85EBCA6B)
        h = np.uint32((h ^ h >> 13) * 0xC2B2AE35)
        hashes[i] = h ^ h >> 16
    for k in range(PERMUTATIONS):
        a, b, least = multipliers[k], addends[k], np.uint32(EMPTY)
        for i in range(len(hashes)):
            least = min(least, np.uint32(np.uint32(a * hashes[i]) + b))
        sketch[k] = least


@kernel
def _hash_notes(batch: Batch, piece: int) -> Int:
    onset_us, _, pitch, _, track = batch.notes
    first, stop = batch.note_starts[piece], batch.note_starts[piece + 1]
    channels = batch.tracks.channel[batch.track_starts[piece] :]
    lowest, total = 127, np.uint64(0)
    for i in range(first, stop):
        lowest = min(lowest, 127 if channels[track[i]] == DRUM_CHANNEL else pitch[i])
    for i in range(first, stop):
        key = 128 + pitch[i] if channels[track[i]] == DRUM_CHANNEL else pitch[i] - lowest
        h = np.uint64((onset_us[i] - onset_us[first] + 500) // 1000 << 8 | key)
        h = (h + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        total += (h ^ h >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(1)
    return np.int64(total)


@kernel
def _fingerprint(
    batch: Batch, out: Fingerprints, multipliers: np.ndarray, addends: np.ndarray
) -> int:
    """Gives the number of sections."""
    first_section = 0
    for piece in range(len(batch.note_starts) - 1):
        room = out.traces[out.trace_starts[piece] :]
        n = _trace_texture(batch, piece, room)
        n += _trace_melodies(batch, piece, room[n:])
        out.trace_starts[piece + 1] = out.trace_starts[piece] + n
        out.notes_hash[piece] = _hash_notes(batch, piece)
        hashes = np.empty(n, np.uint32)
        n_texture, n_all = shingle(room[:n], hashes, np.empty(n, np.int32))
        for view in range(N_VIEWS):
            mine = hashes[:n_texture] if view == TEXTURE else hashes[n_texture:n_all]
            n_distinct = out.n_shingles[piece, view] = _keep_distinct(mine)
            n_sections = n_sections_of(out.n_shingles[piece, TEXTURE])
            whole = out.sketches[piece, view * PERMUTATIONS :]
            for i in range(n_sections):
                part = mine[n_distinct * i // n_sections : n_distinct * (i + 1) // n_sections]
                sketch = whole
                if n_sections > 1:
                    sketch = out.sections[first_section + i, view * PERMUTATIONS :]
                _minhash(part, multipliers, addends, sketch)
                for k in range(PERMUTATIONS):
                    whole[k] = min(whole[k], sketch[k])
        n_sections = n_sections_of(out.n_shingles[piece, TEXTURE])
        first_section += n_sections if n_sections > 1 else 0
    return first_section
