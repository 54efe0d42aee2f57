"""A fingerprint of sound that survives re-encoding, resampling, a change of level and trimming.

After Haitsma and Kalker (2002): 32 bits every 23 ms, each saying whether the difference between
two neighbouring bands has grown since the last frame.
"""

import numpy as np

RATE, WINDOW, HOP = 5512, 2048, 128
WORDS_PER_S = RATE / HOP
LOWEST_HZ, HIGHEST_HZ = 300, 2000
SILENT = 0  # the word of a frame that is too quiet to tell
QUIETEST = 1e-5  # of the loud frames' power
FRAMES_AT_ONCE = 2048
BLOCK_WORDS = 86  # two seconds
MAX_BIT_ERRORS = 0.3  # in a block of the same sound; unrelated sounds have 0.5


def audio_print(samples: np.ndarray) -> np.ndarray:
    """From mono audio at RATE."""
    if len(samples) < WINDOW + HOP:
        return np.zeros(0, np.uint32)
    frames = np.lib.stride_tricks.sliding_window_view(samples, WINDOW)[::HOP]
    edges = np.rint(np.geomspace(LOWEST_HZ, HIGHEST_HZ, 34) * WINDOW / RATE).astype(int)
    taper, parts = np.hanning(WINDOW).astype(np.float32), []
    for first in range(0, len(frames), FRAMES_AT_ONCE):
        spectra = np.fft.rfft(frames[first : first + FRAMES_AT_ONCE] * taper)[:, : edges[-1]]
        parts.append(np.add.reduceat(np.abs(spectra) ** 2, edges[:-1], axis=1))
    bands = np.concatenate(parts)
    bits = np.diff(np.diff(bands, axis=1), axis=0) > 0
    words, power = np.packbits(bits, axis=1).view(np.uint32)[:, 0], bands[1:].sum(axis=1)
    return np.where(power > QUIETEST * np.percentile(power, 95), words, SILENT).astype(np.uint32)


def n_shared_words(a: np.ndarray, b: np.ndarray, offset: int) -> int:
    """How much sounds the same in both, when the first word of `a` is laid on that word of `b`."""
    a, b = a[max(-offset, 0) :], b[max(offset, 0) :]
    n = min(len(a), len(b))
    is_heard = (a[:n] != SILENT) & (b[:n] != SILENT)
    errors = np.bitwise_count(a[:n] ^ b[:n])[is_heard]
    blocks = np.array_split(errors, max(1, len(errors) // BLOCK_WORDS)) if len(errors) else []
    return sum(len(block) for block in blocks if block.mean() < 32 * MAX_BIT_ERRORS)
