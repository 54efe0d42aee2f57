"""The renderer at work on several passages at once, which share each reading of its weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...features.cadence import cues, layout, routes
from ...features.cadence.schedule import TICKS_PER_MINUTE, Schedule, fill_bins
from ...features.epc import contract as epc
from ...features.epc import grammar
from ...models.sizes import ROUTE_SIZE
from ...models.stepping import Cache, advance, new_cache
from . import rules
from .choosing import Desk, choose_step, new_desk
from .player import Heads, Player
from .sampling import Sampling, dice_of

MOST_RECORDS_PER_MINUTE = 6000  # several times the densest playing
ROWS_AT_ONCE = 64  # of a prompt
PROGRESS_STEPS = 64


@dataclass(frozen=True)
class Passage:
    """Ticks count from the start of the prompt."""

    prompt: np.ndarray  # START at least
    schedule: Schedule
    last_tick: int
    bias_ticks: np.ndarray
    biases: np.ndarray
    sampling: Sampling


class Playing:
    """A passage as far as it has come."""

    def __init__(self, player: Player, passage: Passage) -> None:
        prompt, self.schedule = passage.prompt, passage.schedule
        self.first_tick = int(epc.clocks_of(prompt)[-1])
        n_new = (passage.last_tick - self.first_tick) * MOST_RECORDS_PER_MINUTE // TICKS_PER_MINUTE
        n_records = len(prompt) + n_new + 2 * rules.CLOSING_RECORDS
        records = np.zeros((n_records, epc.N_FIELDS), np.int64)
        records[: len(prompt)] = prompt
        self.draft = rules.Draft(
            records,
            np.array([len(prompt), len(records), passage.last_tick, False]),
            np.full(epc.N_KEYS, self.first_tick + rules.PROMPT_HOLD_TICKS),
            np.array(passage.bias_ticks, np.int64),
            np.array(passage.biases, np.float32),
            np.zeros(records.shape, np.float32),
        )
        n_bars = len(self.schedule.values)
        self.track = cues.new_track(len(records), n_bars, player.has_retrieval)
        cues.hear_all(self.track, self.schedule, records[: len(prompt)])
        self.bins = np.empty(passage.last_tick + 2 * epc.WAIT_TICKS, np.uint8)
        fill_bins(self.schedule.lines, self.schedule.grid, self.bins)
        self.bars = player.embedded_bars(self.schedule.values)
        self.dice, self.step = dice_of(passage.sampling, 0), len(prompt)
        self.first_steps, self.route = np.zeros(n_bars, np.int64), np.zeros(ROUTE_SIZE, np.int64)

    def route_at(self, step: int) -> np.ndarray:
        """To be asked of each step in turn."""
        places, positions = self.track.places, self.track.positions
        if routes.starts_tile(places, self.first_steps, step):
            routes.fill_route(
                self.route,
                self.schedule.values,
                places,
                positions,
                self.first_steps,
                step,
                self.track.has_retrieval,
            )
        return self.route

    def choose(self, heads: Heads, desk: Desk, hidden: np.ndarray, embedded: np.ndarray) -> int:
        """The next step, from the state after the last. It is added to `embedded`. Gives its number."""
        step, self.step = self.step, self.step + 1
        passage = self.draft, self.track, self.schedule, self.bins, self.dice
        choose_step(heads, desk, *passage, hidden, step, embedded)
        embedded += self.bars[self.track.places[step, cues.STEP_BAR]]
        return step

    @property
    def is_done(self) -> bool:
        return self.step >= self.draft.progress[rules.N_RECORDS] + layout.MOST_DELAY

    @property
    def share(self) -> float:
        played = self.track.state[grammar.CLOCK] - self.first_tick
        return min(1.0, played / max(1, self.draft.progress[rules.LAST_TICK] - self.first_tick))

    @property
    def tokens(self) -> np.ndarray:
        return self.draft.records[: self.draft.progress[rules.N_RECORDS]].astype(np.uint8)


def render(
    player: Player,
    passages: Sequence[Passage],
    on_progress: Callable[[float], None] = lambda _: None,
) -> list[Playing]:
    """Each is played until its last tick, and ends with nothing left down. Progress is in passages."""
    all_playing = [Playing(player, passage) for passage in passages]
    n_steps = max(len(each.track.steps) for each in all_playing)
    bars = [each.bars for each in all_playing]
    cache = new_cache(player.renderer, player.sizes.renderer, n_steps, bars)
    hidden = np.array([_hear_prompt(player, cache, *each) for each in enumerate(all_playing)])

    desk, active, shown = new_desk(player.heads), np.arange(len(passages)), 0.0
    positions, listed = np.empty((len(active), 4)), np.empty((len(active), ROUTE_SIZE), np.int64)
    while len(active):
        x, is_going = np.zeros_like(hidden), []
        for row, i in enumerate(active.tolist()):
            own = all_playing[i]
            step = own.choose(player.heads, desk, hidden[row : row + 1], x[row])
            positions[row], listed[row] = own.track.positions[step], own.route_at(step)
            is_going.append(not own.is_done)
        hidden = advance(player.renderer, cache, x, active, positions, listed)
        if not all(is_going) or all_playing[active[0]].step % PROGRESS_STEPS == 0:
            active, hidden = active[is_going], hidden[is_going]
            done = sum(1.0 if each.is_done else each.share for each in all_playing)
            on_progress(done - shown)
            shown = done
    return all_playing


def _hear_prompt(player: Player, cache: Cache, sequence: int, playing: Playing) -> np.ndarray:
    """Fills that sequence's cache, and gives the state after the prompt's last step."""
    track, hidden = playing.track, np.empty(0)
    for first in range(0, playing.step, ROWS_AT_ONCE):
        steps = np.arange(first, min(first + ROWS_AT_ONCE, playing.step))
        x = player.heads.embedding[track.steps[steps] + np.array(layout.FIRST_ROWS)].sum(1)
        x += playing.bars[track.places[steps, cues.STEP_BAR]]
        listed = np.array([playing.route_at(step).copy() for step in steps.tolist()])
        sequences = np.full(len(steps), sequence)
        hidden = advance(player.renderer, cache, x, sequences, track.positions[steps], listed)
    return hidden[-1]
