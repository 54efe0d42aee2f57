"""What a piece quotes from a checkpoint's training pieces, in any key and at any tempo."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...features.epc.performance import ONSET, performance_of, tick_at
from ...features.shard_format import open_shards
from ...music.piece import MAX_PIECE_US, US_PER_S, Piece
from ...support.errors import NotelakeError
from ...support.provenance import Provenance
from .evidence import flag_evidence
from .figures import PITCH_MASK, seconds_of, strikes_of, tune_of
from .index_files import Arrays, Source, kept_index, stretch
from .lake_source import declared_bar_lines_s, snapshot_of, whole_source
from .search import Passage, passages_in, tunes_in
from .sources import shard_source, training_sources

MOST_MATCHES = 20
EXACT_S, EXACT_SHARE = 0.012, 0.9
EARLY_S = 0.06  # a note this far ahead of a bar line belongs to the new bar


class OutOfReach(NotelakeError):
    """A checkpoint's training pieces are in none of the places given."""


@dataclass(frozen=True)
class Index:
    searched: str  # in words: which pieces, and from where
    gaps: str | None  # which of the checkpoint's shard sets could not be reached, and why
    parts: list[tuple[Source, Arrays]]

    @property
    def flag_evidence(self) -> float:
        return flag_evidence(sum(len(arrays.strikes) for _, arrays in self.parts))


@dataclass(frozen=True)
class Match:
    """Times are those of the first and last matching notes. Bars count from 1."""

    piece_id: str
    title: str | None
    path: str | None  # corpus/path; shards know neither it nor the title
    license: str | None
    license_tier: str
    is_flagged: bool
    evidence: float  # flagged from the index's flag_evidence
    n_notes: int
    semitones: int  # above the source
    tempo_ratio: float  # above 1 is faster than the source
    is_exact: bool  # the same notes, in the same key, at the same times
    is_tune_only: bool  # only the query's top voice was matched
    start_s: float
    end_s: float
    first_bar: int | None
    last_bar: int | None
    source_start_s: float
    source_end_s: float
    source_first_bar: int | None  # None from shards without plans
    source_last_bar: int | None


@dataclass(frozen=True)
class Quotes:
    is_flagged: bool
    share: float  # of the searched notes, those in flagged matches
    # Best first: a match for each quoted passage, or else the nearest piece alone.
    # There is none only if no piece has a single figure in common with the query.
    matches: list[Match]
    n_notes: int  # that were searched


def open_index(
    checkpoint: Provenance | None,
    lake: str | None,
    shards: Sequence[str] = (),
    folder: str | Path | None = None,
    allow_gaps: bool = False,
) -> Index:
    """The checkpoint's training pieces, or else all that is given. Built once, then kept.

    They are looked for in `lake`, in the lakes that the provenance names, and in the `shards`
    folders. Unless all are found (with `allow_gaps`, some), this raises with the reason.
    """
    if checkpoint is not None:
        sources, gaps = training_sources(checkpoint, lake and str(lake), shards)
    else:
        sources, gaps = [whole_source(snapshot_of(lake))] if lake else [], None
        sources += [shard_source(open_shards(each)) for each in shards]
    if gaps and not (allow_gaps and sources):
        raise OutOfReach(gaps)
    if not sources:
        raise NotelakeError("There is nothing to search. Give --checkpoint, --lake or --shards.")
    searched = " and ".join(source.description for source in sources)
    if not any(len(source.pieces) for source in sources):
        raise NotelakeError(f"There are no notes to search among {searched}.")
    return Index(searched, gaps, [(source, kept_index(source, folder)) for source in sources])


