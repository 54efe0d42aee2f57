import csv
import json
import shutil

import pytest
from lakes import one, rows
from midi_files import midi, note, program, random_piece, track, write_folder

from notelake.catalog.splits import split
from notelake.ingest.run import ingest

COLUMNS = "layout, license, title, composer, work_id, recording_id, official_split"
FACTS = f"SELECT {COLUMNS} FROM files ORDER BY path"
MAESTRO = (
    "canonical_composer,canonical_title,split,year,midi_filename,audio_filename,duration\n"
    'Franz Liszt,"Sonata, S. 178",test,2006,2006/x.midi,2006/x.wav,9\n'
    "Franz Liszt,Absent,train,2006,2006/y.midi,2006/y.wav,9\n"
)
ASAP = (
    "composer,title,midi_score,midi_performance,performance_annotations,midi_score_annotations,"
    "maestro_midi_performance\nLiszt,Sonata,L/score.mid,L/Kim02M.mid,L/a.txt,L/b.txt,{maestro}/2006/x.midi"
)


def test_asap_follows_maestros_test_set(add, lake):
    beats = "0.5\t0.5\tdb,4/4,0\r\n1.25\t1.25\tbR\r\n"
    add(
        {
            "metadata.csv": ASAP,
            "L/score.mid": random_piece(1),
            "L/Kim02M.mid": random_piece(2),
            "L/a.txt": beats,
        }
    )
    assert rows(lake, FACTS)[0] == (
        "asap",
        "CC-BY-NC-SA-4.0",
        "Sonata",
        "Liszt",
        "asap:liszt/Sonata",
        "maestro:2006/x.midi",
        None,
    )
    assert rows(lake, "SELECT performer, quality_tier FROM files ORDER BY path") == [
        ("Kim", "gold"),
        (None, "silver"),
    ]
    assert rows(lake, "SELECT time_s, is_downbeat FROM beats") == [(0.5, True), (1.25, False)]

    add({"v3/maestro-v3.0.0.csv": MAESTRO, "v3/2006/x.midi": random_piece(3)}, "m")
    assert rows(lake, FACTS)[2][:4] == (
        "maestro",
        "CC-BY-NC-SA-4.0",
        "Sonata, S. 178",
        "Franz Liszt",
    )
    assert split(lake).n_pieces == {"train": 0, "validation": 0, "test": 3}


def test_pop909(add, lake):
    files = {"007/007.mid": random_piece(1), "007/versions/007-v2.mid": random_piece(2)}
    add(
        files
        | {
            "007/beat_midi.txt": "0.5 1.0 0.0\n1.5 1.0 1.0\n",
            "007/chord_midi.txt": "0.5\t2\tF#:min7\n",
        }
    )
    assert rows(lake, "SELECT DISTINCT layout, work_id, license_tier FROM files") == [
        ("pop909", "pop909:007", "research")
    ]
    assert rows(lake, "SELECT time_s, is_downbeat FROM beats") == [(0.5, False), (1.5, True)]
    assert rows(lake, "SELECT start_s, end_s, label FROM chords") == [(0.5, 2, "F#:min7")]


def test_aria(add, lake):
    about = {
        "metadata": {"composer": "chopin", "opus": 9, "piece_number": 2},
        "audio_scores": {"0": 0.9},
    }
    files = {
        f"data/aa/00000{name}.mid": random_piece(i) for i, name in enumerate(["2_0", "2_1", "3_0"])
    }
    add(files | {"metadata.json": json.dumps({"2": about, "3": {"metadata": {}}})})
    assert [row[2:6] for row in rows(lake, FACTS)] == [
        *[("Op. 9 No. 2", "chopin", "aria:chopin/9/2", "aria:2")] * 2,
        (None, None, None, "aria:3"),
    ]
    assert one(lake, "SELECT max((metadata ->> 'audio_score')::DOUBLE) FROM files") == 0.9


