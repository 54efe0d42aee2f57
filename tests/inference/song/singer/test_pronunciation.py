from dataclasses import replace

import pytest
from sung import scale

from notelake.inference.song.singer.phones import PHONES, sound_phones
from notelake.inference.song.singer.pronunciation import pronounce, syllabify
from notelake.support.errors import NotelakeError


def sounds(words):
    return [syllable.sound for syllable in pronounce(scale(words)).syllables]


@pytest.mark.parametrize(
    ("word", "count"),
    [
        ("happy,", 2), ("HAPPY", 2), ("ev'ry", 2), ("lovin’", 2), ("heav'n", 1), ("fire", 1),
        ("café", 2), ("21", 3), ('"beautiful"', 3), ("ooooh", 1), ("didn't", 2), ("—", 0),
    ],
)  # fmt: skip
def test_a_word_divides_into_syllables_that_spell_it(word, count):
    [syllables] = syllabify([word])
    assert len(syllables) == count
    assert "".join(syllable.text for syllable in syllables) == (word if count else "")
    for syllable in syllables:
        assert {phone.name for phone in sound_phones(syllable.sound)} <= set(PHONES)


def test_stress_follows_the_dictionary_and_spares_function_words():
    line = syllabify(["the", "river", "of", "desire"])
    assert [[it.is_stressed for it in word] for word in line] == [
        [False], [True, False], [False], [False, True],
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("音 乐， 快 乐", "yin1 yue4 kuai4 le4"),
        ("音 樂 長 大", "yin1 yue4 zhang3 da4"),
        ("爱 you", "ai4 juː"),
    ],
)
def test_a_character_is_read_in_its_line(line, expected):
    assert [word[0].sound for word in syllabify(line.split())] == expected.split()


@pytest.mark.parametrize(("word", "script"), [("사랑", "Hangul"), ("любовь", "Cyrillic")])
def test_other_scripts_are_named(word, script):
    with pytest.raises(NotelakeError, match=f"{word}.*{script}"):
        syllabify(["my", word])


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("fi- re", ["fˈaɪ", "ɚ"]),
        ("ev- er- y", ["ˈɛ", "və", "ɹi"]),
        ("heav'n", ["hˈɛvən"]),
        ("walk- ed", ["wˈɔː", "kɪd"]),
        ("lo- ve", ["lˈʌ", "ʌv"]),
        ("the‿old 你好", ["ði ˈoʊld", "ni3 hao3"]),
    ],
)
def test_the_division_of_the_score_wins(words, expected):
    assert sounds(words) == expected


def test_a_given_sound_is_kept_in_any_script():
    song = scale("да hap- py")
    first, second, third = song.syllables
    given = (replace(first, sound="dɑ"), replace(second, sound="hɑ"), third)
    filled = pronounce(replace(song, syllables=given)).syllables
    assert [syllable.sound for syllable in filled] == ["dɑ", "hɑ", "pi"]


@pytest.mark.parametrize(("one", "other"), [("lü4", "lv4"), ("jv3", "ju1"), ("ˈgreɪ", "ɡɹˈeɪ")])
def test_a_sound_can_be_typed_in_several_ways(one, other):
    assert sound_phones(one) == sound_phones(other)
