"""The one interface through which a song gets its backing."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...music.audio import SAMPLE_RATE, wav_bytes
from ...music.midi_reader import read_midi
from ...music.midi_writer import midi_bytes
from ...music.piece import Piece
from ...music.song import MAX_SONG_S, Song
from ...music.song_midi import on_timeline
from ...support.errors import NotelakeError
from . import facts
from .band.style_files import Style
from .credits import Credit, fitted_credit
from .folder import Kept, SongFolder

STEM = "backing.wav"
RELEASE_S, FADE_S = 2.0, 0.5


@dataclass(frozen=True)
class Brief:
    song: Song  # beats, chords, structure, styles, and the melody as it is sung
    vocal: Callable[[], np.ndarray]  # only for sag: the others play while the singer sings
    credits: tuple[Credit, ...]  # of the chords
    seed: int
    soundfont: Path | None
    checkpoint: str | None = None  # a run's folder, for a neural backing
    retake: tuple[str, ...] = ()  # sections to play anew, as the writer names them
    own_style: Style | None = None  # from the writer's style file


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
    from .band.render import render

    return _played(brief, folder, lambda: arrange(brief.song, brief.seed, brief.own_style), render)


def piano(brief: Brief, folder: SongFolder) -> Kept:
    from ..piano.player import load_player
    from ..piano_sound import piano_audio
    from .pianist import accompany

    player = load_player(brief.checkpoint, "compose")

    def render(piece: Piece, n_samples: int, soundfont: Path | None) -> np.ndarray:
        audio = piano_audio(piece, soundfont)[:n_samples]
        fade = np.linspace(1, 0, min(len(audio), round(FADE_S * SAMPLE_RATE)), dtype=np.float32)
        audio[len(audio) - len(fade) :] *= fade[:, None]
        return np.pad(audio, ((0, n_samples - len(audio)), (0, 0)))

    credit = fitted_credit(f"the pianist, {player.name}", player.provenance)
    return _played(brief, folder, lambda: accompany(brief.song, player, brief.seed), render, credit)


def _played(
    brief: Brief,
    folder: SongFolder,
    arrange: Callable[[], Piece],
    render: Callable[[Piece, int, Path | None], np.ndarray],
    model: Credit | None = None,
) -> Kept:
    """Notes first, which the writer may edit, and then their sound."""
    from .band.render import soundfont_credit

    song = brief.song
    made_by = {"checkpoint": model.provenance.artifact_id} if model and model.provenance else {}
    midi = folder.keep(
        "backing.mid",
        facts.of(song, *facts.CLOCK, "chords", "melody", "sections", "style")
        | {"seed": brief.seed, "style file": repr(brief.own_style), **made_by},
        lambda: midi_bytes(on_timeline(arrange(), song)),
        (*brief.credits, model) if model else brief.credits,
        facts.CLOCK,
    )

    piece = read_midi(midi.data, str(folder.path / "backing.mid"))

    def play() -> bytes:
        seconds = song.timeline.end_s
        if piece.seconds > seconds + 0.1:  # the writer added notes after the end
            seconds = min(piece.seconds + RELEASE_S, MAX_SONG_S)
        return wav_bytes(render(piece, round(seconds * SAMPLE_RATE), brief.soundfont))

    credits = (*midi.credits, soundfont_credit(brief.soundfont, piece))
    font = brief.soundfont and (brief.soundfont.name, brief.soundfont.stat().st_size)
    inputs = facts.of(song, *facts.CLOCK) | {"backing.mid": midi.sha256, "SoundFont": font}
    return folder.keep(STEM, inputs, play, credits, facts.CLOCK)


def sag(brief: Brief, folder: SongFolder) -> Kept:
    from .sag.backing import backing

    return backing(brief, folder)


BACKINGS: dict[str, Backing] = {"band": band, "piano": piano, "sag": sag}
