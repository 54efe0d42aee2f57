"""The figures of recordings in the lake, and of SAG shards.

python benchmarks/sag.py CORPORA WORK [copies|sections|shards]...
"""

import re
import shutil
import sys
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import mir_eval
import numpy as np
import soundfile
from song_sets import in_part

from notelake.catalog.families import dedup
from notelake.catalog.lake import open_lake
from notelake.catalog.splits import split
from notelake.features.analyze_recordings import labels_by_piece
from notelake.features.audio.beats import track_beats
from notelake.features.audio.pitch import track_pitch
from notelake.features.audio.sections import find_audio_sections
from notelake.features.audio.spectra import spectra_of
from notelake.features.audio.vocal_notes import find_notes
from notelake.features.recording_analysis import load_stems
from notelake.features.sag.codecs import load_codec
from notelake.features.shard_writer import write_shards
from notelake.inference.measures.rhythm import rhythm_f1
from notelake.inference.render_stems import render_song, render_stems
from notelake.inference.song.band.styles import style_names
from notelake.inference.song.harmonizer import harmonize, load_harmonizer
from notelake.ingest.run import ingest
from notelake.music.audio import SAMPLE_RATE, mono, read_audio, resample
from notelake.music.label_files import Label
from notelake.music.song import Section, Song, one_voice
from notelake.music.timeline import Timeline

N_RENDERS, N_FORMS = 12, 12


def real_lake(corpora, work):
    """The MedleyDB excerpts, and renders of POP909."""
    lake = work / "lake"
    ingest(lake, corpora / "medleydb-musicdelta", corpora / "pop909")
    render_stems(lake, where="corpus = 'pop909' AND path NOT LIKE '%versions%'", limit=N_RENDERS)
    split(lake, where="medium = 'stems'", ratios=[80, 10, 10])
    return lake


def shards(corpora, work):
    lake = open_lake(real_lake(corpora, work))
    seconds = lake.sql("SELECT sum(seconds) FROM recordings")[0][0].as_py()
    started, cpu_s = time.perf_counter(), time.process_time()
    result = write_shards(lake, out=work / "sag", kind="sag")
    took = f"{seconds:.0f} s of audio in {time.perf_counter() - started:.1f} s"
    print(
        f"{took}, {seconds / (time.process_time() - cpu_s):.0f} times real time a core, analysis included"
    )
    print(
        {part: counts["n_samples"] for part, counts in result.manifest["parts"].items()},
        result.manifest["license_tier"],
    )

    rows = lake.sql(
        "SELECT piece_id, original FROM contents JOIN recordings USING (piece_id) ORDER BY piece_id"
    ).to_pylist()
    labels, codec = (
        labels_by_piece(lake.snapshot(), [row["piece_id"] for row in rows]),
        load_codec("mel"),
    )
    scores, peer_s, length_s = [], 0.0, 0.0
    for row in rows:
        vocal, backing = (
            stem[: 30 * SAMPLE_RATE]
            for stem in load_stems(lake.store, row["piece_id"], row["original"], 1)
        )
        beats_s = [beat.start_s for beat in labels[row["piece_id"]]["beats"] if beat.start_s < 30]
        scores.append(
            [
                rhythm_f1(beats_s, audio, SAMPLE_RATE)
                for audio in (backing, codec.decode(codec.encode(backing)))
            ]
        )
        if row is rows[0]:
            with_librosa(vocal, backing)  # its first call compiles
        peer_s, length_s = (
            peer_s + with_librosa(vocal, backing),
            length_s + len(vocal) / SAMPLE_RATE,
        )
    print("Rhythm F1 before and after the mel codec:", np.mean(scores, axis=0).round(3))
    print(
        f"librosa's mel spectrogram and CQT alone: {length_s / peer_s:.0f} times real time a core"
    )


def with_librosa(vocal, backing):
    import librosa

    started = time.process_time()
    librosa.feature.melspectrogram(y=backing[:, 0], sr=SAMPLE_RATE, n_fft=4096, hop_length=1024)
    np.argsort(
        -np.abs(librosa.cqt(vocal, sr=SAMPLE_RATE, fmin=librosa.midi_to_hz(0), n_bins=128)), axis=0
    )
    return time.process_time() - started


