"""Small scores for the tests of songs."""

from dataclasses import replace

import numpy as np

from notelake.examples.tunes import Tune
from notelake.inference.song.fitting import fit_lyrics
from notelake.music.lyrics import parse_lyrics
from notelake.music.midi_writer import write_midi
from notelake.music.song import Song, lyric_lines, one_voice, text_of
from notelake.music.song_midi import piece_of
from notelake.music.timeline import Timeline

TWINKLE = "C4 C4 G4 G4|A4 A4 G4:2|F4 F4 E4 E4|D4 D4 C4:2"
TWINKLE_WORDS = "Twinkle, twinkle, little star\nHow I wonder what you are\n"


def song_of(notes=TWINKLE, lyrics=None, meter=(4, 4), tempo=120.0, **more):
    """`notes` are written as in examples/tunes.py, with lengths in quarters."""
    start_q, length_q, pitch = np.array(Tune("", "", 4, 0, notes, "").notes()).T
    n_bars = int(np.ceil((start_q + length_q).max() / (4 * meter[0] / meter[1]) - 1e-6))
    timeline = Timeline((meter,) * n_bars, ((0.0, tempo),))
    song = replace(Song(timeline, one_voice(start_q, start_q + length_q, pitch)), **more)
    return fit_lyrics(song, parse_lyrics(lyrics)[0]) if lyrics else song


def saved(path, song):
    write_midi(piece_of(song, song.origin_q), path)
    return path


def lines_of(song):
    return [text_of(line) for line in lyric_lines(song.syllables)]


def placing(song):
    """Each syllable, with a dash for every further note that it is held on."""
    return " ".join(s.text + "-" * (s.n_notes - 1) for s in song.syllables)


def musicxml(*bars, time=(4, 4)):
    """Each bar is XML, or notes like `C4/1/la/li`: pitch, quarters, and a syllable for each verse."""

    def element(word):
        if word.startswith("<"):
            return word.replace("§", " ")
        name, quarters, *lyrics = word.split("/")
        pitch = f"<pitch><step>{name[0]}</step><octave>{name[-1]}</octave></pitch>"
        verses = "".join(
            f'<lyric number="{n}"><text>{text}</text></lyric>'
            for n, text in enumerate(lyrics, 1)
            if text
        )
        duration = f"<duration>{round(float(quarters) * 4)}</duration>"
        return f"<note>{'<rest/>' if name == 'r' else pitch}{duration}{verses}</note>"

    opening = (
        f"<attributes><divisions>4</divisions><time><beats>{time[0]}</beats>"
        f"<beat-type>{time[1]}</beat-type></time></attributes>"
    )
    measures = "".join(
        f'<measure number="{n}">{opening * (n == 1)}{"".join(map(element, bar.split()))}</measure>'
        for n, bar in enumerate(bars, 1)
    )
    return (
        '<score-partwise><part-list><score-part id="P"><part-name>Voice</part-name></score-part>'
        f'</part-list><part id="P">{measures}</part></score-partwise>'
    ).encode()
