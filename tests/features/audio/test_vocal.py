"""Notes and beats of solo singing."""

import numpy as np
import pytest
from toy_voice import TUNE, WALTZ, notes_of, sung

from notelake.features.audio.vocal_beats import beats_of, track_vocal_beats
from notelake.features.audio.vocal_notes import SungNotes, Voice, find_notes
from notelake.features.audio.vocal_pulses import FRAMES_PER_S, Freedom, TempoMap, following_pulse
from notelake.music.audio import read_audio
from notelake.support.errors import NotelakeError

RATE = 16_000
STEADY_S = 1.23 + np.arange(65) * 60 / 108


def voice_of(notes, seconds=None):
    start_s, end_s, pitch = notes.T
    clarity = np.full(len(notes), 0.9)
    return Voice(SungNotes(start_s, end_s, pitch.astype(int)), clarity, 0, seconds or end_s[-1] + 1)


def share_met(true_s, found_s):
    return np.mean(np.abs(true_s[:, None] - found_s).min(axis=1) < 0.07)


@pytest.mark.parametrize(
    ("sharp", "vibrato", "scoop"),
    [(0, 0.3, 1), (0, 0.9, 0), (0, 0, 3), (0.35, 0.3, 1), (-0.35, 0.3, 1)],
)
def test_each_syllable_is_one_note_however_it_is_ornamented(sharp, vibrato, scoop):
    notes = notes_of(TUNE, STEADY_S[:17])
    found = find_notes(sung(notes + np.array([0, 0, sharp]), RATE, vibrato, scoop), RATE)
    assert found.pitch.tolist() == notes[:, 2].tolist()
    assert found.start_s == pytest.approx(notes[:, 0], abs=0.04)
    assert found.end_s == pytest.approx(notes[:, 1], abs=0.08)
    assert (found.end_s[:-1] <= found.start_s[1:]).all()


def test_a_melisma_has_a_note_for_each_pitch():
    pitch = np.repeat([57, 59, 60, 64], RATE // 2)
    cycles = np.cumsum(440 * 2 ** ((pitch - 69) / 12)) / RATE
    found = find_notes(sum(np.sin(2 * np.pi * n * cycles) / n for n in range(1, 9)), RATE)
    assert found.pitch.tolist() == [57, 59, 60, 64]
    assert found.start_s == pytest.approx([0, 0.5, 1, 1.5], abs=0.05)


@pytest.mark.parametrize("n_samples", [0, 1, 300, RATE])
def test_silence_has_no_notes_and_no_beats(n_samples):
    assert not len(find_notes(np.zeros(n_samples), RATE).pitch)
    assert not len(track_vocal_beats(np.zeros(n_samples), RATE).times_s)


@pytest.mark.parametrize(("tune", "count"), [(TUNE, 4), (WALTZ, 3)])
def test_a_singer_on_a_click_gets_even_beats_and_bars(tune, count):
    beats = beats_of(voice_of(notes_of(tune, STEADY_S, np.random.default_rng(0))))
    assert np.diff(beats.times_s) == pytest.approx(60 / 108, rel=0.002)
    assert share_met(STEADY_S[:60], beats.times_s) == 1
    assert share_met(STEADY_S[:60:count], beats.downbeats_s) == 1
    assert set(np.diff(np.flatnonzero(beats.is_downbeat))) == {count}


def test_beats_go_on_through_silence_and_do_not_depend_on_it():
    notes = notes_of(TUNE, STEADY_S, np.random.default_rng(0))
    notes = notes[(notes[:, 0] < STEADY_S[15]) | (notes[:, 0] > STEADY_S[31])]
    early, late = beats_of(voice_of(notes)), beats_of(voice_of(notes + np.array([7.7, 7.7, 0]), 60))
    assert share_met(STEADY_S[:60], early.times_s) == 1
    assert late.times_s[late.times_s >= 7.7][:50] == pytest.approx(
        early.times_s[:50] + 7.7, abs=0.01
    )
    assert late.times_s[0] < 60 / 108 and late.times_s[-1] > 60 - 60 / 108


def test_a_singer_who_speeds_up_is_followed():
    true_s = np.cumsum(60 / np.linspace(96, 116, 65))
    beats = beats_of(voice_of(notes_of(TUNE, true_s, np.random.default_rng(0))))
    assert share_met(true_s[:60], beats.times_s) > 0.95
    assert np.abs(np.diff(np.log(np.diff(beats.times_s)))).max() < 0.02


def test_a_pulse_may_slip_between_phrases_and_nowhere_else():
    true_s = 0.5 + 0.5 * np.arange(48) - 0.2 * (np.arange(48) // 16)
    times_s = np.arange(2400) / FRAMES_PER_S
    scores = np.where(np.abs(times_s[:, None] - true_s).min(axis=1) < 0.02, 1.0, -4.0)
    tempo_map = TempoMap(np.array([0.45, 0.55]), np.tile(scores, (2, 1)))
    is_between = np.abs(times_s[:, None] - true_s[15::16]).min(axis=1) < 0.1
    free, held = (
        following_pulse(tempo_map, 0.5, Freedom(0.002, 4, 0.01), where)
        for where in (is_between, np.zeros_like(is_between))
    )
    assert share_met(true_s, free) == 1 and share_met(true_s, held) < 0.7


@pytest.mark.parametrize(("hint", "bpm"), [(54, 54), (105, 108), (216, 216)])
def test_a_hint_settles_the_metrical_level(hint, bpm):
    beats = beats_of(voice_of(notes_of(TUNE, STEADY_S)), hint)
    assert 60 / np.diff(beats.times_s).mean() == pytest.approx(bpm, rel=0.01)


@pytest.mark.parametrize("bpm", [0, -90, 1000, float("nan")])
def test_an_impossible_hint_is_refused(bpm):
    with pytest.raises(NotelakeError, match="30 to 300"):
        beats_of(voice_of(notes_of(TUNE, STEADY_S)), bpm)


def test_the_beat_of_a_real_singer_is_found(corpora):
    audio = read_audio(corpora / "pjs" / "audio" / "pjs004.flac", RATE)
    beats = track_vocal_beats(audio, RATE)
    assert share_met(beats.times_s[beats.times_s > 4], np.arange(30) * 60 / 100) == 1
