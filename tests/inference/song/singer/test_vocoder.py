import numpy as np
import pytest

from notelake.features.voice.vocoder import (
    BANDS_HZ,
    HOP,
    Frames,
    analyse,
    level_db,
    synthesize,
)
from notelake.inference.song.singer.bank_builder import align
from notelake.music.audio import SAMPLE_RATE

N_FRAMES = 300  # more than two blocks
VOWEL_DB = -70 + sum(20 * np.exp(-(((BANDS_HZ - hz) / 400) ** 2)) for hz in (700, 2500))


def steady(pitch_hz, periodicity):
    envelope_db = np.tile(VOWEL_DB, (N_FRAMES, 1)).astype(np.float32)
    shares = np.full((N_FRAMES, 5), periodicity, np.float32)
    frames = Frames(np.full(N_FRAMES, float(pitch_hz)), envelope_db, shares)
    return frames, synthesize(frames, np.random.default_rng(0))


@pytest.mark.parametrize(("pitch_hz", "periodicity"), [(110, 1), (700, 1), (200, 0), (200, 0.5)])
def test_the_envelope_sets_the_level_whatever_the_source(pitch_hz, periodicity):
    _, audio = steady(pitch_hz, periodicity)
    assert len(audio) == N_FRAMES * HOP
    assert 10 * np.log10(np.mean(audio**2)) == pytest.approx(level_db(VOWEL_DB), abs=0.5)


def test_a_steady_tone_has_nothing_between_its_harmonics():
    _, audio = steady(220, 1)
    power = np.abs(np.fft.rfft(audio[1000 : 1000 + SAMPLE_RATE])) ** 2
    assert power[::220].sum() > 0.9999 * power.sum()


@pytest.mark.parametrize("periodicity", [0, 1])
def test_analysis_finds_what_was_synthesized(periodicity):
    frames, audio = steady(150, periodicity)
    found, bands = (
        analyse(audio, SAMPLE_RATE, frames.pitch_hz),
        (BANDS_HZ > 300) & (BANDS_HZ < 9000),
    )
    assert np.abs(found.envelope_db[5:-5].mean(0) - VOWEL_DB)[bands].max() < 3
    assert found.periodicity[5:-5, :4].mean() == pytest.approx(periodicity, abs=0.2)


def test_alignment_moves_guessed_edges_to_where_the_sound_changes():
    random = np.random.default_rng(0)
    phones = [random.permutation(4) for _ in range(20)]
    sounds = [np.eye(4)[line].repeat(20, 0) + random.normal(0, 0.05, (80, 4)) for line in phones]
    edges = np.arange(5) * 20
    guesses = [edges + np.pad(random.integers(-3, 4, 3), 1) for _ in phones]
    assert np.abs(np.array(align(sounds, phones, guesses)[0]) - edges).mean() < 0.2