def find_quotes(
    index: Index, piece: Piece, from_s: float = 0.0, bar_lines_s: np.ndarray | None = None
) -> Quotes:
    """Notes that begin before `from_s` are left out. Bars are by default the file's own."""
    if not 0 <= from_s < math.inf:
        raise NotelakeError("The search must start at 0 s or later.")
    notes = performance_of(piece).notes
    notes = notes[notes[:, ONSET] >= tick_at(min(from_s, MAX_PIECE_US / US_PER_S))]
    strikes, enough = strikes_of(notes), index.flag_evidence
    found = _passages(index, strikes, strikes_of(tune_of(notes)))
    if found and bar_lines_s is None:
        bar_lines_s = declared_bar_lines_s(piece)

    matches, is_quoted = [], np.zeros(len(strikes), bool)
    for passage, part in found:
        is_flagged = passage.evidence >= enough
        if matches and not is_flagged:
            break
        # Other versions of a quoted piece, and its repeats, would tell the same again.
        if is_quoted[passage.ours].mean() < 0.5 and len(matches) < MOST_MATCHES:
            matches.append(_match(passage, is_flagged, *part, strikes, np.asarray(bar_lines_s)))
        is_quoted[passage.ours] |= is_flagged
    share = float(is_quoted.sum() / max(len(strikes), 1))
    return Quotes(share > 0, share, matches, len(strikes))


def _passages(
    index: Index, strikes: np.ndarray, tune: np.ndarray
) -> list[tuple[Passage, tuple[Source, Arrays]]]:
    """Best first. The tune is searched alone wherever the whole texture quotes nothing."""
    enough, is_open = index.flag_evidence, np.isin(strikes, tune, kind="sort")
    found = [(p, part) for part in index.parts for p in passages_in(part[1], strikes, enough)]
    for passage, _ in found:
        is_open[passage.ours[0] : passage.ours[-1] + 1] &= passage.evidence < enough
    found += [
        (p, part) for part in index.parts for p in tunes_in(part[1], strikes, is_open, enough)
    ]
    return sorted(found, key=lambda each: -each[0].evidence)


def _match(
    passage: Passage,
    is_flagged: bool,
    source: Source,
    arrays: Arrays,
    strikes: np.ndarray,
    lines_s: np.ndarray,
) -> Match:
    ours = strikes[passage.ours]
    theirs = arrays.strikes[stretch(arrays.strike_ends, passage.piece)][passage.theirs]
    ours_s, theirs_s = seconds_of(ours), seconds_of(theirs)
    semitones = int(ours[0] & PITCH_MASK) - int(theirs[0] & PITCH_MASK)
    offsets_s = theirs_s - ours_s
    n_on_time = np.count_nonzero(np.abs(offsets_s - np.median(offsets_s)) <= EXACT_S)
    n_spanned = max(np.ptp(passage.ours), np.ptp(passage.theirs)) + 1
    centred_s = ours_s - ours_s.mean()
    piece_id = arrays.piece_ids[passage.piece].decode()
    row = bisect_left(source.pieces["piece_id"], piece_id, key=lambda id: id.as_py())
    [about] = source.pieces.slice(row, 1).to_pylist()
    their_lines_s = arrays.bar_lines_s[stretch(arrays.bar_line_ends, passage.piece)]
    return Match(
        piece_id,
        about["title"],
        about["path"],
        about["license"],
        about["license_tier"],
        is_flagged,
        round(passage.evidence, 1),
        len(ours),
        semitones,
        round(1 + float(centred_s @ offsets_s / max(centred_s @ centred_s, 1e-9)), 3),
        semitones == 0 and bool(n_on_time >= EXACT_SHARE * n_spanned),
        passage.is_tune_only,
        *_extent(ours_s, lines_s),
        *_extent(theirs_s, their_lines_s),
    )


def _extent(
    times_s: np.ndarray, lines_s: np.ndarray
) -> tuple[float, float, int | None, int | None]:
    start_s, end_s = round(float(times_s.min()), 3), round(float(times_s.max()), 3)
    if len(lines_s) == 0:
        return start_s, end_s, None, None
    first, last = (
        lines_s.searchsorted([start_s + EARLY_S, end_s + EARLY_S], "right").clip(1).tolist()
    )
    return start_s, end_s, first, last
