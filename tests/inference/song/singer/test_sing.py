from dataclasses import replace

import numpy as np
import pytest
from sung import scale, tune

from notelake.features.audio.pitch import track_pitch
from notelake.inference.measures.intonation import intonation
from notelake.inference.song.singer.bank import load_bank
from notelake.inference.song.singer.bank_script import mandarin_syllables
from notelake.inference.song.singer.phones import PHONES, sound_phones
from notelake.inference.song.singer.register import Register
from notelake.inference.song.singer.sing import sing, voice_credits
from notelake.music.audio import SAMPLE_RATE
from notelake.support.errors import NotelakeError

FEMALE = Register("female", 0)
MIXED = "morn- ing light on the street / 我 想 唱 歌 to you"


def level_db(audio, start_s, end_s, band_hz=(0, 22_050)):
    part = audio[int(start_s * SAMPLE_RATE) : int(end_s * SAMPLE_RATE)]
    power = np.abs(np.fft.rfft(part * np.hanning(len(part))) / len(part)) ** 2
    hz = np.fft.rfftfreq(len(part), 1 / SAMPLE_RATE)
    return 10 * np.log10(power[(hz >= band_hz[0]) & (hz < band_hz[1])].sum() + 1e-20)


def with_sound(song, sound):
    return replace(song, syllables=(replace(song.syllables[0], sound=sound),))


@pytest.mark.parametrize("register", [FEMALE, Register("male", -1)])
@pytest.mark.parametrize("per_minute", [100, 280])
def test_both_voices_sing_both_languages_in_tune(register, per_minute):
    song = scale(MIXED, per_minute)
    vocal = sing(song, register)
    assert vocal.dtype == np.float32
    assert vocal.shape == (round(song.timeline.end_s * SAMPLE_RATE),)
    assert 0.1 < np.abs(vocal).max() < 1
    assert intonation(song, vocal, SAMPLE_RATE, register.octave) == 1


def test_the_seed_decides_every_sample():
    song = scale(MIXED, 200)
    assert np.array_equal(sing(song, FEMALE, 1), sing(song, FEMALE, 1))
    assert not np.array_equal(sing(song, FEMALE, 1), sing(song, FEMALE, 2))


def test_the_consonant_comes_before_the_beat_and_the_vowel_on_it():
    vocal = sing(tune([(1, 3, 62)], "sea"), FEMALE)
    hiss, tone = (5000, 11_000), (200, 1000)
    assert level_db(vocal, 0.91, 0.98, hiss) > level_db(vocal, 0.91, 0.98, tone) + 10
    assert level_db(vocal, 1.01, 1.06, tone) > level_db(vocal, 1.01, 1.06, hiss) + 10
    assert -40 < level_db(vocal, 0.5, 0.85) - level_db(vocal, 1.5, 2) < -18  # the breath
    assert not vocal[: SAMPLE_RATE // 3].any()
    assert not vocal[int(3.02 * SAMPLE_RATE) :].any()


def test_a_long_vowel_is_steady_and_has_vibrato():
    vocal = sing(tune([(1, 7, 64)], "night"), FEMALE)
    track = track_pitch(vocal, SAMPLE_RATE)
    held = (track.times_s > 2) & (track.times_s < 6)
    assert track.is_voiced[held].all()
    swing = np.abs(np.fft.rfft(track.midi_pitch[held] - 64))
    assert 5 <= swing.argmax() / 4 <= 6
    assert np.ptp([level_db(vocal, at, at + 0.4) for at in np.arange(1.2, 5.8, 0.4)]) < 4
    # The second formant of "igh" rises only at the end.
    early, late = (level_db(vocal, *span, (1000, 1800)) for span in ((1.5, 2), (5.5, 6)))
    assert abs(early - late) < 5


def test_the_sound_is_sung_and_not_the_text():
    song = tune([(1, 2, 60)], "sea")
    assert np.array_equal(
        sing(with_sound(song, "ma1"), FEMALE), sing(tune([(1, 2, 60)], "妈"), FEMALE)
    )


@pytest.mark.parametrize("sound", ["ʘa", "blorp3", "ni7"])
def test_a_sound_that_cannot_be_sung_is_named(sound):
    with pytest.raises(NotelakeError, match=f'"sea" in line 1.*{sound}'):
        sing(with_sound(tune([(1, 2, 60)], "sea"), sound), FEMALE)


@pytest.mark.parametrize("sound", ["m", "s", "ðə wˈeɪ ni3", "ˈ"])
def test_odd_sounds_are_sung_in_tune(sound):
    song = with_sound(tune([(1, 2, 60)], "sea"), sound)
    assert intonation(song, sing(song, FEMALE), SAMPLE_RATE) == 1


@pytest.mark.parametrize(
    "notes",
    [
        [(0, 0.5, 60), (0.5, 0.501, 62), (0.501, 3.999, 64)],
        [(0, 0.002, 0), (1, 1.01, 127), (2, 2.03, 60)],
        [(at / 50, (at + 1) / 50, 60 + at % 13) for at in range(40)],
    ],
)
@pytest.mark.parametrize("words", ["", "strengths / twelfths / 窗"])
def test_extreme_notes_give_clean_audio(notes, words):
    vocal = sing(tune(notes, words), FEMALE)
    assert 0 < np.abs(vocal).max() < 1


def test_a_song_without_notes_is_silent_and_owes_no_credit():
    assert not sing(tune([]), FEMALE).any()
    assert voice_credits(tune([]), FEMALE) == []
    assert [credit.license_tier for credit in voice_credits(scale("la"), FEMALE)] == ["open"]


def test_the_bank_holds_every_phone_and_every_mandarin_syllable():
    bank = load_bank()
    assert all(len(bank.units_of[phone]) for phone in PHONES)
    assert (np.diff(bank.edges) > 0).all()
    spoken = " ".join(PHONES[at] for at in bank.phone)
    for syllable in mandarin_syllables():
        assert f" {' '.join(phone.name for phone in sound_phones(syllable))} " in spoken
