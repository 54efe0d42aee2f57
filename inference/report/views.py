"""What the page loads when a sample is opened: a script that holds its picture, and its sound.

The files are named by a digest of what they are made from, so none is ever made twice.
"""

import base64
import hashlib
import json
import re
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ...music.audio import SAMPLE_RATE, mono, read_audio
from ...music.chord_files import parse_chart
from ...music.chords import symbol
from ...music.midi_reader import read_midi
from ...music.piece import (
    DRUM_CHANNEL,
    PEDAL_DOWN,
    SOFT,
    SOSTENUTO,
    SUSTAIN,
    US_PER_S,
    Piece,
    select,
)
from ...support.provenance import digest
from ...support.store import write_file
from ...support.tables import from_cell, read_rows
from ...support.text import decode
from ..batch.cuts import excerpt
from ..batch.folder import Batch, Sample
from ..piano_sound import piano_audio
from .sounds import MP3_DELAY_SAMPLES, mp3_bytes

ASSETS = "report"
VERSION = 1  # of the views and of the piano's sound. A new one has every view made again.
MAX_PROMPT_S, MAX_PIANO_S = 20, 900
PIANO_RATE, PIANO_KBPS = 22_050, 48
SONG_RATE, STEM_KBPS = 32_000, {"song": 80, "vocal": 48, "backing": 64}
N_WAVE_POINTS = 1200
PEDALS = {"sustain": SUSTAIN, "sostenuto": SOSTENUTO, "soft": SOFT}
SONG_TEXTS = ("plan.csv", "chords.lab", "lyrics.lrc", "melody.mid")
TIMED_LINE = re.compile(r"^\[(\d+):(\d+(?:\.\d+)?)\](.*?)\r?$", re.M)

View = dict[str, Any]
Span = tuple[float, float, str]


def write_view(batch: Batch, sample: Sample) -> str:
    """Gives the name that all its files begin with."""
    if sample.song:
        folder = batch.path / sample.song
        stems = ["song", *(s for s in ("vocal", "backing") if (folder / f"{s}.wav").exists())]
        texts = [folder / name for name in SONG_TEXTS if (folder / name).exists()]
        sources = [*(folder / f"{stem}.wav" for stem in stems), *texts]
    else:
        stems = ["piano"]
        sources = [batch.path / p for p in (sample.midi, sample.plan, sample.similarity) if p]
    name = digest(VERSION, sample.join_s, sample.bar_lines_s, list(map(_sha256, sources)))
    files = {stem: batch.path / ASSETS / f"{name}.{stem}.mp3" for stem in stems}
    script = batch.path / ASSETS / f"{name}.js"
    if not all(path.exists() for path in (script, *files.values())):
        view = (
            _song_view(batch, sample, files) if sample.song else _piano_view(batch, sample, files)
        )
        view["stems"] = stems
        content = json.dumps(view, separators=(",", ":"))
        write_file(script, f'viewLoaded("{name}",{content})\n'.encode())
    return name


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _piano_view(batch: Batch, sample: Sample, files: dict[str, Path]) -> View:
    path = batch.path / str(sample.midi)
    piece = read_midi(path)
    start_s = max((sample.join_s or 0) - MAX_PROMPT_S, 0)
    heard = excerpt(piece, start_s, start_s + MAX_PIANO_S)
    audio = piano_audio(heard)
    write_file(files["piano"], mp3_bytes(audio, PIANO_RATE, PIANO_KBPS))
    similarity = batch.similarity(sample)
    return {
        "start": start_s,
        "end": start_s + len(audio) / SAMPLE_RATE,
        "delay": MP3_DELAY_SAMPLES / PIANO_RATE,
        "notes": _notes(heard, start_s),
        "pedals": {name: _presses(piece, controller) for name, controller in PEDALS.items()},
        "bars": np.round(sample.bar_lines_s, 3).tolist(),
        "similarity": None if similarity is None else _packed(similarity),
        "midi": base64.b64encode(path.read_bytes()).decode(),
        **(_planned(batch.path / sample.plan, sample.bar_lines_s) if sample.plan else {}),
    }


