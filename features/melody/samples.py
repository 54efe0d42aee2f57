"""A split's lead sheets and sung MIDI files into melody samples: one lead for each."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ...catalog.lake import Snapshot
from ...catalog.queries import sql_files
from ...music.keys import parse_key
from ...music.melody_track import SUNG_NAME, melody_of
from ...music.midi_reader import read_midi
from ...music.midi_song import song_of_piece
from ...music.piece import starts_of
from ...music.score_reader import MAX_SCORE_BARS, MAX_SCORE_NOTES
from ...music.song import Song
from ...support.errors import NotelakeError
from ...support.parallel import Workers, workers
from ...support.progress import progress
from ...support.store import Store
from ..harmony.key_finding import keys_and_probabilities
from ..shard_format import SPILL_FOLDER, Encoded, ShardJob, sample
from .from_song import language_of, lead_of
from .lead import LANGUAGES, VERSION, arrays_of
from .prosody import divided, prosody_of

PIECES_PER_QUERY = 500
FEWEST_SYLLABLES = 16
# Where words lie on the wrong track, few notes get one, or several words get the same.
MOST_NOTES_A_SYLLABLE, MOST_CROWDED_SHARE = 1.7, 0.2


def melody_job(snapshot: Snapshot, pieces: pa.Table, scheduler: str | None) -> ShardJob:
    """Only reading a piece tells whether it can be used, and only those that are bind the shards."""
    outcomes: dict[str, tuple[bytes, int, int] | str] = {}
    with workers(scheduler) as pool, progress("Reading songs", len(pieces)) as advance:
        # music21 and espeak-ng have global state, and hold the GIL in any case.
        for piece_id, outcome in (pool.map if scheduler else map)(_sample, _rows(snapshot, pieces)):
            outcomes[piece_id] = outcome
            advance()
    refused = Counter(outcome for outcome in outcomes.values() if isinstance(outcome, str))
    samples = {piece_id: each for piece_id, each in outcomes.items() if not isinstance(each, str)}
    if not samples:
        why = f": {refused.most_common(1)[0][0]}" if refused else ""
        raise NotelakeError(
            f"No piece of the split has a sung melody{why}. Ingest lead sheets, MIDI files with "
            "lyrics or a track named Melody, or TeleMelody, and split again."
        )
    pieces = pieces.filter([each in samples for each in pieces["piece_id"].to_pylist()]).sort_by(
        "place"
    )
    piece_ids = pieces["piece_id"].to_pylist()
    encode = partial(_encoded, pieces, [samples[each] for each in piece_ids], dict(refused))
    return ShardJob(pieces, {"melody_version": VERSION}, encode, details={"piece_ids": piece_ids})


def _rows(snapshot: Snapshot, pieces: pa.Table) -> Iterator[dict[str, Any]]:
    for first in range(0, len(pieces), PIECES_PER_QUERY):
        asked = pieces.slice(first, PIECES_PER_QUERY).select(["piece_id", "about"])
        yield from snapshot.query(
            sql_files("queries")["melody_songs"], asked_pieces=asked
        ).to_pylist()


def _sample(row: dict[str, Any]) -> tuple[str, tuple[bytes, int, int] | str]:
    try:
        song, prosody = sung_song(row), None
        if song.syllables:
            is_english = language_of(song) == LANGUAGES.index("english")
            song = replace(song, syllables=divided(song.syllables)) if is_english else song
            _check_words(song)
            prosody = prosody_of(song.syllables, is_english)
        keys = (
            ((0.0, parse_key(row["key"])),) if row["key"] else keys_and_probabilities(song, None)[0]
        )
        lead = lead_of(replace(song, keys=keys), prosody, row["is_free"])
    except NotelakeError as error:
        return row["piece_id"], str(error)
    members = sample(row["piece_id"], arrays_of(lead), row["about"])
    return row["piece_id"], (members, len(lead.lines.label), len(lead.notes.pitch))


def sung_song(row: dict[str, Any]) -> Song:
    """From a row of the query melody_songs."""
    if row["kind"] == "sheet":
        from ...music.musicxml_reader import song_of_musicxml

        song, is_named = song_of_musicxml(row["original"]), True
    else:
        is_named = any(SUNG_NAME.search(name) for name in row["track_name"])
        if not (is_named or row["has_lyrics"]):
            raise NotelakeError("it has neither lyrics nor a track named for a voice")
        piece = read_midi(row["original"])
        has_beats = len(row["beats_s"] or ()) > 1
        beats = (np.array(row["beats_s"]), np.array(row["is_downbeat"])) if has_beats else None
        song = song_of_piece(piece, None, row["is_free"], beats)[0]
        is_named = len(song.syllables) < FEWEST_SYLLABLES and bool(
            SUNG_NAME.search(melody_of(piece).name)
        )
    if len(song.melody.pitch) > MAX_SCORE_NOTES or song.timeline.n_bars > MAX_SCORE_BARS:
        raise NotelakeError("it is too long for a song")
    if len(song.syllables) >= FEWEST_SYLLABLES:
        return song
    if not is_named:
        raise NotelakeError("it has neither lyrics nor a track named for a voice")
    return replace(song, syllables=())


def _check_words(song: Song) -> None:
    n_notes = np.mean([syllable.n_notes for syllable in song.syllables])
    crowded = np.mean([" " in syllable.text for syllable in song.syllables])
    if n_notes > MOST_NOTES_A_SYLLABLE or crowded > MOST_CROWDED_SHARE:
        raise NotelakeError("its lyrics do not go note by note with any track")


def _encoded(
    pieces: pa.Table,
    samples: list[tuple[bytes, int, int]],
    refused: dict[str, int],
    store: Store,
    _: Workers,
) -> Encoded:
    """A lead takes a few kilobytes, so all go into one spill file."""
    members, n_lines, n_notes = zip(*samples, strict=True)
    store.write(f"{SPILL_FOLDER}/0", b"".join(members))
    sizes = np.array([len(member) for member in members])
    places = np.column_stack([np.zeros_like(sizes), starts_of(sizes)[:-1], sizes])
    index = pieces.select(["piece_id", "part", "quality_tier"]).append_column(
        "size_bytes", pa.array(sizes)
    )
    counts = {"n_lines": np.array(n_lines), "n_notes": np.array(n_notes)}
    return Encoded(index, places, counts, {"refused": refused})
