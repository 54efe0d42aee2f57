"""Playing notes through the `fluidsynth` program."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from ...music.audio import mono
from ...music.midi_writer import write_midi
from ...music.piece import DRUM_CHANNEL, US_PER_S, Notes, Piece, Tracks, columns
from ...support.errors import NotelakeError
from .scores import DRUMS

SYNTH_RATE = 32_000


def synthesized(
    notes: np.ndarray, programs: tuple[int, ...], seconds: float, soundfont: Path, is_dry: bool
) -> np.ndarray:
    """Mono at SYNTH_RATE. The notes are timed in seconds."""
    if not shutil.which("fluidsynth") or not soundfont.is_file():
        raise NotelakeError(
            f"Rendering needs the fluidsynth program and {soundfont}. Install both."
        )
    notes = np.sort(notes, order="start")
    starts_us = np.maximum(notes["start"], 0) * US_PER_S
    lengths_us = np.maximum(np.minimum(notes["end"], seconds) * US_PER_S - starts_us, 1000)
    parts, tracks = np.unique(notes["part"], return_inverse=True)
    played = np.array(programs)[parts]
    pitched = [channel for channel in range(16) if channel != DRUM_CHANNEL]
    channels = np.where(played >= DRUMS, DRUM_CHANNEL, np.resize(pitched, len(parts)))
    velocities = notes["velocity"].clip(1, 127)
    piece = Piece(
        columns(Notes, starts_us, lengths_us, notes["pitch"], velocities, tracks),
        tracks=columns(Tracks, np.arange(len(parts)), channels, played % DRUMS),
    )
    with tempfile.TemporaryDirectory() as folder:
        midi, raw = Path(folder, "notes.mid"), Path(folder, "audio.raw")
        write_midi(piece, midi)
        options = f"-niq -T raw -O float -r {SYNTH_RATE} -R {int(not is_dry)} -C 0"
        command = ["fluidsynth", *options.split(), "-o", "synth.dynamic-sample-loading=1"]
        subprocess.run([*command, "-F", raw, soundfont, midi], check=True, capture_output=True)
        audio = mono(np.fromfile(raw, np.float32).reshape(-1, 2))
    length = round(seconds * SYNTH_RATE)
    return np.pad(audio[:length], (0, max(0, length - len(audio))))
