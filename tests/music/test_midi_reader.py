import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from midi_files import control, meta, midi, note, off, on, program, tempo, track

from notelake.music.midi_reader import read_many, read_midi
from notelake.music.midi_timing import MAX_FILE_BYTES, MAX_NOTES
from notelake.support.errors import NotelakeError


def played(piece):
    """(onset ms, duration ms, pitch) of each note."""
    onset, duration, pitch, *_ = piece.notes
    return list(
        zip((onset / 1000).tolist(), (duration / 1000).tolist(), pitch.tolist(), strict=True)
    )


def test_strike_and_release_on_one_tick_leave_later_notes_alone():
    piece = read_midi(midi(track(on(0, 60), off(0, 60), on(100, 60), off(200, 60))))
    assert played(piece) == [(0, 1, 60), (100, 200, 60)]
    assert piece.repairs == {"zero_length_notes": 1}


def test_overlapping_notes_pair_first_in_first_out():
    piece = read_midi(midi(track(on(0, 60), on(100, 60), off(100, 60), off(200, 60), off(5, 60))))
    assert played(piece) == [(0, 200, 60), (100, 300, 60)]
    assert piece.repairs == {"overlapping_notes": 1, "stray_releases": 1}


def test_a_strike_just_before_the_release_on_one_tick_is_no_overlap():
    piece = read_midi(midi(track(on(0, 60), on(100, 60), off(0, 60), off(50, 60))))
    assert (played(piece), piece.repairs) == ([(0, 100, 60), (100, 50, 60)], {})


def test_an_unclosed_note_ends_at_the_next_strike_or_with_its_track():
    piece = read_midi(midi(track(on(0, 60), on(100, 60), control(300, 7, 99))))
    assert played(piece) == [(0, 100, 60), (100, 300, 60)]
    assert piece.repairs == {"unclosed_notes": 2}


def test_running_status_and_velocity_zero():
    piece = read_midi(
        midi(track(on(0, 60), meta(0, 1, b"x"), b"\x64\x3c\x00", b"\0\x3e\x50\x0a\x3e\0"))
    )
    assert (played(piece), piece.repairs) == ([(0, 100, 60), (100, 10, 62)], {})


def test_a_data_byte_above_127_is_clamped_or_its_event_dropped():
    piece = read_midi(midi(track(on(0, 60, 255), on(0, 200), control(0, 64, 130), off(100, 60))))
    assert played(piece) == [(0, 100, 60)]
    assert (piece.notes.velocity[0], piece.pedals.value[0]) == (127, 127)
    assert piece.repairs == {"bad_data_bytes": 3}


@pytest.mark.parametrize("signature", [(8, 0), (256 - 18, 0), (0, 255)])
def test_an_impossible_key_is_discarded_and_the_music_kept(signature):
    piece = read_midi(
        midi(track(meta(0, 0x59, bytes(signature)), note(), meta(0, 0x59, b"\xfd\1")))
    )
    assert played(piece) == [(0, 500, 60)]
    assert [column.tolist() for column in piece.keys] == [[500_000], [-3], [1]]
    assert piece.repairs == {"impossible_keys": 1}


def test_impossible_tempos_and_meters_are_discarded():
    piece = read_midi(midi(track(tempo(0, 0), meta(0, 0x58, b"\0\2\x18\x08"), note())))
    assert played(piece) == [(0, 500, 60)]
    assert piece.repairs == {"impossible_meters": 1, "impossible_tempos": 1}


def test_a_signature_at_tick_0_replaces_the_default():
    opening, later = (
        read_midi(midi(track(meta(at, 0x58, b"\5\3\x18\x08"), note()))) for at in (0, 7)
    )
    assert [column.tolist() for column in opening.meters] == [[0], [5], [8]]
    assert [column.tolist() for column in later.meters] == [[0, 7000], [4, 5], [4, 8]]


def test_tempo_events_count_in_any_track():
    piece = read_midi(midi(track(note(60), note(62)), track(tempo(250, 1_000_000))))
    assert played(piece) == [(0, 750, 60), (750, 1000, 62)]


def test_pedal_in_a_track_without_notes():
    piece = read_midi(midi(track(note()), track(control(10, 64, 90), control(5, 67, 127, 3))))
    assert [c.tolist() for c in piece.pedals] == [[10_000, 15_000], [64, 67], [90, 127], [0, 3]]


def test_type_0_is_divided_by_channel_and_program():
    events = note(60), program(0, 40), note(62), note(36, channel=9)
    piece = read_midi(midi(track(*events), type=0))
    assert piece.notes.track.tolist() == [0, 1, 2]
    assert (piece.tracks.channel.tolist(), piece.tracks.program.tolist()) == ([0, 0, 9], [0, 40, 0])


