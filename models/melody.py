"""The composer: a causal Transformer over notes, with a line's conditions added before every layer.

That is the in-attention of CSL-L2M. features/melody/network.py is the same network in NumPy.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .melody_sizes import NORM_FLOOR, MelodySize, slopes


class Vocabulary(NamedTuple):
    n_steps: int
    n_conditions: int
    n_given: int
    given_columns: Sequence[int]  # that each field knows
    n_outputs: Sequence[int]


class Block(nn.Module):
    def __init__(self, size: MelodySize, dropout: float) -> None:
        super().__init__()
        self.n_heads, self.dropout = size.n_heads, nn.Dropout(dropout)
        self.mix = nn.Linear(size.width, 3 * size.width)
        self.out = nn.Linear(size.width, size.width)
        self.up, self.down = nn.Linear(size.width, size.hidden), nn.Linear(size.hidden, size.width)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.down.weight)

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        q, k, v = self.mix(_normed(x)).unflatten(-1, (3, self.n_heads, -1)).permute(2, 0, 3, 1, 4)
        read = functional.scaled_dot_product_attention(q, k, v, bias.to(q.dtype))
        x = x + self.dropout(self.out(read.transpose(1, 2).flatten(2)))
        return x + self.dropout(self.down(self.up(_normed(x)).relu().square()))


class MelodyNetwork(nn.Module):
    def __init__(self, size: MelodySize, vocabulary: Vocabulary, dropout: float = 0.0) -> None:
        super().__init__()
        self.size, self.given_columns, width = size, vocabulary.given_columns, size.width
        n_fields = len(vocabulary.n_outputs)
        self.steps = nn.EmbeddingBag(vocabulary.n_steps, width, mode="sum")
        self.conditions = nn.EmbeddingBag(vocabulary.n_conditions, width, mode="sum")
        self.in_attention = nn.Linear(width, size.n_layers * width)
        self.blocks = nn.ModuleList(Block(size, dropout) for _ in range(size.n_layers))
        self.heads = nn.Linear(width, n_fields * width)
        self.given = nn.ModuleList(
            nn.EmbeddingBag(vocabulary.n_given, width, mode="sum") for _ in range(n_fields - 1)
        )
        self.outputs = nn.ModuleList(nn.Linear(width, n) for n in vocabulary.n_outputs)
        for table in (self.steps, self.conditions, *self.given):
            nn.init.normal_(table.weight, std=0.5)  # type: ignore[arg-type]
        for output in self.outputs:
            nn.init.zeros_(output.weight)  # type: ignore[arg-type]

    def forward(
        self, steps: Tensor, conditions: Tensor, given: Tensor, cells: list[Tensor]
    ) -> list[Tensor]:
        """Each field's logits, [song, note, choice]. Its `cells` are [song, note, view, choice]."""
        notes = torch.arange(steps.shape[1], device=steps.device)
        back = notes[:, None] - notes
        bias = -torch.tensor(slopes(self.size), device=steps.device)[None, :, None, None] * back
        bias = bias.masked_fill((back < 0) | (back >= self.size.window), -torch.inf)

        x = _embedded(self.steps, steps)
        added = self.in_attention(_embedded(self.conditions, conditions))
        for block, condition in zip(self.blocks, added.chunk(len(self.blocks), -1), strict=True):
            x = block(x + condition, bias)

        logits = []
        for field, hidden in enumerate(self.heads(_normed(x)).chunk(len(cells), -1)):
            if field:
                hidden = hidden + _embedded(
                    self.given[field - 1], given[..., : self.given_columns[field]]
                )
            outputs = self.outputs[field](hidden.relu()).float()
            logits.append(
                outputs.gather(-1, cells[field].flatten(2)).view(cells[field].shape).sum(2)
            )
        return logits


def _embedded(table: nn.Module, rows: Tensor) -> Tensor:
    return table(rows.flatten(0, 1)).unflatten(0, rows.shape[:2]) * rows.shape[-1] ** -0.5


def _normed(x: Tensor) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], eps=NORM_FLOOR)
