"""Crops into the arrays that CADENCE's renderer and planner read, and what each is to predict."""

from collections.abc import Sequence

import numpy as np

from ..features.analysis.plan_contract import COLUMN, FIELDS, Plan
from ..features.cadence import bar_cues, cues, layout, routes
from ..features.cadence import schedule as timing
from ..features.cadence.schedule import IS_TIMING, IS_TOLD, LAG, Schedule, told
from ..features.epc import contract as epc
from ..models.sizes import N_EVENTS, N_SPANS, PLANNED, STARTS, TILE
from ..support.jit import kernel
from .crops import Crop, Mix

Arrays = dict[str, np.ndarray]

JOIN_RECORDS = 64  # about two bars
STEPS_PER_PLANNED_BAR = 16
IS_AUDIBLE = ~IS_TIMING & ~bar_cues.IS_FORM & IS_TOLD


def collate(crops: Sequence[Crop], n_steps: int, mix: Mix) -> Arrays:
    """Steps, ticks and bars are numbered through the batch."""
    n_planned = max(TILE, n_steps // STEPS_PER_PLANNED_BAR // TILE * TILE)
    rows, each = cues.new_rows(len(crops) * n_steps), []
    n_bars = n_ticks = 0
    for i, crop in enumerate(crops):
        own = [array[i * n_steps :] for array in rows]
        for array in own:
            array[: layout.MOST_DELAY] = 0  # the delayed fields of the crop before
        arrays = _passage(crop, n_steps, mix, own) | _outline(crop, n_planned)
        _renumber(own[1][:n_steps], arrays["routes"], i * n_steps, n_bars, n_ticks)
        arrays["firsts"] += i * n_steps
        arrays["pointed"] += n_bars * (arrays["pointed"] >= 0)
        arrays["first_bar"] = np.full(len(arrays["bars"]), n_bars)
        n_bars, n_ticks = n_bars + len(arrays["bars"]), n_ticks + len(arrays["bins"])
        each.append(arrays)
    batch = {name: np.concatenate([arrays[name] for arrays in each]) for name in each[0]}
    for name, array in zip(cues.Track._fields, rows, strict=False):
        batch[name] = array[: -layout.MOST_DELAY].reshape(len(crops), n_steps, -1)
    batch["marks"] = batch["marks"][..., None].view(np.uint8)
    listed = batch.pop("routes")
    n_events, n_spans = (routes.N_LOCAL, 0) if mix.without == "retrieval" else (N_EVENTS, N_SPANS)
    spans = listed[:, STARTS:PLANNED].reshape(-1, 2, N_SPANS).transpose(0, 2, 1)
    return batch | {
        "events": listed[:, :n_events],
        "spans": spans[:, :n_spans],
        "planned": listed[:, PLANNED:],
    }


def _passage(crop: Crop, n_steps: int, mix: Mix, rows: list[np.ndarray]) -> Arrays:
    """It also fills the batch's `rows`, which are too large to copy."""
    records = np.zeros((n_steps, epc.N_FIELDS), np.int64)
    records[: len(crop.tokens)] = crop.tokens
    n_ticks = int(epc.clocks_of(crop.tokens)[-1])
    schedule, truth = _schedule(crop, n_ticks)
    track = cues.new_track(n_steps, len(schedule.values), mix.without != "retrieval", rows)
    cues.hear_all(track, schedule, records)
    places, positions = track.places[:n_steps], track.positions[:n_steps]
    firsts, listed = routes.routes_of(schedule.values, places, positions, track.has_retrieval)
    bins = np.empty(n_ticks + 2 * epc.WAIT_TICKS, np.uint8)
    timing.fill_bins(schedule.lines, schedule.grid, bins)

    cuts = np.flatnonzero(records[1:, epc.KIND] == epc.BOUNDARY)
    emphasis = np.ones(n_steps, np.float32)
    if len(cuts):
        emphasis[cuts[0] : cuts[0] + JOIN_RECORDS] = mix.join_weight

    # Only bars that were played whole can be told from their notes.
    bars = np.arange(len(schedule.values))
    is_played = (schedule.lines[:-1] >= 0) & (bars < places[-1, cues.STEP_BAR])
    pointed = bars - truth.values[:, LAG]
    return {
        "bins": bins,
        "bars": schedule.values,
        "firsts": firsts,
        "routes": listed,
        "targets": _delayed(epc.targets_of(crop.tokens), n_steps)[None],
        "emphasis": emphasis[None],
        "n_notes": epc.is_note(records[: n_steps - epc.FIELD_DELAYS[epc.PITCH]]).sum(keepdims=True),
        "true_bars": truth.values,
        "bar_confidences": truth.confidences * IS_AUDIBLE * is_played[:, None],
        "pointed": np.where(is_played & (pointed < bars), pointed, -1),
    }


def _schedule(crop: Crop, n_ticks: int) -> tuple[Schedule, Plan]:
    """Of the crop's own bars and those that its last looks ahead to, and their whole plan."""
    if crop.plan is None:
        blank = timing.blank_schedule(n_ticks)
        return blank, Plan(blank.values, blank.values)
    first, last = crop.lines[1:-1].searchsorted([0, n_ticks], "right")
    stop = last + routes.BARS_AHEAD + 2
    truth = Plan(crop.plan.values[first:stop], crop.plan.confidences[first:stop])
    values = truth.values * IS_TIMING if crop.is_plan_hidden else told(truth)
    return timing.schedule_of(values, crop.lines[first : stop + 1]), truth


def _outline(crop: Crop, n_bars: int) -> Arrays:
    """A run of the plan. The planner reads a prompt's bars, but is not asked for them."""
    earlier, values, confidences = np.zeros((3, 1, n_bars, len(FIELDS)), np.uint8)
    references = np.zeros((1, n_bars, len(FIELDS), bar_cues.N_REFERENCES), np.uint8)
    places = np.zeros((1, n_bars, 2), np.int64)
    if crop.plan:
        whole, n_heard = crop.plan.values, crop.n_heard_bars
        n_spare = max(0, len(whole) - n_bars)
        first = max(0, n_heard - n_bars // 2) if n_heard else round(crop.planner_place * n_spare)
        n = min(n_bars, len(whole) - first)
        values[0, :n], confidences[0, :n] = (each[first : first + n] for each in crop.plan)
        earlier[0, 0], earlier[0, 1:] = whole[first - 1] * (first > 0), values[0, :-1]
        # That a new bar points to none is something to learn, though its value is 0.
        for name in ("lag", "semitones"):
            confidences[..., COLUMN[name]] = confidences[..., COLUMN["relation"]]
        confidences[0, : max(0, n_heard - first)] = 0
        bar_cues.fill_references(whole, first, references[0, :n])
        places[0] = bar_cues.bar_cues(first + np.arange(n_bars), len(whole), n_heard)
    return {
        "earlier": earlier,
        "values": values,
        "references": references,
        "cues": places,
        "confidences": confidences,
    }


@kernel
def _delayed(targets: np.ndarray, n_steps: int) -> np.ndarray:
    """From records to the steps at which their fields are chosen."""
    steps = np.zeros((n_steps + layout.MOST_DELAY, epc.N_FIELDS), np.float32)
    for row in range(len(targets)):
        for field in range(epc.N_FIELDS):
            steps[row + epc.FIELD_DELAYS[field], field] = targets[row, field]
    return steps[:n_steps]


@kernel
def _renumber(places: np.ndarray, listed: np.ndarray, steps: int, bars: int, ticks: int) -> None:
    for place in places:
        place[cues.STEP_BAR] += bars
        place[cues.STEP_CLOCK] += ticks
    for route in listed:
        for i in range(len(route)):
            route[i] += (steps if i < PLANNED else bars) * (route[i] >= 0)
