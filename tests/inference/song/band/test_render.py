import io
import struct
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from notelake.inference.song.band.instruments import INSTRUMENTS
from notelake.inference.song.band.kit import DRUMS
from notelake.inference.song.band.render import render, soundfont_credit
from notelake.music.piece import Notes, Pedals, Piece, Tracks, columns
from notelake.support.errors import NotelakeError

RATE = 44_100
FLUTE = 73


def note(program=0, pitch=57, velocity=100, channel=0, seconds=0.6):
    notes = columns(Notes, [100_000], [seconds * 1e6], [pitch], [velocity], [0])
    return Piece(notes, tracks=columns(Tracks, [0], [channel], [program]))


def level_db(audio):
    return 10 * np.log10(np.mean(audio**2) + 1e-20)


def cents_from(hz, audio):
    """Of the strongest partial within half an octave."""
    heard = audio[RATE // 5 : RATE * 7 // 10].mean(1)
    spectrum = np.abs(np.fft.rfft(heard * np.hanning(len(heard)), 1 << 18))
    cents = 1200 * np.log2(np.fft.rfftfreq(1 << 18, 1 / RATE) / hz + 1e-9)
    return cents[np.argmax(spectrum * (np.abs(cents) < 600))]


def font_bytes(is_ogg=False):
    """One preset: a looped sine of 441 Hz, 4 cents above the A that it is said to be."""

    def chunk(name, *parts):
        body = b"".join(parts)
        return name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)

    def table(name, row, *rows):
        return chunk(name, *(struct.pack(row, *values) for values in rows))

    wave = 0.5 * np.sin(2 * np.pi * np.arange(4000) / 50)
    soundfile.write(ogg := io.BytesIO(), wave, 22_050, format="OGG")
    data = ogg.getvalue() if is_ogg else (wave * 32_767).astype("<i2").tobytes()
    sample = (0, len(data) if is_ogg else 4000, 1000, 3000, 22_050, 69, -4, 17 if is_ogg else 1)
    tables = [
        table(b"phdr", "<20sHHH12x", (b"Sine", 0, 0, 0), (b"EOP", 0, 0, 1)),
        table(b"pbag", "<HH", (0, 0), (1, 0)),
        table(b"pgen", "<Hh", (41, 0), (0, 0)),
        table(b"inst", "<20sH", (b"Sine", 0), (b"EOI", 2)),
        table(b"ibag", "<HH", (0, 0), (1, 0), (2, 0)),
        table(b"igen", "<Hh", (54, 1), (53, 0), (0, 0)),
        table(b"shdr", "<20xIIIIIBb2xH", sample, (0,) * 8),
        *(chunk(name, bytes(10)) for name in (b"pmod", b"imod")),
    ]
    lists = (
        (b"INFO", chunk(b"INAM", b"Tiny\0\0")),
        (b"sdta", chunk(b"smpl", data)),
        (b"pdta", *tables),
    )
    return chunk(b"RIFF", b"sfbk", *(chunk(b"LIST", *parts) for parts in lists))


def test_every_built_in_instrument_is_in_tune_and_on_time():
    for program in {id(own): program for program, own in INSTRUMENTS.items()}.values():
        audio = render(note(program), RATE)
        assert audio.shape == (RATE, 2)
        assert audio.dtype == np.float32
        assert abs(cents_from(220, audio)) < 15, program
        assert level_db(audio[: RATE // 10]) < -100 < -50 < level_db(audio), program


def test_all_of_general_midi_sounds_at_any_pitch():
    keys = [(program, pitch, 0) for program in (0, 16, 29, 48) for pitch in (0, 127)]
    keys += [(program, 60, 0) for program in range(3, 128, 8)]
    for program, pitch, channel in keys + [(0, key, 9) for key in (*DRUMS, 56, 63, 81)]:
        audio = render(note(program, pitch, channel=channel), RATE // 2)
        assert np.abs(audio).max() < 1
        assert pitch in (0, 127) or level_db(audio) > -65, (program, pitch)


def test_velocity_and_pedal_are_heard():
    loud, soft = (level_db(render(note(velocity=velocity), RATE)) for velocity in (100, 50))
    assert 9 < loud - soft < 12
    short = note(seconds=0.1)
    held = replace(short, pedals=columns(Pedals, [150_000, 2_000_000], [64, 64], [127, 0], [0, 0]))
    late = slice(RATE, RATE * 3 // 2)
    assert level_db(render(held, 2 * RATE)[late]) > level_db(render(short, 2 * RATE)[late]) + 20


def test_a_wall_of_sound_is_limited_and_the_same_each_time():
    pitches = np.tile(np.arange(40, 70), 8)
    ones = np.ones(len(pitches))
    piece = Piece(columns(Notes, 0 * ones, 300_000 * ones, pitches, 127 * ones, 0 * ones))
    audio = render(piece, RATE)
    assert 0.7 < np.abs(audio).max() < 0.9
    assert np.array_equal(audio, render(piece, RATE))


def test_nothing_to_play():
    assert not render(Piece(columns(Notes)), 1000).any()
    assert render(note(), 0).shape == (0, 2)


@pytest.mark.parametrize("is_ogg", [False, True])
def test_a_soundfont_plays_every_program_tuned_and_looped(tmp_path, is_ogg):
    (path := tmp_path / "tiny.sf2").write_bytes(font_bytes(is_ogg))
    audio = render(note(25, pitch=76, seconds=2), 2 * RATE, path)
    assert abs(cents_from(659.26, audio)) < 1.5
    assert abs(level_db(audio[RATE:][:9000]) - level_db(audio[RATE // 5 :][:9000])) < 3
    assert level_db(render(note(pitch=38, channel=9), RATE, path)) > -50  # it has no kit
    assert (soundfont_credit(path).name, soundfont_credit(path).license_tier) == (
        "SoundFont Tiny",
        "unknown",
    )


def test_a_bad_soundfont_is_refused_by_name(tmp_path):
    path, whole = tmp_path / "bad.sf2", font_bytes()
    for data in (None, b"", b"MThd" * 9, whole[:-30], whole.replace(b"igen", b"junk")):
        if data is not None:
            path.write_bytes(data)
        with pytest.raises(NotelakeError, match=r"bad\.sf2 cannot be used as a SoundFont"):
            render(note(), RATE, path)


def test_a_damaged_soundfont_plays_or_is_refused(tmp_path):
    random, whole, refused = np.random.default_rng(0), font_bytes(), 0
    for i in range(40):
        data = np.frombuffer(whole, np.uint8).copy()
        data[random.integers(whole.index(b"pdta"), len(whole), 3)] = random.integers(0, 256, 3)
        (path := tmp_path / f"{i}.sf2").write_bytes(data.tobytes())
        try:
            assert np.abs(render(note(), RATE // 4, path)).max() < 1
        except NotelakeError:
            refused += 1
    assert 0 < refused < 40


def test_the_bundled_soundfont_is_credited_when_heard():
    assert soundfont_credit(None, note()).license == "MIT"
    assert "GPL" in soundfont_credit(None, note(FLUTE)).license
    assert abs(cents_from(880, render(note(FLUTE, 81), RATE))) < 20
