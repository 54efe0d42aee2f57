"""A phrase's tune for other words: notes are split or slurred, and the tune's shape stays."""

import numpy as np

from ....features.melody.lead import IN_WORD, Notes, accents, beat_weights
from ....features.melody.prosody import ENDS, STRESS
from .sampling import MAX_HELD

# What a place is worth to a syllable.
ON_SYLLABLE, ON_NOTE, ON_BEAT, ON_LAST, STRESS_WEIGHT = 2.0, 1.3, 0.15, 6.0, 0.45
HASTE_COST, SKIP_COST, EARLY_COST, LATE_COST = 0.8, 0.25, 0.12, 2.0
SAME_STEP = 1e-3


def adapted(tune: Notes, prosody: np.ndarray, grid: np.ndarray, bar: int) -> Notes:
    """`grid` holds the places at which a new note may start, one at least for each syllable.

    Syllables are numbered from 0 in the result.
    """
    grid = np.union1d(grid, tune.onset)
    sounding = (np.searchsorted(tune.onset, grid + SAME_STEP) - 1).clip(0)
    places = _best_places(tune, prosody, grid, sounding, bar)
    notes = []  # as syllable and place
    for syllable, (first, stop) in enumerate(zip(places, [*places[1:], len(grid)], strict=True)):
        pitches = tune.pitch[sounding[first:stop]]
        slurred = first + 1 + np.flatnonzero(np.diff(pitches))
        notes += [(syllable, place) for place in (first, *slurred[-MAX_HELD:])]
    syllable, place = np.array(notes).T
    onset, ends = grid[place], tune.onset + tune.length
    # A rest of the tune stays, if a word ends before it.
    following = np.append(onset[1:], np.inf)
    end = np.minimum(following, ends[sounding[np.append(place[1:] - 1, len(grid) - 1)]])
    is_tied = (
        np.append(np.diff(syllable) == 0, False)
        | (prosody[syllable, ENDS] == IN_WORD)
        | (end <= onset)
    )
    end = np.append(np.where(is_tied, following, end)[:-1], max(ends[-1], onset[-1] + 2))
    return Notes(syllable, onset, end - onset, tune.pitch[sounding[place]])


def _best_places(
    tune: Notes, prosody: np.ndarray, grid: np.ndarray, sounding: np.ndarray, bar: int
) -> list[int]:
    """Where on the grid each syllable starts. `sounding` is the tune's note at each place."""
    is_own = np.isin(grid, tune.onset)
    is_head = is_own & (np.diff(tune.syllable, prepend=-1) != 0)[sounding]
    weights = beat_weights(np.rint(grid).astype(int), bar)
    worth = np.select([is_head, is_own], [ON_SYLLABLE, ON_NOTE], ON_BEAT * weights)
    early, late = (tune.onset[0] - grid).clip(0), (grid - tune.onset[-1]).clip(0)
    worth -= EARLY_COST * early + LATE_COST * late
    worths = worth + STRESS_WEIGHT * np.outer(accents(prosody[:, STRESS]), weights - 2)
    worths[-1, np.flatnonzero(is_head)[-1]] += ON_LAST

    apart, n_heads = grid - grid[:, None], np.cumsum(is_head)
    n_skipped = n_heads - is_head - n_heads[:, None]
    is_hasty = (apart < 2 - SAME_STEP) & ~np.outer(is_own, is_own)
    costs = np.where(apart > 0, SKIP_COST * n_skipped**2 + HASTE_COST * is_hasty, np.inf)
    best, came_from = worths[0] - 2 * SKIP_COST * (n_heads - is_head), []
    for own in worths[1:]:
        came_from.append((best[:, None] - costs).argmax(0))
        best = (best[:, None] - costs).max(0) + own
    places = [int(best.argmax())]
    for before in came_from[::-1]:
        places.insert(0, int(before[places[0]]))
    return places
