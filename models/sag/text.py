"""Prompts into tokens for cross-attention: by Stable Audio's T5, or by words learned from scratch."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from .terms import numbered, term_ids


class Words(nn.Module):
    """A token for each clause: the sum of its terms."""

    def __init__(self, vocabulary: list[str], width: int) -> None:
        super().__init__()
        self.numbers = numbered(vocabulary)
        self.table = nn.EmbeddingBag(len(vocabulary) + 1, width, mode="sum", padding_idx=0)

    def ids_of(self, prompt: str) -> np.ndarray:
        return term_ids(prompt, self.numbers)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Each prompt's tokens, and a summary of the window. Here that says nothing."""
        tokens = self.table(ids.flatten(0, 1)).unflatten(0, ids.shape[:2])
        return tokens, tokens.new_zeros(1, 1, 1)


class StableAudioText(nn.Module):
    """Frozen. As in diffusers' pipeline, two more tokens give the window's start and end."""

    def __init__(self, tokenizer: Any, encoder: Any, projection: Any, window_s: float) -> None:
        super().__init__()
        self.tokenizer, self.encoder, self.projection = tokenizer, encoder, projection
        self.window_s = window_s

    def train(self, mode: bool = True) -> Self:
        return super().train(False)  # T5 has dropout

    def ids_of(self, prompt: str) -> np.ndarray:
        return np.array(self.tokenizer(prompt, padding="max_length", truncation=True).input_ids)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        is_text = ids != self.tokenizer.pad_token_id
        start_s, end_s = torch.tensor([[0.0], [self.window_s]], device=ids.device)
        made = self.projection(self.encoder(ids, attention_mask=is_text)[0], start_s, end_s)
        span = torch.cat([made.seconds_start_hidden_states, made.seconds_end_hidden_states], 1)
        tokens = made.text_hidden_states * is_text[..., None]
        return torch.cat([tokens, span.expand(len(ids), -1, -1)], 1), span.flatten(1)[None]
