"""POP909-CL: `POP909_processed/NNN.mid`, with corrected bars and keys, and a track of block chords.

That track is an annotation, so it becomes labels and the piece is read without it.
"""

import math
import re
from functools import lru_cache

import numpy as np

from ...music.chords import BASS_DEGREES, QUALITIES, Chord, harte
from ...music.grid import declared_grid
from ...music.keys import key_of_signature
from ...music.label_files import Label
from ...music.midi_reader import read_midi
from ...music.piece import US_PER_S, Notes, Piece, select
from ...support.errors import NotelakeError
from ..listing import Facts, Layout, Listing

NAME = "pop909_cl"
FILE = r"(\d{3}) ?\.mid"  # one name has a space
FOLDER = r"(?i:pop909_processed|pop909[-_]cl[^/]*)/"
CHORD_CHANNEL = 1
SHORTEST_GAP_S = 0.1
PLAYED = "maj min dim aug sus2 sus4 7 maj7 min7 hdim7 dim7 minmaj7 sus4(b7)".split()  # noqa: SIM905
# By the pitch classes above the bass: the quality, and the bass above the root.
SHAPES = {
    frozenset((tone - bass) % 12 for tone in tones): (quality, bass)
    for is_inverted in (True, False)  # root positions come last, and so win
    for quality in reversed(PLAYED)
    for tones in [Chord(0, QUALITIES[quality]).intervals]
    for bass in (tones[1:] if is_inverted else [0])
}


def describe(listing: Listing) -> dict[str, Facts]:
    return {
        path: {"work_id": f"pop909:{match[1]}", "quality_tier": "silver"}
        for path, match in listing.matching(_pattern(listing))
    }


def without_labels(listing: Listing, path: str, data: bytes) -> bytes | None:
    """For one of the corpus's files, its music alone. Its labels go into the listing."""
    if not re.search(f"(?:^|/){_pattern(listing)}$", f"{listing.name}/{path}"):
        return None
    try:
        piece = read_midi(data)
    except NotelakeError:
        return None  # it is rejected, with its reason, like any other
    is_chords = piece.tracks.channel == CHORD_CHANNEL
    is_chords |= np.array([name == "chords" for name in piece.words.track_names], bool)
    chords = _chords(select(piece.notes, is_chords[piece.notes.track]))
    for kind, labels in (("chords", chords), ("beats", _beats(piece)), ("keys", _keys(piece))):
        if labels:
            listing.inner_labels[path, kind] = labels
    return _emptied(data, set(piece.tracks.chunk[is_chords].tolist()))


def _pattern(listing: Listing) -> str:
    return FILE if listing.layout == NAME else FOLDER + FILE


def _chords(blocks: Notes) -> list[Label]:
    starts_us, firsts = np.unique(blocks.onset_us, return_index=True)
    if not len(firsts):
        return []
    starts_s = (starts_us / US_PER_S).tolist()
    ends_s = (np.maximum.reduceat(blocks.onset_us + blocks.duration_us, firsts) / US_PER_S).tolist()
    labels = []
    for start_s, end_s, next_s, pitches in zip(
        starts_s, ends_s, [*starts_s[1:], math.inf], np.split(blocks.pitch, firsts[1:]), strict=True
    ):
        end_s = next_s if next_s - end_s < SHORTEST_GAP_S else end_s
        labels.append(Label(start_s, end_s, _name(pitches.tobytes())))
        labels += [Label(end_s, next_s, "N")] * (end_s < next_s < math.inf)
    return labels


@lru_cache(4096)
def _name(pitches: bytes) -> str:
    return harte(_chord(list(pitches)))


def _chord(pitches: list[int]) -> Chord:
    lowest = min(pitches)
    shape = frozenset((pitch - lowest) % 12 for pitch in pitches)
    if shape not in SHAPES:
        return Chord(lowest % 12, frozenset(BASS_DEGREES[tone] for tone in shape - {0}))
    quality, bass = SHAPES[shape]
    return Chord((lowest - bass) % 12, QUALITIES[quality], bass)


def _beats(piece: Piece) -> list[Label]:
    grid = declared_grid(piece)
    timeline = grid.timeline
    beats_s = timeline.seconds(timeline.beats_q) - timeline.seconds(grid.origin_q)
    is_downbeat = np.diff(timeline.bar_at(timeline.beats_q), prepend=-1) > 0
    rows = zip(beats_s.tolist(), is_downbeat.tolist(), strict=True)
    return [Label(time_s, time_s, "", float(is_down)) for time_s, is_down in rows if time_s >= 0]


def _keys(piece: Piece) -> list[Label]:
    times_s = [0.0, *(piece.keys.time_us[1:] / US_PER_S).tolist(), math.inf]
    signatures = zip(piece.keys.sharps.tolist(), piece.keys.is_minor.tolist(), strict=True)
    return [
        Label(times_s[i], times_s[i + 1], str(key_of_signature(sharps, bool(is_minor))))
        for i, (sharps, is_minor) in enumerate(signatures)
    ]


def _emptied(data: bytes, unwanted: set[int]) -> bytes:
    """The file with nothing in some of its tracks."""
    parts, at = [], 0
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at + 4 : at + 8])
        is_unwanted = len(parts) - 1 in unwanted  # the header comes first
        parts.append(b"MTrk\0\0\0\4\0\xff\x2f\0" if is_unwanted else data[at:end])
        at = end
    return b"".join(parts)


LAYOUT = Layout(
    NAME,
    {"license": "MIT", "rights": "uncleared", "credit": "POP909-CL, Yao et al. 2026"},
    describe,
)
