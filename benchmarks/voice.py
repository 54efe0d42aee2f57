"""A voice trained on PJS, measured on the songs that its split holds out.

python benchmarks/voice.py CORPORA WORK [--steps N] [--part test] [--whisper real trained bank]
"""

import argparse
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from notelake.catalog.lake import open_lake
from notelake.catalog.splits import split
from notelake.features.shard_writer import write_shards
from notelake.features.voice.distortion import distortion_db
from notelake.features.voice.phonemes import NUMBERS, SILENCE, symbol
from notelake.features.voice.stored import open_voice_shards, read_take
from notelake.features.voice.vocoder import analyse, synthesize
from notelake.inference.measures.intonation import TOLERANCE_CENTS, note_errors_cents
from notelake.inference.measures.readings import japanese_phonemes, without_length
from notelake.inference.measures.words import edit_distance, transcribe
from notelake.inference.song.singer.register import Register
from notelake.inference.song.singer.sing import sing
from notelake.inference.song.singer.trained import trained_voices
from notelake.inference.song.singer.trained_singing import TrainedPerformer, frames_of
from notelake.ingest.run import ingest
from notelake.music.audio import SAMPLE_RATE, mono, read_audio, resample
from notelake.music.label_files import parse_phonemes
from notelake.music.midi_reader import read_midi
from notelake.music.piece import US_PER_S
from notelake.music.score_reader import read_score
from notelake.music.song import Song
from notelake.training.run import train
from notelake.training.voice_crops import Crops

PJS_RATE = 24_000
HELD_OUT = """
    SELECT DISTINCT title FROM files JOIN splits USING (piece_id) SEMI JOIN phonemes USING (piece_id)
    WHERE part = '{}' ORDER BY title
"""


def score_of(pjs, name) -> Song:
    path = pjs / "musicxml" / f"{name}.musicxml"
    return read_score(path.read_bytes(), path.name, None, True)[0]


def recording_of(pjs, name, song) -> np.ndarray:
    """On the score's clock. The recording has that of the MIDI file, which may count in."""
    first_s = read_midi(pjs / "midi" / f"{name}.mid").notes.onset_us[0] / US_PER_S
    late = round((first_s - song.timeline.seconds(song.melody.start_q[0])) * SAMPLE_RATE)
    audio = mono(read_audio(pjs / "audio" / f"{name}.flac"))
    return np.pad(audio[max(late, 0) :], (max(-late, 0), 0))


def labelled_phonemes(pjs, name) -> list[str]:
    labels = parse_phonemes((pjs / "lab" / f"{name}.lab").read_text())
    symbols = (symbol(label.text, "ja") for label in labels)
    return without_length(name.removeprefix("ja/") for name in symbols if name != SILENCE)


def measure_distortion(work, run, part) -> None:
    """With the labelled durations, so that frames correspond. Sound is analysed as the recording was."""
    shards, (voice,) = open_voice_shards(work / "shards"), trained_voices(run)
    performer, random = TrainedPerformer(voice), np.random.default_rng(0)
    means_db = Crops(shards, "train", {voice.singer: 0}).phoneme_means_db[0].astype(np.float32)
    found = defaultdict(list)
    for row in shards.rows_of(part).tolist():
        take = read_take(shards, row)
        sung, inside = take.sung, slice(*take.sung.edges[[1, -2]])
        envelope_db, periodicity, residual = performer.predict(sung)
        symbols = np.array([NUMBERS[name] for name in sung.phonemes])[sung.frame_phonemes]
        for system, made_db in (("trained", envelope_db), ("phoneme means", means_db[symbols])):
            frames = frames_of(sung.line + residual, made_db, periodicity)
            audio = resample(synthesize(frames, random), SAMPLE_RATE, PJS_RATE)
            heard_db = analyse(audio, PJS_RATE, frames.pitch_hz).envelope_db
            for stage, own_db in (("features", made_db), ("sound", heard_db)):
                found[f"{system}, {stage}"].append(distortion_db(take.envelope_db, own_db)[inside])
    for name, parts in found.items():
        print(f"Distortion, {name}: {np.concatenate(parts).mean():.2f} dB")
    pairs = zip(found["trained, sound"], found["phoneme means, sound"], strict=True)
    n_better = sum(ours.mean() < theirs.mean() for ours, theirs in pairs)
    print(f"  Below the means in {n_better} of {len(found['trained, sound'])} phrases")


def measure_songs(pjs, names, run, heard_systems) -> None:
    """From the MusicXML scores alone."""
    cents, errors, cpu_s = defaultdict(list), defaultdict(list), defaultdict(float)
    registers, sung_s = {"trained": Register(run, 0), "bank": Register("male", 0)}, 0.0
    for register in registers.values():
        sing(replace(score_of(pjs, names[0]), syllables=()), register)  # imports and caches
    for name in names:
        song, reference = score_of(pjs, name), labelled_phonemes(pjs, name)
        vocals = {"real": recording_of(pjs, name, song)}
        for system, register in registers.items():
            started = time.process_time()
            vocals[system] = sing(song, register)
            cpu_s[system] += time.process_time() - started
        sung_s += np.diff(song.timeline.seconds(np.array(song.melody[:2])), axis=0).sum()
        for system, vocal in vocals.items():
            own = note_errors_cents(song, vocal, SAMPLE_RATE)
            # The singer may have taken another octave.
            cents[system].append(own - 1200 * round(np.nanmedian(own) / 1200) * (system == "real"))
            if system in heard_systems:
                heard = transcribe(vocal, SAMPLE_RATE, "ja")
                errors[system].append(
                    (edit_distance(reference, japanese_phonemes(heard)), len(reference))
                )
                print(f"  {name} {system:8}{errors[system][-1]} {heard}", flush=True)
    for system, parts in cents.items():
        off = np.abs(np.concatenate(parts))
        print(
            f"{system}: {np.mean(off <= TOLERANCE_CENTS):.3f} of {len(off)} notes within 50 cents"
        )
        if errors[system]:
            n_errors, n_phonemes = np.sum(errors[system], 0)
            print(f"  Phoneme error rate {n_errors / n_phonemes:.3f} of {n_phonemes}")
        if cpu_s[system]:
            print(f"  {sung_s / cpu_s[system]:.0f} s of notes in a CPU second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--run", help="Measure this run, trained on WORK/shards, and train none.")
    parser.add_argument("--part", choices=["validation", "test"], default="test")
    parser.add_argument("--whisper", nargs="*", default=["real", "trained", "bank"])
    asked = parser.parse_args()
    pjs, work = asked.corpora / "pjs", asked.work
    torch.set_num_threads(1)
    if not (work / "shards" / "manifest.json").exists():
        ingest(work / "lake", pjs)
        split(work / "lake", ratios=(80, 10, 10))
        write_shards(work / "lake", out=work / "shards", kind="voice")
    run = asked.run or train(work / "shards", "voice-small", work / "run", asked.steps).location
    names = open_lake(work / "lake").sql(HELD_OUT.format(asked.part))[0].to_pylist()
    print(f"{len(names)} songs of the {asked.part} part")
    measure_distortion(work, run, asked.part)
    measure_songs(pjs, names, run, asked.whisper)


if __name__ == "__main__":
    main()
