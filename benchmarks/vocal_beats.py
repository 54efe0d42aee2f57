"""Beats, notes and pitch of solo singing, against labels and beside other trackers.

Usage: python benchmarks/vocal_beats.py CORPORA

Each take gets up to 3 s of silence before it. Beats are scored as mir_eval does: within 70 ms, and
from the recording's fifth second on. It takes about four minutes of one core.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import librosa
import mir_eval
import numpy as np
from swift_f0 import SwiftF0, segment_notes
from vocal_sets import pjs_names

from notelake.features.audio.beats import track_beats
from notelake.features.audio.pitch import track_pitch
from notelake.features.audio.spectra import RATE, spectra_of
from notelake.features.audio.vocal_beats import beats_of
from notelake.features.audio.vocal_notes import find_notes, voice_in
from notelake.music.audio import mono, read_audio
from notelake.music.midi_reader import read_midi
from notelake.music.piece import US_PER_S

LONGEST_SILENCE_S = 3
DRIFT, DRIFT_CYCLE_S = 0.06, 20  # how far the tempo of a drifting take strays, and how slowly
VOWEL_REACH_S = 0.1
SUNG_AN_OCTAVE_UP = "pjs012"


class Take(NamedTuple):
    audio: np.ndarray
    beats_s: np.ndarray
    is_downbeat: np.ndarray


def pjs_takes(corpora, part) -> Iterator[Take]:
    """Each song has one tempo and one meter, and its audio starts with its MIDI file."""
    for name in pjs_names(corpora, part):
        audio = mono(read_audio(corpora / "pjs" / "audio" / f"{name}.flac", RATE))
        piece = read_midi(corpora / "pjs" / "midi" / f"{name}.mid")
        (us_per_quarter,), (_, (above,), (below,)) = piece.tempos.us_per_quarter, piece.meters
        beats_s = np.arange(0, len(audio) / RATE, us_per_quarter / US_PER_S)
        yield Take(audio, beats_s, np.arange(len(beats_s)) % (4 * int(above) / below) == 0)


def medleydb_folders(corpora) -> list[Path]:
    return sorted(path.parent for path in corpora.glob("medleydb-musicdelta/*/vocals.flac"))


def medleydb_takes(corpora) -> Iterator[Take]:
    for folder in medleydb_folders(corpora):
        beats_s, places = np.loadtxt(folder / "beats.txt").T
        yield Take(mono(read_audio(folder / "vocals.flac", RATE)), beats_s, places == 1)


def drifting(take: Take, rng) -> Take:
    """As a tape whose speed wanders."""
    times_s = np.arange(len(take.audio)) / RATE
    cycles = times_s / DRIFT_CYCLE_S + rng.random()
    new_s = np.cumsum(1 + DRIFT * np.sin(2 * np.pi * cycles)) / RATE
    audio = np.interp(np.arange(0, new_s[-1], 1 / RATE), new_s, take.audio).astype(np.float32)
    return Take(audio, np.interp(take.beats_s, times_s, new_s), take.is_downbeat)


def beat_f1(true_s, found_s) -> float:
    return mir_eval.beat.f_measure(*map(mir_eval.beat.trim_beats, (true_s, found_s)))


def measure_beats(title, takes, rng) -> None:
    scores, cpu_s, audio_s = defaultdict(list), 0.0, 0.0
    for take in takes:
        silence = rng.integers(LONGEST_SILENCE_S * RATE)
        audio, bpm = np.pad(take.audio, (silence, 0)), round(60 / np.diff(take.beats_s).mean())
        pitch, started = track_pitch(audio, RATE), time.process_time()
        voice = voice_in(spectra_of(audio, RATE), pitch)
        ours = {"vocal tracker": beats_of(voice)}
        cpu_s, audio_s = cpu_s + time.process_time() - started, audio_s + len(audio) / RATE
        ours |= {"with bpm": beats_of(voice, bpm), "mix tracker": track_beats(audio, RATE)}
        for name, beats in ours.items():
            scores[name].append(beat_f1(take.beats_s, beats.times_s - silence / RATE))
            scores[f"{name}, downbeats"].append(
                beat_f1(take.beats_s[take.is_downbeat], beats.downbeats_s - silence / RATE)
            )
        for name, hint in (("librosa", None), ("librosa with bpm", bpm)):
            found_s = librosa.beat.beat_track(
                y=audio, sr=RATE, hop_length=256, bpm=hint, trim=False, units="time"
            )[1]
            scores[name].append(beat_f1(take.beats_s, found_s - silence / RATE))
    report(f"Beat F1, {title} ({120 * cpu_s / audio_s:.2f} CPU s for two minutes)", scores)


def pjs_notes(corpora, name) -> dict[str, np.ndarray]:
    """As written, and moved to the labelled vowels, which the singer tends to begin early."""
    notes = read_midi(corpora / "pjs" / "midi" / f"{name}.mid").notes
    starts, _, phones = np.loadtxt(corpora / "pjs" / "lab" / f"{name}.lab", str).T
    vowels_s = starts[np.isin(phones, list("aiueoN"))].astype(float) / 1e7
    start_s, length_s = notes.onset_us / US_PER_S, notes.duration_us / US_PER_S
    sung_s = vowels_s[np.abs(vowels_s[:, None] - start_s).argmin(axis=0)]
    sung_s = np.where(np.abs(sung_s - start_s) < VOWEL_REACH_S, sung_s, start_s)
    hertz = librosa.midi_to_hz(notes.pitch + 12.0 * (name == SUNG_AN_OCTAVE_UP))
    return {
        "as written": np.column_stack([start_s, hertz, length_s]),
        "at the vowels": np.column_stack([sung_s, hertz, length_s]),
    }


def note_f1(true, start_s, end_s, hertz) -> float:
    """By onset, within 50 ms, and pitch, within 50 cents. `true` is start, hertz and length."""
    spans_s = np.column_stack([true[:, 0], true[:, 0] + true[:, 2]])
    return mir_eval.transcription.precision_recall_f1_overlap(
        spans_s, true[:, 1], np.column_stack([start_s, end_s]), hertz, offset_ratio=None
    )[2]


def measure_notes(title, labelled) -> None:
    scores, detector = defaultdict(list), SwiftF0()
    for path, references in labelled:
        audio = mono(read_audio(path, RATE))
        ours = find_notes(audio, RATE)
        theirs = segment_notes(detector.detect(audio / np.abs(audio).max(), RATE))
        start_s, end_s, hertz = np.array([(n.start, n.end, n.pitch_hz) for n in theirs]).T
        found = {
            "ours": (ours.start_s, ours.end_s, librosa.midi_to_hz(ours.pitch)),
            "swift-f0": (start_s, end_s, hertz),
            "swift-f0 in semitones": (
                start_s,
                end_s,
                440 * 2 ** (np.rint(12 * np.log2(hertz / 440)) / 12),
            ),
        }
        for reference, true in references.items():
            for name, notes in found.items():
                scores[f"{name}, {reference}"].append(note_f1(true, *notes))
    report(f"Note F1, {title}", scores)


def measure_pitch(corpora) -> None:
    scores = defaultdict(list)
    for folder in medleydb_folders(corpora):
        track = track_pitch(read_audio(folder / "vocals.flac", RATE), RATE)
        true_s, true_hz = np.loadtxt(folder / "MELODY1.csv", delimiter=",").T
        found_hz = np.where(track.is_voiced, track.pitch_hz, -track.pitch_hz)
        for name, hertz in (("", found_hz), (", voiced frames only", np.maximum(found_hz, 0))):
            measures = mir_eval.melody.evaluate(true_s, true_hz, track.times_s, hertz)
            scores[f"raw pitch accuracy{name}"].append(measures["Raw Pitch Accuracy"])
    report("Pitch, MedleyDB vocals", scores)


def report(title, scores) -> None:
    print(title)
    for name, each in scores.items():
        listed = " ".join(f"{score:.2f}" for score in each) if 1 < len(each) <= 10 else ""
        print(f"  {name:<40}{np.mean(each):.3f}  n={len(each)}  {listed}", flush=True)


def main(corpora: Path) -> None:
    rng = np.random.default_rng(0)
    measure_beats("MedleyDB vocals", medleydb_takes(corpora), rng)
    for part in ("held-out", "tuning"):
        measure_beats(f"PJS, {part}", pjs_takes(corpora, part), rng)
    takes = (drifting(take, rng) for take in pjs_takes(corpora, "held-out"))
    measure_beats("PJS, held-out, drifting", takes, rng)

    paths = (corpora / "pjs" / "audio" / f"{name}.flac" for name in pjs_names(corpora, "held-out"))
    measure_notes("PJS, held-out", ((path, pjs_notes(corpora, path.stem)) for path in paths))
    clip = corpora / "vocadito" / "vocadito_1"
    labels = {f"A{i}": np.loadtxt(f"{clip}_notesA{i}.csv", delimiter=",") for i in (1, 2)}
    measure_notes("vocadito, by each of its two annotators", [(f"{clip}.flac", labels)])
    measure_pitch(corpora)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]))
