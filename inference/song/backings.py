"""Stage 4: the one interface through which a song gets its backing."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...music.audio import SAMPLE_RATE, wav_bytes
from ...music.midi_reader import read_midi
from ...music.midi_writer import midi_bytes
from ...music.song import MAX_SONG_S, Song
from ...music.song_midi import on_timeline
from ...support.errors import NotelakeError
from . import facts
from .credits import Credit
from .folder import Kept, SongFolder

STEM = "backing.wav"
RELEASE_S = 2.0


@dataclass(frozen=True)
class Brief:
    song: Song  # beats, chords, structure, styles, and the melody as it is sung
    vocal: Callable[[], np.ndarray]  # waits for the singer, who works meanwhile
    credits: tuple[Credit, ...]  # of the chords
    seed: int
    soundfont: Path | None
    checkpoint: str | None = None  # a run's folder, for a neural backing
    retake: tuple[str, ...] = ()  # sections to play anew, as the writer names them


# Gives STEM. It may keep further files in the folder, for the writer to edit.
Backing = Callable[[Brief, SongFolder], Kept]


def backing_named(name: str) -> Backing:
    if name not in BACKINGS:
        raise NotelakeError(
            f'There is no backing "{name}". This notelake has: {", ".join(BACKINGS)}.'
        )
    return BACKINGS[name]


def band(brief: Brief, folder: SongFolder) -> Kept:
    from .band.arranger import arrange
    from .band.render import render, soundfont_credit

    song = brief.song
    midi = folder.keep(
        "backing.mid",
        facts.of(song, *facts.CLOCK, "chords", "melody", "sections", "style")
        | {"seed": brief.seed},
        lambda: midi_bytes(on_timeline(arrange(song, brief.seed), song)),
        brief.credits,
        facts.CLOCK,
    )

    piece = read_midi(midi.data, str(folder.path / "backing.mid"))

    def play() -> bytes:
        # Notes that the writer added after the end are played too.
        seconds = max(
            song.timeline.end_s,
            (piece.seconds + RELEASE_S) * (piece.seconds > song.timeline.end_s + 0.1),
        )
        return wav_bytes(
            render(piece, round(min(seconds, MAX_SONG_S) * SAMPLE_RATE), brief.soundfont)
        )

    font = brief.soundfont and (brief.soundfont.name, brief.soundfont.stat().st_size)
    inputs = facts.of(song, *facts.CLOCK) | {"backing.mid": midi.sha256, "SoundFont": font}
    credits = (*midi.credits, soundfont_credit(brief.soundfont, piece))
    return folder.keep(STEM, inputs, play, credits, facts.CLOCK)


def sag(brief: Brief, folder: SongFolder) -> Kept:
    from .sag.backing import backing

    return backing(brief, folder)


BACKINGS: dict[str, Backing] = {"band": band, "sag": sag}
