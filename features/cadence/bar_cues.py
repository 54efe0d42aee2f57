"""What the planner reads besides earlier bars: where it is, and the values to measure a field from."""

import numpy as np

from ...models.sizes import PlanVocabulary
from ...support.jit import Int, inlined, lean
from ..analysis.plan_contract import COLUMN, FIELD_SIZES, FIELDS
from .schedule import BASS, KEY, LAG, QUALITY, REGISTER, ROOT, SEMITONES, SHIFTS

# Form comes first, so that a repeat can take its chords and texture from the bar it points to.
FORM = ("is_last", "phrase_bar", "role", "relation", "lag", "semitones")
ORDER = tuple(
    COLUMN[name]
    for name in (
        *FORM,
        *("motif", "beats", "division", "tempo", "key"),
        *("root_1", "quality_1", "bass_1", "root_2", "quality_2", "bass_2"),
        *("density", "register", "spread", "dynamics", "pedal", "tension"),
    )
)
IS_FORM = np.array([field.name in FORM for field in FIELDS])
PREVIOUS, POINTED, FOUR_BACK, HOME = range(4)
N_REFERENCES, REACH = 4, 6
N_DISTANCES = 2 * REACH + 2
FAR_BARS = 16  # from either end


def bar_cues(bars: np.ndarray, n_bars: float, n_heard: int) -> np.ndarray:
    """How many bars came before each, and how many follow. A prompt's bars tell of neither."""
    after = np.where(bars < n_heard, FAR_BARS, n_bars - 1 - bars)
    cues = np.array([bars + FAR_BARS * (n_heard > 0), after]).T
    return np.maximum(np.minimum(cues, FAR_BARS), 0).astype(np.int64)


@inlined
def transposed(field: int, value: int, semitones: Int) -> int:
    if value and (field == KEY or (ROOT <= field <= ROOT + 1 and value <= 12)):
        return 1 + (value - 1) // 12 * 12 + (value - 1 + semitones) % 12
    if value and field == REGISTER:
        return min(max(value + semitones, 1), FIELD_SIZES[REGISTER] - 1)
    return value


@lean
def fill_references(values: np.ndarray, first: int, out: np.ndarray) -> None:
    """[bar, field, reference], from `first` on. Each uses only fields that come earlier in ORDER."""
    out[:] = 0
    for bar in range(first, first + len(out)):
        lag, shift = int(values[bar, LAG]), SHIFTS[values[bar, SEMITONES]]
        for field in range(values.shape[1]):
            found = out[bar - first, field]
            if field == ROOT + 1 or field == QUALITY + 1 or field == BASS + 1:
                found[PREVIOUS] = values[bar, field - 1]
            elif bar:
                is_chord = field == ROOT or field == QUALITY or field == BASS
                found[PREVIOUS] = values[bar - 1, field + is_chord]
            if 0 < lag <= bar and not IS_FORM[field]:
                found[POINTED] = transposed(field, int(values[bar - lag, field]), shift)
            if bar >= 4:
                found[FOUR_BACK] = values[bar - 4, field]
            if ROOT <= field <= ROOT + 1 and values[bar, KEY]:
                found[HOME] = 1 + (values[bar, KEY] - 1) % 12
            elif bar:
                found[HOME] = values[0, field]


def _distances(field: int) -> np.ndarray:
    """[reference, value]: which of a reference's scores applies. 0 is for none."""
    reference, value = np.indices((FIELD_SIZES[field],) * 2)
    distances = 1 + REACH + (value - reference).clip(-REACH, REACH)
    if field in (KEY, ROOT, ROOT + 1):
        is_alike = (value - 1) // 12 == (reference - 1) // 12
        distances = np.where(is_alike, 1 + (value - reference) % 12, N_DISTANCES - 1)
    return distances * (reference > 0)


PLANNER_VOCABULARY = PlanVocabulary(
    field_sizes=FIELD_SIZES,
    field_order=ORDER,
    n_form_fields=len(FORM),
    cue_size=FAR_BARS + 1,
    n_references=N_REFERENCES,
    pointed=POINTED,
    n_distances=N_DISTANCES,
    distances=tuple(map(_distances, range(len(FIELDS)))),
)
