"""Lead sheets for the `contents` table. Each is played into MIDI, and stored as any MIDI file is."""

import re
from dataclasses import dataclass, field

import numpy as np

from ..music.piece import US_PER_S
from ..support.errors import NotelakeError

OPENING_BYTES = 4096
SCORE_ROOT = re.compile(rb"<(?:!DOCTYPE\s+)?score-(?:part|time)wise")


@dataclass(frozen=True)
class Sheet:
    midi: bytes = b""
    reason: str | None = None  # why it was refused
    columns: dict[str, object] = field(default_factory=dict)  # what its MIDI cannot say


def begins_as_score(opening: bytes) -> bool:
    """Whether it is plain MusicXML, in UTF-8 or UTF-16."""
    text = opening[:OPENING_BYTES].replace(b"\0", b"")
    return text.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")[:1] == b"<" and bool(SCORE_ROOT.search(text))


def read_sheet(data: bytes) -> Sheet:
    # A lake of MIDI files need not load these.
    from ..music.chords import harte
    from ..music.midi_writer import midi_bytes
    from ..music.musicxml_reader import song_of_musicxml
    from ..music.song_midi import piece_of
    from ..music.timeline import EPSILON_Q

    try:
        song = song_of_musicxml(data)
        piece = piece_of(song, song.origin_q)
        midi = midi_bytes(piece)
    except NotelakeError as error:
        return Sheet(reason=str(error).partition(" (")[0])  # so that reasons can be counted
    except (ValueError, ArithmeticError, LookupError):
        return Sheet(reason="MusicXML with impossible notes, meters or tempos")
    timeline = song.timeline

    def us(positions_q: object) -> list[int]:
        seconds = timeline.seconds(np.array(positions_q)) - timeline.seconds(song.origin_q)
        return np.rint(seconds * US_PER_S).astype(int).tolist()

    beats_q = timeline.beats_q[timeline.beats_q > song.origin_q - EPSILON_Q]
    is_downbeat = beats_q - timeline.bar_starts_q[timeline.bar_at(beats_q)] < EPSILON_Q
    columns = {
        "lyrics": piece.words.lyrics,
        "beat_time_us": us(beats_q),
        "beat_is_downbeat": is_downbeat.tolist(),
        "chord_start_us": us([span.start_q for span in song.chords]),
        "chord_end_us": us([span.end_q for span in song.chords]),
        "chord_label": [harte(span.chord, song.key_at(span.start_q)) for span in song.chords],
    }
    return Sheet(midi, None, columns)
