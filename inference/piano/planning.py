"""The planner at work: it fills in whatever a plan leaves open, a bar and a field at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...features.analysis import plan_contract as contract
from ...features.analysis.plan_contract import COLUMN, FIELD_SIZES, FIELDS
from ...features.analysis.results import NEW, REPEAT
from ...features.cadence import bar_cues
from ...features.cadence.bar_cues import PLANNER_VOCABULARY as VOCABULARY
from ...features.cadence.routes import bar_route
from ...features.cadence.schedule import (
    CHORD_TONES,
    DENSITY,
    KEY,
    LAG,
    N_QUALITIES,
    QUALITY,
    ROOT,
    SCALE_TONES,
    SEMITONES,
    TEMPO,
    TEMPOS,
)
from ...models.sizes import TILE
from ...models.stepping import advance, new_cache
from ...support.jit import interpreted
from .player import Player
from .sampling import Sampling, dice_of, draw
from .wishes import CHORD_FIELDS, Numbers

RELATION = COLUMN["relation"]
OPENING_BEATS, OPENING_TEMPOS = (2, 3, 4), (56, 152)
TEMPO_FREEDOM = 2  # levels either side of the tempo that was last given, or first chosen
CLOSING_BARS = 4  # which are in the home key
# Added to the logits of a chord outside the key, a tonic of the other mode, and a root that has had a bar.
OUT_OF_KEY, OTHER_MODE, STANDING = -1.5, -5.0, -2.5
# A texture's levels are so fine that free draws wander. Each level away from the bar that it follows
# costs this much, and more just after a join.
LEVEL_COSTS = {"density": 0.5, "register": 0.15, "spread": 0.3, "dynamics": 0.5, "pedal": 0.3}
JOIN_BARS, JOIN_FACTOR = 2, 5
DRY_OPENING = -3.0  # many training files have no pedal only because none was recorded


@dataclass(frozen=True)
class Planned:
    values: np.ndarray
    tempos: np.ndarray  # exactly, where the values have the nearest level
    surprises: np.ndarray  # the model's own negative log-likelihood of each value that it chose


def complete_plan(
    player: Player, fixed: Numbers, heard: np.ndarray, has_ending: bool, sampling: Sampling
) -> Planned:
    """`heard` are a prompt's bars, which replace the first of those `fixed`."""
    n_bars, dice = len(fixed["key"]), dice_of(sampling, 1)
    given = contract.plan_from(fixed, dict.fromkeys(fixed, np.ones(n_bars))).values
    given[:, COLUMN["is_last"]] = 1 + (np.arange(n_bars) == n_bars - 1) * has_ending
    values, surprises = np.zeros_like(given), np.zeros(given.shape)
    values[: len(heard)] = heard
    weights, first_rows = player.planner_weights, VOCABULARY.first_rows
    embedding = weights["embedding.weight"]
    cues = bar_cues.bar_cues(np.arange(n_bars), n_bars if has_ending else np.inf, len(heard))
    cued = weights["cue_embedding.weight"][cues + np.array([0, VOCABULARY.cue_size])].sum(1)
    cache = new_cache(player.planner, player.sizes.planner, n_bars, [embedding[:0]])
    references = np.zeros((1, len(FIELDS), VOCABULARY.n_references), np.uint8)

    for bar in range(n_bars):
        x = embedding[values[bar - 1] * (bar > 0) + first_rows].sum(0) + cued[bar]
        where = np.array([[bar, bar, 0.0, 0.0]]), bar_route(bar // TILE * TILE)[None]
        hidden = advance(player.planner, cache, x[None], np.zeros(1, np.int64), *where)[0]
        context = weights["blend.weight"] @ hidden
        for place, field in enumerate(VOCABULARY.field_order if bar >= len(heard) else ()):
            bar_cues.fill_references(values, bar, references)
            if place == VOCABULARY.n_form_fields:
                pointed = embedding[references[0, :, VOCABULARY.pointed] + first_rows].sum(0)
                context = context + weights["recall.weight"] @ pointed
            options = _options(values, given, bar, field, len(heard), has_ending)
            values[bar, field] = options[0]
            if len(options) > 1:
                opened = hidden + context / (1 + np.exp(-context.clip(-20)))
                logits = _logits(weights, field, opened, references[0, field])
                steered = logits + _leanings(values, bar, field, references[0, field], len(heard))
                values[bar, field] = options[draw(steered[options].astype(np.float32), dice)]
                surprises[bar, field] = np.logaddexp.reduce(logits) - logits[values[bar, field]]
            context = context + embedding[first_rows[field] + values[bar, field]]

    tempos = np.where(np.isnan(fixed["tempo"]), TEMPOS[values[:, TEMPO]], fixed["tempo"].round(3))
    for bar in range(1, n_bars):  # a steady tempo stays exactly as it was given
        if not given[bar, TEMPO] and values[bar, TEMPO] == values[bar - 1, TEMPO]:
            tempos[bar] = tempos[bar - 1]
    return Planned(values, tempos, surprises)


def _logits(
    weights: dict[str, np.ndarray], field: int, opened: np.ndarray, references: np.ndarray
) -> np.ndarray:
    outputs = weights[f"heads.{field}.weight"] @ opened + weights[f"heads.{field}.bias"]
    scores = outputs[FIELD_SIZES[field] :].reshape(len(references), -1)
    scored = scores[np.arange(len(references))[:, None], VOCABULARY.distances[field][references]]
    return outputs[: FIELD_SIZES[field]] + scored.sum(0)


def _leanings(
    values: np.ndarray, bar: int, field: int, references: np.ndarray, n_heard: int
) -> np.ndarray:
    """Added to the logits: keep to the key, move on, and change the texture by degrees."""
    levels, now = np.arange(FIELD_SIZES[field]), values[bar].astype(int)
    if bar == 0 and field == COLUMN["pedal"]:
        return DRY_OPENING * (levels < len(levels) // 2)
    if cost := LEVEL_COSTS.get(FIELDS[field].name):
        if n_heard and bar < n_heard + JOIN_BARS:
            lately = np.median(values[:n_heard, field][-3:])
            return -cost * JOIN_FACTOR * np.abs(levels - lately) * (lately > 0)
        followed = int(references[bar_cues.POINTED] or references[bar_cues.PREVIOUS])
        return -cost * np.abs(levels - followed) * (followed > 0 and now[COLUMN["phrase_bar"]] != 1)
    leanings, scale = np.zeros(len(levels)), SCALE_TONES[now[KEY], :12]
    if field in (ROOT, ROOT + 1):
        leanings[1:13] = OUT_OF_KEY * ~scale
        if field == ROOT and bar and values[bar - 1, ROOT] == values[bar - 1, ROOT + 1]:
            leanings[values[bar - 1, ROOT]] += STANDING
    elif field in (QUALITY, QUALITY + 1):
        root, key = now[field - QUALITY + ROOT] - 1, contract.KEYS[now[KEY] - 1]
        tones = CHORD_TONES[root * N_QUALITIES + levels, :12]
        is_other_mode = tones[:, (key.tonic + 3 + key.is_minor) % 12] & (root == key.tonic)
        is_foreign = ~scale  # and a minor key's leading note belongs to its dominant chords alone
        is_foreign[key.tonic - 1] = key.is_minor and (root - key.tonic) % 12 not in (7, 11)
        leanings = OUT_OF_KEY * (tones & is_foreign).any(1) + OTHER_MODE * is_other_mode
    return leanings


def _options(
    values: np.ndarray, given: np.ndarray, bar: int, field: int, n_heard: int, has_ending: bool
) -> np.ndarray:
    """What was given, or else the values that make a sound plan. There is at least one."""
    name, now, is_new = FIELDS[field].name, values[bar], values[bar, RELATION] == 1 + NEW
    bars_left = len(values) - 1 - bar if has_ending else len(values) + CLOSING_BARS
    is_silent = 1 in (now[DENSITY], given[bar, DENSITY])

    def only(*options: int) -> np.ndarray:
        return np.array(options, np.int64)

    if field in (LAG, SEMITONES) and is_new:
        return only(0)
    if field == RELATION and (bar == 0 or (bars_left < 2 and not given[bar, field])):
        return only(1 + NEW)
    if given[bar, field]:
        return only(given[bar, field])
    if name in ("quality_1", "bass_1", "quality_2", "bass_2"):
        if now[COLUMN[f"root{name[-2:]}"]] == 1 + contract.NO_CHORD:
            return only(0)
    elif name in ("register", "spread", "dynamics", "motif") and is_silent:
        return only(0)
    elif name in ("beats", "division"):
        if bar and values[bar - 1, field]:
            return only(values[bar - 1, field])
        return only(*OPENING_BEATS) if name == "beats" else only(1, 2)
    elif field == TEMPO:
        return _tempo_options(values, given, bar, n_heard, bars_left)
    elif field == LAG:
        return np.arange(1, min(bar + 1, FIELD_SIZES[LAG]))
    elif field == KEY and bar and values[0, KEY] and bars_left < CLOSING_BARS:
        return only(values[0, KEY])
    elif field == KEY and bar and values[bar - 1, KEY] and now[COLUMN["phrase_bar"]] != 1:
        return only(values[bar - 1, KEY])

    is_chord = name in CHORD_FIELDS
    if is_chord and bars_left < 2 and (cadence := _cadence(now, name, bars_left, given[bar:])):
        return only(*cadence)
    if (is_chord or field == KEY) and now[RELATION] == 1 + REPEAT and 0 < now[LAG] <= bar:
        shift = int(FIELDS[SEMITONES].levels[now[SEMITONES] - 1])
        source = _transposed(field, int(values[bar - int(now[LAG]), field]), shift)
        if source and not given[bar, ROOT : ROOT + 2].any():
            return only(source)
    return np.arange(1 + (field == DENSITY), FIELD_SIZES[field] - name.startswith("root"))


_transposed: Callable[[int, int, int], int] = interpreted(bar_cues.transposed)


def _tempo_options(
    values: np.ndarray, given: np.ndarray, bar: int, n_heard: int, bars_left: int
) -> np.ndarray:
    """A pianist may bend the tempo, but not wander off, nor rush the end."""
    if bar == n_heard:
        return np.arange(*FIELDS[TEMPO].values_of(OPENING_TEMPOS))
    anchor = int(values[max([n_heard, *np.flatnonzero(given[:bar, TEMPO])]), TEMPO])
    slower, faster = (3 * TEMPO_FREEDOM, 0) if bars_left < 2 else (TEMPO_FREEDOM,) * 2
    return np.arange(max(anchor - slower, 1), min(anchor + faster + 1, FIELD_SIZES[TEMPO]))


def _cadence(now: np.ndarray, name: str, bars_left: int, given: np.ndarray) -> list[int]:
    """The dominant or subdominant, and then the tonic, unless other chords were given for the end."""
    key, qualities = contract.KEYS[now[KEY] - 1], contract.CHORD_QUALITIES
    if given[-1, ROOT : ROOT + 2].any() or (bars_left and not name.endswith("_2")):
        return []
    if name.startswith("root"):
        return [1 + (key.tonic + degree) % 12 for degree in ((5, 7) if bars_left else (0,))]
    if name.startswith("quality"):
        is_dominant = bars_left and (int(now[ROOT + 1]) - 1 - key.tonic) % 12 == 7
        names = ("maj", "7") if is_dominant else ("min" if key.is_minor else "maj",)
        return [1 + qualities.index(each) for each in names]
    return [1]  # the root in the bass
