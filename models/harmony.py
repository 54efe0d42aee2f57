"""The harmoniser's networks, for fitting. features/harmony runs their weights in NumPy."""

import torch
from torch import Tensor, nn
from torch.nn import functional

DROPOUT = 0.25


class ChordNetwork(nn.Module):
    """Hears each beat with its neighbours, and then the whole melody in both directions."""

    def __init__(self, n_inputs: int, n_outputs: int, width: int = 96, memory: int = 80) -> None:
        super().__init__()
        self.near = nn.Linear(3 * n_inputs, width)
        self.far = nn.LSTM(width, memory, batch_first=True, bidirectional=True)
        self.out = _silent(nn.Linear(width + 2 * memory, n_outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        """[song, beat, n_inputs] to [song, beat, n_outputs]."""
        padded = functional.pad(inputs, (0, 0, 1, 1))
        near = self._dropped(
            self.near(torch.cat([padded[:, :-2], inputs, padded[:, 2:]], 2)).relu()
        )
        return self.out(torch.cat([near, self._dropped(self.far(near)[0])], 2))

    def _dropped(self, units: Tensor) -> Tensor:
        """A unit is dropped for a whole song, or its neighbours in time would stand in for it."""
        return units * functional.dropout(torch.ones_like(units[:, :1]), DROPOUT, self.training)


class KeyNetwork(nn.Module):
    """Scores a melody, as it sounds from one tonic, as major and as minor."""

    def __init__(self, n_inputs: int, width: int = 32) -> None:
        super().__init__()
        self.key_in, self.key_out = nn.Linear(n_inputs, width), _silent(nn.Linear(width, 2))
        self.dropout = nn.Dropout(0.1)

    def forward(self, inputs: Tensor) -> Tensor:
        """[song, tonic, n_inputs] to [song, 24]: the major keys, then the minor."""
        return self.key_out(self.key_in(self.dropout(inputs)).relu()).transpose(1, 2).flatten(1)


def _silent(layer: nn.Linear) -> nn.Linear:
    """Both networks correct the scores of theory, and begin by changing nothing."""
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
