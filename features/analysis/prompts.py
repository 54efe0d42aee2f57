"""Plans of prompts. They come from what was heard before a cut, in training as in generation."""

import numpy as np

from ...music.piece import US_PER_S
from ..epc import contract as epc
from ..epc.decoder import decode
from ..epc.performance import ONSET, PEDAL, RELEASED, TIME, Performance, piece_of
from .analyzer import Analyzer
from .plan_contract import FIELDS, Plan
from .stored import plan_of, timelines_of
from .whole import analyze_piece

NOTES_PER_PROMPT, MOST_PROMPTS = 1500, 4  # in a piece
PROMPT_NOTES = (24, 400)  # the fewest and the most in a prompt for training


def prompt_plan(
    performance: Performance, cut_tick: int, n_notes: int, analyzer: Analyzer | None = None
) -> tuple[Plan, np.ndarray]:
    """Of the last `n_notes` before the cut: the plan, and the tick at which each bar starts."""
    notes, pedals = performance
    notes = notes[notes[:, ONSET] < cut_tick][-n_notes:].copy()
    start = int(notes[0, ONSET])
    first, stop = pedals[:, TIME].searchsorted([start, cut_tick])
    # Of each pedal's earlier moves, only the last is heard.
    last_moves = [np.flatnonzero(pedals[:first, PEDAL] == i)[-1:] for i in range(epc.N_PEDALS)]
    pedals = pedals[np.concatenate([*last_moves, np.arange(first, stop)])]
    notes[:, RELEASED] = np.minimum(notes[:, RELEASED], cut_tick)
    notes[:, [ONSET, RELEASED]] -= start
    pedals[:, TIME] = np.maximum(pedals[:, TIME] - start, 0)
    analysis = analyze_piece(piece_of(Performance(notes, pedals)), None, analyzer)
    ticks = start + np.rint(analysis.bars.start_s * US_PER_S / epc.TICK_US).astype(np.int64)
    return plan_of(timelines_of(analysis), is_whole=False), ticks


def prompt_arrays(tokens: np.ndarray, analyzer: Analyzer | None) -> dict[str, np.ndarray]:
    """What an EPC sample gains: a few cuts, each with its plan. Without an analyser, no cuts."""
    none = np.zeros((0, len(FIELDS)), np.uint8)
    plans, ticks = [Plan(none, none)], [np.zeros((0, 2), np.int64)]
    if analyzer:
        performance = decode(tokens)
        onsets, chance = performance.notes[:, ONSET], np.random.default_rng(len(tokens))
        n_cuts = min(MOST_PROMPTS, 1 + len(onsets) // NOTES_PER_PROMPT)
        last_heard = np.arange(PROMPT_NOTES[0], len(onsets) - PROMPT_NOTES[0])
        lasts = chance.choice(last_heard, n_cuts) if len(last_heard) else []
        for cut in sorted({int(chance.integers(onsets[i], onsets[i + 1] + 1)) + 1 for i in lasts}):
            n_notes = int(chance.integers(*PROMPT_NOTES))
            plan, starts = prompt_plan(performance, cut, n_notes, analyzer)
            plans.append(plan)
            ticks.append(np.column_stack([np.full(len(starts), cut), starts]))
    return {
        "prompt_plan": np.concatenate([plan.values for plan in plans]),
        "prompt_confidence": np.concatenate([plan.confidences for plan in plans]),
        "prompt_ticks": np.concatenate(ticks).astype(np.int32),
    }
