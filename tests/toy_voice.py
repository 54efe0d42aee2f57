"""A buzzing voice that sings "ta" on every note, for tests of the analysers."""

import numpy as np
from scipy.signal import lfilter

# Two phrases of four bars, as pitch and beats. Each ends on a long note and a rest, which is pitch 0.
TUNE = np.array(
    [
        *((60, 1.5), (62, 0.5), (64, 1), (64, 1), (67, 1.5), (65, 0.5), (64, 1), (62, 0.5), (60, 0.5)),
        *((62, 1), (62, 0.5), (64, 0.5), (65, 1), (64, 1), (62, 2.5), (0, 1.5)),
        *((64, 1.5), (65, 0.5), (67, 1), (67, 1), (69, 1.5), (67, 0.5), (65, 1), (64, 0.5), (62, 0.5)),
        *((64, 1), (62, 0.5), (60, 0.5), (62, 1), (59, 1), (60, 2.5), (0, 1.5)),
    ]
)  # fmt: skip
WALTZ = np.array(
    [
        *((60, 2), (64, 1), (67, 2), (64, 1), (65, 1.5), (64, 0.5), (62, 1), (64, 2), (0, 1)),
        *((62, 2), (65, 1), (69, 2), (67, 1), (65, 1.5), (62, 0.5), (59, 1), (60, 2), (0, 1)),
    ]
)
CONSONANT_S = 0.06


def notes_of(tune, beats_s, rng=None):
    """Rows of start, end and pitch. The tune repeats for as long as the beats last."""
    pitch, lengths = np.tile(tune, (int(len(beats_s) / tune[:, 1].sum()) + 1, 1)).T
    ends = np.cumsum(lengths)
    edges_s = np.interp(np.column_stack([ends - lengths, ends]), range(len(beats_s)), beats_s)
    if rng:
        edges_s += rng.normal(0, 0.012, (len(edges_s), 1))
    notes = np.column_stack([edges_s - [0, CONSONANT_S], pitch])
    return notes[(pitch > 0) & (ends < len(beats_s))]


def sung(notes, rate, vibrato=0.3, scoop=1.0):
    """`vibrato` and `scoop` are in semitones."""
    audio = np.zeros(round((notes[-1, 1] + 0.5) * rate))
    for start_s, end_s, pitch in notes:
        times_s = np.arange(round((end_s - start_s) * rate)) / rate
        depth = vibrato * np.minimum(times_s / 0.5, 1)
        line = pitch - scoop * np.exp(-times_s / 0.04) + depth * np.sin(2 * np.pi * 5.5 * times_s)
        cycles = np.cumsum(440 * 2 ** ((line - 69) / 12)) / rate
        buzz = sum(np.sin(2 * np.pi * n * cycles) / n**1.5 for n in range(1, 14))
        fade = np.minimum(np.minimum(times_s / 0.015, times_s[::-1] / 0.03), 1)
        audio[round(start_s * rate) :][: len(times_s)] += buzz * fade
    throat = audio.copy()
    for hertz in (750, 1200):
        pole = np.exp((2j * hertz - 120) * np.pi / rate)
        throat += lfilter([4 - 4 * abs(pole)], [1, -pole], audio).real
    return (0.5 * throat / np.abs(throat).max()).astype(np.float32)
