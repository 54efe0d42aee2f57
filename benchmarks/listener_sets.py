"""The scores that the listener is fitted on, checked on and measured on. No song is in two parts."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from song_sets import in_part, lead_sheets

from notelake.music.midi_reader import read_midi
from notelake.music.musicxml_reader import read_musicxml
from notelake.support.errors import NotelakeError
from notelake.training.listener import scores
from notelake.training.listener.scores import Score


def is_in(name, part):
    """Of the tuning songs, one in eight is for "checking" the decoders, one for "testing" them."""
    return {0: "checking", 1: "testing"}.get(zlib.crc32(name.encode()) // 3 % 8, "fitting") == part


def lakh(corpora, part) -> Iterator[Score]:
    for path in sorted(Path(corpora).glob("lakh_clean/clean_midi/*/*.mid")):
        title = re.sub(r"\(.*?\)|\.\d+$|\W", "", path.stem.lower())  # versions and covers alike
        if is_in(title, part):
            with suppress(NotelakeError):
                yield from filter(None, [scores.from_multitrack(read_midi(path))])


def pop909(corpora, part) -> Iterator[Score]:
    paths = {path.stem.strip(): path for path in Path(corpora).glob("pop909_cl/*/*.mid")}
    for name in in_part(paths, "tuning"):
        if is_in(name, part):
            original = read_midi(Path(corpora, "pop909", "POP909", name, f"{name}.mid"))
            yield from filter(None, [scores.from_pop909_cl(read_midi(paths[name]), original)])


def openewld(corpora, part) -> Iterator[Score]:
    for path in lead_sheets(corpora, "tuning"):
        if is_in(path.stem, part):
            with suppress(NotelakeError):
                song = read_musicxml(path)
                if song.chords and song.timeline.n_bars >= 8:
                    yield scores.from_lead_sheet(song)


SOURCES = {"Lakh": (lakh, 0.42), "POP909": (pop909, 0.25), "OpenEWLD": (openewld, 0.33)}
