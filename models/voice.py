"""A singer after FastSpeech: phoneme encoder, duration predictor, length regulator and frame decoder.

Its blocks are dilated convolutions without attention, so a phrase of any length is sung as a short
one is. Utterances lie end to end in one sequence.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

MAX_SINGERS = 64  # fixed, so that a trained voice can learn a new singer
PITCHES, SEMITONES_PER_KNOT = (24, 108), 4
NOTE_OCTAVES = (-4, 1)  # of a note's seconds, with a knot for each
ENVELOPE_UNIT_DB, USUAL_LOG_FRAMES = 10.0, 2.4


@dataclass(frozen=True)
class Size:
    width: int = 128
    encoder_layers: int = 2
    decoder_layers: int = 4
    dropout: float = 0.2


class Ends(NamedTuple):
    """The sizes of what goes in and comes out."""

    n_symbols: int
    n_cues: int
    n_bands: int
    n_periodicities: int
    stride: int


class Sung(NamedTuple):
    log_frames: Tensor  # [phoneme]
    envelope_db: Tensor  # [frame, band]
    periodicity: Tensor  # [frame, periodicity]
    residual: Tensor  # [frame], in semitones


class Singer(nn.Module):
    centre_db: Tensor

    def __init__(self, size: Size, ends: Ends) -> None:
        super().__init__()
        width, self.ends, self.dropout = size.width, ends, size.dropout
        self.symbol, self.stem = (_table(ends.n_symbols, width, std) for std in (0.2, 0.5))
        self.is_held, self.singer = _table(2, width, 0.3), _table(MAX_SINGERS, width, 0)
        self.note_pitch, self.line = (Scale(*PITCHES, SEMITONES_PER_KNOT, width) for _ in "ab")
        self.note_length = Scale(*NOTE_OCTAVES, 1, width)
        self.encoder = nn.ModuleList(Block(width, 1) for _ in range(size.encoder_layers))
        self.duration = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, 1))
        self.cues = nn.Linear(ends.stride * ends.n_cues, width)
        self.decoder = nn.ModuleList(Block(width, 2 ** (i % 4)) for i in range(size.decoder_layers))
        self.out = nn.Linear(width, ends.stride * (ends.n_bands + ends.n_periodicities + 1))
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)
        self.register_buffer("centre_db", torch.zeros(ends.n_bands))

    def forward(self, batch: dict[str, Tensor]) -> Sung:
        encoded = self.encode(batch)
        return Sung(self.log_frames(encoded), *self.decode(encoded, batch))

    def encode(self, batch: dict[str, Tensor]) -> Tensor:
        x = self.symbol(batch["symbol"]) + self.stem(batch["stem"]) + self.singer(batch["singer"])
        x = x + self.is_held(batch["is_held"].long()) + self.note_pitch(batch["note_pitch"])
        x = x + self.note_length(batch["note_s"].log2())
        for block in self.encoder:
            x = block(self._dropped(x), batch["phoneme_owner"])
        return _normed(x)

    def log_frames(self, encoded: Tensor) -> Tensor:
        return self.duration(self._dropped(encoded))[:, 0].float() + USUAL_LOG_FRAMES

    def decode(self, encoded: Tensor, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        stride = self.ends.stride
        spread = self._dropped(encoded).index_select(0, batch["phoneme"])
        x = spread.unflatten(0, (-1, stride)).mean(1) + self.line(batch["line"][::stride])
        x = x + 2 * self.cues(batch["cues"].view(len(x), -1))
        for block in self.decoder:
            x = block(x, batch["frame_owner"][::stride])
        made = self.out(_normed(x)).float().view(len(spread), -1)
        envelope, periodicity, residual = made.split([*self.ends[2:4], 1], 1)
        return self.centre_db + ENVELOPE_UNIT_DB * envelope, 0.5 + periodicity / 2, residual[:, 0]

    def _dropped(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.dropout, self.training)


class Block(nn.Module):
    """A convolution of three taps as one matrix, which Muon can train and a CPU runs faster."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.mix, self.out = nn.Linear(3 * width, width), nn.Linear(width, width)

    def forward(self, x: Tensor, owner: Tensor) -> Tensor:
        normed = _normed(x)
        before, after = (
            normed.roll(shift, 0) * _has_neighbour(owner, shift)[:, None]
            for shift in (self.dilation, -self.dilation)
        )
        return x + self.out(functional.gelu(self.mix(torch.cat([before, normed, after], 1))))


class Scale(nn.Module):
    """An embedding of a number: knots, with straight lines between."""

    def __init__(self, least: int, most: int, step: int, width: int) -> None:
        super().__init__()
        self.least, self.step = least, step
        self.knots = _table((most - least) // step + 1, width, 0)

    def forward(self, values: Tensor) -> Tensor:
        place = ((values - self.least) / self.step).clamp(0, self.knots.num_embeddings - 1.001)
        below = place.long()
        return torch.lerp(self.knots(below), self.knots(below + 1), (place - below)[:, None])


def _table(n_rows: int, width: int, std: float) -> nn.Embedding:
    table = nn.Embedding(n_rows, width)
    nn.init.normal_(table.weight, std=std)
    return table


def _has_neighbour(owner: Tensor, shift: int) -> Tensor:
    places = torch.arange(len(owner), device=owner.device) - shift
    return (owner.roll(shift) == owner) & (places >= 0) & (places < len(owner))


def _normed(x: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[1:])
