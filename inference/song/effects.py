"""The studio's tools, on float32 audio of shape (samples, 1 or 2) at 44.1 kHz.

Dynamics are worked out for blocks of a few samples, and applied as a smooth curve of gains.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from ...music.audio import SAMPLE_RATE
from ...support.jit import kernel
from ...support.parallel import workers

BLOCK = 49  # samples: a whole number of blocks makes BS.1770's 100 ms
BLOCKS_PER_S = SAMPLE_RATE // BLOCK
CHUNK = 1000 * BLOCK
FFT_SIZE = 1 << 18
FFTS_AT_ONCE = 4  # NumPy runs so many side by side, in vector registers
LOOK_AHEAD_BLOCKS = 4
LIMITER_RELEASE_S = 0.09
SINC_REACH = 10  # samples
NOT_SUBNORMAL, QUIETEST = 1e-20, 1e-12  # arithmetic on the tiniest numbers is very slow
SILENT_POWER = 1e-7  # -70 LUFS, the absolute gate

Biquad = tuple[float, float, float, float, float]  # b0, b1, b2, a1, a2
# BS.1770's two filters, for our rate.
K_WEIGHTING: tuple[Biquad, ...] = (
    (1.53084123, -2.65098000, 1.16907908, -1.66365511, 0.71259543),
    (1.0, -2.0, 1.0, -1.98916967, 0.98919904),
)


def amplitude(decibels: float) -> float:
    return 10 ** (decibels / 20)


def biquad(kind: str, hz: float, decibels: float = 0.0, q: float = 0.707) -> Biquad:
    """A "high-pass", "low-pass", "band-pass", "bell" or "high shelf" of the Audio EQ Cookbook."""
    angle, a = 2 * math.pi * hz / SAMPLE_RATE, 10 ** (decibels / 40)
    cos, alpha = math.cos(angle), math.sin(angle) / (2 * q)
    poles, slope = (1 + alpha, -2 * cos, 1 - alpha), 2 * math.sqrt(a) * alpha
    above, below = a + 1 + (a - 1) * cos, a + 1 - (a - 1) * cos
    zeros, poles = {
        "high-pass": (((1 + cos) / 2, -1 - cos, (1 + cos) / 2), poles),
        "low-pass": (((1 - cos) / 2, 1 - cos, (1 - cos) / 2), poles),
        "band-pass": ((alpha, 0, -alpha), poles),
        "bell": (
            (1 + alpha * a, -2 * cos, 1 - alpha * a),
            (1 + alpha / a, -2 * cos, 1 - alpha / a),
        ),
        "high shelf": (
            (a * (above + slope), -2 * a * (a - 1 + (a + 1) * cos), a * (above - slope)),
            (below + slope, 2 * (a - 1 - (a + 1) * cos), below - slope),
        ),
    }[kind]
    b0, b1, b2, a1, a2 = (value / poles[0] for value in (*zeros, *poles[1:]))
    return b0, b1, b2, a1, a2


def filtered(audio: np.ndarray, biquads: Sequence[Biquad]) -> np.ndarray:
    audio = np.array(audio, np.float32, order="C")
    apply_filter(audio, biquads)
    return audio


def apply_filter(audio: np.ndarray, biquads: Sequence[Biquad]) -> None:
    """In place."""
    _filter(audio, np.array(biquads), np.zeros((len(biquads), 4)))


def filtered_chunks(audio: np.ndarray, biquads: Sequence[Biquad]) -> Iterator[np.ndarray]:
    """CHUNK samples at a time, which spares a copy of a long recording."""
    rows, states = np.array(biquads), np.zeros((len(biquads), 4))
    for start in range(0, len(audio), CHUNK):
        chunk = np.array(audio[start : start + CHUNK], np.float32, order="C")
        _filter(chunk, rows, states)
        yield chunk


def block_powers(audio: np.ndarray) -> np.ndarray:
    """The mean square of each block, summed over the channels."""
    blocks = audio[: len(audio) // BLOCK * BLOCK].reshape(-1, BLOCK * audio.shape[1])
    rest = [np.square(audio[len(blocks) * BLOCK :]).sum()] * (len(audio) % BLOCK > 0)
    return np.append(np.einsum("ij,ij->i", blocks, blocks), rest) / BLOCK


def gated_lufs(weighted_powers: np.ndarray) -> float:
    """BS.1770's integrated loudness from K-weighted block powers; minus infinity for silence."""
    hop = BLOCKS_PER_S // 10
    sums = np.append(0, np.cumsum(weighted_powers))
    size = min(4 * hop, len(weighted_powers)) or 1
    powers = (sums[size::hop] - sums[:-size:hop]) / size
    powers = powers[powers > SILENT_POWER / amplitude(2 * -0.691)]
    if not len(powers):
        return -math.inf
    return -0.691 + 10 * math.log10(powers[powers > powers.mean() / 10].mean())


