"""Patterns are written in 4/4. Here they are laid over any meter, tempo and melody."""

from typing import NamedTuple

import numpy as np

from ....music.song import Song
from .style_files import Pattern

HOLD, REST = "-", "."
SHORTEST_STEP_S = 0.105  # quicker steps are left out
SWUNG = 2 / 3
# Weaker steps keep the beat plain. The slower it is, the more easily they pass for beats.
OFFBEAT_WEIGHTS = ((0.45, 0.9), (0.88, 0.7))  # seconds per beat, and the weights there
BACKBEAT_WEIGHT_IN_THREE = 0.72


class Beat(NamedTuple):
    start_q: float
    length_q: float
    seconds: float
    is_compound: bool
    is_sung_straight: bool  # the voice halves it
    is_sung_in_three: bool


class Hit(NamedTuple):
    start_q: float
    end_q: float
    symbol: str
    weight: float  # a factor on its velocity
    is_on_beat: bool


class Grid:
    """The beats of every bar, and how the voice divides them."""

    def __init__(self, song: Song) -> None:
        timeline = song.timeline
        starts_q = timeline.beats_q
        edges_q = np.append(starts_q, timeline.end_q)
        lengths_q, seconds = np.diff(edges_q), np.diff(timeline.seconds(edges_q))
        at = np.maximum(np.searchsorted(starts_q, song.melody.start_q + 0.02, "right") - 1, 0)
        phase = (song.melody.start_q - starts_q[at]) / lengths_q[at]
        halved = at[abs(phase - 0.5) < 0.06]
        in_three = at[abs(abs(phase - 0.5) - 1 / 6) < 0.04]
        self.is_melody_swung = len(in_three) > max(2 * len(halved), len(at) // 10)
        self.bars: list[list[Beat]] = [[] for _ in timeline.meters]
        halved, in_three = set(halved.tolist()), set(in_three.tolist())
        for i, bar in enumerate(timeline.bar_at(starts_q).tolist()):
            is_compound = round(lengths_q[i] * timeline.meters[bar][1] / 4) == 3
            place = float(starts_q[i]), float(lengths_q[i]), float(seconds[i])
            self.bars[bar].append(Beat(*place, is_compound, i in halved, i in in_three))

    def beats(self, bars: range) -> list[Beat]:
        return [beat for bar in bars for beat in self.bars[bar]]

    def hits(self, pattern: Pattern, bars: range, swing: bool | None, runs: bool) -> list[Hit]:
        """`runs` fills all three eighths of a compound beat, as a hi-hat or an arpeggio does."""
        steps = []
        for nth, bar in enumerate(bars):
            beats = self.bars[bar]
            for beat, (index, weight) in zip(beats, _borrowed(len(beats), nth), strict=True):
                steps += self.steps(pattern[index % len(pattern)], beat, swing, runs, weight)
        ends_q = [step.start_q for step in steps[1:]]
        last = self.bars[bars[-1]][-1]
        return [
            step._replace(end_q=end_q)
            for step, end_q in zip(steps, [*ends_q, last.start_q + last.length_q], strict=False)
            if step.symbol != REST
        ]

    def steps(
        self, written: str, beat: Beat, swing: bool | None, runs: bool, weight: float = 1.0
    ) -> list[Hit]:
        """The strokes and rests of one beat, each lasting to its end."""
        is_swung = self.is_melody_swung if swing is None else swing
        if beat.is_compound:
            first, last = written[0], written[(len(written) + 1) // 2 % len(written)]
            is_running = runs and not {first, last} & {HOLD, REST}
            placed = [(0.0, first), (1 / 3, last if is_running else HOLD), (SWUNG, last)]
            if beat.seconds / 3 < SHORTEST_STEP_S:
                del placed[1]
        else:
            placed = [(i / len(written), symbol) for i, symbol in enumerate(written)]
            if len(written) == 4 and (is_swung or beat.seconds / 4 < SHORTEST_STEP_S):
                placed = placed[::2]
            if is_swung:
                placed = [(SWUNG if phase == 0.5 else phase, symbol) for phase, symbol in placed]
            # Where band and voice would divide a beat differently, the band gives way.
            clashes = beat.is_sung_straight if is_swung else beat.is_sung_in_three
            if clashes or beat.seconds / 2 < SHORTEST_STEP_S:
                placed = [step for step in placed if step[0] == 0 or step[1] == REST]
        offbeat = weight * float(np.interp(beat.seconds, *OFFBEAT_WEIGHTS))
        return [
            Hit(
                beat.start_q + phase * beat.length_q,
                beat.start_q + beat.length_q,
                symbol,
                offbeat if phase else weight,
                not phase,
            )
            for phase, symbol in placed
            if symbol != HOLD
        ]


def _borrowed(n_beats: int, nth_bar: int) -> list[tuple[int, float]]:
    """For each beat of a bar, the beat of the pattern that it plays, and its weight."""
    if n_beats <= 2:
        return [(nth_bar * n_beats + i, 1.0) for i in range(n_beats)]
    groups = {3: [3], 5: [3, 2], 6: [3, 3], 9: [3, 3, 3]}.get(n_beats)
    groups = groups or [2] * (n_beats // 2 - 1) + [2 + n_beats % 2]
    found = []
    for i, size in enumerate(groups):
        strong, weak = (2, 3) if i else (0, 1)
        middle = [(1, BACKBEAT_WEIGHT_IN_THREE)] * (size == 3)
        found += [(strong, 1.0), *middle, (3 if middle else weak, 1.0)]
    return [(4 * nth_bar + index, weight) for index, weight in found]
