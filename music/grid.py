"""The bars of a MIDI file: its own where they fit the notes, and otherwise found from the notes.

Only bar lines and tempo marks are ever moved. Every note keeps its time.
"""

from dataclasses import dataclass, replace

import numpy as np

from .accents import accents_of, coherence, downbeat_scores, find_bars, phase_fits
from .piece import US_PER_S, Piece
from .timeline import EPSILON_Q, Meter, Timeline, bar_length_q, meter_of

MIN_NOTES = 16  # fewer say too little to overrule the file
TRUSTED_FIT = 0.75  # of the best phase's: above it, the file's beats stand
MIN_COHERENCE = 0.35
SEARCHED_PER_MINUTE = (60, 160)
PICKUP_EVIDENCE = 0.8


@dataclass(frozen=True)
class Grid:
    timeline: Timeline
    origin_q: float  # where the file's time 0 lies
    notice: str | None = None

    def quarters(self, time_us: np.ndarray) -> np.ndarray:
        return self.timeline.quarters(time_us / US_PER_S + self.timeline.seconds(self.origin_q))


def declared_grid(piece: Piece) -> Grid:
    """A change of meter starts a bar. A first bar that is shorter than the second is a pickup."""
    clock = _clock(piece)
    changes_q = np.round(clock.quarters(piece.meters.time_us / US_PER_S) * 16) / 16
    end_q = max(float(clock.quarters(piece.seconds)) - 0.02, EPSILON_Q)
    meters: list[Meter] = []
    written = zip(piece.meters.numerator.tolist(), piece.meters.denominator.tolist(), strict=True)
    for start_q, stop_q, meter in zip(changes_q, [*changes_q[1:], np.inf], written, strict=True):
        n_whole, rest_q = divmod(max(min(stop_q, end_q) - start_q, 0), bar_length_q(meter))
        last = meter if stop_q >= end_q else meter_of(rest_q, meter[1])
        meters += [meter] * int(n_whole) + [last] * bool(rest_q)
    origin_q = 0.0
    if len(meters) > 1 and bar_length_q(meters[0]) < bar_length_q(meters[1]):
        origin_q, meters[0] = bar_length_q(meters[1]) - bar_length_q(meters[0]), meters[1]
    return Grid(Timeline(tuple(meters), _later(clock, origin_q)), origin_q)


def grid_of(piece: Piece, tune_us: np.ndarray) -> Grid:
    """`tune_us` are the melody's onsets. The other tracks help to place the bars."""
    declared, clock, onset_s = declared_grid(piece), _clock(piece), piece.notes.onset_us / US_PER_S
    meter = max(dict.fromkeys(declared.timeline.meters), key=declared.timeline.meters.count)
    if len(np.unique(onset_s)) < MIN_NOTES and meter[0] > 1:
        return declared

    onset_q, cause = clock.quarters(onset_s), "The file's bar lines do not fit its notes"
    keeps_tempo = max(coherence(onset_q, n) for n in (1, 2, 3, 4, 6)) >= MIN_COHERENCE
    if not keeps_tempo and (per_minute := _steady_tempo(onset_s)):
        clock = Timeline((), ((0.0, per_minute),))
        onset_q = clock.quarters(onset_s)
        cause = f"The notes go at {per_minute:.1f} beats a minute, which is not the file's tempo"
    elif not keeps_tempo and meter[0] > 1:
        notice = (
            "The notes keep to no steady beat, so the band follows the file's tempo and bars. "
            "Record to a click, or quantise, for a backing that follows the tune."
        )
        return replace(declared, notice=notice)

    accents = accents_of(piece, onset_q)
    fits = phase_fits(onset_q, accents)
    if keeps_tempo and meter[0] > 1 and (fits[0] >= TRUSTED_FIT * fits.max() or meter[1] > 4):
        # Some programs write a pickup as if it were the first downbeat.
        is_in_doubt = len(piece.meters.time_us) == 1 and meter[1] == 4 and onset_q[0] < 0.1
        return _with_pickup(declared, onset_q, accents) if is_in_doubt else declared

    count = meter[0] if meter[1] == 4 and meter[0] > 2 else None
    tune_q, end_q = clock.quarters(tune_us / US_PER_S), clock.quarters(piece.seconds)
    origin_q, counts = find_bars(onset_q, accents, tune_q, end_q, count)
    found = Timeline(tuple((n, 4) for n in counts), _later(clock, origin_q))
    return Grid(found, origin_q, f"{cause}, so bars of {counts[-1]}/4 were found from the notes.")


def _clock(piece: Piece) -> Timeline:
    starts_s, per_minute = piece.tempos.time_us / US_PER_S, 60 * US_PER_S / piece.tempos[1]
    starts_q = np.append(0, np.cumsum(np.diff(starts_s) * per_minute[:-1] / 60))
    return Timeline((), tuple(zip(starts_q.tolist(), per_minute.tolist(), strict=True)))


def _later(clock: Timeline, by_q: float) -> tuple[tuple[float, float], ...]:
    return (clock.tempos[0], *((q + by_q, per_minute) for q, per_minute in clock.tempos[1:]))


def _steady_tempo(onset_s: np.ndarray) -> float | None:
    """For a tune played to a pulse that the file does not know of."""
    onset_s = np.unique(onset_s)[:2000]
    n_tried = int(np.ptp(onset_s) * 60) + 200  # so that the drift from one to the next is small
    tempos = np.geomspace(*SEARCHED_PER_MINUTE, n_tried)
    levels = np.empty((n_tried, 3))
    for part in np.array_split(np.arange(n_tried), n_tried // 200):
        turns = np.exp(2j * np.pi * np.outer(tempos[part] / 60, onset_s))
        levels[part] = np.abs([(turns**n).mean(axis=1) for n in (1, 2, 4)]).T
    best = int((levels.sum(axis=1) - 0.3 * np.abs(np.log2(tempos / 100))).argmax())
    is_steady = levels[best].max() > max(0.55, 3.2 / np.sqrt(len(onset_s)))
    return float(tempos[best]) if is_steady else None


def _with_pickup(declared: Grid, onset_q: np.ndarray, accents: np.ndarray) -> Grid:
    meters, count = declared.timeline.meters, declared.timeline.meters[0][0]
    scores = downbeat_scores(onset_q, accents, count)
    n_beats = int(scores.argmax())
    if scores[n_beats] - max(scores[0], 0) < PICKUP_EVIDENCE or 2 * n_beats == count:
        return declared
    origin_q = float(count - n_beats)
    notice = (
        f"The accents say that the tune opens with a pickup, so the bar lines were moved to beat "
        f"{n_beats + 1}. To keep the file's, give --keep-bars."
    )
    return Grid(
        Timeline((*meters, meters[0]), _later(declared.timeline, origin_q)), origin_q, notice
    )