def followed(levels: np.ndarray, attack_s: float, release_s: float) -> np.ndarray:
    """Block levels as a meter shows them, which rises and falls at these speeds."""
    rise, fall = (
        1 - math.exp(-1 / (s * BLOCKS_PER_S)) if s else 1.0 for s in (attack_s, release_s)
    )
    return _follow(np.array(levels, float), rise, fall)


def compression(
    powers: np.ndarray, threshold_db: float, ratio: float, attack_s: float, release_s: float
) -> np.ndarray:
    """The block gains of a compressor with a soft knee."""
    over_db = 10 * np.log10(followed(powers, 0.004, 0.004) + 1e-12) - threshold_db
    cut_db = (1 - 1 / ratio) * 2 * np.logaddexp(0, over_db / 2)
    return 10 ** (followed(cut_db, attack_s, release_s) / -20)


def block_peaks(audio: np.ndarray) -> np.ndarray:
    # Without their signs, floats compare as their bits do, and whole numbers are compared faster.
    peaks = np.zeros(max(math.ceil(len(audio) / BLOCK), 1), np.int32)
    _block_peaks(audio.reshape(-1).view(np.int32), BLOCK * audio.shape[1], peaks)
    return peaks.view(np.float32).astype(float)


def true_peaks(audio: np.ndarray, floor: float) -> np.ndarray:
    """Of each block, and between the samples too around every crest above `floor`."""
    phases = np.array([-0.5, -0.25, 0.25, 0.5])[:, None]
    offsets = np.arange(-SINC_REACH, SINC_REACH + 1) - phases
    taps = np.sinc(offsets) * np.cos(np.pi * offsets / (2 * SINC_REACH + 2)) ** 2
    peaks = block_peaks(audio)
    for side in audio.T:
        _raise_to_true_peaks(side, taps.astype("f"), floor, np.flatnonzero(peaks > floor), peaks)
    return peaks


def limiting(peaks: np.ndarray, ceiling: float) -> np.ndarray:
    """Block gains that glide down ahead of each peak, so that none passes the ceiling."""
    reach = LOOK_AHEAD_BLOCKS
    cuts = np.pad(1 - ceiling / np.maximum(peaks, ceiling), (reach + 1, reach), "edge")
    held = np.maximum.reduce([cuts[i : len(peaks) + reach + i] for i in range(reach + 2)])
    released = followed(held, 0, LIMITER_RELEASE_S)
    return 1 - np.convolve(released, np.full(reach + 1, 1 / (reach + 1)), "valid")


def apply_gains(audio: np.ndarray, gains: np.ndarray) -> None:
    """In place. Each gain holds at the start of its block, and glides to the next."""
    _apply_gains(audio, np.append(gains, gains[-1:]))


@cache
def room(decay_s: float, predelay_s: float) -> np.ndarray:
    """The stereo response of a room whose treble dies first, without rumble and of unit energy."""
    n = round(1.1 * decay_s * SAMPLE_RATE)
    time_s = np.arange(n, dtype=np.float32)[:, None] / SAMPLE_RATE
    noise = np.random.default_rng(0).standard_normal((n, 2), np.float32)
    response, lower = np.zeros_like(noise), filtered(noise, [biquad("low-pass", 220, q=0.5)])
    for hz, life, gain in ((1500, 1.0, 1.0), (4500, 0.75, 0.8), (10_000, 0.45, 0.55)):
        upper = filtered(noise, [biquad("low-pass", hz, q=0.5)])
        response += gain * (upper - lower) * 1e-3 ** (time_s / (life * decay_s))
        lower = upper
    response *= 1 - np.exp(time_s / -0.012)
    response /= np.sqrt((response**2).sum() / 2)
    return np.pad(response, ((round(predelay_s * SAMPLE_RATE), 0), (0, 0)))


