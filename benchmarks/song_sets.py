"""Real songs for the song benchmarks. A third of each corpus is held out, by a hash of its name."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from notelake.music.melody_track import melody_of
from notelake.music.midi_reader import read_midi
from notelake.music.piece import US_PER_S
from notelake.music.song import Song, Syllable, one_voice
from notelake.music.timeline import Timeline

MANDARIN_TEMPOS = (66, 72, 80, 88)  # TeleMelody gives none


def in_part(names, part):
    """The names of the part "tuning" or "held-out", shuffled alike on every machine."""
    hashes = {name: zlib.crc32(name.encode()) for name in names}
    chosen = (name for name in hashes if (hashes[name] % 3 == 0) == (part == "held-out"))
    return sorted(chosen, key=hashes.get)


def lead_sheets(corpora, part, language=None) -> list[Path]:
    folder = Path(corpora) / "openewld"
    with closing(
        sqlite3.connect(f"{(folder / 'OpenEWLD.db').as_uri()}?mode=ro", uri=True)
    ) as index:
        languages = dict(index.execute("SELECT path_leadsheet, language FROM works"))
    paths = {path.stem: path for path in sorted(folder.glob("dataset/*/*/*.mxl"))}
    return [
        paths[name]
        for name in in_part(paths, part)
        if language in (None, languages.get(paths[name].relative_to(folder).as_posix()))
    ]


def english_sheets(corpora, part) -> Iterator[tuple[Path, Song]]:
    """OpenEWLD's English songs that have words all through."""
    from notelake.music.musicxml_reader import read_musicxml

    for path in lead_sheets(corpora, part, "English"):
        song = read_musicxml(path)
        if len(song.syllables) >= max(40, 0.8 * len(song.melody.pitch)):
            yield path, song


def english_songs(corpora, part) -> Iterator[Song]:
    return (song for _, song in english_sheets(corpora, part))


def mandarin_songs(corpora, part) -> Iterator[Song]:
    """TeleMelody's songs, after one empty bar."""
    folder = next(Path(corpora).glob("telemelody/**/test/zh"))
    lyrics, melodies = (
        (folder / f"test.{kind}").read_text().splitlines() for kind in ("lyric", "melody")
    )
    for name in in_part(map(str, range(len(lyrics))), part):
        i = int(name)
        lines = [line.split() for line in lyrics[i].split("[sep]")]
        words = [(n, word) for n, line in enumerate(lines) for word in line]
        notes, syllables, at_q = [], [], 4.0
        groups = melodies[i].replace("[sep]", "").split("[align]")
        for (line, word), group in zip(words, groups, strict=False):
            first, numbers = len(notes), list(map(int, group.split()))
            for pitch, length in zip(numbers[::2], numbers[1::2], strict=True):
                notes += [(at_q, at_q + (length - 128) / 4, pitch)] * (pitch < 128 < length)
                at_q += (length - 128) / 4
            syllables += [Syllable(first, len(notes) - first, word, line)] * (len(notes) > first)
        timeline = Timeline(((4, 4),) * (int(at_q / 4) + 1), ((0.0, MANDARIN_TEMPOS[i % 4]),))
        yield Song(timeline, one_voice(*np.array(notes).T), (), tuple(syllables), title=f"zh{name}")


def pop_songs(corpora, part) -> Iterator[Song]:
    """POP909's melodies on their annotated beats, without words or chords."""
    folders = {
        path.parent.name: path.parent for path in Path(corpora).glob("pop909/**/beat_midi.txt")
    }
    for name in in_part(folders, part):
        beats = np.loadtxt(folders[name] / "beat_midi.txt")
        downbeats = np.flatnonzero(beats[:, 2])
        beat_s = np.diff(beats[downbeats[0] :, 0])
        meters = tuple((int(n), 4) for n in np.diff(downbeats))
        timeline = Timeline(meters, tuple(enumerate((60 / beat_s).tolist())))
        notes = melody_of(read_midi(folders[name] / f"{name}.mid"), "melody").notes
        start_s = notes.onset_us / US_PER_S - beats[downbeats[0], 0]
        start_q = timeline.quarters(start_s)
        end_q = timeline.quarters(start_s + notes.duration_us / US_PER_S)
        inside = (start_q >= 0) & (end_q <= timeline.end_q)
        melody = one_voice(start_q[inside], end_q[inside], notes.pitch[inside])
        yield replace(Song(timeline, melody), title=f"pop{name}")
