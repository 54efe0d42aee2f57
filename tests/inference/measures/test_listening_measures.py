import numpy as np
import pytest
from toy_band import RATE, play

from notelake.features.audio.chords import TimedChord
from notelake.features.audio.key import KEYS
from notelake.inference.measures.chords import chord_f1, chroma_f1
from notelake.inference.measures.key import key_accuracy, match_keys
from notelake.inference.measures.rhythm import beat_f1, rhythm_f1
from notelake.music.chords import parse_chord
from notelake.music.keys import parse_key
from notelake.support.errors import NotelakeError


@pytest.fixture(scope="module")
def played():
    return play()


def test_rhythm_falls_when_late_slow_or_silent(played):
    assert rhythm_f1(played.beats_s, played.audio, RATE) > 0.97
    assert rhythm_f1(played.beats_s, np.pad(played.audio, (RATE // 8, 0)), RATE) < 0.1
    assert rhythm_f1(played.beats_s, play(bpm=100).audio, RATE) < 0.4
    assert rhythm_f1(played.beats_s, 0 * played.audio, RATE) == 0


def test_the_intro_counts(played):
    without_intro = played.audio * (np.arange(len(played.audio)) > 4.8 * RATE)
    assert 0.75 < rhythm_f1(played.beats_s, without_intro, RATE) < 0.9


def test_the_window_is_70_ms():
    assert beat_f1([1, 2, 3, 4], [1.069, 1.931, 3.071, 3.929]) == 0.5
    with pytest.raises(NotelakeError, match="seconds"):
        beat_f1([1, np.nan], [1])


def test_key_falls_when_transposed_or_silent(played):
    audios = played.audio, play(semitones=7).audio, play(semitones=1).audio, 0 * played.audio
    matches = [key_accuracy(parse_key("C"), audio, RATE) for audio in audios]
    assert [match.is_exact for match in matches] == [True, False, False, False]
    assert [match.weighted for match in matches] == [1, 0.5, 0, 0]


def test_mir_eval_reads_every_key():
    assert all(match_keys(key, key).weighted == 1 for key in KEYS)


def test_chords_fall_when_transposed_late_or_cut_short(played):
    assert chord_f1(played.chords, played.audio, RATE) > 0.95
    assert chord_f1(played.chords, play(semitones=1).audio, RATE) < 0.2
    assert chord_f1(played.chords, np.pad(played.audio, (2 * RATE, 0)), RATE) < 0.5
    assert chord_f1(played.chords, played.audio[: len(played.audio) // 2], RATE) < 0.7


def test_shared_notes_earn_credit():
    c, a_minor = ([TimedChord(0, 2, parse_chord(name))] for name in ("C", "Am"))
    assert chroma_f1(c, a_minor) == pytest.approx(2 / 3)
    assert chroma_f1(c, []) == chroma_f1([], []) == 0
    with pytest.raises(NotelakeError, match="start"):
        chroma_f1([TimedChord(2, 1, None)], c)
