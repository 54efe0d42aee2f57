"""A split's lead sheets and sung MIDI files into melody samples: one lead for each."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
from ...support.parallel import Workers
from ...support.processes import python_workers
from ...support.progress import progress
from ...support.provenance import digest
from ...support.store import Store
from ..harmony.key_finding import keys_and_probabilities
from ..shard_format import SPILL_FOLDER, Encoded, ShardJob, sample
from .from_song import language_of, lead_of
from .lead import LANGUAGES, VERSION, arrays_of
from .likeness import record_of
from .prints import WORD
from .prosody import divided, prosody_of

PIECES_PER_QUERY = 500
USUAL_READING_S = 0.04  # of a piece
FEWEST_SYLLABLES = 16
# Where words lie on the wrong track, few notes get one, or several words get the same.
MOST_NOTES_A_SYLLABLE, MOST_CROWDED_SHARE = 1.7, 0.2
TRACES = """
    SELECT song_id, trace FROM readable_contents JOIN asked_pieces USING (piece_id)
    WHERE octet_length(trace) > 0 ORDER BY piece_id
"""


class _Read(NamedTuple):
    arrays: dict[str, np.ndarray]
    about: str


def melody_job(snapshot: Snapshot, pieces: pa.Table, scheduler: str | None) -> ShardJob:
    """Only reading a piece tells whether it can be used, and only those that are bind the shards."""
    read, refused = dict[str, _Read](), Counter[str]()
    with (
        python_workers(scheduler, USUAL_READING_S * len(pieces)) as pool,
        progress("Reading songs", len(pieces)) as advance,
    ):
        for piece_id, outcome in pool.map(_read, _rows(snapshot, pieces)):
            if isinstance(outcome, str):
                refused[outcome] += 1
            else:
                read[piece_id] = outcome
            advance()
    if not read:
        why = f": {refused.most_common(1)[0][0]}" if refused else ""
        raise NotelakeError(
            f"No piece of the split has a sung melody{why}. Ingest lead sheets, MIDI files with "
            "lyrics or a track named Melody, or TeleMelody, and split again."
        )
    pieces = pieces.filter(pc.field("piece_id").isin(list(read))).sort_by("place")
    piece_ids = pieces["piece_id"].to_pylist()
    train = pieces.filter(pc.field("part") == "train").select(["piece_id"])
    relatives = snapshot.query(sql_files("queries")["relatives"], asked_pieces=train)
    about = {"melody_version": VERSION, "relatives_checksum": digest(relatives.to_pydict())}
    encode = partial(_encoded, snapshot, pieces, read, relatives, dict(refused))
    return ShardJob(pieces, about, encode, details={"piece_ids": piece_ids})


def family_prints(snapshot: Snapshot, relatives: pa.Table) -> dict[str, list[np.ndarray]]:
    """From the query `relatives`: the records of each family, under one of its songs."""
    records = defaultdict(list)
    with progress("Hashing tunes", len(relatives)) as advance:
        for first in range(0, len(relatives), PIECES_PER_QUERY):
            asked = relatives.slice(first, PIECES_PER_QUERY)
            for row in snapshot.query(TRACES, asked_pieces=asked).to_pylist():
                records[row["song_id"]].append(record_of(np.frombuffer(row["trace"], WORD)))
            advance(len(asked))
    return records


def _rows(snapshot: Snapshot, pieces: pa.Table) -> Iterator[dict[str, Any]]:
    for first in range(0, len(pieces), PIECES_PER_QUERY):
        asked = pieces.slice(first, PIECES_PER_QUERY).select(["piece_id", "about"])
        yield from snapshot.query(
            sql_files("queries")["melody_songs"], asked_pieces=asked
        ).to_pylist()


def _read(row: dict[str, Any]) -> tuple[str, _Read | str]:
    """The piece's id, with its lead or the reason why it is left out."""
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
    return row["piece_id"], _Read(arrays_of(lead), row["about"])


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
    snapshot: Snapshot,
    pieces: pa.Table,
    read: dict[str, _Read],
    relatives: pa.Table,
    refused: dict[str, int],
    store: Store,
    _: Workers,
) -> Encoded:
    """A lead takes a few kilobytes, so all go into one spill file."""
    records, members, piece_ids = (
        family_prints(snapshot, relatives),
        [],
        pieces["piece_id"].to_pylist(),
    )
    for piece_id in piece_ids:
        arrays, about = read[piece_id]
        prints = np.concatenate([np.zeros(0, WORD), *records[piece_id]])
        members.append(sample(piece_id, arrays | {"prints": prints}, about))
    store.write(f"{SPILL_FOLDER}/0", b"".join(members))
    sizes = np.array([len(member) for member in members])
    places = np.column_stack([np.zeros_like(sizes), starts_of(sizes)[:-1], sizes])
    index = pieces.select(["piece_id", "part", "quality_tier"]).append_column(
        "size_bytes", pa.array(sizes)
    )
    counts = {
        f"n_{name}": np.array([len(read[piece_id].arrays[name]) for piece_id in piece_ids])
        for name in ("lines", "notes")
    }
    return Encoded(index, places, counts, {"refused": refused})
