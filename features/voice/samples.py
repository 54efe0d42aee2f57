"""A split's labelled recordings into voice samples: one for each phrase."""

import io
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import soundfile
from threadpoolctl import threadpool_limits

from ...catalog.lake import Snapshot
from ...catalog.queries import sql_files
from ...catalog.recordings import AUDIO_FOLDER, MIX, VOCAL, parts_of, summed
from ...music.label_files import Label
from ...music.midi_reader import read_midi
from ...music.piece import US_PER_S
from ...support.errors import NotelakeError
from ...support.parallel import Workers
from ...support.progress import progress
from ...support.provenance import digest
from ...support.store import Store
from ..analyze_recordings import PIECES_PER_QUERY, labels_by_piece
from ..shard_format import Encoded, ShardJob, sample
from ..spills import Listed, gathered, spilled_before, write_spill
from .phonemes import known_shares, symbol
from .singers import profile_of, traits_of
from .stored import arrays_of
from .takes import HIGHEST_RATE, takes_of
from .utterance import VERSION
from .vocoder import FRAME_RATE

MIN_KNOWN_SHARE = 0.8
SCORES = "SELECT piece_id, original FROM contents WHERE piece_id IN $ids"
SPELLINGS = """
    SELECT singer, phoneme, count(*) AS n FROM phonemes JOIN asked_pieces USING (piece_id) GROUP BY ALL
"""


@dataclass(frozen=True)
class Source:
    spill: int
    about: dict[str, Any]
    manifest: bytes
    phonemes: list[Label]
    usual_shares: dict[str, float]  # of each language in all of the singer's labels
    notes: list[Label]
    score: bytes | None


def voice_job(snapshot: Snapshot, pieces: pa.Table, seed: str) -> ShardJob:
    sources = snapshot.query(sql_files("queries")["voice_sources"], asked_pieces=pieces)
    if not sources.num_rows:
        raise NotelakeError(
            "The split has no recordings with phoneme times. Ingest PJS, Opencpop, a DiffSinger data "
            "set, or NAME.wav with NAME.lab, and split again."
        )
    unlabelled = Counter({"no phonemes are labelled": pieces.num_rows - sources.num_rows})
    pieces = pieces.filter(np.isin(pieces["piece_id"].to_numpy(), sources["piece_id"].to_numpy()))
    checksum = digest(sources.select(["singer", "labels", "score_id"]).to_pylist())
    return ShardJob(
        pieces,
        {"voice_version": VERSION, "labels_checksum": checksum},
        partial(_encode_all, snapshot, pieces, sources, seed, +unlabelled),
        details={"piece_ids": pieces["piece_id"].to_pylist()},
    )


def _sources(snapshot: Snapshot, pieces: pa.Table, table: pa.Table) -> Iterator[Source]:
    spellings = defaultdict(list)
    for row in snapshot.query(SPELLINGS, asked_pieces=table).to_pylist():
        spellings[row["singer"]].append((row["phoneme"], row["n"]))
    shares = {singer: known_shares(own) for singer, own in spellings.items()}
    for first in range(0, table.num_rows, PIECES_PER_QUERY):
        rows = table.slice(first, PIECES_PER_QUERY).to_pylist()
        labels = labels_by_piece(snapshot, [row["piece_id"] for row in rows], only_given=True)
        found = snapshot.query(SCORES, ids=[row["score_id"] or "" for row in rows]).to_pylist()
        scores = {row["piece_id"]: row["original"] for row in found}
        for spill, row in enumerate(rows, first):
            own = labels[row["piece_id"]]
            yield Source(
                spill,
                json.loads(pieces["about"][spill].as_py()) | {"singer": row["singer"]},
                row["manifest"],
                own["phonemes"],
                shares[row["singer"]],
                own.get("vocal_notes", []),
                scores.get(row["score_id"]),
            )


def _encode_all(
    snapshot: Snapshot,
    pieces: pa.Table,
    sources: pa.Table,
    seed: str,
    refused: Counter[str],
    store: Store,
    pool: Workers,
) -> Encoded:
    samples: list[Listed] = []
    encode = partial(_encode, snapshot.lake.store, store, seed)
    with progress("Analysing singing", pieces.num_rows) as advance, threadpool_limits(1, "blas"):
        for result in pool.map(encode, _sources(snapshot, pieces, sources)):
            if isinstance(result, str):
                refused[result] += 1
            else:
                samples += result
            advance()
    if not samples:
        raise NotelakeError(f"No recording of the split can be used, since {' or '.join(refused)}.")
    traits, parts = defaultdict(list), pieces["part"].to_pylist()
    for each in samples:
        if parts[each["spill"]] == "train":
            traits[each["singer"]].append(each["traits"])
    remarks = {
        "singers": {singer: profile_of(traits[singer]) for singer in sorted(traits)},
        "n_with_heard_notes": len({each["spill"] for each in samples if each["is_heard"]}),
        "refused": dict(refused),
    }
    return gathered(pieces, samples, seed, ["start_s", "singer"], remarks)


def _encode(lake: Store, store: Store, seed: str, source: Source) -> list[Listed] | str:
    """A recording's phrases into a spill file, or the reason why it is left out."""
    if done := spilled_before(store, source.spill):
        return done
    try:
        phonemes = _in_symbols(source)
        notes = source.notes or (_notes_of(source.score) if source.score else [])
        takes, is_heard = takes_of(*_voice(lake, source.manifest), phonemes, notes)
    except NotelakeError as error:
        return str(error)
    samples, members = [], []
    for number, take in enumerate(takes):
        key = f"{source.about['piece_id']}-{number:04}"
        facts = {"start_s": round(take.first_frame / FRAME_RATE, 6), "is_heard": is_heard}
        about = source.about | facts | {"phonemes": take.sung.phonemes}
        members.append(sample(key, arrays_of(take), json.dumps(about, ensure_ascii=False)))
        facts |= {"key": key, "singer": about["singer"], "n_frames": len(take.residual)}
        samples.append(facts | {"traits": traits_of(take)})
    return write_spill(store, source.spill, samples, members, seed)


def _in_symbols(source: Source) -> list[Label]:
    """A short phrase may fit two languages, so the singer's other labels have a say."""
    shares = known_shares((phoneme.text, 1) for phoneme in source.phonemes)
    language = max(shares, key=lambda it: shares[it] + source.usual_shares[it] / 2)
    if shares[language] < MIN_KNOWN_SHARE:
        raise NotelakeError("their phonemes are not those of PJS, Opencpop or ARPAbet")
    return [phoneme._replace(text=symbol(phoneme.text, language)) for phoneme in source.phonemes]


def _notes_of(score: bytes) -> list[Label]:
    notes = read_midi(score).notes
    starts_s, lengths_s = notes.onset_us / US_PER_S, notes.duration_us / US_PER_S
    return sorted(
        Label(start_s, start_s + length_s, "", float(pitch))
        for start_s, length_s, pitch in zip(starts_s, lengths_s, notes.pitch, strict=True)
    )


def _voice(lake: Store, manifest: bytes) -> tuple[np.ndarray, int]:
    """The vocal stems, or else the mix, at no higher a rate than it has."""
    parts = parts_of(manifest)
    sung = [part for part in parts if part.role == VOCAL] or [p for p in parts if p.role == MIX]
    if not sung:
        raise NotelakeError("their stems have no vocal")
    own_rate = soundfile.info(io.BytesIO(lake.read(f"{AUDIO_FOLDER}/{sung[0].sha256}"))).samplerate
    rate = min(own_rate, HIGHEST_RATE)
    return summed(lake, sung, rate)[:, 0], rate
