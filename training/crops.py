"""Stretches of pieces to train on, with their plans: drawn, transposed and re-timed from a number."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ..features.analysis.plan_contract import COLUMN, FIELD_SIZES, FIELDS, Plan
from ..features.cadence.bar_cues import PLANNER_VOCABULARY, transposed
from ..features.cadence.schedule import DENSITY, LAG, PIANO_KEYS, SEMITONES, TEMPO, TEMPOS
from ..features.epc import contract as epc
from ..features.epc.decoder import decode
from ..features.epc.encoder import encode
from ..features.epc.performance import (
    KEY,
    LEVEL,
    ONSET,
    PEDAL,
    RELEASED,
    TIME,
    VELOCITY,
    Performance,
    strike,
)
from ..features.shard_format import Shards
from ..support.errors import NotelakeError
from ..support.jit import interpreted, kernel
from ..support.provenance import QUALITY_TIERS

TEMPO_STEP = (TEMPOS[-1] / TEMPOS[1]) ** (1 / (len(TEMPOS) - 2))  # from one level to the next
N_EARLIER = 96  # notes and pedal changes before a crop, from which its first STATE records come
MOTIF, RELATION = COLUMN["motif"], COLUMN["relation"]
FIRST_ROWS = PLANNER_VOCABULARY.first_rows


@dataclass(frozen=True)
class Mix:
    """The settings of `notelake train --set`, and of a curriculum's stages."""

    gold_weight: float = 1.0
    silver_weight: float = 0.7
    bronze_weight: float = 0.3
    join_share: float = 0.2  # of crops that are a prompt and its continuation
    join_weight: float = 2.0  # of the loss just after the join
    edge_share: float = 0.15  # of crops at a piece's opening or ending
    reconstruction_share: float = 0.1  # of crops whose plan is hidden, to be told from the notes
    max_semitones: int = 5
    max_stretch: float = 1.15
    agreement_weight: float = 0.1
    pointer_weight: float = 0.1
    dropout: float = 0.0  # of what each block adds
    without: str = ""  # plan, retrieval or recurrence


class Crop(NamedTuple):
    tokens: np.ndarray
    plan: Plan | None  # of the whole piece, or of a prompt and all that follows it
    lines: np.ndarray  # of the plan's bars, on the crop's clock
    n_heard_bars: int  # at the plan's start, which come from a prompt alone
    is_plan_hidden: bool
    planner_place: float  # from 0 to 1: which of the plan's bars the planner learns from


