import io
import tarfile

import numpy as np
import pytest
from lakes import one
from midi_files import random_piece, write_folder
from recordings import encoded, mixed, performed, stems

from notelake.catalog.audits import audit
from notelake.catalog.export import export
from notelake.catalog.families import dedup
from notelake.catalog.lake import open_lake
from notelake.catalog.splits import split
from notelake.catalog.takedown import block
from notelake.features.build import build
from notelake.ingest.layouts import medleydb
from notelake.ingest.listing import Listing
from notelake.ingest.run import ingest
from notelake.ingest.sources import Member
from notelake.ingest.stems import recordings_of
from notelake.music.audio import SAMPLE_RATE, read_audio

OPEN = {"license": "CC0-1.0", "rights": "cleared"}


def table(lake, query):
    return dict(zip(*open_lake(lake).sql(query).to_pydict().values(), strict=True))


def kinds_of_link(lake, original):
    return table(
        lake,
        "SELECT other.path, kind FROM links, files own, files other "
        f"WHERE own.path = '{original}' AND list_sort([own.piece_id, other.piece_id]) = "
        "list_sort([piece_a, piece_b])",
    )


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("mixture vocals drums bass other", ["mix vocal backing backing backing"]),
        ("vocals no_vocals", ["vocal backing"]),
        ("01-Lead_Vocal 02-Backing_Vocals 03-Electric_Guitar_2", ["vocal vocal backing"]),
        ("Drum_Song_vox Drum_Song_piano B_vocals B_(instrumental)", ["vocal backing"] * 2),
        ("drums bass keys", ["backing backing backing"]),
        ("vocals", ["mix"]),
        ("My_Song Piano_Man Bass_Line Other", ["mix"] * 4),
        ("Title vocals accompaniment", ["vocal backing", "mix"]),
    ],
)
def test_which_files_make_a_recording(names, expected):
    found = recordings_of([f"a/{name}.wav" for name in names.split()], Listing(""))
    assert [" ".join(recording.roles.values()) for recording in found] == expected


def test_copies_are_joined_however_they_were_saved_and_bind_each_other(lake, add):
    mix, cut = mixed(), round(5.0123 * SAMPLE_RATE)
    add({"own.flac": encoded(mix), "other.flac": encoded(mixed(1))}, "mine", **OPEN)
    dedup(lake)
    theirs = {
        "low.mp3": encoded(mix * 0.3, "MP3", 22_050, compression_level=0.9),
        "mono.ogg": encoded(mix.mean(axis=1), "OGG", 48_000),
        "phone.wav": encoded(np.pad(mix, ((777, 30_000), (0, 0))), "WAV", 8000),
        "trimmed.mp3": encoded(mix[cut : 3 * cut], "MP3"),
    }
    add(theirs | stems("stems"), "theirs", license="CC-BY-NC-4.0")
    copies = dict.fromkeys([*theirs, *stems("stems")], "copy")
    assert kinds_of_link(lake, "own.flac") == copies | {"trimmed.mp3": "excerpt"}
    tiers = table(lake, "SELECT path, p.license_tier FROM files JOIN pieces p USING (piece_id)")
    assert (tiers["own.flac"], tiers["other.flac"]) == ("research", "open")
    split(lake, ratios=[1, 0, 1])
    parts = table(lake, "SELECT path, part FROM files JOIN splits USING (piece_id)")
    assert parts["own.flac"] == "excluded"  # the stems stand for their copies
    assert parts["stems/vocals.wav"] == parts["trimmed.mp3"] != parts["other.flac"]
    assert {f.audit for f in audit(lake) if f.rows.num_rows} == {"conflicting_licenses"}


def test_real_recordings_are_joined_to_their_excerpts_alone(corpora, lake, add):
    paths = sorted(corpora.glob("librosa/*.ogg"))
    files = {f"{n}.ogg": path.read_bytes() for n, path in enumerate(paths)}
    for n, path in enumerate(paths):
        files[f"{n} cut.mp3"] = encoded(
            read_audio(path)[123_457:][: 8 * SAMPLE_RATE], "MP3", 16_000
        )
    add(files)
    assert dedup(lake).n_families == 3
    assert all(kinds_of_link(lake, f"{n}.ogg") == {f"{n} cut.mp3": "excerpt"} for n in range(3))


def test_bad_audio_is_refused_by_reason(lake, add):
    short = mixed()[: 2 * SAMPLE_RATE]
    files = {
        "text.mp3": "hello",
        "silent.wav": encoded(short * 0, "WAV"),
        "click.wav": encoded(short[:99], "WAV"),
    }
    files |= {
        "nan.wav": encoded(short * np.nan, "WAV", subtype="FLOAT"),
        "good.wav": encoded(short, "WAV"),
    }
    files |= stems("a") | {"a/drums.wav": encoded(short, "WAV")}
    assert add(files).rejected == {
        "stems of different lengths": 3,
        "cannot be read as WAV, FLAC, MP3 or Ogg": 1,
        "silent": 1,
        "shorter than a second": 1,
        "holds samples that are not numbers": 1,
    }


