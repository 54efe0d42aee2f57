"""A melody from whichever kind of file holds it."""

from dataclasses import replace
from pathlib import Path

from ..support.errors import NotelakeError
from .midi_reader import read_midi
from .midi_song import song_of_piece
from .musicxml_reader import read_musicxml
from .song import MAX_SONG_S, Song

MAX_SCORE_NOTES, MAX_SCORE_BARS = 10_000, 2000
NATIVE_FORMATS = {".mscz": "MuseScore", ".sib": "Sibelius", ".musx": "Finale", ".dorico": "Dorico"}


def read_score(
    data: bytes, name: str, track: str | None = None, keeps_bars: bool = False
) -> tuple[Song, list[str]]:
    """MIDI or MusicXML, told apart by their content. Gives notices of the choices made, too."""
    path, opening = Path(name), data[:512]
    if program := NATIVE_FORMATS.get(path.suffix.lower()):
        raise NotelakeError(f"{name} is {program}'s own format. Export it as MusicXML or MIDI.")
    if b"MThd" in opening:
        piece = read_midi(data, name)
        if piece.seconds > MAX_SONG_S:
            raise NotelakeError(f"{name} is over the limit of {MAX_SONG_S // 60} minutes.")
        song, notices = song_of_piece(piece, track, keeps_bars)
    elif opening.startswith(b"PK") or opening.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] == b"<":
        song, notices = read_musicxml(data, track, name), []
    else:
        raise NotelakeError(f"{name} is neither a MIDI file nor MusicXML.")
    if len(song.melody.pitch) > MAX_SCORE_NOTES or song.timeline.n_bars > MAX_SCORE_BARS:
        raise NotelakeError(
            f"{name} is over the limit of {MAX_SCORE_NOTES:,} melody notes or {MAX_SCORE_BARS:,} bars."
        )
    return replace(song, title=song.title or path.stem), notices
