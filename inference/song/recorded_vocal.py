"""Where a recorded take belongs in the song: it may be sung to the score or to the backing."""

import numpy as np

from ...music.audio import SAMPLE_RATE
from ...music.song import Song
from ...support.errors import NotelakeError

SLACK_S = 0.15  # a take this close to the score's clock or the backing's is on it
NEARLY_AS_GOOD = 0.9
LEAST_AGREEMENT = 0.3
SILENT_PEAK = 1e-4


def find_start_s(take: np.ndarray, song: Song, name: str) -> tuple[float, str | None]:
    """The time in the song of the take's first sample, and a notice unless that is plainly 0."""
    from ...features.audio.pitch import track_pitch

    if not len(take) or np.abs(take).max() < SILENT_PEAK:
        raise NotelakeError(f"{name} is silent.")
    heard = track_pitch(take, SAMPLE_RATE)
    starts_s = {"the backing": 0.0, "the score": float(song.timeline.seconds(song.origin_q))}
    if heard.is_voiced.sum() > 1:
        frame_s = float(heard.times_s[1] - heard.times_s[0])
        agreement, lags = _agreement(heard.midi_pitch, heard.is_voiced, song, frame_s)
        near = {
            clock: agreement[np.abs(lags * frame_s - start_s) <= SLACK_S].max(initial=0)
            for clock, start_s in starts_s.items()
        }
        clock = max(near, key=lambda clock: near[clock])
        if near[clock] >= max(NEARLY_AS_GOOD * agreement.max(), LEAST_AGREEMENT):
            notice = (
                f"{name} was sung to the score, so it starts {starts_s[clock]:.2f} s into the song."
            )
            return starts_s[clock], notice if starts_s[clock] else None
        if agreement.max() >= LEAST_AGREEMENT:
            start_s = float(lags[agreement.argmax()] * frame_s)
            return (
                start_s,
                f"{name} meets the melody when it starts at {start_s:.2f} s, and was put there.",
            )

    length_s, sung_s = len(take) / SAMPLE_RATE, float(song.timeline.seconds(song.melody.end_q[-1]))
    clock = "the backing" if length_s > sung_s - starts_s["the score"] / 2 else "the score"
    return starts_s[clock], (
        f"{name} does not follow the melody: is it in this key and tempo? From its length it was "
        f"taken to start with {clock}. --vocal-start puts it elsewhere."
    )


def placed(take: np.ndarray, start_s: float, n_samples: int) -> np.ndarray:
    """At least `n_samples` long. The end of a longer take is kept."""
    shift = round(start_s * SAMPLE_RATE)
    take = take[max(-shift, 0) :]
    return np.pad(take, ((max(shift, 0), max(n_samples - max(shift, 0) - len(take), 0)), (0, 0)))


def _agreement(
    pitch: np.ndarray, is_voiced: np.ndarray, song: Song, frame_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each delay in frames, the share of the take that is on the written note, in any octave."""
    at_q = song.timeline.quarters(np.arange(0, song.timeline.end_s, frame_s))
    note = np.searchsorted(song.melody.start_q, at_q, "right") - 1
    is_sung = (note >= 0) & (at_q < song.melody.end_q[note])
    written = (song.melody.pitch[note, None] % 12 == np.arange(12)) * is_sung[:, None]
    apart = np.abs((pitch[:, None] - np.arange(12) + 6) % 12 - 6)
    sung = np.clip(1.5 - 1.5 * apart, 0, 1) * is_voiced[:, None]
    n = 1 << (len(written) + len(sung)).bit_length()
    spectrum = (np.fft.rfft(written, n, 0) * np.fft.rfft(sung, n, 0).conj()).sum(axis=1)
    lags = np.arange(1 - len(sung), len(written))
    return np.fft.irfft(spectrum, n)[lags] / max(min(is_voiced.sum(), is_sung.sum()), 1), lags
