"""Prompts into tokens for cross-attention: by Stable Audio's T5, or by words learned from scratch."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, Self

import torch
from torch import Tensor, nn

MAX_TERMS, MIN_PROMPTS_PER_TERM = 2000, 3
MAX_CLAUSES, TERMS_PER_CLAUSE = 16, 24
# Tempo and key come from the score, so a caption's words for them would only distract.
PACE_OR_KEY = re.compile(r"\bat \d+ bpm$|^in [a-g][#b]? m(aj|in)or$")


class Words(nn.Module):
    """A token for each clause: the sum of its words, and of their pairs, as in "no drums"."""

    def __init__(self, vocabulary: list[str], width: int) -> None:
        super().__init__()
        self.ids = {term: i for i, term in enumerate(vocabulary, 1)}
        self.table = nn.EmbeddingBag(len(vocabulary) + 1, width, mode="sum", padding_idx=0)

    def ids_of(self, prompt: str) -> Tensor:
        ids = torch.zeros(MAX_CLAUSES, TERMS_PER_CLAUSE, dtype=torch.long)
        known = ([self.ids[t] for t in terms if t in self.ids] for terms in _clauses(prompt))
        for row, own in zip(ids, filter(None, known), strict=False):
            row[: len(own)] = torch.tensor(own[:TERMS_PER_CLAUSE])
        return ids

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Each prompt's tokens, and a summary of the window. Here that says nothing."""
        tokens = self.table(ids.flatten(0, 1)).unflatten(0, ids.shape[:2])
        return tokens, tokens.new_zeros(1, 1, 1)


class StableAudioText(nn.Module):
    """Frozen. As in training, two more tokens say that the window is whole."""

    def __init__(self, tokenizer: Any, encoder: Any, projection: Any, window_s: float) -> None:
        super().__init__()
        self.tokenizer, self.encoder, self.projection = tokenizer, encoder, projection
        self.window_s = window_s

    def train(self, mode: bool = True) -> Self:
        return super().train(False)  # T5 has dropout

    def ids_of(self, prompt: str) -> Tensor:
        return torch.tensor(self.tokenizer(prompt, padding="max_length", truncation=True).input_ids)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        is_text = ids != self.tokenizer.pad_token_id
        start_s, end_s = torch.tensor([[0.0], [self.window_s]], device=ids.device)
        made = self.projection(self.encoder(ids, attention_mask=is_text)[0], start_s, end_s)
        span = torch.cat([made.seconds_start_hidden_states, made.seconds_end_hidden_states], 1)
        tokens = made.text_hidden_states * is_text[..., None]
        return torch.cat([tokens, span.expand(len(ids), -1, -1)], 1), span.flatten(1)[None]


def vocabulary_of(prompts: Iterable[str]) -> list[str]:
    counts = Counter(
        term for prompt in prompts for term in {t for terms in _clauses(prompt) for t in terms}
    )
    common = sorted(counts, key=lambda term: (-counts[term], term))[:MAX_TERMS]
    return [term for term in common if counts[term] >= MIN_PROMPTS_PER_TERM]


def _clauses(prompt: str) -> list[list[str]]:
    clauses = dict.fromkeys(clause.strip() for clause in re.split("[,.;:]", prompt.casefold()))
    words = (re.findall(r"[^\W\d]+", text) for text in clauses if not PACE_OR_KEY.search(text))
    return [own + [" ".join(pair) for pair in pairwise(own)] for own in words]
