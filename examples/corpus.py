"""Two small synthetic corpora, with duplicates planted for the lake to find."""

import csv
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..music.keys import pitch_class
from ..music.midi_writer import midi_bytes
from ..music.piece import DRUM_CHANNEL, SUSTAIN, US_PER_S, Notes, Pedals, Piece, columns, select
from .tunes import TUNES, Tune

TAKES_PER_TUNE, VERSES = 5, 3
CREDIT = "Synthetic performances of public-domain tunes, made by notelake"
# Left-hand figures, as places in a chord: root, third, fifth, octave and tenth.
FIGURES = (
    (0, 2, 1, 2),
    (0, 2, 3, 2),
    (0, 1, 2, 3, 2, 1),
    (0, 2, 4, 2, 3, 2),
    (0, 3, 2, 1),
    (0, 4, 2),
)


def perform(tune: Tune, seed: int, figure: tuple[int, ...]) -> Piece:
    """A take with its own key, tempo, rubato, dynamics and pedalling."""
    chance = np.random.default_rng(seed)
    chords, bar = tune.chords.split() * VERSES, tune.beats_per_bar
    verse_beats = bar * len(chords) // VERSES
    rows = [
        (verse * verse_beats + beat, length, pitch, 78)
        for verse in range(VERSES)
        for beat, length, pitch in tune.notes()
    ]
    for number, chord in enumerate(chords):
        third = 3 if chord.endswith("m") else 4
        tones = 36 + pitch_class(chord) + np.array([0, third, 7, 12, 12 + third])
        steps = np.resize(figure, 2 * bar)
        rows += [(number * bar + i / 2, 0.5, tones[step], 52) for i, step in enumerate(steps)]
    beat, length, pitch, loudness = np.array(rows).T

    beat_s = 60 / tune.beats_per_minute * chance.uniform(0.88, 1.12)
    clock = np.cumsum(beat_s * (1 + chance.normal(0, 0.05, len(chords) * bar + 2)))

    def at_us(beats: np.ndarray) -> np.ndarray:
        return np.interp(beats, np.arange(len(clock)), clock) * US_PER_S

    onset_us = at_us(beat) + chance.normal(0, 6000, len(beat))
    duration_us = (at_us(beat + length) - at_us(beat)) * chance.uniform(0.7, 0.9, len(beat))
    velocity = loudness + 8 * np.sin(beat * np.pi / (2 * bar)) + chance.normal(0, 4, len(beat))
    notes = columns(
        Notes, onset_us, duration_us, pitch + chance.integers(-3, 4), velocity, 0 * beat
    )
    changes = (bar * np.arange(len(chords))[:, None] + [0.2, bar - 0.05]).ravel()
    values = np.resize([127, 0], len(changes))
    pedals = columns(Pedals, at_us(changes), [SUSTAIN] * len(changes), values, 0 * values)
    return Piece(select(notes, np.argsort(notes.onset_us, kind="stable")), pedals)


def altered(piece: Piece, semitones: int = 0, speed: float = 1.0) -> Piece:
    onset_us, duration_us, pitch, *rest = piece.notes
    is_pitched = piece.tracks.channel[piece.notes.track] != DRUM_CHANNEL
    pitch = np.clip(pitch + semitones * is_pitched, 0, 127)
    notes = columns(Notes, onset_us / speed, duration_us / speed, pitch, *rest)
    pedals = columns(Pedals, piece.pedals.time_us / speed, *piece.pedals[1:])
    return Piece(notes, pedals, piece.tracks, words=piece.words)


def excerpt(piece: Piece, start_s: float, seconds: float) -> Piece:
    start_us, stop_us = round(start_s * US_PER_S), round((start_s + seconds) * US_PER_S)
    onset_us, time_us = piece.notes.onset_us, piece.pedals.time_us
    notes = select(piece.notes, (start_us <= onset_us) & (onset_us < stop_us))
    pedals = select(piece.pedals, (start_us <= time_us) & (time_us < stop_us))
    return replace(
        altered(piece),
        notes=notes._replace(onset_us=notes.onset_us - start_us),
        pedals=pedals._replace(time_us=pedals.time_us - start_us),
    )


def write_examples(folder: Path) -> list[Path]:
    """`synthetic_tunes` is open. `synthetic_scrape` is for research, and repeats some of it."""
    tunes, scrape = folder / "synthetic_tunes", folder / "synthetic_scrape"
    takes = {
        (tune, take): perform(tune, 100 * number + take, FIGURES[number % len(FIGURES)])
        for number, tune in enumerate(TUNES)
        for take in range(TAKES_PER_TUNE)
    }
    files = {
        f"{tune.title} {take + 1}.mid": (tune, midi_bytes(p)) for (tune, take), p in takes.items()
    }
    _write(tunes, files, "CC0-1.0", "cleared")
    planted = {
        "exact copy.mid": midi_bytes(takes[TUNES[0], 0]),
        "transposed and faster.mid": midi_bytes(altered(takes[TUNES[3], 0], 5, 1.1)),
        "excerpt.mid": midi_bytes(excerpt(takes[TUNES[4], 0], 2, 12)),
        "another performance.mid": midi_bytes(perform(TUNES[6], 9999, FIGURES[0])),
        "failed download.mid": b"<html>404 Not Found</html>",
    }
    _write(
        scrape, {name: (None, data) for name, data in planted.items()}, "CC-BY-NC-4.0", "uncleared"
    )
    return [tunes, scrape]


def _write(
    folder: Path, files: Mapping[str, tuple[Tune | None, bytes]], license: str, rights: str
) -> None:
    """The table gives no work ids, so the families come from the notes alone."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "metadata.csv", "w", encoding="utf-8", newline="") as table:
        rows = csv.writer(table)
        rows.writerow(["path", "title", "composer", "license", "rights", "credit", "synthetic"])
        for name, (tune, data) in files.items():
            (folder / name).write_bytes(data)
            about = [tune.title, tune.composer] if tune else ["", ""]
            rows.writerow([name, *about, license, rights, CREDIT, "yes"])
