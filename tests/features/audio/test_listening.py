import numpy as np
import pytest
from toy_band import RATE, play

from notelake.features.audio import hearing
from notelake.features.audio.beats import beats_in, track_beats
from notelake.features.audio.chords import chords_in, recognize_chords
from notelake.features.audio.hearing import hear
from notelake.features.audio.key import find_key, find_local_keys, key_in, local_keys_in
from notelake.inference.measures.rhythm import beat_f1, rhythm_f1
from notelake.music.audio import mono, read_audio, resample
from notelake.music.chords import symbol
from notelake.music.keys import parse_key
from notelake.support.errors import NotelakeError


@pytest.mark.parametrize(
    "options",
    [
        {"bpm": 54, "ticks": 4},
        {"bpm": 123},
        {"bpm": 200},
        pytest.param({"bpm": 168}, marks=pytest.mark.xfail(reason="counted at 84", strict=True)),
        {"bpm": 96, "drums": False},
        {"bpm": 140, "beats_per_bar": 3},
        {"bpm": 104, "beats_per_bar": 2},
        {"bpm": 62, "beats_per_bar": 2, "ticks": 3},
        {"bpm": np.linspace(90, 135, 32)},
        {"bpm": np.repeat([126, 88], 16)},
    ],
)
def test_beats_and_downbeats(options):
    played = play(**options)
    beats = track_beats(played.audio, RATE)
    assert beat_f1(played.beats_s, beats.times_s) > 0.95
    readings = [played.downbeats_s]
    if options.get("beats_per_bar") == 2:  # may be heard in pairs
        readings += [played.downbeats_s[::2], played.downbeats_s[1::2]]
    elif options.get("ticks") == 4:  # a very slow bar may be heard as two
        readings += [played.beats_s[::2]]
    assert max(beat_f1(reading, beats.downbeats_s) for reading in readings) > 0.85
    assert beats.confidence > 0.5


def test_no_beats_in_the_silences_of_a_piece():
    played, gap = play(), np.zeros(7 * RATE)
    times_s = track_beats(np.concatenate([gap, played.audio, gap, played.audio, gap]), RATE).times_s
    expected_s = [*played.beats_s + 7, *played.beats_s + 14 + len(played.audio) / RATE]
    assert beat_f1(expected_s, times_s) > 0.97


@pytest.mark.parametrize("length", [0, 1, 5 * RATE])
def test_silence_has_nothing(length):
    heard = hear(np.zeros((length, 2)), 44_100)
    assert len(beats_in(heard).times_s) == beats_in(heard).confidence == 0
    assert key_in(heard) is None
    assert local_keys_in(heard) == []
    assert not any(span.chord for span in chords_in(heard))


def test_noise_has_no_pulse():
    assert not len(track_beats(np.random.default_rng(0).normal(size=20 * RATE), RATE).times_s)


def test_level_rate_and_channels_make_no_difference():
    audio = play().audio
    quiet_stereo = np.outer(resample(audio, RATE, 44_100), [0.02, 0.01])
    assert track_beats(quiet_stereo, 44_100).times_s == pytest.approx(
        track_beats(audio, RATE).times_s, abs=0.005
    )


def test_long_recordings_have_no_seams(monkeypatch):
    audio = play().audio
    whole = hear(audio, RATE).logits
    monkeypatch.setattr(hearing, "STEPS_AT_ONCE", 47)
    for in_parts, at_once in zip(hear(audio, RATE).logits, whole, strict=True):
        np.testing.assert_allclose(in_parts, at_once, atol=1e-3)


@pytest.mark.parametrize(
    ("bars", "semitones", "key"),
    [
        ("C F G C Am F G7 C", 3, "Eb"),
        ("C F G C Am F G7 C", -0.4, "C"),
        ("Am Dm E7 Am F Dm E7 Am", 0, "Am"),
        ("Am F C G Am F G Am", 9.3, "F#m"),
    ],
)
def test_keys_in_any_tuning(bars, semitones, key):
    assert find_key(play(bars, semitones=semitones).audio, RATE) == parse_key(key)


def test_a_modulation_is_placed():
    first, second = play().audio, play(semitones=2).audio
    before, after = find_local_keys(np.concatenate([first, second, second]), RATE)
    assert (before.key, after.key) == (parse_key("C"), parse_key("D"))
    assert before.end_s == after.start_s == pytest.approx(len(first) / RATE, abs=2.5)
    assert find_key(np.concatenate([first, second, second]), RATE) == parse_key("D")


def test_chords_are_named_and_timed():
    bars = "C G/B Am Dm7 G7 Cmaj7 F#dim G"
    played = play(bars)
    spans = recognize_chords(np.append(played.audio, np.zeros(3 * RATE)), RATE)
    assert [symbol(span.chord) for span in spans] == [*bars.split(), "N.C."]
    assert [span.start_s for span in spans[:-1]] == pytest.approx(played.downbeats_s, abs=0.03)
    assert spans[-1].end_s == pytest.approx(len(played.audio) / RATE + 3)


@pytest.mark.parametrize(
    ("audio", "rate", "cause"),
    [
        (np.full(100, np.nan), RATE, "NaN"),
        (np.zeros((2, 1000)), RATE, "samples, channels"),
        (np.zeros(100), 0, "rate"),
    ],
)
def test_bad_audio_is_refused(audio, rate, cause):
    with pytest.raises(NotelakeError, match=cause):
        hear(audio, rate)


def test_real_recordings(corpora):
    scores = []
    for path in sorted(corpora.glob("medleydb-musicdelta/*/beats.txt")):
        stems = [path.with_name(f"{name}.flac") for name in ("vocals", "drums", "bass", "other")]
        mix = sum(mono(read_audio(stem, 24_000)) for stem in stems)
        scores.append(rhythm_f1(np.loadtxt(path)[:, 0], mix, 24_000))
    assert len(scores) == 10
    assert np.mean(scores) >= 0.9
