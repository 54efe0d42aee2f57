"""The song's score. It is read once and then recalled, since finding a recording's notes is slow."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...music.audio import read_audio
from ...music.chords import Chord
from ...music.keys import Key
from ...music.score_reader import read_score
from ...music.song import ChordSpan, Melody, Section, Song, Syllable
from ...music.timeline import Timeline
from ...support.progress import progress
from .desk import Desk
from .folder import sha256_of
from .settings import Settings, Source


def given_score(desk: Desk) -> Song:
    settings, source = desk.settings, desk.sources[desk.settings.origin]
    file_name = Path(source.name).name
    inputs = [file_name, sha256_of(source.data), settings.track, settings.keep_bars, settings.bpm]
    if (stored := desk.folder.recall("score", inputs)) is None:
        with progress(f"Reading {file_name}", 1):
            score, notices = _read(source, settings)
        stored = _as_json(score), [notice.replace(source.name, file_name) for notice in notices]
        desk.folder.remember("score", inputs, stored)
    desk.notices += stored[1]
    score = _from_json(stored[0])
    return replace(score, chords=()) if settings.reharmonize else score


def _read(source: Source, settings: Settings) -> tuple[Song, list[str]]:
    if settings.origin == "score":
        return read_score(source.data, source.name, settings.track, settings.keep_bars)
    from .from_vocal import song_of_vocal

    audio = read_audio(source.data, name=source.name)
    score, notices = song_of_vocal(audio, source.name, settings.bpm)
    return replace(score, title=Path(source.name).stem), notices


def _as_json(score: Song) -> dict[str, Any]:
    def chord_json(chord: Chord | None) -> list[Any] | None:
        return [int(chord.root), sorted(chord.degrees), int(chord.bass)] if chord else None

    return {
        "meters": np.array(score.timeline.meters).tolist(),
        "tempos": np.array(score.timeline.tempos, float).tolist(),
        "melody": [column.tolist() for column in score.melody],
        "keys": [_plain(start_q, key.tonic, key.is_minor) for start_q, key in score.keys],
        "syllables": syllables_json(score.syllables),
        "chords": [_plain(s.start_q, s.end_q, chord_json(s.chord)) for s in score.chords],
        "sections": [_plain(*astuple(section)) for section in score.sections],
        "rest": _plain(score.title, score.origin_q, score.transposition),
    }


def _from_json(stored: dict[str, Any]) -> Song:
    return Song(
        Timeline(tuple(map(tuple, stored["meters"])), tuple(map(tuple, stored["tempos"]))),
        Melody(*map(np.array, stored["melody"])),
        tuple((start_q, Key(*key)) for start_q, *key in stored["keys"]),
        syllables_from(stored["syllables"]),
        tuple(
            ChordSpan(start_q, end_q, chord and Chord(chord[0], frozenset(chord[1]), chord[2]))
            for start_q, end_q, chord in stored["chords"]
        ),
        tuple(Section(*section) for section in stored["sections"]),
        *stored["rest"],
    )


def syllables_json(syllables: Sequence[Syllable]) -> list[list[Any]]:
    return [_plain(*vars(syllable).values()) for syllable in syllables]


def syllables_from(rows: list[list[Any]]) -> tuple[Syllable, ...]:
    return tuple(Syllable(*row) for row in rows)


def _plain(*values: Any) -> list[Any]:
    """JSON does not take NumPy's numbers."""
    return [value.item() if isinstance(value, np.generic) else value for value in values]