def test_giantmidi(add, lake):
    name = 'Chopin, Frédéric, "Études, Op.10, g0hoN6_HDVU'
    add(
        {
            f"midis/{name}.mid": random_piece(1),
            "a.csv": f"\ufeffyoutube_id\taudio_name\tsplit\nx\t{name}\ttest\n",
        }
    )
    assert rows(lake, FACTS) == [
        (
            "giantmidi",
            "CC-BY-4.0",
            '"Études, Op.10',
            "Frédéric Chopin",
            "giantmidi:chopinfrederic/etudesop10",
            "youtube:g0hoN6_HDVU",
            "test",
        )
    ]


def test_lakh(add, lake):
    md5 = "a" + "0" * 31
    files = [
        "clean_midi/ABBA/S.O.S..2.mid",
        "clean_midi/Abba/SOS (live).mid",
        f"lmd_full/a/{md5}.mid",
    ]
    add(
        {name: random_piece(i) for i, name in enumerate(files)}
        | {"md5_to_paths.json": json.dumps({md5: ["x/Help.mid"]})}
    )
    assert rows(lake, "SELECT layout, title, work_id FROM files ORDER BY path") == [
        ("lakh", "S.O.S.", "lakh:sos"),
        ("lakh", "SOS (live)", "lakh:sos"),
        ("lakh", "Help", None),
    ]


def test_look_alike_names_claim_no_license_unless_the_layout_is_given(add, lake):
    add({"001/001.mid": random_piece(1), "Bach, Johann, Prelude, performance.mid": random_piece(2)})
    assert rows(lake, "SELECT DISTINCT layout, license FROM files") == [("plain", None)]
    add({}, layout="POP909")
    assert rows(lake, "SELECT DISTINCT layout, license FROM files") == [("pop909", "MIT")]


def test_multitrack_material_is_bronze_whatever_is_declared(add, lake):
    band = midi(track(note()), track(program(0, 33, 1), note(40, channel=1)))
    add(
        {
            "band.mid": band,
            "solo.mid": random_piece(1),
            "metadata.csv": "path,quality\nband.mid,gold\nsolo.mid,gold",
        }
    )
    assert rows(lake, "SELECT n_tracks, quality_tier FROM pieces ORDER BY 1") == [
        (1, "gold"),
        (2, "bronze"),
    ]


def test_the_real_corpora(real_build):
    lake = real_build / "lake"
    counts = (
        "count(*), count(piece_id), count(title), count(DISTINCT work_id), any_value(license_tier)"
    )
    assert [
        row[:5] + row[6:]
        for row in rows(
            lake, f"SELECT corpus, any_value(layout), {counts} FROM files GROUP BY 1 ORDER BY 1"
        )
    ] == [
        ("asap", "asap", 1302, 1302, 1302, "research"),
        ("lakh_clean", "lakh", 816, 816, 816, "research"),
        ("pop909", "pop909", 2613, 2612, 2613, "research"),
    ]
    assert one(lake, "SELECT count(*) FROM files WHERE recording_id LIKE 'maestro:%'") == 519
    assert one(lake, "SELECT count(DISTINCT piece_id) FROM chords") == 819
    assert one(lake, "SELECT count(DISTINCT piece_id) FROM beats WHERE is_downbeat") > 2100


@pytest.mark.parametrize("name", ["maestro", "giantmidi"])
def test_the_real_index_files(corpora, lake, tmp_path, name):
    folder = shutil.copytree(corpora / "metadata" / name, tmp_path / "download")
    index = {
        "maestro": "maestro-v3.0.0.csv",
        "giantmidi": "manual_labels/subset200_eval_with_labels.csv",
    }[name]
    with open(folder / index, encoding="utf-8-sig") as file:
        table = list(csv.DictReader(file, delimiter="," if name == "maestro" else "\t"))
    listed = {
        row.get("midi_filename") or f"midis/{row['audio_name']}.mid": row["split"]
        for row in table[:60]
        if row["split"]
    }
    ingest(lake, write_folder(folder, {path: random_piece(i, 20) for i, path in enumerate(listed)}))
    assert rows(lake, "SELECT DISTINCT layout FROM files") == [(name,)]
    assert (
        dict(rows(lake, "SELECT path, official_split FROM files WHERE official_split IS NOT NULL"))
        == listed
    )
