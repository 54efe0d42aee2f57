"""CADENCE's sizes, and the presets that `notelake train --model` knows. It needs no torch."""

from dataclasses import dataclass

import numpy as np

MEMORY_SIZE = 32  # of a recurrent head's keys and values
HEAD_SIZE = 64  # of an attention head
N_TURNING = 16  # pairs of a head's values that turn with a step's positions, one for each period
CONVOLUTION_WIDTH = 4
NORM_FLOOR = 1e-5
# Steps attend in tiles. Each reads so many earlier steps, summaries of spans, and bars of the plan.
TILE, N_EVENTS, N_SPANS, N_PLANNED = 16, 136, 20, 10
# A route lists those steps, the spans' starts, their stops, and the bars. -1 is none.
STARTS, STOPS, PLANNED = N_EVENTS, N_EVENTS + N_SPANS, N_EVENTS + 2 * N_SPANS
ROUTE_SIZE = PLANNED + N_PLANNED
# A step has four positions: its number, musical time in beats, phase in the bar, and key.
PERIODS = ((3, 10, 40, 200), (1 / 2, 1, 4, 32), (1 / 8, 1 / 3, 1, 2), (3, 4, 12, 96))


@dataclass(frozen=True)
class BackboneSize:
    width: int
    n_blocks: int
    hidden: int  # of the feed-forward layer
    n_groups: int = 1  # of attention heads that share their keys and values
    blocks_per_attention: int = 4

    def has_attention(self, block: int) -> bool:
        """The last block has it, however few there are."""
        return (self.n_blocks - 1 - block) % self.blocks_per_attention == 0


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Of the renderer's steps. features/cadence/layout.py explains it."""

    field_sizes: tuple[int, ...]
    field_order: tuple[int, ...]  # in which a step's fields are chosen
    field_columns: tuple[int, ...]  # the columns between one field and the next are cues
    first_rows: tuple[int, ...]  # of each column in the embedding, then the number of rows
    plan_sizes: tuple[int, ...]
    pitch_field: int  # its values are none, the keys, then steps down from the key above
    time_fields: tuple[int, int]  # a coarse and a fine digit
    radix: int
    n_bins: int  # places in a beat
    n_marks: int
    anchor_scores: np.ndarray

    def n_outputs(self, field: int) -> int:
        """A head scores its field's values, and then what those values lead to."""
        if field == self.pitch_field:
            return self.field_sizes[field] + self.n_marks + int(self.anchor_scores.max()) + 1
        return self.field_sizes[field] + self.n_bins * (field in self.time_fields)


@dataclass(frozen=True, eq=False)
class PlanVocabulary:
    """Of the planner's bars. features/cadence/bar_cues.py explains it."""

    field_sizes: tuple[int, ...]
    field_order: tuple[int, ...]
    n_form_fields: int  # after these, the bar pointed to is known
    cue_size: int
    n_references: int
    pointed: int
    n_distances: int
    distances: tuple[np.ndarray, ...]

    @property
    def first_rows(self) -> np.ndarray:
        return np.cumsum([0, *self.field_sizes[:-1]])


@dataclass(frozen=True)
class Preset:
    renderer: BackboneSize
    planner: BackboneSize


PRESETS = {
    "cadence-tiny": Preset(BackboneSize(64, 4, 128), BackboneSize(64, 2, 128)),
    "cadence-3m": Preset(BackboneSize(192, 4, 448), BackboneSize(128, 2, 256)),
    "cadence-12m": Preset(BackboneSize(320, 8, 672), BackboneSize(192, 4, 384)),
    "cadence-40m": Preset(BackboneSize(512, 12, 1088, 2), BackboneSize(256, 4, 672)),
    "cadence-85m": Preset(BackboneSize(640, 16, 1536, 2), BackboneSize(320, 4, 864)),
    "cadence-748m": Preset(BackboneSize(1536, 24, 4192, 4), BackboneSize(512, 8, 1376, 2)),
}
