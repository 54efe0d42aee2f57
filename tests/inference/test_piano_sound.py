import numpy as np
import pytest

from notelake.inference.piano_sound import TAIL_S, piano_audio, piano_credit
from notelake.inference.song.band.render import _spare_font
from notelake.music.audio import SAMPLE_RATE
from notelake.music.piece import SOFT, SOSTENUTO, SUSTAIN, Notes, Pedals, Piece, columns
from notelake.support.errors import NotelakeError


def piece(notes, pedals=()):
    """Of (onset_s, duration_s, pitch, velocity) and (time_s, controller, value)."""
    n, p = np.reshape(notes, (-1, 4)).T, np.reshape(pedals, (-1, 3)).T
    return Piece(
        columns(Notes, n[0] * 1e6, n[1] * 1e6, n[2], n[3], 0 * n[0]),
        columns(Pedals, p[0] * 1e6, p[1], p[2], 0 * p[0]),
    )


def spectrum(audio, start_s, end_s):
    part = audio[int(start_s * SAMPLE_RATE) : int(end_s * SAMPLE_RATE)].mean(1)
    power = np.abs(np.fft.rfft(part * np.hanning(len(part)))) ** 2
    return np.fft.rfftfreq(len(part), 1 / SAMPLE_RATE), power


def level_db(audio, start_s, end_s, around_hz=None):
    hz, power = spectrum(audio, start_s, end_s)
    return 10 * np.log10(power[abs(hz / around_hz - 1) < 0.03 if around_hz else ...].sum() + 1e-20)


def brightness(audio):
    hz, power = spectrum(audio, 0, 0.3)
    return hz @ power / power.sum()


def test_harder_is_louder_and_brighter():
    played = [piano_audio(piece([(0, 0.3, 57, velocity)])) for velocity in (20, 50, 55, 80, 110)]
    assert (np.diff([level_db(audio, 0, 0.3) for audio in played]) > 1).all()
    assert (np.diff([brightness(audio) for audio in played]) > 0).all()


def test_the_sustain_pedal_holds_and_half_holds():
    held, half, dry = (
        level_db(piano_audio(piece([(0, 0.1, 57, 80)], [(0, SUSTAIN, value)])), 1.2, 1.5)
        for value in (64, 50, 0)
    )
    assert held > half + 5 > dry + 10


def test_sostenuto_holds_only_the_keys_that_it_caught():
    notes = [(0, 0.1, 57, 80), (0.2, 0.1, 63, 80)]
    caught, dry = piano_audio(piece(notes, [(0.05, SOSTENUTO, 127)])), piano_audio(piece(notes))
    assert level_db(caught, 1.3, 1.7, 220) > level_db(dry, 1.3, 1.7, 220) + 15
    assert level_db(caught, 1.3, 1.7, 311) == pytest.approx(level_db(dry, 1.3, 1.7, 311), abs=1)


def test_the_soft_pedal_is_quieter_and_duller():
    soft, plain = (piano_audio(piece([(0, 0.3, 57, 80)], [(0, SOFT, v)])) for v in (127, 0))
    assert level_db(soft, 0, 0.3) < level_db(plain, 0, 0.3) - 2
    assert brightness(soft) < brightness(plain)


def test_a_crash_of_every_key_does_not_clip():
    audio = piano_audio(piece([(0, 0.05, pitch, 127) for pitch in range(0, 128, 5)]))
    assert 0.5 < np.abs(audio).max() < 1


def test_an_empty_piece_is_silent_and_an_endless_one_is_refused():
    audio = piano_audio(piece([]))
    assert len(audio) / SAMPLE_RATE == pytest.approx(TAIL_S, abs=0.01) and not audio.any()
    with pytest.raises(NotelakeError, match="60 minutes"):
        piano_audio(piece([(4000, 1, 60, 64)]))


def test_a_soundfont_plays_and_is_credited():
    path, note = _spare_font().path, piece([(0, 0.3, 57, 80)])
    audio = piano_audio(note, path)
    assert level_db(audio, 0, 0.3) == pytest.approx(level_db(piano_audio(note), 0, 0.3), abs=6)
    assert not np.allclose(audio, piano_audio(note), atol=1e-3)
    assert (piano_credit().license_tier, piano_credit(path).license_tier) == ("open", "unknown")
