"""The singing and the tunes that the vocal analysers are fitted on. Half of PJS is held out."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from listener_sets import is_in
from song_sets import english_songs, lead_sheets, mandarin_songs, pop_songs

from notelake.features.audio.spectra import RATE
from notelake.inference.song.singer.register import choose_register
from notelake.inference.song.singer.sing import sing
from notelake.music.accents import coherence
from notelake.music.audio import SAMPLE_RATE, mono, read_audio, resample
from notelake.music.melody_track import melody_of
from notelake.music.midi_reader import read_midi
from notelake.music.musicxml_reader import read_musicxml
from notelake.music.piece import US_PER_S
from notelake.music.song import Melody, Song
from notelake.music.timeline import Timeline
from notelake.support.errors import NotelakeError
from notelake.training.listener.scores import from_multitrack
from notelake.training.vocal_rhythm import Tune
from notelake.training.vocal_syllables import Singing

FEWEST_NOTES, SUNG_SYLLABLES = 40, 60
LEAST_COHERENCE = 0.4  # some tracks were played in too loosely to learn from
USUAL_NOTE_S = 0.42  # most lead sheets give no tempo


def pjs_names(corpora, part) -> list[str]:
    """Of the part "tuning" or "held-out"."""
    names = sorted(path.stem for path in Path(corpora).glob("pjs/audio/*.flac"))
    return [name for name in names if zlib.crc32(name.encode()) % 2 == (part == "held-out")]


def pjs_singing(corpora) -> Iterator[Singing]:
    """Japanese gives a final N a note of its own, and English does not."""
    for name in pjs_names(corpora, "tuning"):
        starts, _, phones = np.loadtxt(Path(corpora, "pjs", "lab", f"{name}.lab"), str).T
        starts_s = starts.astype(float) / 1e7
        audio = mono(read_audio(Path(corpora, "pjs", "audio", f"{name}.flac"), RATE))
        yield Singing(audio, starts_s[np.isin(phones, list("aiueo"))], starts_s[phones == "N"])


def synthetic_singing(corpora, rng) -> Iterator[Singing]:
    """Our own singer, in the first lines of each song, at any pace."""
    for song in (*english_songs(corpora, "tuning"), *mandarin_songs(corpora, "tuning")):
        syllables = song.syllables[:SUNG_SYLLABLES]
        n_notes = syllables[-1].first_note + syllables[-1].n_notes
        start_q, end_q, pitch = (column[:n_notes] for column in song.melody)
        tempo = 60 * np.median(np.diff(start_q)) / np.exp(rng.uniform(np.log(0.18), np.log(0.5)))
        meters = song.timeline.meters[: song.timeline.bar_at(end_q[-1]) + 1]
        melody = Melody(start_q, end_q, pitch + rng.integers(-4, 5))
        song = Song(Timeline(meters, ((0.0, tempo),)), melody, syllables=syllables)
        with suppress(NotelakeError):
            audio = sing(song, choose_register(song, rng.choice(["female", "male"])))
            starts_s = song.timeline.seconds(start_q)
            firsts = [syllable.first_note for syllable in syllables]
            yield Singing(
                resample(audio, SAMPLE_RATE, RATE), starts_s[firsts], np.delete(starts_s, firsts)
            )


def band_tunes(corpora, part) -> Iterator[Tune]:
    for pattern in ("lakh_clean/clean_midi/*/*.mid", "karaoke/*/**/*.mid"):
        for path in sorted(Path(corpora).glob(pattern)):
            with suppress(NotelakeError):
                if is_in(path.stem.split(".")[0].lower(), part):
                    yield from _band_tune(read_midi(path))


def pop_tunes(corpora, part) -> Iterator[Tune]:
    return (_tune(song) for song in pop_songs(corpora, "tuning") if is_in(song.title, part))


def sheet_tunes(corpora, part) -> Iterator[Tune]:
    for path in lead_sheets(corpora, "tuning"):
        with suppress(NotelakeError):
            if is_in(path.stem, part) and len((song := read_musicxml(path)).melody.pitch) > 20:
                timeline = replace(song.timeline, tempos=((0.0, 120.0),))
                tune = _tune(replace(song, timeline=timeline))
                beats_per_note = np.minimum(np.diff(tune.notes[:, 0]), 2).mean()
                bpm = np.clip(60 * beats_per_note / USUAL_NOTE_S, 70, 160)
                yield tune._replace(bpm=bpm, is_plain=True)


def _band_tune(piece) -> Iterator[Tune]:
    if score := from_multitrack(piece):
        notes, beats_s = melody_of(piece).notes, np.append(0, np.cumsum(score.beat_lengths_s))
        edges_s = np.column_stack([notes.onset_us, notes.onset_us + notes.duration_us]) / US_PER_S
        edges = np.interp(edges_s, beats_s, np.arange(len(beats_s)))
        bpm = 60 / np.median(score.beat_lengths_s)
        is_in_time = max(coherence(edges[:, 0], n) for n in (2, 3, 4, 6)) > LEAST_COHERENCE
        if len(edges) >= FEWEST_NOTES and is_in_time and 50 < bpm < 210:
            yield Tune(np.column_stack([edges, notes.pitch]), score.bar_starts.astype(int), bpm)


def _tune(song: Song) -> Tune:
    beats_q = np.append(song.timeline.beats_q, song.timeline.end_q)
    start, end, bars = (
        np.interp(at_q, beats_q, np.arange(len(beats_q)))
        for at_q in (song.melody.start_q, song.melody.end_q, song.timeline.bar_starts_q)
    )
    bpm = 60 / np.median(np.diff(song.timeline.seconds(beats_q)))
    return Tune(np.column_stack([start, end, song.melody.pitch]), bars.round().astype(int), bpm)


TUNES = {"Lakh": (band_tunes, 0.5), "POP909": (pop_tunes, 0.3), "OpenEWLD": (sheet_tunes, 0.2)}