def add_reverb(audio: np.ndarray, send: np.ndarray, response: np.ndarray) -> None:
    """Add a mono `send`, as the room answers it, to stereo `audio`."""
    size = min(FFT_SIZE, 1 << (len(send) + len(response)).bit_length())
    hop = size - len(response)
    # NumPy is three times as fast on float32 when it scales the result, which is undone here.
    spectra = np.fft.rfft(np.ascontiguousarray(response.T), size, norm="forward")
    spectra *= np.float32(size**2)

    def answers(starts: list[int]) -> list[np.ndarray]:
        dry = np.zeros((len(starts), size), np.float32)
        for row, start in zip(dry, starts, strict=True):
            row[: min(hop, len(send) - start)] = send[start : start + hop]
        heard = np.fft.rfft(dry, norm="forward")
        return [np.fft.irfft(heard * spectrum) for spectrum in spectra]

    sounding = [start for start in range(0, len(send), hop) if send[start : start + hop].any()]
    groups = [sounding[at : at + FFTS_AT_ONCE] for at in range(0, len(sounding), FFTS_AT_ONCE)]
    with workers() as threads:
        for starts, sides in zip(groups, threads.map(answers, groups), strict=True):
            for start, left, right in zip(starts, *sides, strict=True):
                add_sides(audio[start:], left, right)


def limit_and_fade(audio: np.ndarray, ceiling_db: float, fade_s: float) -> None:
    """In place: no sample passes the ceiling, and the end falls to silence."""
    gains = limiting(block_peaks(audio), amplitude(ceiling_db))
    fade = np.arange(len(gains))[::-1] / (fade_s * BLOCKS_PER_S)
    apply_gains(audio, gains * np.minimum(fade, 1))


def add_sides(audio: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Add two mono signals to stereo `audio`, as far as it goes."""
    n_samples = min(len(audio), len(left))
    audio[:n_samples, 0] += left[:n_samples]
    audio[:n_samples, 1] += right[:n_samples]


@kernel
def _filter(audio: np.ndarray, biquads: np.ndarray, states: np.ndarray) -> None:
    """Both sides at once, since each must wait for its own last sample. Mono is its own right."""
    last = audio.shape[1] - 1
    for k in range(len(biquads)):
        b0, b1, b2, a1, a2 = biquads[k]
        left1, left2, right1, right2 = states[k]
        for i in range(len(audio)):
            left, right = audio[i, 0] + NOT_SUBNORMAL, audio[i, last] + NOT_SUBNORMAL
            new_left, new_right = b0 * left + left1, b0 * right + right1
            left1, right1 = b1 * left + left2 - a1 * new_left, b1 * right + right2 - a1 * new_right
            left2, right2 = b2 * left - a2 * new_left, b2 * right - a2 * new_right
            audio[i, 0] = new_left * (abs(new_left) > QUIETEST)
            audio[i, last] = new_right * (abs(new_right) > QUIETEST)
        states[k, 0], states[k, 1], states[k, 2], states[k, 3] = left1, left2, right1, right2


@kernel
def _follow(levels: np.ndarray, rise: float, fall: float) -> np.ndarray:
    level = 0.0
    for i in range(len(levels)):
        level += (levels[i] - level) * (rise if levels[i] > level else fall)
        levels[i] = level
    return levels


@kernel
def _raise_to_true_peaks(
    side: np.ndarray, taps: np.ndarray, floor: float, blocks: np.ndarray, peaks: np.ndarray
) -> None:
    reach = taps.shape[1] // 2
    for block in blocks:
        for i in range(block * BLOCK, min((block + 1) * BLOCK, len(side))):
            size = abs(side[i])
            if size < floor or size < abs(side[max(i - 1, 0)]):
                continue
            if size >= abs(side[min(i + 1, len(side) - 1)]):
                for phase in range(len(taps)):
                    between = np.float32(0)
                    for k in range(max(reach - i, 0), min(len(side) - i, reach + 1) + reach):
                        between += taps[phase, k] * side[i - reach + k]
                    peaks[block] = max(peaks[block], abs(between))


@kernel
def _apply_gains(audio: np.ndarray, gains: np.ndarray) -> None:
    flat, size = audio.reshape(-1), BLOCK * audio.shape[1]
    for block in range(len(gains) - 1):
        gain, step = np.float32(gains[block]), np.float32((gains[block + 1] - gains[block]) / size)
        samples = flat[block * size : (block + 1) * size]
        for i in range(len(samples)):
            samples[i] *= gain + step * np.float32(i)


@kernel
def _block_peaks(bits: np.ndarray, size: int, peaks: np.ndarray) -> None:
    for block in range(len(peaks)):
        samples, peak = bits[block * size : (block + 1) * size], 0
        for i in range(len(samples)):
            peak = max(peak, samples[i] & 0x7FFFFFFF)
        peaks[block] = peak
