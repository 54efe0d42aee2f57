"""What the user fixes of a plan: a file, and the key, tempo, meter, form and chords as typed."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...features.analysis import plan_contract as contract
from ...features.analysis.plan_contract import FIELDS, KEYS
from ...features.analysis.plan_text import read_plan_numbers
from ...features.analysis.results import NEW, REPEAT, ROLES, VARIATION
from ...features.cadence.schedule import CHORD_TONES, MOST_BEATS, N_QUALITIES, SCALE_TONES, TEMPOS
from ...music.chord_files import parse_chart, spans_of_bars
from ...music.chords import Chord
from ...music.keys import parse_key
from ...music.song import ChordSpan
from ...music.timeline import Timeline
from ...support.errors import NotelakeError
from ...support.text import decode

Numbers = dict[str, np.ndarray]  # each field's, for each bar; NaN is left to the planner
CHORD_FIELDS = [f"{name}_{half}" for half in (1, 2) for name in ("root", "quality", "bass")]
SECTION = r"([A-Za-z])(['’′]*)(\d*)(['’′]*)"
PHRASE_BARS = 8


@dataclass(frozen=True)
class Wishes:
    """The rest win over the plan."""

    plan: str | Path | None = None
    key: str | None = None
    tempo: float | str | None = None
    meter: str | None = None
    form: str | None = None  # such as AABA or "A8 A'8 B4 A8", or "free"
    chords: str | Path | None = None  # by bar, or a file of that; they repeat to the end


def no_numbers(n_bars: int) -> Numbers:
    return {field.name: np.full(n_bars, np.nan) for field in FIELDS}


def plan_numbers(wishes: Wishes) -> Numbers:
    if wishes.plan is None:
        return no_numbers(0)
    return read_plan_numbers(Path(wishes.plan).read_bytes(), str(wishes.plan))


def fixed_numbers(
    wishes: Wishes, n_bars: int, first_bar: int = 0, is_open_ended: bool = False
) -> Numbers:
    """A plan counts its bars from the piece's start. The other wishes hold from `first_bar`, and in an
    open-ended piece they need not fit the bars."""
    whole = no_numbers(n_bars)
    for name, column in plan_numbers(wishes).items():
        whole[name][: len(column)] = column[:n_bars]
    numbers = {name: column[first_bar:] for name, column in whole.items()}
    if wishes.key is not None:
        _move_to_key(numbers, KEYS.index(parse_key(wishes.key)))
    if wishes.tempo is not None:
        numbers["tempo"][:] = _tempo(wishes.tempo)
    if wishes.meter is not None:
        numbers["beats"][:], numbers["division"][:] = _meter(wishes.meter)
    if wishes.chords is not None:
        _set_typed_chords(numbers, wishes.chords, is_open_ended)
    if np.isnan(numbers["key"]).all() and not np.isnan(numbers["root_1"]).all():
        numbers["key"][:] = _key_of_chords(numbers)
    if wishes.form is not None and wishes.form.strip().lower() != "free":
        n_formed = (is_open_ended and n_form_bars(wishes.form)) or n_bars - first_bar
        set_form(numbers, _sections(wishes.form, n_formed))
    return whole


def set_chords(numbers: Numbers, spans: tuple[ChordSpan, ...], halves_q: np.ndarray) -> None:
    """Each half bar takes the chord that fills most of it, and the earlier of two equals."""
    starts_q, ends_q = (
        np.array([getattr(s, name) for s in spans]) for name in ("start_q", "end_q")
    )
    for i in range(len(halves_q) - 1 if spans else 0):
        covered_q = np.minimum(ends_q, halves_q[i + 1]) - np.maximum(starts_q, halves_q[i])
        if covered_q.max() > 1e-3:
            set_chord(numbers, *divmod(i, 2), spans[covered_q.round(3).argmax()].chord)


def set_chord(numbers: Numbers, bar: int, half: int, chord: Chord | None) -> None:
    for name, number in zip(CHORD_FIELDS[3 * half :], contract.chord_numbers(chord), strict=False):
        numbers[name][bar] = number


def set_form(numbers: Numbers, sections: list[tuple[str, int, bool]]) -> None:
    """Each is a letter, its bars, and whether it is varied. A bar with other chords is new."""
    firsts: dict[str, tuple[int, int]] = {}
    chords, bar = np.array([numbers[name] for name in CHORD_FIELDS]).T, 0
    for letter, n_bars, is_varied in sections:
        source, n_known = firsts.setdefault(letter, (bar, n_bars))
        for i in range(n_bars):
            numbers["phrase_bar"][bar + i] = 1 + i % PHRASE_BARS
            numbers["role"][bar + i] = ROLES.index("main" if source == 0 else "contrast")
            is_alike = i < n_known and not (np.abs(chords[bar + i] - chords[source + i]) > 0).any()
            if 0 < bar - source <= contract.LONGEST_LAG and is_alike:
                relation = VARIATION if is_varied else REPEAT
                set_pointer(numbers, bar + i, relation, bar - source)
            elif source < bar or i < PHRASE_BARS // 2:  # later, a section may repeat its own start
                set_pointer(numbers, bar + i, NEW, np.nan)
        bar += n_bars


def set_pointer(numbers: Numbers, bar: int, relation: int, lag: float) -> None:
    numbers["relation"][bar], numbers["lag"][bar] = relation, lag
    numbers["semitones"][bar] = np.nan if np.isnan(lag) else 0


def _sections(form: str, n_bars: int) -> list[tuple[str, int, bool]]:
    """Sections with no length share the bars that are left."""
    plain = re.sub(r"[\s,;|–-]+", "", unicodedata.normalize("NFKC", form))
    found = re.findall(SECTION, plain)
    if not re.fullmatch(f"(?:{SECTION})+", plain) or len(found) > n_bars:
        raise NotelakeError(
            f'The form "{form}" must be a letter for each section, as in AABA or "A8 A\'8 B4 A8", '
            f"and at most {n_bars} of them."
        )
    lengths = np.array([int(digits[:6] or 0) for _, _, digits, _ in found])
    left, is_open = n_bars - lengths.sum(), lengths == 0
    if left < is_open.sum() or (left and not is_open.any()):
        raise NotelakeError(f'The form "{form}" does not add up to the {n_bars} bars to be made.')
    lengths[is_open] = np.diff(np.linspace(0, left, is_open.sum() + 1).round())
    pairs = zip(found, lengths.tolist(), strict=True)
    return [(letter.upper(), n, bool(before or after)) for (letter, before, _, after), n in pairs]


def n_form_bars(form: str | None) -> int:
    """If every section has a length, their sum; else 0."""
    digits = [found[2] for found in re.findall(SECTION, re.sub(r"\s", "", form or ""))]
    return sum(int(each[:6]) for each in digits) if all(digits) else 0


def _tempo(typed: float | str) -> float:
    found = re.fullmatch(r"(\d+(?:[.,]\d*)?) *(?:bpm)?", str(typed).strip(), re.I)
    if not found or not TEMPOS[1] <= (tempo := float(found[1].replace(",", "."))) <= TEMPOS[-1]:
        raise NotelakeError(f"The tempo must be from {TEMPOS[1]:g} to {TEMPOS[-1]:g}, not {typed}.")
    return tempo


def _meter(typed: str) -> tuple[int, int]:
    """Beats in a bar, and the parts of a beat."""
    found = re.fullmatch(r"(\d{1,2}) *(?:/ *(2|4|8|16))?", str(typed).strip())
    count, unit = (int(found[1]), int(found[2] or 4)) if found else (0, 4)
    beats, division = (count // 3, 3) if unit >= 8 and count > 3 and count % 3 == 0 else (count, 2)
    if not 1 <= beats <= MOST_BEATS:
        raise NotelakeError(
            f'The meter "{typed}" must be like 3/4 or 6/8, of up to {MOST_BEATS} beats.'
        )
    return beats, division


def _set_typed_chords(numbers: Numbers, typed: str | Path, is_open_ended: bool) -> None:
    is_file = isinstance(typed, Path) or re.fullmatch(r"[^|\n]*\.\w{2,5}", typed)
    chart = (
        parse_chart(decode(Path(typed).read_bytes()), str(typed))
        if is_file
        else parse_chart(str(typed), "--chords")
    )
    if chart.timed:
        raise NotelakeError(
            f'{typed} has timed chords. A plan takes them by bar: "| C | Am7 F/A |".'
        )
    bars, n_bars = [bar for block in chart.blocks for bar in block.bars], len(numbers["key"])
    if len(bars) > n_bars and not is_open_ended:
        raise NotelakeError(f"There are {len(bars)} bars of chords, and {n_bars} bars to be made.")
    spans = spans_of_bars(bars * (n_bars // len(bars) + 1), Timeline(((4, 4),) * n_bars), 0)
    set_chords(numbers, spans, np.arange(2 * n_bars + 1) * 2.0)


def _move_to_key(numbers: Numbers, key: int) -> None:
    """A plan that has a key is transposed, so that its chords keep their sense."""
    known = numbers["key"][~np.isnan(numbers["key"])]
    if len(known):
        if known[0] // 12 != key // 12:
            raise NotelakeError(
                f"The plan is in {KEYS[int(known[0])]}, which cannot be moved to {KEYS[key]}."
            )
        for name in ("key", "root_1", "root_2"):
            moved = numbers[name] // 12 * 12 + (numbers[name] + key - known[0]) % 12
            numbers[name][:] = np.where(
                (numbers[name] < 12) | (name == "key"), moved, numbers[name]
            )
    numbers["key"][np.isnan(numbers["key"])] = key


def _key_of_chords(numbers: Numbers) -> int:
    """The scale that holds most of their notes; of equals, the one whose tonic is first or last."""
    roots, qualities = (
        np.ravel([numbers[f"{name}_{i}"] for i in (1, 2)], "F") for name in ("root", "quality")
    )
    rows = (roots * N_QUALITIES + qualities + 1)[~np.isnan(roots + qualities)].astype(int)
    if len(rows) == 0:
        return 0
    fit = (SCALE_TONES[1:, :12] * CHORD_TONES[rows, :12].mean(0)).sum(1)
    tonics = CHORD_TONES[[key.tonic * N_QUALITIES + key.is_minor + 1 for key in KEYS], :12]
    has_root = (rows - 1) // N_QUALITIES == np.array([key.tonic for key in KEYS])[:, None]
    is_tonic = has_root & (CHORD_TONES[rows, :12] >= tonics[:, None]).all(-1)
    scores = fit + 0.12 * is_tonic[:, 0] + 0.08 * is_tonic[:, -1] + 0.1 * is_tonic.mean(1)
    return int(scores.argmax())
