"""Lead sheets and timed chords in the lake."""

import pytest
from lakes import by_path, one, rows
from lead_sheets import melody_song, musicxml, mxl
from midi_files import random_piece, write_folder

from notelake.catalog.export import export
from notelake.catalog.takedown import block
from notelake.examples.tunes import TUNES
from notelake.features.build import build
from notelake.ingest.match import match
from notelake.music.song_midi import piece_of

WALTZ = musicxml("G4|C5:2 E5|D5:2 B4|C5:3", "- C G7 Am", "and here we go a gain", 3, 60, "Waltz")
ODE = musicxml(TUNES[0].melody, TUNES[0].chords)


def test_a_sheet_fills_the_views_on_its_own_clock(lake, add):
    add({"waltz.musicxml": WALTZ})
    assert rows(lake, "SELECT onset_s, duration_s, pitch FROM notes")[:2] == [
        (0, 1, 67),
        (1, 2, 72),
    ]
    assert rows(lake, "SELECT time_s, is_downbeat FROM beats ORDER BY 1") == [
        (second, second % 3 == 1) for second in range(10)
    ]
    assert rows(lake, "SELECT start_s, end_s, label FROM chords ORDER BY 1") == [
        (1, 4, "C:maj"),
        (4, 7, "G:7"),
        (7, 10, "A:min"),
    ]
    assert one(lake, "SELECT lyrics FROM pieces").split()[:3] == ["and", "here", "we"]
    assert rows(lake, "SELECT title, composer FROM files") == [("Waltz", "Traditional")]
    assert one(lake, "SELECT bytes FROM originals") == WALTZ.encode()


def test_sheets_are_told_from_other_files_and_refused_by_reason(lake, add):
    files = {"a.xml": WALTZ, "b.MXL": mxl(WALTZ), "c.xml": "<settings/>", "._b.mxl": b"\0\5"}
    files |= {"cut.mxl": mxl(WALTZ)[:90], "rests.musicxml": musicxml("r:4"), "empty.mxl": b""}
    files["wide.xml"] = WALTZ.replace('"1.0"', '"1.0" encoding="UTF-16"').encode("utf-16")
    assert add(files).rejected == {"damaged MusicXML": 2, "no notes": 1}
    assert by_path(lake, "n_notes", "pieces") == {"a.xml": 6, "b.MXL": 6, "wide.xml": 6}
    assert rows(lake, "SELECT path FROM other_files ORDER BY 1") == [("._b.mxl",), ("c.xml",)]


def test_a_sheet_is_a_piece_like_any_other(lake, tmp_path):
    played = piece_of(melody_song(TUNES[0].melody, semitones=2))
    files = {"ode.mxl": mxl(ODE), "ode.mid": played, "waltz.xml": WALTZ}
    build(lake, write_folder(tmp_path / "songs", files), out=tmp_path / "shards")
    families = by_path(lake, "family_id", "families")
    assert families["ode.mxl"] == families["ode.mid"] != families["waltz.xml"]
    found = match(lake, write_folder(tmp_path / "outside", {"o.musicxml": ODE}))
    assert len(set(found["piece_id"].drop_null().to_pylist())) == 2
    export(lake, tmp_path / "out", "midi")
    assert [path.read_text() for path in tmp_path.glob("out/*/*.musicxml")] == [WALTZ]

    assert "shards" in block(lake, "waltz.xml", "asked", purge=True).affected["kind"].to_pylist()
    assert one(lake, "SELECT count(*) FROM contents WHERE 'G:7' IN chord_label") == 0
    assert one(lake, "SELECT count(DISTINCT piece_id) FROM beats") == 1


@pytest.mark.parametrize(("name", "tier"), [("OpenEWLD-master", "open"), ("EWLD", "unknown")])
def test_only_the_open_ewld_is_open(lake, add, name, tier):
    add({"dataset/Some_One/Other_Name/Other_Name.mxl": mxl(WALTZ)}, name)
    assert rows(lake, "SELECT license_tier, title FROM files") == [(tier, "Waltz")]


def test_timed_chords_beside_a_midi_file(lake, add):
    files = {f"{name}.mid": random_piece(seed) for seed, name in enumerate("ab")}
    files |= {
        "a.lab": "\ufeff0  1.5\tC:maj\r\n# bridge\n1.5 3 A:min7\n",
        "b.lab": "0 100 applause\n",
    }
    [notice] = add(files).notices
    assert notice.startswith("b.lab was not used as chords. Line 1")
    assert rows(
        lake,
        "SELECT path, start_s, end_s, label FROM chords JOIN files USING (piece_id) ORDER BY 2",
    ) == [
        ("a.mid", 0, 1.5, "C:maj"),
        ("a.mid", 1.5, 3, "A:min7"),
    ]
