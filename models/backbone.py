"""CADENCE's stack of pre-norm blocks: three recurrent ones to each with attention."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional

from .attention import AttentionState, LocalAttention
from .delta_net import DeltaState, GatedDeltaNet

BLOCKS_PER_ATTENTION = 4
State = DeltaState | AttentionState


@dataclass(frozen=True)
class BackboneSize:
    width: int
    n_blocks: int
    n_heads: int
    hidden: int  # of the feed-forward layer
    window: int  # steps that attention looks back


class Block(nn.Module):
    def __init__(self, size: BackboneSize, has_attention: bool) -> None:
        super().__init__()
        self.mixer_norm = nn.RMSNorm(size.width, eps=1e-5)
        self.mixer = (
            LocalAttention(size.width, size.n_heads, size.window)
            if has_attention
            else GatedDeltaNet(size.width, size.n_heads)
        )
        self.feed_norm = nn.RMSNorm(size.width, eps=1e-5)
        self.gate, self.up = (nn.Linear(size.width, size.hidden, bias=False) for _ in range(2))
        self.down = nn.Linear(size.hidden, size.width, bias=False)
        # Each block starts as the identity, which lets a short run use a high learning rate.
        nn.init.zeros_(self.mixer.out.weight)
        nn.init.zeros_(self.down.weight)

    def forward(self, x: Tensor, state: State | None) -> tuple[Tensor, State]:
        mixed, new_state = self.mixer(self.mixer_norm(x), state)
        x = x + mixed
        normed = self.feed_norm(x)
        return x + self.down(functional.silu(self.gate(normed)) * self.up(normed)), new_state


class Backbone(nn.Module):
    def __init__(self, size: BackboneSize) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            Block(size, (i + 1) % BLOCKS_PER_ATTENTION == 0) for i in range(size.n_blocks)
        )
        self.norm = nn.RMSNorm(size.width, eps=1e-5)

    def forward(self, x: Tensor, states: list[State] | None = None) -> tuple[Tensor, list[State]]:
        """Given the states that it gave before, it goes on from there."""
        new_states = []
        for i, block in enumerate(self.blocks):
            x, state = block(x, states[i] if states else None)
            new_states.append(state)
        return self.norm(x), new_states
