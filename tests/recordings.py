"""Short recordings for tests, made by the song pipeline."""

import io
from dataclasses import replace
from functools import cache

import soundfile
from songs import song_of

from notelake.examples.tunes import TUNES
from notelake.inference.render_stems import render_song
from notelake.inference.song.harmonizer import harmonize, load_harmonizer
from notelake.inference.song.plan import plan
from notelake.music.audio import SAMPLE_RATE, resample


@cache
def performed(n=0, style="pop"):
    """Eight bars of a tune with an intro and an outro: the song, its vocal, its backing and its labels."""
    bars = "|".join(TUNES[n].melody.split("|")[:8])
    score = song_of(bars, meter=(TUNES[n].beats_per_bar, 4), tempo=132.0)
    song = harmonize(plan(score, 2), load_harmonizer("open"))
    song = replace(song, sections=tuple(replace(s, style=style) for s in song.sections))
    return song, *render_song(song, 0)


def mixed(n=0):
    _, vocal, backing, _ = performed(n)
    return (backing + vocal[:, None]) / 2


def encoded(audio, format="FLAC", rate=SAMPLE_RATE, **options):
    soundfile.write(
        buffer := io.BytesIO(), resample(audio, SAMPLE_RATE, rate), rate, format=format, **options
    )
    return buffer.getvalue()


def stems(folder, n=0):
    _, vocal, backing, _ = performed(n)
    return {
        f"{folder}/vocals.wav": encoded(vocal, "WAV"),
        f"{folder}/backing.wav": encoded(backing, "WAV"),
    }
