"""Sampling EPC records from a renderer, one step at a time, within the grammar."""

from dataclasses import dataclass

import numpy as np
import torch

from ..features.epc import contract as epc
from ..features.epc import grammar
from ..models.renderer import Renderer
from ..support.progress import progress
from ..training.cadence import records_of

MAX_RECORDS_PER_TICK = 1  # 250 a second, several times the densest playing
KEY_COLUMN = epc.N_FIELDS
LAST_STATE_FIELD = max(f for f, delay in enumerate(epc.FIELD_DELAYS) if delay == epc.STATE_DELAY)


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0
    top_p: float = 0.95
    seed: int = 0


class Draft:
    """The records so far, each with its key, and the grammar's state. The last few are unfinished."""

    def __init__(self, prompt: np.ndarray, n_ticks: int) -> None:
        self.n_prompt, self.state = len(prompt), grammar.new_state()
        self.most_rows = len(prompt) + MAX_RECORDS_PER_TICK * n_ticks
        self.records = np.zeros((self.most_rows + 2 * epc.N_KEYS, epc.N_FIELDS + 1), np.int64)
        self.records[: len(prompt)] = records_of(prompt).numpy()
        for record in self.records[: len(prompt)]:
            grammar.advance(self.state, record)
        self.last_tick = self.clock + n_ticks
        self.is_closing, self.n_rows = False, len(self.records)  # until END is chosen

    @property
    def clock(self) -> int:
        return int(self.state[grammar.CLOCK])

    def options(self, row: int, field: int) -> np.ndarray:
        """What the grammar allows, less what would end the music early or prolong it."""
        legal = grammar.legal_values(self.state, self.records[row], field, epc.FIELD_SIZES[field])
        if field == epc.KIND:
            self.is_closing = self.clock >= self.last_tick or row >= self.most_rows
            legal[epc.BOUNDARY :] = legal[epc.END] = False
            if self.is_closing:
                return np.arange(len(legal)) == self._closing_kind()
        elif field == epc.DETAIL and self.is_closing and legal[epc.LEVEL_0]:
            return np.arange(len(legal)) == epc.LEVEL_0
        return legal

    def put(self, row: int, field: int, value: int) -> None:
        record = self.records[row]
        record[field] = value
        if field == epc.PITCH and value:
            record[KEY_COLUMN] = epc.KEY_0 + grammar.key_of(self.state, record[epc.KIND], value)
        elif field == LAST_STATE_FIELD:
            grammar.advance(self.state, record)
        elif field == epc.KIND and value == epc.END:
            self.n_rows = row + 1

    def _closing_kind(self) -> int:
        if self.state[grammar.N_OPEN]:
            return epc.RELEASE
        pressed = np.flatnonzero(self.state[grammar.LEVELS : grammar.IS_OPEN])
        return epc.SUSTAIN + int(pressed[-1]) if len(pressed) else epc.END


@torch.inference_mode()
def extend(renderer: Renderer, prompt: np.ndarray, n_ticks: int, sampling: Sampling) -> np.ndarray:
    """The prompt's records, then about `n_ticks` of new music, then END with nothing left down."""
    delays, order = renderer.config.field_delays, renderer.config.field_order
    draft, chance = Draft(prompt, n_ticks), np.random.default_rng(sampling.seed)
    known = records_of(prompt)[None].to(renderer.first_rows.device)
    unread, states, at = renderer.to_steps(known)[:, : len(prompt)], None, len(prompt)
    with progress("Playing", n_ticks) as advance:
        while at < draft.n_rows + max(delays):
            hidden, states = renderer.read(unread, states)
            hidden, key_above, clock = hidden[0, -1], unread[0, -1, KEY_COLUMN], draft.clock
            context, step = renderer.blend(hidden), torch.zeros_like(unread[0, -1])
            for field in order:
                row = at - delays[field]  # a row before the first wraps round to an empty one
                if draft.n_prompt <= row < draft.n_rows:
                    options = np.flatnonzero(draft.options(row, field))
                    if len(options) > 1:
                        logits = renderer.logits(field, hidden, context, key_above).cpu().numpy()
                        options = options[[_choose(logits[options], sampling, chance)]]
                    draft.put(row, field, int(options[0]))
                step[field] = draft.records[row, field]
                if field == epc.PITCH:
                    step[KEY_COLUMN] = draft.records[row, KEY_COLUMN]
                context = renderer.after(field, context, step)
            unread, at = step[None, None], at + 1
            advance(draft.clock - clock)
    return draft.records[: draft.n_rows, : epc.N_FIELDS].astype(np.uint8)


def _choose(logits: np.ndarray, sampling: Sampling, chance: np.random.Generator) -> int:
    order = np.argsort(-logits, kind="stable")
    if sampling.temperature == 0:
        return int(order[0])
    cumulative = np.exp(
        (logits[order] - logits[order[0]]).astype(float) / sampling.temperature
    ).cumsum()
    kept = cumulative[: np.searchsorted(cumulative, sampling.top_p * cumulative[-1]) + 1]
    return int(order[np.searchsorted(kept, chance.random() * kept[-1])])
