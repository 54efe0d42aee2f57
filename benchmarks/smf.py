"""A compiled MIDI writer for making benchmark corpora, where mido would take hours."""

import numba
import numpy as np


@numba.njit(nogil=True, cache=True)
def _encode(ms, status, number, value, out):
    n = now = running = 0
    for i in range(len(ms)):
        delta, now = ms[i] - now, ms[i]
        for shift in (21, 14, 7):
            if delta >> shift:
                out[n], n = delta >> shift & 127 | 128, n + 1
        out[n], n = delta & 127, n + 1
        if status[i] != running:
            running = out[n] = status[i]
            n += 1
        out[n], out[n + 1] = number[i], value[i]
        n += 1 if status[i] >> 4 == 0xC else 2
    return n


def track(ms, status, number, value) -> bytes:
    """Channel events, at a tick a millisecond."""
    order, out = np.argsort(ms, kind="stable"), np.empty(7 * len(ms), np.uint8)
    n = _encode(
        *(np.asarray(column, np.int64)[order] for column in (ms, status, number, value)), out
    )
    return b"MTrk" + (n + 4).to_bytes(4) + out[:n].tobytes() + b"\0\xff\x2f\0"


def note_track(onset_ms, end_ms, pitch, velocity, channel=0, program=0) -> bytes:
    return track(
        np.concatenate([[0], end_ms, onset_ms]),
        np.repeat([0xC0 | channel, 0x90 | channel], [1, 2 * len(pitch)]),
        np.concatenate([[program], pitch, pitch]),
        np.concatenate([[0], 0 * velocity, velocity]),
    )


def file(tracks: list[bytes]) -> bytes:
    return b"MThd\0\0\0\6\0\1" + len(tracks).to_bytes(2) + (500).to_bytes(2) + b"".join(tracks)