def test_labels_come_from_a_tar_and_a_second_run_adds_nothing(lake, tmp_path):
    labels = {
        "a/beats.txt": "0.5 1\n1 2",
        "a/Chords.lab": "0 2 Am".encode("utf-16"),
        "a/sections.txt": "0 verse\n9 chorus\tloud",
        "a/caption.txt": "a quiet\nsong",
        "b.key.txt": "Eb",
        "b_f0.csv": "0,0\n0.01,220",
        "b.beats": "never",
    }
    folder = write_folder(tmp_path / "in", stems("a") | {"b.flac": encoded(mixed(1))} | labels)
    with tarfile.open(tmp_path / "all.tar", "w") as archive:
        archive.add(folder, ".")
    assert ingest(lake, tmp_path / "all.tar")[0].notices == [
        "b.beats was not used as beats. No line starts with a time in seconds."
    ]
    assert table(lake, "SELECT time_s, is_downbeat FROM beats") == {0.5: True, 1: False}
    assert table(lake, "SELECT label, source FROM chords") == {"A:min": "annotation"}
    assert table(lake, "SELECT label, caption FROM sections") == {
        "verse": "a quiet song",
        "chorus": "loud",
    }
    assert table(lake, "SELECT key, round(end_s) FROM local_keys") == {
        "Eb major": round(len(mixed(1)) / SAMPLE_RATE)
    }
    assert table(lake, "SELECT time_s, hertz FROM vocal_pitch") == {0: None, 0.01: 220}
    version = one(lake, "SELECT max(version) FROM history")
    assert ingest(lake, tmp_path / "all.tar")[0].n_new == 0
    assert one(lake, "SELECT max(version) FROM history") == version


def test_another_corpus_with_a_metadata_yaml_is_not_taken_for_medleydb():
    slakh = Member("T/metadata.yaml", 0, lambda: io.BytesIO(b"stems: {S00: {inst_class: Bass}}"))
    listing = Listing("slakh", audio_paths=["T/mix.wav"], recordings={"T/mix": "T/mix.wav"})
    listing.others[slakh.path] = slakh
    assert medleydb.describe(listing) == {}


def test_the_medleydb_and_musdb_layouts(lake, add):
    _, vocal, backing, _ = performed()
    about = "artist: Us\ntitle: Ours\nstems:\n" + "".join(
        f"  S0{n}: {{filename: T_STEM_0{n}.wav, instrument: {name}}}\n"
        for n, name in ((1, "piano"), (2, "female singer"))
    )
    files = {
        "T/T_MIX.wav": mixed(),
        "T/T_STEMS/T_STEM_01.wav": backing,
        "T/T_STEMS/T_STEM_02.wav": vocal,
    }
    files |= {"T/T_RAW/T_RAW_01_01.wav": backing}
    add(
        {name: encoded(audio, "WAV") for name, audio in files.items()}
        | {"T/T_METADATA.yaml": about},
        "medley",
    )
    add(
        {
            name.replace("backing", "other"): data
            for name, data in stems("test/They - Theirs", 1).items()
        },
        "musdb18hq",
    )
    query = (
        "SELECT title, [layout, performer, license_tier, official_split, count(*)::TEXT] FROM "
        "files GROUP BY title, layout, performer, license_tier, official_split"
    )
    assert table(lake, query) == {
        "Ours": ["medleydb", "Us", "research", None, "3"],
        "Theirs": ["musdb", "They", "research", "test", "2"],
    }
    assert one(lake, "SELECT count(*) FROM recordings WHERE stems = 'given'") == 2


def test_a_performance_and_its_recording_are_one_family_and_build_leaves_audio_alone(
    lake, add, tmp_path
):
    add({"take.mid": random_piece(0), "take.flac": encoded(mixed())})
    assert dedup(lake).n_families == 1
    build(tmp_path / "second", tmp_path / "corpus")
    assert not (tmp_path / "second" / "audio").exists()


def test_a_purge_erases_the_sound_and_keeps_it_out(lake, add, tmp_path):
    shared = {
        "b/vocals.wav": stems("a")["a/vocals.wav"],
        "b/other.wav": encoded(performed(0, "rock")[2], "WAV"),
    }
    files = stems("a") | shared | {"a/beats.txt": "0.123456"}
    add(files)
    block(lake, "a/backing.wav", "a request", purge=True)
    add(files)
    assert {path.read_bytes() for path in (lake / "audio").iterdir()} == set(shared.values())
    assert one(lake, "SELECT count(*) FROM beats") == 0
    add({"again.mp3": encoded(mixed(), "MP3")}, "later")
    assert one(lake, "SELECT license_tier FROM pieces WHERE corpus = 'later'") == "blocked"
    split(lake)
    export(lake, tmp_path / "out", "midi")
    assert sorted(path.name for path in (tmp_path / "out").glob("train/*/*")) == [
        "backing 1.wav",
        "vocal 2.wav",
    ]