def copies(corpora, work):
    """Each real recording, saved five more ways, among renders that share styles and so sounds."""
    folder, random = work / "copies", np.random.default_rng(0)
    originals = [
        p
        for name in ("librosa", "jamendolyrics", "vocadito")
        for p in sorted((corpora / name).rglob("*"))
        if p.suffix in (".ogg", ".mp3", ".flac")
    ]
    audios = [read_audio(path, n_channels=1)[: 60 * SAMPLE_RATE, 0] for path in originals]
    for drums in sorted(corpora.glob("medleydb*/*/drums.flac")):
        audios.append(
            sum(
                read_audio(drums.with_stem(stem))[:, 0]
                for stem in ("vocals", "drums", "bass", "other")
            )
            / 2
        )
    for n, audio in enumerate(audios):
        (folder / str(n)).mkdir(parents=True, exist_ok=True)
        start = random.integers(len(audio) - 8 * SAMPLE_RATE)
        noise = random.normal(0, audio.std() / 30, len(audio)).astype(np.float32)
        for name, changed, rate, options in (
            ("own.flac", audio, SAMPLE_RATE, {}),
            ("lowest.mp3", audio, 22_050, {"compression_level": 0.99}),
            ("quiet.ogg", audio / 10, 48_000, {}),
            ("phone.wav", np.pad(audio, (random.integers(SAMPLE_RATE), 0)), 8000, {}),
            ("noisy.flac", audio + noise, 16_000, {}),
            ("8 s.mp3", audio[start:][: 8 * SAMPLE_RATE], SAMPLE_RATE, {}),
        ):
            with soundfile.SoundFile(folder / str(n) / name, "w", rate, 1, **options) as file:
                # libsndfile's Vorbis encoder overflows its stack on a long block.
                for block in np.array_split(resample(changed, SAMPLE_RATE, rate).clip(-1, 1), 100):
                    file.write(block)
    shutil.rmtree(work / "copies-lake", ignore_errors=True)
    ingest(work / "copies-lake", folder)
    dedup(work / "copies-lake")
    query = (
        "SELECT split_part(a.path, '/', 2) AS saved_as, avg((a.family_id = b.family_id)::INT) AS joined "
        "FROM file_facts a JOIN file_facts b ON b.path = split_part(a.path, '/', 1) || '/own.flac' "
        "GROUP BY ALL"
    )
    lake = open_lake(work / "copies-lake")
    print(len(audios), "recordings:", lake.sql(query).to_pylist())
    query = "SELECT count(DISTINCT family_id) FROM file_facts WHERE path LIKE '%own.flac'"
    print("families of originals:", lake.sql(query)[0][0])
    renders = open_lake(real_lake(corpora, work))
    query = (
        "SELECT count(*) FROM links JOIN recordings ON piece_id = piece_a WHERE kind != 'render'"
    )
    print("links among the renders and MedleyDB:", renders.sql(query)[0][0])


def sections(corpora, _):
    """Boundaries found in renders of pop909_structure, which follow its first annotator's phrases."""
    folders = {
        path.parent.name: path.parent
        for path in corpora.glob("pop909_structure/**/human_label1.txt")
    }
    scores = []
    for name, style in islice(zip(in_part(folders, "held-out"), cycle(style_names())), N_FORMS):
        song = harmonize(annotated_song(folders[name], style), load_harmonizer())
        vocal, backing, _ = render_song(song, 0)
        beats = track_beats(backing, SAMPLE_RATE)
        beat_labels = [
            Label(t, t, "", d) for t, d in zip(beats.times_s, beats.is_downbeat, strict=True)
        ]
        notes = [
            Label(a, b, "", p)
            for a, b, p in zip(
                *find_notes(vocal, SAMPLE_RATE, track_pitch(vocal, SAMPLE_RATE))[:3], strict=True
            )
        ]
        found = np.array(
            [
                s[:2]
                for s in find_audio_sections(
                    spectra_of(mono(backing), SAMPLE_RATE), beat_labels, notes
                )
            ]
        )
        true = song.timeline.seconds(np.array([song.span_q(section) for section in song.sections]))
        even = mir_eval.util.boundaries_to_intervals(
            np.unique(
                [*song.timeline.seconds(song.timeline.bar_starts_q[::8]), song.timeline.end_s]
            ).round(4)
        )
        scores.append(
            [
                mir_eval.segment.detection(true, guess, window, trim=True)[2]
                for guess in (found, even)
                for window in (0.5, 3)
            ]
        )
    print(
        "boundary F1 at 0.5 s and 3 s, then of every eighth true bar line:",
        np.mean(scores, axis=0).round(3),
    )


def annotated_song(folder, style):
    """A phrase's letter decides its label, so the band changes where the annotator says."""
    pitches, sixteenths = np.loadtxt(folder / "melody.txt", int).T
    ends_q = np.cumsum(sixteenths) / 4
    phrases = [
        (letter, int(n))
        for letter, n in re.findall(r"([A-Za-z])(\d+)", (folder / "human_label1.txt").read_text())
    ]
    firsts = np.cumsum([0, *(n for _, n in phrases)]).tolist()
    labels = {"A": "verse", "B": "chorus", "C": "bridge", "i": "intro", "o": "outro"}
    sections = [
        Section(
            labels.get(letter, "verse" if letter.isupper() else "interlude"),
            first,
            n,
            letter * letter.isupper(),
            style,
        )
        for (letter, n), first in zip(phrases, firsts, strict=False)
    ]
    timeline = Timeline(((4, 4),) * firsts[-1], ((0.0, float((folder / "tempo.txt").read_text())),))
    is_sung = (pitches > 0) & (ends_q <= timeline.end_q)
    melody = one_voice((ends_q - sixteenths / 4)[is_sung], ends_q[is_sung], pitches[is_sung])
    return replace(Song(timeline, melody), sections=tuple(sections))


if __name__ == "__main__":
    for name in sys.argv[3:] or ("copies", "sections", "shards"):
        globals()[name](Path(sys.argv[1]), Path(sys.argv[2]))
