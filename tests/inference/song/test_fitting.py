import pytest
from songs import TWINKLE, TWINKLE_WORDS, lines_of, placing, song_of

from notelake.inference.song.fitting import carry_over, fit_lyrics, refit_lyrics
from notelake.music.lyrics import parse_lyrics
from notelake.music.song import lyric_lines
from notelake.support.errors import NotelakeError

TWO_PHRASES = "C4 C4:.5 D4:.5 D4:2 r:4|G4 E4 D4 C4:3 r:2"


def fitted(song, text):
    return fit_lyrics(song, parse_lyrics(text)[0], "words.txt")


def test_one_syllable_a_note():
    song = song_of(TWINKLE, TWINKLE_WORDS)
    assert [s.n_notes for s in song.syllables] == [1] * 14
    assert lines_of(song) == TWINKLE_WORDS.splitlines()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Come with me\nto the blue sea", "Come with- me to the blue sea"),
        ("Come_ with me\nto the blue sea", "Come- with me to the blue sea"),
        ("月亮光\n照在我家", "月 亮- 光 照 在 我 家"),
        ("Heaven is my home\nby the blue sea", "Heaven is my home by the blue sea"),
        ("Fi-re is hot\nev-'ry long day", "Fi re is hot ev 'ry long day"),
    ],
)
def test_melismas_elisions_and_the_writers_own_division(text, expected):
    assert placing(song_of(TWO_PHRASES, text)) == expected


def test_spare_phrases_are_left_for_a_vowel():
    song = song_of(f"{TWINKLE}|r:4|{TWINKLE}", TWINKLE_WORDS)
    assert [s.first_note for s in song.syllables] == list(range(14))
    assert song.syllables[-1].n_notes == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[Verse]\nCome with me now\nto the big wide deep blue sea",
            r'words.txt, line 3 \("to the big .*"\) has 7 syllables, but its phrase '
            r"\(bar 3 of the score\) has 4 notes",
        ),
        (
            "Come with me now\nto the blue sea\nand stay",
            "line 3 .* has 2 syllables, but the melody has 0 notes",
        ),
        ("Come with me\nпо морю", "line 2: .*Cyrillic"),
    ],
)
def test_a_line_that_cannot_fit_is_named(text, message):
    with pytest.raises(NotelakeError, match=message):
        fitted(song_of(TWO_PHRASES), text)


def test_a_changed_line_moves_no_other():
    lines = ["Come_ with me", "to the sea_"] * 2
    song = song_of(f"{TWO_PHRASES}|{TWO_PHRASES}", "\n".join(lines))
    changed = fitted(song, "Come with me\nto the far shore\nCome with me\nto the sea")
    assert placing(changed) == "Come- with me to the far shore Come- with me to the sea-"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("We'll sing now", "We'll- sing now"),
        ("Well, go there", "Well,- go there"),
        ("Well sing it now", "Well sing it now"),
    ],
)
def test_new_words_take_the_notes_of_those_they_replace(line, expected):
    song = song_of(TWO_PHRASES, "Well_ sing now\nto the blue sea")
    earlier = list(zip(lines_of(song), lyric_lines(song.syllables), strict=True))
    stanzas = parse_lyrics(f"{line}\nto the blue sea")[0]
    assert placing(refit_lyrics(song, stanzas, earlier, "x")) == f"{expected} to the blue sea"


def test_words_follow_an_edited_melody():
    song = song_of(TWO_PHRASES, "Come_ with me\nto the blue sea")
    split = song_of(TWO_PHRASES.replace("C4:3", "C4:.5 B3:2.5"))
    assert placing(carry_over(song, split, "x")) == "Come- with me to the blue sea-"
    with pytest.raises(NotelakeError, match=r"4 syllables.*3 notes"):
        carry_over(song, song_of(TWO_PHRASES.replace("E4 D4", "E4:2")), "x")