def test_type_2_plays_its_sequences_in_turn_each_with_its_own_tempo():
    piece = read_midi(midi(track(tempo(0, 1_000_000), note(60)), track(note(62)), type=2))
    assert played(piece) == [(0, 1000, 60), (1000, 500, 62)]


@pytest.mark.parametrize(
    ("frames", "ms"), [(25, 1000), (24, 1041.666), (30, 833.333), (29, 834.166)]
)
def test_smpte_timing_ignores_tempo(frames, ms):
    data = midi(track(tempo(0, 123_456), note(ticks=1000)), division=(256 - frames) << 8 | 40)
    assert played(read_midi(data)) == [(0, ms, 60)]


def test_riff_wrapper():
    inner = midi(track(note()))
    body = b"RMIDdata" + len(inner).to_bytes(4, "little") + inner + b"LIST\4\0\0\0INFO"
    piece = read_midi(b"RIFF" + len(body).to_bytes(4, "little") + body)
    assert played(piece) == [(0, 500, 60)]


def test_a_truncated_file_keeps_what_came_before():
    piece = read_midi(midi(track(note(60), note(62), note(64)))[:-9])
    assert played(piece)[:2] == [(0, 500, 60), (500, 500, 62)]
    assert piece.repairs["truncated_tracks"] == 1


@pytest.mark.parametrize("error", [-6, -1, 2, 30, 100_000])
def test_a_wrong_chunk_length_loses_no_track(error):
    piece = read_midi(midi(track(note(60), length_error=error), track(note(62)), track(note(64))))
    assert sorted(piece.notes.pitch) == [60, 62, 64]
    assert piece.repairs == {"wrong_chunk_lengths": 1}


def test_unknown_chunks_are_skipped_and_undeclared_tracks_counted():
    piece = read_midi(midi(b"XFIH\0\0\0\2ab", track(note(60)), track(note(62)), n_tracks=1))
    assert (played(piece), piece.repairs) == ([(0, 500, 60)], {"undeclared_tracks": 1})


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("ピアノ メロディー", "shift_jis"),
        ("月亮代表我的心", "gbk"),
        ("月亮代表我的心", "big5"),
        ("Калинка, калинка моя", "cp1251"),
        ("Frère Jacques, dormez-vous", "cp1252"),
        ("아리랑 🎹", "utf-8"),
    ],
)
def test_text_in_any_encoding(name, encoding):
    piece = read_midi(midi(track(meta(0, 3, name.encode(encoding) + b"\0"), note())))
    assert piece.words.track_names == (name,)


def test_any_path_is_accepted(tmp_path):
    (path := tmp_path / '测试 [1] "x".mid').write_bytes(midi(track(note())))
    assert played(read_midi(path)) == [(0, 500, 60)]


def test_copyright_notices():
    texts = (
        meta(0, 2, b"\xa9 1997 Tune 1000"),
        meta(0, 1, b"Copyright the sequencer"),
        meta(0, 1, b"Hi"),
    )
    assert read_midi(midi(track(*texts, note()))).words.copyright == (
        "© 1997 Tune 1000\nCopyright the sequencer"
    )


def test_karaoke_text_and_lyric_events_give_the_same_words():
    sung = [b"\\Twin", b"kle ", b"star", b"/How ", b"I"]
    headers = meta(0, 1, b"@KMIDI KARAOKE FILE"), meta(0, 1, b"@TTitle")
    karaoke = midi(track(*headers), track(*(meta(99, 1, s) for s in sung)), track(note()))
    lyrics = midi(
        track(*(meta(99, 5, s) for s in (b"Twin", b"kle ", b"star\r", b"How ", b"I")), note())
    )
    assert (
        read_midi(karaoke).words.lyrics == read_midi(lyrics).words.lyrics == "Twinkle star\nHow I"
    )
    assert read_midi(midi(track(meta(0, 1, b"Made in 1999"), note()))).words.lyrics is None


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (lambda: b"", "not a MIDI file"),
        (lambda: b"<html>Not Found</html>", "not a MIDI file"),
        (lambda: midi(), "no tracks"),
        (lambda: midi(track(tempo(0, 400_000))), "no notes"),
        (lambda: midi(track(note()), division=0), "invalid time division"),
        (lambda: midi(track(note()), division=65536 - 10096), "invalid time division"),
        (lambda: midi(track(note(ticks=100_000_000))), "limit of 24 hours"),
        (lambda: midi(track(on(0, 60), b"\0\x3c\x40" * MAX_NOTES)), "limit of 2,000,000 notes"),
        (lambda: midi(*[track(note())] * 40_000), "limit of 32,767 tracks"),
        (lambda: midi(track(note())) + bytes(MAX_FILE_BYTES), "limit of 32 MiB"),
    ],
)
def test_refusals_give_their_reason(data, reason):
    with pytest.raises(NotelakeError, match=reason):
        read_midi(data())


