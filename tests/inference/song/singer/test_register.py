import pytest
from sung import scale, tune

from notelake.inference.song.singer.register import Register, choose_register
from notelake.support.errors import NotelakeError

WORDS = "la " * 9


@pytest.mark.parametrize(
    ("tonic", "voice", "expected"),
    [
        (60, None, Register("female", 0)),
        (50, None, Register("male", 0)),
        (62, "male", Register("male", -1)),
        (72, None, Register("female", -1)),
        (86, None, Register("female", -2)),
    ],
)
def test_the_register_fits_the_melody(tonic, voice, expected):
    assert choose_register(scale(WORDS, tonic=tonic), voice) == expected


def test_a_chosen_octave_holds_and_the_voice_follows():
    assert choose_register(scale(WORDS), octave=-1) == Register("male", -1)
    assert choose_register(tune([]), "male", 1) == Register("male", 1)


@pytest.mark.parametrize("choice", [{"voice": "tenor"}, {"octave": 3}, {"octave": 0.5}])
def test_an_unknown_choice_is_refused(choice):
    with pytest.raises(NotelakeError, match="Choose"):
        choose_register(scale(WORDS), **choice)
