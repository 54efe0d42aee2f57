import numpy as np
import pytest
import soxr

from notelake.inference.song.mix import loudness_lufs, mix
from notelake.support.errors import NotelakeError

RATE = 44_100
TIME_S = np.arange(5 * RATE) / RATE


def sine(hz, seconds=5):
    return np.sin(2 * np.pi * hz * TIME_S[: round(seconds * RATE)]).astype(np.float32)


def band():
    """A drone under sharp strokes of noise."""
    strokes = (
        np.random.default_rng(0).normal(size=(len(TIME_S), 2))
        * np.exp(-90 * (TIME_S % 0.5))[:, None]
    )
    return (0.05 * sine(110)[:, None] + 0.15 * strokes).astype(np.float32)


def test_loudness_is_that_of_the_standard():
    assert loudness_lufs(sine(997)) == pytest.approx(-3.01, abs=0.05)
    stereo = np.stack([sine(997)] * 2, 1) * 10 ** (-23 / 20)
    assert loudness_lufs(stereo) == pytest.approx(-23, abs=0.05)
    assert loudness_lufs(np.concatenate([stereo, stereo / 10])) == pytest.approx(-23, abs=0.2)
    assert loudness_lufs(np.zeros(RATE)) == -np.inf


@pytest.mark.parametrize("vocal", [sine(440, 2), np.zeros(RATE), np.zeros(0), band()[:RATE]])
def test_the_song_is_loud_enough_and_never_clips(vocal):
    song = mix(vocal, band())
    assert (song.shape, song.dtype) == ((len(TIME_S), 2), np.float32)
    assert loudness_lufs(song) == pytest.approx(-14, abs=0.3)
    assert np.abs(soxr.resample(song, RATE, 4 * RATE)).max() < 10 ** (-1 / 20)


def test_the_levels_of_the_stems_do_not_matter_and_they_are_left_alone():
    vocal, backing = sine(440, 2), band()
    song = mix(vocal, backing)
    assert np.array_equal(backing, band())
    assert np.abs(song - mix(vocal / 300, backing * 5)).max() < 1e-3
    assert np.abs(song - mix(np.stack([vocal, vocal], 1), backing)).max() < 1e-3


def test_the_voice_leads():
    song = mix(sine(997), sine(300))[RATE : 4 * RATE].mean(1)
    spectrum = np.abs(np.fft.rfft(song))
    assert 0 < 20 * np.log10(spectrum[3 * 997] / spectrum[3 * 300]) < 6


def test_a_last_note_keeps_its_reverb():
    song = mix(sine(440), band())
    assert len(song) > 6 * RATE
    assert np.abs(song[5 * RATE + 2000 :]).max() > 1e-3 > np.abs(song[-4000:]).max()


def test_silence_stays_silent_and_nonsense_is_refused():
    assert not mix(np.zeros(100), np.zeros((100, 2))).any()
    assert mix(np.zeros(0), np.zeros((0, 2))).shape == (0, 2)
    with pytest.raises(NotelakeError, match="vocal holds NaN"):
        mix(np.full(100, np.nan), band())
