"""The sound of a test. The clips of a question share their renderer, length, loudness and size."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...music.audio import SAMPLE_RATE, read_audio, resample
from ...music.midi_reader import read_midi
from ...music.piece import US_PER_S, Piece, select
from ...support.errors import NotelakeError
from ...support.parallel import in_threads
from ..batch.catalogue import COMPOSE, CONTINUE, SONG
from ..batch.cuts import excerpt
from ..batch.folder import Batch, Sample
from ..piano_sound import TAIL_S, piano_audio
from ..report.sounds import mp3_bytes
from ..song import effects
from ..song.mix import loudness_lufs
from .design import JOIN, Clip, Round, Trial

LUFS, CEILING_DB, KILOBITS_PER_S = -23.0, -1.0, 128
LONGEST_S = {CONTINUE: 20.0, COMPOSE: 90.0, SONG: 45.0}  # of new music, unless another is given
PROMPT_S, JOIN_PROMPT_S = 8.0, 5.0
SHORTEST_CONTINUATION_S = 8.0  # one that stops sooner is heard to stop
TWO_BARS_S = (2.0, 4.0, 10.0)  # the least, the guess where no bars are known, and the most
FADE_IN_S, FADE_OUT_S = 0.05, 0.5
ANCHOR_SHIFTS, ANCHOR_JITTER_S, ANCHOR_RATE, ANCHOR_SLICE_S = (-6, -2, -1, 1, 2, 6), 0.25, 7000, 0.7
DITHER = 3e-5  # so that two clips of one sample are not the same bytes

Played = tuple[str, bool]  # a sample's id, and whether it is spoiled


class Source(NamedTuple):
    music: Piece | np.ndarray
    origin_s: float  # where the new music starts
    seconds: float


def write_round(
    batch: Batch,
    samples: Round,
    trials: list[Trial],
    folder: Path,
    longest_s: float | None,
    soundfont: Path | None,
) -> list[Trial]:
    """Write the clips of these trials, and give the trials their lengths."""
    task, sources = samples[0].task, {sample.id: _source(batch, sample) for sample in samples}
    lengths_s = [source.seconds for source in sources.values()]
    if task == CONTINUE:
        lead_s = min(PROMPT_S, *(source.origin_s for source in sources.values()))
        new_s = max(min(lengths_s), min(SHORTEST_CONTINUATION_S, max(lengths_s)), TWO_BARS_S[0])
    else:
        lead_s, new_s = 0.0, max(lengths_s) + TAIL_S * (task == COMPOSE)
    new_s = min(new_s, longest_s or LONGEST_S[task])

    def sound_of(played: Played) -> np.ndarray:
        return _sound(sources[played[0]], lead_s, new_s, played[1], soundfont)

    heard = list({_played(clip) for trial in trials for clip in trial.clips})
    sounds, timed = dict(zip(heard, in_threads(sound_of, heard), strict=True)), []
    for question in dict.fromkeys(trial.question for trial in trials):
        before_s, after_s = lead_s, new_s
        if question == JOIN:
            before_s = min(lead_s, JOIN_PROMPT_S)
            after_s = min(float(np.median(list(map(_two_bars_s, samples)))), new_s)
        first, size = (round(s * SAMPLE_RATE) for s in (lead_s - before_s, before_s + after_s))
        asked = [trial for trial in trials if trial.question == question]
        clips = [clip for trial in asked for clip in trial.clips]
        levelled = {
            each: _levelled(sounds[each][first:], size) for each in set(map(_played, clips))
        }
        in_threads(partial(_write_clip, levelled, folder), clips)
        seconds, mark_s = round(size / SAMPLE_RATE, 2), round(before_s, 2)
        timed += [replace(trial, seconds=seconds, mark_s=mark_s) for trial in asked]
    return timed


def _played(clip: Clip) -> Played:
    return clip.sample_id, clip.is_anchor


def _write_clip(sounds: dict[Played, np.ndarray], folder: Path, clip: Clip) -> None:
    audio = sounds[_played(clip)]
    noise = np.random.default_rng(int(clip.name, 16)).random(audio.shape, np.float32)
    data = mp3_bytes(audio + DITHER * noise, SAMPLE_RATE, KILOBITS_PER_S)
    (folder / f"{clip.name}.mp3").write_bytes(data)


def _source(batch: Batch, sample: Sample) -> Source:
    if sample.song:
        audio = read_audio(batch.path / sample.song / "song.wav", n_channels=2)
        return Source(audio, 0.0, len(audio) / SAMPLE_RATE)
    piece = read_midi(batch.path / str(sample.midi))
    if sample.task == CONTINUE and sample.join_s is None:
        raise NotelakeError(f"The sample {sample.id} does not say where its prompt ends.")
    # A recording's opening silence would tell it from a generated piece.
    origin_s = sample.join_s or int(piece.notes.onset_us[0]) / US_PER_S - FADE_IN_S
    return Source(piece, origin_s, piece.seconds - origin_s)


def _two_bars_s(sample: Sample) -> float:
    least, guess, most = TWO_BARS_S
    lines, join_s = np.array(sample.bar_lines_s), sample.join_s or 0
    bars = np.arange(len(lines))
    if len(lines) < 2 or (end := np.interp(join_s, lines, bars) + 2) > bars[-1]:
        return guess
    return min(max(float(np.interp(end, bars, lines)) - join_s, least), most)


def _sound(
    source: Source, lead_s: float, new_s: float, is_anchor: bool, soundfont: Path | None
) -> np.ndarray:
    chance = np.random.default_rng(0)
    if isinstance(source.music, Piece):
        piece = excerpt(source.music, source.origin_s - lead_s, source.origin_s + new_s)
        return piano_audio(_spoiled_piece(piece, lead_s, chance) if is_anchor else piece, soundfont)
    audio = source.music[: round(new_s * SAMPLE_RATE)]
    return _spoiled_audio(audio, chance) if is_anchor else audio


def _spoiled_piece(piece: Piece, from_s: float, chance: np.random.Generator) -> Piece:
    """Wrong notes at wrong times. A filter would spoil only the sound, which is not in question."""
    notes, is_new = piece.notes, piece.notes.onset_us >= from_s * US_PER_S
    late_us = chance.integers(round(ANCHOR_JITTER_S * US_PER_S), size=len(is_new))
    pitch = np.clip(notes.pitch + is_new * chance.choice(ANCHOR_SHIFTS, len(is_new)), 0, 127)
    notes = notes._replace(onset_us=notes.onset_us + is_new * late_us, pitch=pitch.astype(np.int8))
    return replace(piece, notes=select(notes, np.argsort(notes.onset_us, kind="stable")))


def _spoiled_audio(audio: np.ndarray, chance: np.random.Generator) -> np.ndarray:
    """Out of order, and with nothing above 3.5 kHz."""
    slices = np.array_split(audio, math.ceil(len(audio) / (ANCHOR_SLICE_S * SAMPLE_RATE)))
    shuffled = np.concatenate([slices[i] for i in chance.permutation(len(slices))])
    return resample(resample(shuffled, SAMPLE_RATE, ANCHOR_RATE), ANCHOR_RATE, SAMPLE_RATE)


def _levelled(audio: np.ndarray, size: int) -> np.ndarray:
    audio = np.pad(audio[:size], ((0, max(size - len(audio), 0)), (0, 0)))
    time_s = np.arange(size, dtype=np.float32) / SAMPLE_RATE
    audio *= np.clip(np.minimum(time_s / FADE_IN_S, time_s[::-1] / FADE_OUT_S), 0, 1)[:, None]
    for _ in range(2):  # the second time makes up for what the limiter took
        if math.isfinite(lufs := loudness_lufs(audio)):
            audio *= effects.amplitude(LUFS - lufs)
        gains = effects.limiting(effects.block_peaks(audio), effects.amplitude(CEILING_DB))
        effects.apply_gains(audio, gains)
    return audio
