"""Timed chords for a MIDI file, in `NAME.lab` beside `NAME.mid`."""

from ..music.chords import parse_chord
from ..support.errors import NotelakeError
from .listing import Listing

ROLE = "chord_lab"


def attach_chord_files(listing: Listing) -> None:
    by_stem = {path[:-4]: path for path in listing.others if path[-4:].lower() == ".lab"}
    for piece_path in listing.piece_paths if by_stem else ():
        path = by_stem.get(piece_path.rpartition(".")[0])
        if path and piece_path not in listing.headings:  # a lead sheet has its own chords
            try:
                _check(listing.read(path))
                listing.annotates(path, piece_path, ROLE)
            except NotelakeError as error:
                listing.notices.append(f"{path} was not used as chords. {error}")


def _check(data: bytes) -> None:
    """Phonemes and sections are kept in .lab files too."""
    try:
        lines = data.decode("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise NotelakeError("Save it as UTF-8.") from None
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                start_s, end_s, label = line.split()
                if not 0 <= float(start_s) <= float(end_s) < float("inf"):
                    raise ValueError
                parse_chord(label)
            except (ValueError, NotelakeError):
                raise NotelakeError(
                    f'Line {number} is not a start, an end and a chord, as in "0 2.5 A:min7".'
                ) from None
