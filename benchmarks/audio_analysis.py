"""Beats, downbeats, chords and keys from audio, beside librosa and plain chroma templates.

Usage: python benchmarks/audio_analysis.py CORPORA SOUNDFONT [--tuning]

Scores are rendered by the fluidsynth program; give it another SoundFont than the listener was fitted
on. No song here was used in fitting. The decoders' constants were chosen on those that --tuning shows.
"""

import sys
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import librosa
import mir_eval
import numpy as np
from listener_sets import SOURCES

from notelake.features.audio.beats import beats_in
from notelake.features.audio.chords import CHORDS, TimedChord, chords_in
from notelake.features.audio.hearing import hear
from notelake.features.audio.key import KEYS, key_in
from notelake.features.paths import runs, steadiest_path
from notelake.inference.measures.chords import chroma_f1
from notelake.inference.measures.key import match_keys
from notelake.inference.measures.rhythm import beat_f1
from notelake.music.audio import mono, read_audio, resample
from notelake.music.chords import harte
from notelake.music.keys import Key
from notelake.training.listener.soundfont import SYNTH_RATE, synthesized
from notelake.training.listener.takes import arranged, take_of

RATE = 22_050  # librosa's own
SONGS_PER_SOURCE, LONGEST_S = 30, 60
STEMS = ("vocals", "drums", "bass", "other")
# Krumhansl and Kessler's ratings of each pitch class, in major and in minor.
KEY_PROFILES = (
    (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88),
    (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17),
)


@dataclass(frozen=True)
class Labels:
    beats_s: np.ndarray
    downbeats_s: np.ndarray
    chords: tuple[TimedChord, ...] = ()
    key: Key | None = None


def medleydb(corpora, stems=STEMS):
    for path in sorted(Path(corpora).glob("medleydb-musicdelta/*/beats.txt")):
        parts = [mono(read_audio(path.with_name(f"{stem}.flac"), RATE)) for stem in stems]
        times_s, places = np.loadtxt(path).T
        yield np.sum(parts, axis=0), Labels(times_s, times_s[places == 1])


def rendered(corpora, source, part, soundfont):
    """The first minute of each song. Lead sheets get a random tempo and accompaniment."""
    scores = list(SOURCES[source][0](corpora, part))
    for number in np.random.default_rng(0).permutation(len(scores))[:SONGS_PER_SOURCE]:
        score, rng = scores[number], np.random.default_rng(number)
        if source == "OpenEWLD":
            beat_s = 60 / rng.uniform(*(50, 110) if score.is_compound else (70, 170))
            lengths_s = np.full(len(score.beat_lengths_s), beat_s)
            score = arranged(replace(score, beat_lengths_s=lengths_s), rng)
        take = take_of(score, 0, min(LONGEST_S, score.beat_lengths_s.sum()))
        audio = synthesized(take.notes, take.programs, take.seconds, soundfont, is_dry=False)
        edges_s = np.minimum([*(at_s for at_s, _ in take.chords), np.inf], take.seconds).tolist()
        chords = [TimedChord(*edges_s[i : i + 2], each) for i, (_, each) in enumerate(take.chords)]
        chords = tuple(span for span in chords if span.end_s > span.start_s)
        labels = Labels(take.beats_s, take.beats_s[take.is_downbeat], chords, take.key)
        yield resample(audio, SYNTH_RATE, RATE), labels


def ours(audio):
    return read_from(hear(audio, RATE))


def read_from(hearing):
    beats = beats_in(hearing)
    return Labels(beats.times_s, beats.downbeats_s, tuple(chords_in(hearing)), key_in(hearing))


def librosa_beats(audio):
    return librosa.beat.beat_track(y=audio, sr=RATE, units="time", trim=False)[1]


def baseline(audio):
    """librosa's beats and chroma; smoothed triad templates; bars of four where chroma changes most."""
    beats_s, hop = librosa_beats(audio), 2048
    chroma = librosa.feature.chroma_cqt(y=audio, sr=RATE, hop_length=hop, norm=2).T
    triads = np.array([np.isin(range(12), list(chord.pitch_classes)) for chord in CHORDS[:24]])
    path = steadiest_path(chroma @ triads.T / 3**0.5, np.full(len(chroma), 0.4))
    chords = [TimedChord(a * hop / RATE, b * hop / RATE, CHORDS[i]) for a, b, i in runs(path)]
    by_beat = librosa.util.sync(chroma.T, (beats_s * RATE / hop).round().astype(int).tolist())
    changes = np.linalg.norm(np.diff(by_beat), axis=0)
    phase = np.argmax([changes[first::4].sum() for first in range(4)])
    profiles = [np.roll(KEY_PROFILES[key.is_minor], key.tonic) for key in KEYS]
    key = KEYS[np.corrcoef(chroma.sum(axis=0), profiles)[0, 1:].argmax()]
    return Labels(beats_s, beats_s[phase::4], tuple(chords), key)


def scores_of(truth, heard):
    scores = {
        "beat F1": beat_f1(truth.beats_s, heard.beats_s),
        "downbeat F1": beat_f1(truth.downbeats_s, heard.downbeats_s),
    }
    if truth.chords:
        labs = [
            (np.array([(s.start_s, s.end_s) for s in spans]), [harte(s.chord) for s in spans])
            for spans in (truth.chords, heard.chords)
        ]
        scores["Chord F1"] = chroma_f1(truth.chords, heard.chords)
        scores["major/minor"] = mir_eval.chord.evaluate(*labs[0], *labs[1])["majmin"]
    if truth.key:
        match = match_keys(truth.key, heard.key)
        scores |= {"key": match.is_exact, "key, weighted": match.weighted}
    return scores


def compare(name, recordings):
    recordings = list(recordings)
    for system in (ours, baseline):
        scores = defaultdict(list)
        for audio, truth in recordings:
            for measure, score in scores_of(truth, system(audio)).items():
                scores[measure].append(score)
        means = (f"{each} {np.mean(found):.3f} ({len(found)})" for each, found in scores.items())
        print(f"{name}, {system.__name__}:", ", ".join(means), flush=True)


def compare_speed(audios):
    for system in (ours, baseline, librosa_beats):
        system(audios[0])  # compiles
        started = time.process_time()
        for audio in audios:
            system(audio)
        speed = sum(map(len, audios)) / RATE / (time.process_time() - started)
        print(f"{system.__name__}: {speed:.0f} times real time, by CPU time")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    corpora, soundfont = (Path(argument).resolve() for argument in sys.argv[1:3])
    is_tuning = "--tuning" in sys.argv
    if not is_tuning:
        compare("MedleyDB mixes", medleydb(corpora))
        compare("MedleyDB without drums", medleydb(corpora, ("vocals", "bass", "other")))
        compare("MedleyDB vocals alone", medleydb(corpora, ("vocals",)))
        compare_speed([audio for audio, _ in medleydb(corpora)])
    for source in SOURCES:
        part = "checking" if is_tuning else "testing"
        compare(f"Rendered {source}", rendered(corpora, source, part, soundfont))