RICH = midi(
    track(
        tempo(0, 600_000),
        meta(0, 0x58, b"\3\2\x18\x08"),
        meta(9, 0x59, b"\1\0"),
        tempo(99, 300_000),
    ),
    track(
        meta(0, 3, b"name"), program(0, 5), note(), control(1, 64, 127), b"\0\xf0\2\1\xf7", note(62)
    ),
    track(meta(0, 5, b"la"), on(0, 70), b"\1\x47\x40", off(300, 70), note(36, channel=9)),
)
EDITS = st.lists(
    st.tuples(st.integers(0, len(RICH)), st.integers(0, 6), st.binary(max_size=6)), max_size=6
)


def assert_sound(reading):
    notes, starts = reading.batch.notes, reading.batch.note_starts
    assert (np.diff(starts) > 0).tolist() == [reason is None for reason in reading.reasons]
    assert (notes.duration_us >= 1000).all() and (notes.onset_us >= 0).all()
    assert (notes.pitch >= 0).all() and (notes.velocity >= 1).all()
    assert set(np.flatnonzero(np.diff(notes.onset_us) < 0) + 1) <= set(starts)
    assert (notes.track < np.repeat(np.diff(reading.batch.track_starts), np.diff(starts))).all()
    assert [len(w.track_names) for w in reading.words] == np.diff(
        reading.batch.track_starts
    ).tolist()


@given(EDITS, st.integers(0, len(RICH) + 50))
def test_mutated_bytes_give_a_sound_piece_or_a_reason_and_spare_their_neighbours(edits, length):
    data = bytearray(RICH)
    for at, n_removed, inserted in edits:
        data[at : at + n_removed] = inserted
    reading = read_many([RICH, bytes(data[:length]), RICH])
    assert_sound(reading)
    assert reading.batch.notes.onset_us[:5].tolist() == reading.batch.notes.onset_us[-5:].tolist()


def mutants(n):
    chance = np.random.default_rng(0)
    for _ in range(n):
        data = np.frombuffer(RICH, np.uint8).copy()
        at = chance.integers(4, len(data), chance.integers(1, 12))
        data[at] = chance.choice(
            [0, 0x7F, 0x80, 0xFF, 0x2F, 0x51, *chance.integers(0, 256, 6)], len(at)
        )
        yield data[: chance.integers(10, 2 * len(data))].tobytes()


def test_many_mutants():
    assert_sound(read_many(list(mutants(5000))))


def test_no_read_or_write_leaves_its_array(tmp_path):
    """Compiled code would do that silently, so this compiles it afresh with bounds checks."""
    code = (
        "from test_midi_reader import RICH, mutants, read_many\n"
        "for data in [*mutants(3000), *(RICH[:n] for n in range(len(RICH)))]: read_many([data])"
    )
    folders = os.pathsep.join(
        [os.path.dirname(__file__), os.path.dirname(os.path.dirname(__file__))]
    )
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": folders}
    checked["NUMBA_OPT"] = "0"  # compiles sooner
    assert subprocess.run([sys.executable, "-c", code], env=os.environ | checked).returncode == 0


def test_a_program_set_in_another_chunk_counts_from_its_time_on():
    setup = track(program(0, 32, channel=1), program(600, 40, channel=2))
    parts = [
        track(note(channel=1)),
        track(note(channel=2)),
        track(program(0, 5, 1), note(channel=1)),
    ]
    assert read_midi(midi(*parts, setup)).tracks.program.tolist() == [32, 0, 5]


GS_DRUMS_ON_11 = b"\0\xf0\x0a\x41\x10\x42\x12\x40\x1a\x15\x02\x0f\xf7"
XG_ON = b"\0\xf0\x08\x43\x10\x4c\x00\x00\x7e\x00\xf7"


@pytest.mark.parametrize(
    ("setup", "bank", "channel"),
    [(GS_DRUMS_ON_11, 0, 9), (XG_ON, 127, 9), (XG_ON, 0, 10), (b"", 127, 10)],
)
def test_drums_on_another_channel_are_drums(setup, bank, channel):
    part = track(control(0, 0, bank, 10), note(channel=10), note(channel=0))
    plain = midi(track(note(channel=10)))
    reading = read_many([midi(track(setup), part), plain])
    assert reading.batch.tracks.channel.tolist() == [channel, 0, 10]
