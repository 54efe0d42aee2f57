"""Requests into performances, with their bars, keys and pedals as a MIDI file holds them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...features.analysis.plan_contract import COLUMN, KEYS, Plan
from ...features.cadence.schedule import BASS, BEATS, IS_LAST, KEY, PIANO_KEYS, ROOT
from ...features.epc import contract as epc
from ...features.epc.decoder import decode
from ...features.epc.performance import KEY as NOTE_KEY
from ...features.epc.performance import ONSET, RELEASED, TIME, Performance, piece_of
from ...music import piece as midi
from ...music.piece import DRUM_CHANNEL, US_PER_S, Piece, columns, concatenate, select
from ...support.parallel import N_CORES, in_threads
from ...support.progress import progress
from .player import Player
from .rendering import render
from .requests import Request

MOST_AT_ONCE = 8  # passages that share a thread, which bounds the memory of their caches
TICKS_PER_QUARTER = 1920
RING_TICKS = 500  # the least that a last chord sounds
LATE_TICKS = 8  # a note this near the last bar line would belong to the bar after it


@dataclass(frozen=True)
class Take:
    piece: Piece  # with its prompt
    plan: Plan
    tempos: np.ndarray
    bar_lines_s: np.ndarray
    join_s: float | None
    tokens: np.ndarray
    request: Request

    @property
    def n_prompt_notes(self) -> int:
        return int(epc.is_note(self.request.heard).sum())

    @property
    def outline(self) -> str:
        """Of the new bars, in words; empty without a plan."""
        is_new = self.bar_lines_s[1:] > (self.join_s or 0)
        first_bar, n_bars = self.plan.values[is_new][0], is_new.sum()
        beats, division, key = first_bar[[BEATS, COLUMN["division"], KEY]].tolist()
        if not key:
            return ""
        meter = f"{3 * beats}/8" if division == 2 else f"{beats}/4"
        tempo = np.median(self.tempos[is_new])
        bars = "1 bar" if n_bars == 1 else f"{n_bars} bars"
        return f"{bars} of {meter} in {KEYS[key - 1]} at {tempo:.0f} beats a minute."


def perform(player: Player, requests: Sequence[Request]) -> list[Take]:
    """A take is the same whether it is played alone or among others."""
    n_groups = max(min(N_CORES, len(requests)), -(-len(requests) // MOST_AT_ONCE), 1)
    groups = [group.tolist() for group in np.array_split(np.arange(len(requests)), n_groups)]
    with progress("Playing", len(requests)) as advance:

        def play(group: list[int]) -> list[Take]:
            played = render(player, [requests[i].passage for i in group], advance) if group else []
            return [_take(requests[i], each.tokens) for i, each in zip(group, played, strict=True)]

        return [take for takes in in_threads(play, groups) for take in takes]


def _take(request: Request, sampled: np.ndarray) -> Take:
    passage = request.passage
    tokens = np.concatenate([request.heard, sampled[len(passage.prompt) :]])
    cut = int(epc.clocks_of(request.heard)[-1])
    end = cut + passage.last_tick - int(epc.clocks_of(passage.prompt)[-1])
    performance, last_bar = _ended(decode(tokens), cut, end), request.plan.values[-1].astype(int)
    if last_bar[IS_LAST] == 2 and len(performance.notes):
        performance = _with_last_chord(performance, end, last_bar)
    piece = piece_of(performance)
    if request.source:
        piece = _with_raw_pedals(piece, request.source, cut * epc.TICK_US)
    if request.plan.values.any():
        piece = _on_bars(piece, request.plan, request.bar_lines_s)
    return Take(
        piece, request.plan, request.tempos, request.bar_lines_s, request.join_s, tokens, request
    )


def _ended(performance: Performance, cut: int, end: int) -> Performance:
    """The model learns that time is up by passing it, so what lies beyond is dropped."""
    notes, pedals = performance
    notes = notes[notes[:, ONSET] < max(end - LATE_TICKS, cut)]
    pedals[:, TIME] = np.minimum(pedals[:, TIME], end)
    notes[:, RELEASED] = np.minimum(notes[:, RELEASED], end + RING_TICKS)
    notes[:, RELEASED] += notes[:, RELEASED] == notes[:, ONSET]  # players skip a note of no length
    return Performance(notes, pedals)


def _with_last_chord(performance: Performance, end: int, bar: np.ndarray) -> Performance:
    """It is held to the end of its bar, and stands on the bass that was planned."""
    notes, pedals = performance
    struck, is_latest = notes[-1, ONSET], np.zeros(len(notes), bool)
    is_latest[len(notes) - 1 - np.unique(notes[::-1, NOTE_KEY], return_index=True)[1]] = True
    is_sounding = (notes[:, RELEASED] > struck) | (notes[:, ONSET] > struck - epc.GROUP_TICKS)
    is_held, lifted = is_latest & is_sounding, max(end, struck + RING_TICKS)
    notes[is_held, RELEASED] = pedals[pedals[:, TIME] > struck + RING_TICKS // 10, TIME] = lifted
    lowest, bass = notes[is_held, NOTE_KEY].min(), notes[-1:].copy()
    bass[0, NOTE_KEY] = lowest - (lowest - (bar[ROOT + 1] - 1) - max(bar[BASS + 1] - 1, 0)) % 12
    is_missing = 0 < bar[ROOT + 1] <= 12 and PIANO_KEYS[0] <= bass[0, NOTE_KEY] < lowest
    return Performance(np.concatenate([notes, bass]) if is_missing else notes, pedals)


def _with_raw_pedals(piece: Piece, source: Piece, cut_us: int) -> Piece:
    """The model hears four pedal levels, but the prompt keeps its own half-pedalling."""
    time_us, _, _, channel = source.pedals
    raw = select(source.pedals, (time_us < cut_us - epc.TICK_US // 2) & (channel != DRUM_CHANNEL))
    parts = [
        raw._replace(channel=raw.channel * 0),
        select(piece.pedals, piece.pedals.time_us >= cut_us),
    ]
    # The model lifts only a pedal that it heard as down.
    last = [
        (controller, np.concatenate([p.value[p.controller == controller] for p in parts]))
        for controller in set(raw.controller.tolist())
    ]
    left = sorted(controller for controller, values in last if values[-1])
    end_us = max(round(piece.seconds * US_PER_S), piece.pedals.time_us.max(initial=cut_us))
    parts.append(columns(midi.Pedals, [end_us] * len(left), left, [0] * len(left), [0] * len(left)))
    return replace(piece, pedals=concatenate(parts), words=replace(source.words, track_names=()))


def _on_bars(piece: Piece, plan: Plan, lines_s: np.ndarray) -> Piece:
    """With tempos, meters and keys that put the plan's bars on a sequencer's. No note moves."""
    lines_s = np.append(0, lines_s[1:])
    starts_us, lengths_s = np.rint(lines_s[:-1] * US_PER_S), np.diff(lines_s)
    is_compound = plan.values[:, COLUMN["division"]] == 2
    beats = np.maximum(plan.values[:, BEATS], np.ceil(lengths_s / 8).clip(1, 64))
    us_per_quarter = (
        (lengths_s * US_PER_S / beats / (1 + is_compound / 2)).round().clip(1, 2**24 - 1)
    )
    keys = [KEYS[value - 1] for value in plan.values[:, KEY].tolist() if value]

    def changes(times_us: np.ndarray, *values: np.ndarray | list[int]) -> list[np.ndarray]:
        is_change = np.diff(np.array(values, float), prepend=np.nan).any(0)
        return [np.asarray(column)[is_change] for column in (times_us, *values)]

    key_times_us = starts_us[plan.values[:, KEY] > 0]
    return replace(
        piece,
        tempos=columns(midi.Tempos, *changes(starts_us, us_per_quarter)),
        meters=columns(
            midi.Meters, *changes(starts_us, beats * (1 + 2 * is_compound), 4 + 4 * is_compound)
        ),
        keys=columns(
            midi.Keys, *changes(key_times_us, [k.sharps for k in keys], [k.is_minor for k in keys])
        ),
        ticks_per_quarter=TICKS_PER_QUARTER,
    )
