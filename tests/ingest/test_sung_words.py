"""TeleMelody's song lists, and families of songs with the same words."""

from dataclasses import replace

from lakes import by_path, rows
from midi_files import random_piece

from notelake.catalog.families import dedup
from notelake.music.midi_reader import read_midi
from notelake.music.midi_song import song_of_piece
from notelake.music.midi_writer import midi_bytes

LYRICS = "小 船 [sep] 回 家 [sep]\r\npa -per boat [sep]\r\none two [sep]\r\nla [sep]\r\n"
MELODIES = (
    "60 130 [align] 62 130 64 132 [align] [sep] 128 132 65 130 [align] 67 136 [align] [sep]\r\n"
    "60 130 128 129 62 129 64 130 [align] 60 132 [align] [sep]\r\n"
    "60 130 [align] [sep]\r\n"
    "60 C4 [align] [sep]\r\n"
)
VERSE = (
    "I folded up the morning and set it on the stream, it carried off my worries and left me with a "
    "dream. Sail away, my paper boat, down to where the rivers go. If you ever reach the sea, send a "
    "little light to me."
)
OTHER = (
    "The moon is on the water, the stars are coming down. I watch you turn the corner and drift beyond "
    "the town, where nobody is waiting and all the windows sleep, and what the night has borrowed the "
    "day will never keep."
)
SIGNATURE = " Sequenced with love by the Example Karaoke Club, all rights kept"


def test_each_line_of_a_song_list_is_a_piece_with_its_words(add, lake):
    files = {"zh/test.lyric": LYRICS.encode("utf-8-sig"), "zh/test.melody": MELODIES.encode()}
    done = add(files | {"short.lyric": b"la [sep]", "short.melody": MELODIES.encode()})
    assert done.layouts == ["telemelody"]
    assert set(done.rejected) == {
        "its words and its notes are not aligned",
        "not pairs of pitch and length",
        "its .lyric file has another number of lines",
    }
    assert set(by_path(lake, "license_tier", "pieces").values()) == {"research"}
    stored = by_path(lake, "bytes", "originals")
    songs = [
        song_of_piece(read_midi(stored[f"zh/test.melody/{n}.mid"]), None, True)[0] for n in (1, 2)
    ]
    assert [[(s.text, s.n_notes, s.ends_word) for s in song.syllables] for song in songs] == [
        [("小", 1, True), ("船", 2, True), ("回", 1, True), ("家", 1, True)],
        [("pa", 1, False), ("per", 2, True), ("boat", 1, True)],
    ]
    assert songs[0].melody.start_q.tolist() == [0, 0.5, 1, 3, 3.5]


def sung(seed, text, step):
    cues = tuple((10_000 * at, text[at : at + step]) for at in range(0, len(text), step))
    return midi_bytes(replace(random_piece(seed, 60), sung_cues=cues))


def test_the_same_words_join_other_tunes_and_a_signature_does_not(add, lake):
    shouted = VERSE.upper().replace(",", "").replace("ING", "-ING")
    texts = {
        "a": VERSE + SIGNATURE,
        "b": shouted,
        "c": OTHER + SIGNATURE,
        "d": SIGNATURE * 3,
        "e": SIGNATURE * 3,
    }
    add({f"{name}.mid": sung(n, text, 3 + n) for n, (name, text) in enumerate(texts.items())})
    assert dedup(lake).n_families == 4
    families = by_path(lake, "family_id", "families")
    assert families["a.mid"] == families["b.mid"]
    assert rows(lake, "SELECT kind FROM links") == [("same_words",)]
    assert dedup(lake, notes_only=True).n_families == 5