def _notes(piece: Piece, start_s: float) -> list[list[float]]:
    notes = select(piece.notes, piece.tracks.channel[piece.notes.track] != DRUM_CHANNEL)
    times = (notes.onset_us / US_PER_S + start_s, notes.duration_us / US_PER_S)
    return [column.tolist() for column in (*np.round(times, 3), notes.pitch, notes.velocity)]


def _presses(piece: Piece, controller: int) -> list[list[float]]:
    own = select(piece.pedals, piece.pedals.controller == controller)
    changes = np.diff(own.value >= PEDAL_DOWN, prepend=False, append=False)
    time_s = np.append(own.time_us, max(own.time_us.max(initial=0), piece.seconds * US_PER_S))
    return np.round(time_s[changes] / US_PER_S, 3).reshape(-1, 2).tolist()


def _packed(shares: np.ndarray) -> str:
    return base64.b64encode(np.rint(255 * shares).astype(np.uint8).tobytes()).decode()


def _rows(path: Path, key_column: str) -> list[dict[str, str]]:
    rows = read_rows(path.read_bytes(), str(path), [key_column]) if path.exists() else []
    return [{column: from_cell(cell) for column, cell in row.cells.items()} for row in rows]


def _planned(path: Path, bar_lines_s: list[float]) -> View:
    sections, chords, motifs = [], [], []
    for bar, (start_s, end_s) in zip(_rows(path, "bar"), pairwise(bar_lines_s), strict=False):
        middle_s = (start_s + end_s) / 2
        halves = [(start_s, middle_s, bar.get("chord_1")), (middle_s, end_s, bar.get("chord_2"))]
        chords += _joined(halves)
        sections.append((start_s, end_s, ", ".join(filter(None, map(bar.get, ("role", "key"))))))
        if "of_bar" in bar:
            sign = "=" if bar.get("relation") == "repeat" else "≈"
            motifs.append((start_s, end_s, f"{sign} {bar['of_bar']}"))
    return {"sections": _joined(sections), "chords": chords, "motifs": motifs}


def _joined(spans: list[tuple[float, float, str | None]]) -> list[Span]:
    runs = ((text, list(run)) for text, run in groupby(spans, lambda span: span[2]))
    return [(run[0][0], run[-1][1], text) for text, run in runs if text]


def _song_view(batch: Batch, sample: Sample, files: dict[str, Path]) -> View:
    folder, waves, end_s = batch.path / str(sample.song), {}, 0.0
    for stem, path in files.items():
        audio = read_audio(folder / f"{stem}.wav", n_channels=1 if stem == "vocal" else 2)
        write_file(path, mp3_bytes(audio, SONG_RATE, STEM_KBPS[stem]))
        end_s = end_s or len(audio) / SAMPLE_RATE
        levels = np.sqrt([np.square(part).mean() for part in _cut(mono(audio), end_s)])
        waves[stem] = _packed(levels / max(levels.max(), 1e-6))
    chords, melody = folder / "chords.lab", folder / "melody.mid"
    timed = parse_chart(decode(chords.read_bytes()), str(chords)).timed if chords.exists() else []
    return {
        "start": 0,
        "end": end_s,
        "delay": MP3_DELAY_SAMPLES / SONG_RATE,
        "waves": waves,
        "notes": _notes(read_midi(melody), 0) if melody.exists() else None,
        "sections": [
            (float(row["start_s"]), float(row["end_s"]), row["section"])
            for row in _rows(folder / "plan.csv", "section")
            if {"start_s", "end_s", "section"} <= row.keys()
        ],
        "chords": [(start_s, stop_s, symbol(chord)) for start_s, stop_s, chord in timed],
        "lyrics": _lyrics(folder / "lyrics.lrc", end_s),
    }


def _cut(audio: np.ndarray, seconds: float) -> list[np.ndarray]:
    size = max(round(seconds * SAMPLE_RATE), N_WAVE_POINTS)
    return np.array_split(np.pad(audio[:size], (0, max(size - len(audio), 0))), N_WAVE_POINTS)


def _lyrics(path: Path, end_s: float) -> list[Span]:
    lines = TIMED_LINE.findall(decode(path.read_bytes())) if path.exists() else []
    starts_s = [60 * int(minutes) + float(seconds) for minutes, seconds, _ in lines]
    spans = zip(pairwise([*starts_s, end_s]), lines, strict=True)
    return [(*span, text) for span, (_, _, text) in spans if text]