@dataclass(frozen=True)
class Crops:
    """Any crop can be drawn at any time, so ranks and workers need no shards of their own."""

    shards: Shards
    rows: np.ndarray
    n_notes: np.ndarray
    cumulative_weights: np.ndarray
    n_steps: int
    mix: Mix

    def draw(self, seed: int, number: int) -> Crop:
        mix, chances = self.mix, np.random.default_rng([seed, number]).random(7).tolist()
        which, purpose, place, hiding, pitch, pace, planner_place = chances
        at = self.cumulative_weights.searchsorted(which * self.cumulative_weights[-1], "right")
        arrays = self.shards.arrays(int(self.rows[at]), with_plan=mix.without != "plan")
        n_all, n_needed = int(self.n_notes[at]), self.n_steps + epc.N_KEYS + 1
        n_notes = max(2, self.n_steps * n_all // len(arrays["epc"]))  # in a crop
        n_spare, cut, n_heard = max(0, n_all - n_notes * 9 // 10), None, 0
        first, is_join = int(place * n_spare), purpose < mix.join_share
        plan, lines = _played_plan(arrays)
        if is_join and len(arrays.get("prompt_ticks", ())):
            plan, lines, cut, n_heard = _prompted_plan(arrays, plan, lines, place)
            first = 0
        elif purpose > 1 - mix.edge_share:
            first, planner_place = (0, 0.0) if place < 0.5 else (n_spare, 1.0)

        performance = decode(arrays["epc"], first + n_needed, cut or 0)
        onsets = performance.notes[:, ONSET]
        if cut is not None:
            first = max(onsets.searchsorted(lines[0]), onsets.searchsorted(cut) - n_notes // 2)
        elif is_join:  # with no prompt's plan at hand, nothing may be planned
            plan = None
            cut = int(onsets[min(first + int(planner_place * n_notes / 2), len(onsets) - 1)]) + 3

        n_levels = int(np.log(mix.max_stretch) / np.log(TEMPO_STEP) + 0.5)
        faster = int(pace * (2 * n_levels + 1)) - n_levels
        shift = int(pitch * (2 * mix.max_semitones + 1)) - mix.max_semitones
        # An opening starts with its first bar of notes, and any other crop at a note.
        origin = int(min(lines[0], onsets[0])) if first == 0 and len(lines) else 0
        stretch = TEMPO_STEP**-faster
        window, shift = _window(*performance, int(first), self.n_steps, origin, stretch, shift)
        start = round((int(onsets[first]) - origin) * stretch) if first else 0
        cut = cut and round((cut - origin) * stretch)
        tokens = encode(Performance(*window), start, cut if cut and cut > start else None)
        if plan:
            plan = Plan(_moved(shift, faster).take(FIRST_ROWS + plan.values), plan.confidences)
        lines = np.rint((lines - origin) * stretch).astype(np.int64) - start
        is_hidden = hiding < mix.reconstruction_share
        return Crop(tokens[: self.n_steps], plan, lines, n_heard, is_hidden, planner_place)


def crops_of(shards: Shards, part: str, n_steps: int, mix: Mix) -> Crops:
    """Pieces are drawn by their length and quality."""
    rows = shards.rows_of(part)
    index = shards.index.take(rows)
    by_tier = {tier: getattr(mix, f"{tier}_weight") for tier in QUALITY_TIERS}
    quality = np.array([by_tier[tier] for tier in index["quality_tier"].to_pylist()], float)
    if len(rows) and not quality.any():
        raise NotelakeError(
            f"No piece in the {part} part is of a quality tier with a weight above 0."
        )
    weights = np.cumsum(index["n_steps"].to_numpy() * quality)
    return Crops(shards, rows, index["n_notes"].to_numpy(), weights, n_steps, mix)


def _played_plan(arrays: dict[str, np.ndarray]) -> tuple[Plan | None, np.ndarray]:
    """Without the silent bars that many files open with."""
    if "plan" not in arrays:
        return None, np.zeros(0, np.int64)
    first = int((arrays["plan"][:, DENSITY] > 1).argmax())
    plan = Plan(arrays["plan"][first:], arrays["plan_confidence"][first:])
    return plan, arrays["bar_ticks"][first:].astype(np.int64)


def _prompted_plan(
    arrays: dict[str, np.ndarray], whole: Plan | None, lines: np.ndarray, place: float
) -> tuple[Plan, np.ndarray, int, int]:
    """The prompt's whole bars as they were heard, then the piece's own from the one with the cut.
    Also gives the lines, the cut, and the number of those bars heard."""
    assert whole
    cuts, starts = arrays["prompt_ticks"].T
    cut = int(cuts[int(place * len(cuts))])
    first, stop = cuts.searchsorted([cut, cut + 1])
    joined = int(lines[1:-1].searchsorted(cut, "right"))
    heard = slice(first, stop - 1)
    values = np.concatenate([arrays["prompt_plan"][heard], whole.values[joined:]])
    sure = np.concatenate([arrays["prompt_confidence"][heard], whole.confidences[joined:]])
    new_lines, n_heard = np.concatenate([starts[first:stop], lines[joined + 1 :]]), stop - 1 - first

    # The two analyses number bars and motifs differently, so pointers into the prompt go by time.
    later = np.arange(joined, len(whole.values))
    sources = later - whole.values[joined:, LAG]
    middles = (lines[sources.clip(0)] + lines[sources.clip(0) + 1]) // 2
    found = new_lines.searchsorted(middles, "right") - 1
    lags = (later - joined + n_heard - found).clip(0, FIELD_SIZES[LAG] - 1) * (found >= 0)
    lags *= sources != later
    lost = n_heard + np.flatnonzero((lags == 0) & (sources != later))
    values[n_heard:, LAG], values[n_heard:, MOTIF], sure[n_heard:, MOTIF] = lags, 0, 0
    values[lost, RELATION], values[lost, SEMITONES] = 1, 0  # new, to one who heard only the prompt
    return Plan(values, sure), new_lines, cut, int(n_heard)


@cache
def _moved(semitones: int, faster: int) -> np.ndarray:
    """What each of a plan's values becomes, by its embedding row."""
    move = interpreted(transposed)
    fields = [[move(f, value, semitones) for value in range(n)] for f, n in enumerate(FIELD_SIZES)]
    n_tempos = len(FIELDS[TEMPO].levels)
    fields[TEMPO][1:] = [min(max(value + faster, 1), n_tempos) for value in fields[TEMPO][1:]]
    return np.concatenate(fields).astype(np.uint8)


@kernel
def _window(
    notes: np.ndarray,
    pedals: np.ndarray,
    first: int,
    n: int,
    origin: int,
    stretch: float,
    shift: int,
) -> tuple[tuple[np.ndarray, np.ndarray], int]:
    """Notes from `first` and what still sounds there, moved; and the shift that the keyboard allowed."""
    start, stop = notes[first, ONSET], min(first + n + epc.N_KEYS, len(notes))
    kept, n_kept, lowest, highest = np.empty(stop, np.int64), 0, epc.N_KEYS, 0
    for i in range(stop):
        if i >= first - N_EARLIER or notes[i, RELEASED] >= start:
            kept[n_kept], n_kept = i, n_kept + 1
            lowest, highest = min(lowest, notes[i, KEY]), max(highest, notes[i, KEY])
    shift = min(max(shift, min(PIANO_KEYS[0] - lowest, 0)), max(PIANO_KEYS[1] - highest, 0))

    moved, latest, m = np.empty((n_kept, 4), np.int32), np.full(epc.N_KEYS, -1, np.int64), 0
    for i in kept[:n_kept]:
        onset, key = round((notes[i, ONSET] - origin) * stretch), notes[i, KEY] + shift
        if latest[key] < 0 or moved[latest[key], ONSET] < onset:  # else the two strikes are now one
            strike(moved, latest, m, onset, key)
            moved[m, RELEASED] = round((notes[i, RELEASED] - origin) * stretch)
            moved[m, VELOCITY] = notes[i, VELOCITY]
            m += 1

    end = notes[stop, ONSET] if stop < len(notes) else np.iinfo(np.int32).max
    changes, n_changes, n_later = np.empty_like(pedals), 0, np.zeros(epc.N_PEDALS, np.int64)
    for i in range(len(pedals) - 1, -1, -1):
        n_later[pedals[i, PEDAL]] += pedals[i, TIME] < start
        if pedals[i, TIME] < end and n_later[pedals[i, PEDAL]] <= N_EARLIER:
            n_changes += 1
            changes[-n_changes, TIME] = round(max(pedals[i, TIME] - origin, 0) * stretch)
            changes[-n_changes, PEDAL] = pedals[i, PEDAL]
            changes[-n_changes, LEVEL] = pedals[i, LEVEL]
    return (moved[:m], changes[len(pedals) - n_changes :]), shift
