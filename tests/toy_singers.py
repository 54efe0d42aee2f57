"""Tiny corpora of synthetic singing, in the layouts of PJS and DiffSinger."""

import io

import numpy as np
import soundfile
from midi_files import piano

from notelake.features.voice.vocoder import BANDS_HZ, FRAME_RATE, Frames, synthesize
from notelake.music.audio import SAMPLE_RATE, resample

RATE = 16_000
FORMANTS_HZ = {"a": (800, 1250), "i": (300, 2400), "m": (250, 900), "s": (5500, 6500)}
CONSONANT_S = {"m": 0.05, "s": 0.13}
NAMES = "C C# D D# E F F# G G# A A# B".split()  # noqa: SIM905


def envelope_db(phoneme, throat=1.0):
    if phoneme not in FORMANTS_HZ:
        return np.full(len(BANDS_HZ), -95.0 if phoneme == "AP" else -130.0)
    peaks = sum(np.exp(-(((BANDS_HZ / throat - hz) / 250) ** 2)) for hz in FORMANTS_HZ[phoneme])
    return -75 - BANDS_HZ / 500 + 25 * peaks


def take(seed, lowest, opening="pau", throat=1.0):
    """A WAV file, its phonemes as (start, end, name), and its notes as (start, end, pitch)."""
    random = np.random.default_rng(seed)
    beats_s = 0.4 + np.append(0, np.cumsum(random.choice([0.25, 0.3, 0.4], 5)))
    notes = list(zip(beats_s, beats_s[1:], lowest + random.integers(8, size=5), strict=False))
    starts = [(0.0, opening)]
    for start_s, _, _ in notes:
        consonant = random.choice(list(CONSONANT_S))
        starts += [
            (start_s - CONSONANT_S[consonant], consonant),
            (start_s, random.choice(["a", "i"])),
        ]
    starts_s, names = zip(*starts, (beats_s[-1], "SP"), strict=True)
    ends_s = [*starts_s[1:], beats_s[-1] + 0.2]
    times_s = np.arange(0, ends_s[-1], 1 / FRAME_RATE)
    own = np.array(names)[np.searchsorted(starts_s, times_s, "right") - 1]
    pitch = np.array(notes)[np.searchsorted(beats_s[1:-1], times_s), 2]
    frames = Frames(
        440 * 2 ** ((pitch - 69) / 12),
        np.array([envelope_db(name, throat) for name in own], "f4"),
        np.isin(own, ["a", "i", "m"])[:, None] * np.full(5, 0.999, "f4"),
    )
    audio = resample(synthesize(frames, random), SAMPLE_RATE, RATE)
    soundfile.write(wav := io.BytesIO(), audio / np.abs(audio).max() / 2, RATE, format="WAV")
    return wav.getvalue(), list(zip(starts_s, ends_s, names, strict=True)), notes


def pjs(n_songs, written_octave=0):
    files = {}
    for number in range(1, n_songs + 1):
        wav, phonemes, notes = take(number, 50)
        name = f"pjs{number:03}/pjs{number:03}"
        files[f"{name}_song.wav"] = wav
        files[f"{name}.lab"] = "".join(f"{a * 1e7:.0f} {b * 1e7:.0f} {p}\n" for a, b, p in phonemes)
        files[f"{name}.mid"] = piano(
            [(1000 * a + 30, 1000 * (b - a), p + 12 * written_octave, 80) for a, b, p in notes]
        )
    return files


def diffsinger(n_songs):
    """In Mandarin, with breaths and a shorter throat. The last row has no notes."""
    files, rows = {}, ["name,ph_seq,ph_dur,note_seq,note_dur"]
    for number in range(n_songs):
        wav, phonemes, notes = take(100 + number, 65, "AP", 1.2)
        files[f"Mei/raw/wavs/song{number}_001.wav"] = wav
        cells = [
            [f"song{number}_001"],
            [f"zh/{name}" if name.islower() else name for _, _, name in phonemes],
            [f"{b - a:.3f}" for a, b, _ in phonemes],
            ["rest", *(f"{NAMES[pitch % 12]}{pitch // 12 - 1}" for _, _, pitch in notes)],
            ["0.4", *(f"{b - a:.3f}" for a, b, _ in notes)],
        ]
        rows.append(",".join(map(" ".join, cells[: 3 if number == n_songs - 1 else 5])))
    return files | {"Mei/raw/transcriptions.csv": "\n".join(rows)}
