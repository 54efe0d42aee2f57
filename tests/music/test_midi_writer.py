import io
from dataclasses import replace

import mido
import numpy as np
from midi_files import control, meta, midi, note, off, on, program, tempo, track
from sampling import stride

from notelake.music.midi_reader import read_midi
from notelake.music.midi_writer import midi_bytes
from notelake.music.piece import Piece, Tracks, Words, columns


def content(piece):
    parts = (piece.pedals[:3], piece.tempos, piece.meters, piece.keys)
    notes = sorted(zip(*(column.tolist() for column in piece.notes[:4]), strict=True))
    return notes, [[column.tolist() for column in part] for part in parts]


def test_tempo_changes_survive_a_round_trip():
    tempos = track(
        tempo(0, 612_345), tempo(131, 333_333), meta(0, 0x59, b"\xfc\1"), tempo(477, 901_001)
    )
    piece = read_midi(
        midi(tempos, track(note(60, 97), control(3, 64, 70), note(62, 900)), division=96)
    )
    again = read_midi(midi_bytes(piece))
    assert len(again.tempos.time_us) == 3
    assert content(again) == content(piece)


def test_overlapping_and_empty_notes_survive_a_round_trip():
    events = (
        on(0, 60),
        on(10, 60, 5),
        off(10, 60),
        off(20, 60),
        off(0, 60),
        note(61, 0),
        note(61, 9),
    )
    piece = read_midi(midi(track(*events), division=24))
    once = midi_bytes(piece)
    assert content(read_midi(once)) == content(piece)
    assert midi_bytes(read_midi(once)) == once


def test_each_program_gets_its_own_channel():
    notes = read_midi(midi(track(note(60)), track(program(0, 40), note(72)))).notes
    file = mido.MidiFile(
        file=io.BytesIO(midi_bytes(Piece(notes, tracks=columns(Tracks, [0, 1], [0, 0], [0, 40]))))
    )
    programs = {m.channel: m.program for m in file if m.type == "program_change"}
    assert {m.note: programs[m.channel] for m in file if m.type == "note_on"} == {60: 0, 72: 40}


def test_text_is_written_as_utf_8():
    piece = Piece(read_midi(midi(track(note()))).notes, words=Words(("旋律",), "© é", "晴"))
    assert read_midi(midi_bytes(replace(piece, sung_cues=((0, "晴"),)))).words == piece.words


def test_real_files_survive_a_round_trip(corpora):
    for path in sorted([*corpora.glob("asap/**/*.mid"), *corpora.glob("lakh_clean/**/*.mid")])[
        :: 70 * stride(3)
    ]:
        piece = read_midi(path)
        again = read_midi(midi_bytes(piece))
        assert content(again)[0] == content(piece)[0], path
        assert np.array_equal(again.tempos, piece.tempos), path
