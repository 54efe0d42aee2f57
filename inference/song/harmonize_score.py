"""Chords for a score, on its own clock."""

from dataclasses import dataclass, replace
from pathlib import Path

from ...features.registration import register_if_reachable
from ...music.chord_files import lab_text, parse_chart
from ...music.form import find_sections
from ...music.score_reader import read_score
from ...music.song import Song
from ...support.errors import NotelakeError
from ...support.provenance import FILE_NAME, Provenance, made_from, write_provenance
from ...support.store import store_at, write_file
from ...support.tables import Table
from ...support.text import decode
from .draft import in_key, with_chords
from .folder import sha256_of
from .harmonizer import harmonize, load_harmonizer, needs_harmonizer
from .settings import Settings
from .sources import path_or_typed, read_source

SCORE_SUFFIXES = (".mid", ".midi", ".kar", ".musicxml", ".mxl", ".xml")


@dataclass(frozen=True)
class Harmonized:
    location: str
    song: Song
    provenance: Provenance
    notices: list[str]


def harmonize_score(
    score: str | Path,
    out: str | Path,
    *,
    chords: Table | None = None,
    key: str | None = None,
    track: str | None = None,
    keep_bars: bool = False,
    reharmonize: bool = False,
    harmonizer: str | Path = "default",
) -> Harmonized:
    """Write start, end and Harte label. Chords in the score or in `chords` are kept."""
    settings = Settings(score, key=key, transpose=0)
    source = read_source("score", score)
    typed = None if chords is None else read_source("chords", path_or_typed("chords", chords))
    out = Path(out).expanduser()
    if any(s and Path(s.name).expanduser().resolve() == out.resolve() for s in (source, typed)):
        raise NotelakeError(f"{out} is one of the inputs. Write the chords to another file.")
    if out.suffix.lower() in SCORE_SUFFIXES:
        raise NotelakeError(f"The chords are written as text. Name the file {out.stem}.lab.")
    song, notices = read_score(source.data, source.name, track, keep_bars)
    song = replace(song, chords=()) if reharmonize else song
    if typed:
        song, more = with_chords(
            song, parse_chart(decode(typed.data), typed.name), find_sections(song), settings
        )
        notices += more
    used = load_harmonizer(harmonizer) if needs_harmonizer(song) else None
    song = harmonize(replace(in_key(song, settings, used), sections=()), used)

    data = lab_text(song, song.origin_q).encode()
    details = {"sha256": sha256_of(data), "given": [sha256_of(source.data)]}
    provenance = made_from("generation", [used.provenance] if used else [], details)
    provenance = provenance if used else replace(provenance, license_tier="open")
    write_file(out, data)
    write_provenance(store_at(out.parent), provenance, f"{out.name}.{FILE_NAME}")
    register_if_reachable(provenance, out)
    return Harmonized(str(out), song, provenance, notices)
