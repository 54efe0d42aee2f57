"""An analysis as a row of columns, as the lake keeps it, and the plan that follows from such a row."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from ...music.chords import harte, parse_chord
from ...music.keys import parse_key
from ..epc import contract as epc
from . import plan_contract as contract
from .bars import EARLY_S
from .performance import is_performed, is_piano
from .plan_contract import Plan
from .results import NEW, in_beats
from .whole import Analysis

# Scalars, and arrays or lists under the prefixes beat_, chord_, key_ and bar_.
Row = Mapping[str, Any]
N_PHASES = 256

_harte = cache(harte)


def row_of(analysis: Analysis) -> dict[str, Any]:
    return _about_the_whole(analysis) | timelines_of(analysis)


def _about_the_whole(analysis: Analysis) -> dict[str, Any]:
    (meter, meter_confidence), (key, key_confidence) = analysis.meter, analysis.key
    piano, performed = is_piano(analysis.piece), is_performed(analysis.piece)
    return {
        "is_piano": piano[0],
        "piano_confidence": piano[1],
        "is_performed": performed[0],
        "performed_confidence": performed[1],
        "meter": meter,
        "meter_confidence": meter_confidence,
        "tempo": float(np.median(analysis.bars.tempo)),
        "tempo_confidence": float(analysis.beats.confidence.mean()),
        "main_key": key and str(key),
        "main_key_confidence": key_confidence,
        "has_returning_theme": analysis.has_returning_theme,
        "beats_source": analysis.beats.source,
        "chords_source": analysis.chords.source,
        "keys_source": analysis.keys.source,
        "phrases_source": analysis.form.source,
    }


def timelines_of(analysis: Analysis) -> dict[str, Any]:
    """The part of a row that a plan is made from."""
    beats, chords, keys = analysis.beats, analysis.chords, analysis.keys
    bars, form = analysis.bars, analysis.form
    return {
        "is_compound": beats.is_compound,
        **{f"beat_{name}": column for name, column in zip(beats._fields[:4], beats, strict=False)},
        "chord_start_s": chords.start_s,
        "chord_end_s": chords.end_s,
        "chord_label": list(map(_harte, chords.chord)),
        "chord_confidence": chords.confidence,
        "key_start_s": keys.start_s,
        "key_end_s": keys.end_s,
        "key_name": list(map(str, keys.key)),
        "key_confidence": keys.confidence,
        **{f"bar_{name}": column for name, column in bars._asdict().items() if name != "chords"},
        "bar_first_chord": bars.chords[:, 0],
        "bar_second_chord": bars.chords[:, 1],
        **{f"bar_{name}": column for name, column in zip(form._fields[:-1], form, strict=False)},
    }


def plan_of(row: Row, is_whole: bool = True) -> Plan:
    """The last bar of a prefix is not known to be the piece's last, nor how many beats it has."""
    bar = {name[4:]: np.asarray(column) for name, column in row.items() if name.startswith("bar_")}
    n, sure = len(bar["start_s"]), bar["confidence"]
    is_last, is_struck = np.arange(n) == n - 1, bar["density"] > 0
    is_open, is_related = is_last & (not is_whole), bar["relation"] != NEW

    def unless(is_unknown: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return np.where(is_unknown, np.nan, numbers)

    numbers = {
        "beats": unless(is_open | (bar["n_beats"] == 0) | (bar["n_beats"] > 12), bar["n_beats"]),
        "division": np.full(n, 2 + row["is_compound"]),
        "tempo": bar["tempo"],
        "key": np.array([*map(_key_number, row["key_name"]), np.nan])[bar["key"]],
        "density": bar["density"],
        **{name: unless(~is_struck, bar[name]) for name in ("register", "spread", "dynamics")},
        **{name: bar[name] for name in ("pedal", "tension", "role", "relation")},
        "phrase_bar": contract.phrase_bars(bar["starts_phrase"]),
        "motif": _motif_numbers(bar["motif"]),
        "lag": contract.pointers(bar["relation"], bar["earlier_bar"]),
        "semitones": unless(~is_related, bar["semitones"]),
        "is_last": unless(is_open, is_last),
    }
    # What is measured in a bar is as sure as the bar.
    confidences = dict.fromkeys(numbers, sure) | {"is_last": np.ones(n)}
    confidences |= dict.fromkeys(
        ("motif", "relation", "lag", "semitones"), bar["relation_confidence"]
    )
    confidences |= {"phrase_bar": bar["phrase_confidence"], "role": bar["role_confidence"]}
    confidences["key"] = np.append(row["key_confidence"], 0)[bar["key"]]
    chords = np.array([*map(_chord_numbers, row["chord_label"]), (np.nan,) * 3])
    for half, rows in enumerate((bar["first_chord"], bar["second_chord"]), 1):
        for name, column in zip(("root", "quality", "bass"), chords[rows].T, strict=True):
            numbers[f"{name}_{half}"] = column
            confidences[f"{name}_{half}"] = np.append(row["chord_confidence"], 0)[rows]
    return contract.plan_from(numbers, confidences)


def plan_arrays(row: Row, tokens: np.ndarray) -> dict[str, np.ndarray]:
    """What an EPC sample gains: the plan, its bar lines, and each record's bar and phase in it."""
    lines_s = np.append(row["bar_start_s"], row["bar_end_s"][-1])
    clock_s = epc.clocks_of(tokens) * (epc.TICK_US / 1e6)
    bars = np.searchsorted(lines_s[1:-1], clock_s + EARLY_S, "right")
    beats_s, edge_periods_s = np.asarray(row["beat_time_s"]), 60 / row["bar_tempo"][[0, -1]]
    place, lines = in_beats(beats_s, edge_periods_s, lines_s[-1], clock_s, lines_s)
    lengths = np.diff(lines)
    if len(lengths) > 2:  # a pickup is the end of a whole bar, and the last bar the start of one
        lengths[[0, -1]] = np.maximum(lengths[[0, -1]], lengths[[1, -2]])
        lines[0] = lines[1] - lengths[0]
    phases = (place - lines[bars]) / np.maximum(lengths, 1e-6)[bars]
    plan = plan_of(row)
    return {
        "plan": plan.values,
        "plan_confidence": plan.confidences,
        "bar_ticks": np.rint(lines_s * 1e6 / epc.TICK_US).astype(np.int32),
        "bar": bars.astype(np.int32),
        "phase": np.rint(phases * N_PHASES).clip(0, N_PHASES - 1).astype(np.uint8),
    }


def _motif_numbers(motifs: np.ndarray) -> np.ndarray:
    """Numbers are used in turn and then again, so a motif's number tells nothing of later bars."""
    return np.where(motifs < 0, np.nan, motifs % contract.MOST_MOTIFS + 1)


@cache
def _key_number(name: str) -> int:
    return contract.KEYS.index(parse_key(name))


@cache
def _chord_numbers(label: str) -> tuple[float, float, float]:
    return contract.chord_numbers(parse_chord(label))
