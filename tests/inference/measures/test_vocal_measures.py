import os

import numpy as np
import pytest
from sung import scale, tune

from notelake.inference.measures import words
from notelake.inference.measures.intonation import intonation, note_errors_cents
from notelake.inference.song.singer.register import Register
from notelake.inference.song.singer.sing import sing
from notelake.support.errors import NotelakeError

RATE = 16_000


def tone(pitch, seconds=0.5):
    phase = 2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * np.arange(int(seconds * RATE)) / RATE
    return sum(0.2 / k * np.sin(k * phase) for k in range(1, 6)).astype(np.float32)


def test_flat_silent_and_octave_wrong_notes_are_misses():
    song = tune([(at / 2, (at + 1) / 2, 60) for at in range(5)])
    vocal = np.concatenate([tone(60.3), tone(59.3), 0 * tone(60), tone(72), tone(60)])
    errors = note_errors_cents(song, vocal, RATE)
    assert errors == pytest.approx([30, -70, np.nan, 1200, 0], abs=12, nan_ok=True)
    assert intonation(song, vocal, RATE) == intonation(song, vocal / 1000, RATE) == 0.4
    assert intonation(song, vocal, RATE, octave=1) == 0.2
    assert intonation(song, vocal[:0], RATE) == 0


@pytest.mark.parametrize(
    ("lyrics", "heard", "n_errors"),
    [
        ("The knight, I see!", "the night eye sea", 0),
        ("cat", "bats", 2),
        ("cat", "", 3),
        ("cat", "cat да ♪", 2),
        ("他们 的 爱", "她們的愛。", 0),
        ("妈", "骂", 0),
        ("山", "张", 2),
    ],
)
def test_texts_are_compared_by_sound(lyrics, heard, n_errors):
    assert words.edit_distance(words.phonemes(lyrics), words.phonemes(heard)) == n_errors


def test_long_audio_is_cut_in_its_silences_and_loses_nothing():
    phrase = np.append(tone(60, 6.5), np.zeros(RATE // 2, np.float32))
    audio = np.concatenate([np.zeros(40 * RATE, np.float32), *[phrase] * 10])
    pieces = words.cut_at_silences(audio)
    assert [round(len(piece) / RATE / 7) for piece in pieces] == [4, 4, 2]
    assert sum(map(np.count_nonzero, pieces)) == np.count_nonzero(audio)
    assert max(map(len, words.cut_at_silences(tone(60, 70)))) <= 30 * RATE


def test_silence_misses_every_phoneme_and_no_lyrics_are_refused():
    assert words.phoneme_errors("hello", np.zeros(RATE), RATE).rate == 1
    with pytest.raises(NotelakeError, match="no lyrics"):
        words.phoneme_errors("...", tone(60), RATE)


@pytest.mark.skipif(not os.environ.get("NOTELAKE_WHISPER"), reason="NOTELAKE_WHISPER is not set")
@pytest.mark.parametrize(
    "lyrics",
    ["we walk a- long the riv- er / in the morn- ing light", "我 们 一 起 走 / 看 天 上 的 月 亮"],
)
def test_whisper_understands_the_singer_but_not_backwards(lyrics):
    song = scale(lyrics, 150)
    vocal, text = sing(song, Register("female", 0)), words.lyrics_of(song)
    assert words.phoneme_errors(text, vocal, 44_100).rate <= 0.15
    assert words.phoneme_errors(text, vocal[::-1], 44_100).rate > 0.5
