import numpy as np
import pytest
from lakes import one, rows
from midi_files import meta, midi, note, off, on, track

from notelake.ingest.layouts.pop909_structure import timed_phrases

TUNE = (60 + np.random.default_rng(0).integers(0, 12, 32)).tolist()  # a note on every beat
MELODY = "0 32\n" + "".join(f"{pitch} 4\n" for pitch in TUNE)
PHRASES = "SELECT start_s, end_s, text FROM labels WHERE kind = 'phrases' ORDER BY start_s"


def block(*pitches, rest=0):
    struck = (on(rest * (i == 0), pitch, 90, 1) for i, pitch in enumerate(pitches))
    released = (off(1500 * (i == 0), pitch, 1) for i, pitch in enumerate(pitches))
    return b"".join([*struck, *released])


CORRECTED = midi(
    track(meta(0, 0x58, bytes([3, 2, 24, 8])), meta(0, 0x59, bytes([1, 1]))),
    track(*(note(pitch) for pitch in TUNE[:12])),
    track(block(52, 55, 59), block(54, 57, 60, 62), block(50, 55, 57, rest=1500)),
)


def test_the_chord_track_of_pop909_cl_becomes_labels_and_not_notes(add, lake):
    files = {"POP909_processed/043 .mid": CORRECTED}
    add(files)
    add(files)
    assert rows(lake, "SELECT layout, work_id FROM files") == [("pop909_cl", "pop909:043")]
    assert one(lake, "SELECT list(pitch ORDER BY onset_s) FROM notes") == TUNE[:12]
    assert rows(lake, "SELECT start_s, end_s, label, source FROM chords ORDER BY 1") == [
        (0, 1.5, "E:min", "annotation"),
        (1.5, 3, "D:7/3", "annotation"),
        (3, 4.5, "N", "annotation"),
        (4.5, 6, "D:sus4", "annotation"),
    ]
    downbeats = "SELECT list(time_s ORDER BY time_s) FROM beats WHERE is_downbeat"
    assert one(lake, downbeats) == [0, 1.5, 3, 4.5]
    assert rows(lake, "SELECT start_s, end_s, key FROM local_keys") == [(0, 6, "E minor")]
    assert one(lake, "SELECT original FROM contents") == CORRECTED
    assert one(lake, "SELECT count(*) FROM sidecar_log") == 3


def test_the_same_file_elsewhere_keeps_all_its_notes(add, lake):
    add({"mine/043.mid": CORRECTED})
    assert one(lake, "SELECT count(*) FROM notes") == 22
    assert one(lake, "SELECT count(*) FROM chords") == 0


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_phrases_reach_their_song_whichever_comes_first(add, lake, order):
    # Bar 0 of the labels is three beats into the file.
    played = track(on(11 * 500, TUNE[0]), off(500, TUNE[0]), *(note(pitch) for pitch in TUNE[1:]))
    song = {
        "007/007.mid": midi(played),
        "007/beat_midi.txt": "".join(f"{beat / 2} 0 0\n" for beat in range(44)),
        "007/key_audio.txt": "2.5\t200\tGb:maj\n",
    }
    structure = {"POP909/007/human_label1.txt": "i2A4B4\n", "POP909/007/melody.txt": MELODY}
    for i in (*order, *order):
        add(*[(song, "songs"), (structure, "structure")][i])
    assert rows(lake, PHRASES) == [(1.5, 5.5, "i"), (5.5, 13.5, "A"), (13.5, 21.5, "B")]
    assert one(lake, "SELECT count(*) FROM sidecar_log WHERE role = 'phrases'") == 1
    assert rows(lake, "SELECT start_s, key FROM local_keys") == [(0, "F# major")]


def test_phrases_follow_a_melody_with_an_odd_bar_and_refuse_another():
    onset_s, beats_s = 8.0 + np.arange(32) + 2 * (np.arange(32) >= 16), np.arange(43.0)
    pitch, melody = np.array(TUNE), MELODY.encode()
    found = timed_phrases(b"i2A4B4", melody, np.delete(onset_s, 5), np.delete(pitch, 5), beats_s)
    assert [phrase.start_s for phrase in found] == [0, 8, 26]
    assert timed_phrases(b"i2A4B4", melody, onset_s, pitch[::-1], beats_s) == []
    assert timed_phrases(b"", b"\xff", onset_s, pitch, beats_s) == []
