import numpy as np
import pytest
from sung import scale, tune

from notelake.inference.song.fitting import fit_lyrics
from notelake.inference.song.singer.phones import PHONES, sound_phones
from notelake.inference.song.singer.pronunciation import pronounce
from notelake.inference.song.singer.register import Register
from notelake.inference.song.singer.sing import sing
from notelake.music import kana
from notelake.music.lyrics import parse_lyrics
from notelake.support.errors import NotelakeError


def sounds(lyrics, n_notes):
    song = tune([(at, at + 1, 60 + at % 3) for at in range(n_notes)])
    return pronounce(fit_lyrics(song, parse_lyrics(lyrics)[0])).syllables


@pytest.mark.parametrize(
    ("text", "phonemes"),
    [
        ("しんぶん", "sh i N b u N"),
        ("きょうりゅう", "ky o u ry u u"),
        ("ちょっと", "ch o cl t o"),
        ("ティーシャツ", "t i sh a ts u"),
        ("ｳﾞｧｲｵﾘﾝ", "v a i o r i N"),
        ("ウェブフォント", "w e b u f o N t o"),
        ("か\u3099を", "g a o"),
        ("ねぇジェット", "n e j e cl t o"),
    ],
)
def test_kana_become_phonemes(text, phonemes):
    assert kana.phonemes(text) == phonemes.split()


def test_the_bank_has_a_phone_for_every_mora():
    for letter in kana.ROMAN:
        for small in ("", *kana.SMALL_VOWELS, *kana.SMALL_GLIDES):
            assert {phone.name for phone in sound_phones(letter + small + "んっ")} <= set(PHONES)


@pytest.mark.parametrize(
    ("lyrics", "expected"),
    [
        ("「きょうは」 ソーダ、ずっと", "きょ う わ そー だ ずっ と"),
        ("ははは やまへ はしる", "は は は や ま え は し る"),
        ("青空（あおぞら）を 見《み》た", "あ お ぞ ら を み た"),
        ("きみとloveだ", "き み と lˈʌv だ"),
    ],
)
def test_typed_kana_get_a_note_each(lyrics, expected):
    assert [s.sound for s in sounds(lyrics, len(expected.split()))] == expected.split()


def test_a_short_tune_joins_only_the_morae_that_singers_join():
    assert [s.sound for s in sounds("せんたくとう", 4)] == ["せん", "た", "く", "とう"]
    with pytest.raises(NotelakeError, match="3 syllables"):
        sounds("さくら", 2)


@pytest.mark.parametrize("mark", "_〜～")
def test_a_hold_stays_on_its_mora(mark):
    assert [s.n_notes for s in sounds(f"ひらさ{mark}くら", 6)] == [1, 1, 2, 1, 1]


def test_a_score_may_give_marks_their_own_notes_and_two_morae_one():
    song = pronounce(scale("そ ー き っ くら は ン ー"))
    assert [s.sound for s in song.syllables] == [
        "そ",
        "お",
        "き",
        "いっ",
        "く ら",
        "は",
        "ん",
        "ん",
    ]
    assert np.abs(sing(song, Register("female", 0))).max() > 0.1


def test_kanji_among_kana_are_not_read_as_mandarin():
    with pytest.raises(NotelakeError, match=r"line 1: .空. stands among kana"):
        sounds("空をとぶ", 5)
