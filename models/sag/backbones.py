"""The transformer and its text encoder: Stable Audio Open's, or small new ones in its layout."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...support.errors import NotelakeError
from .config import TIME_WAVES, Size
from .text import StableAudioText

STABLE_AUDIO_WINDOW_S = 1024 * 2048 / 44_100


def pretrained(source: str, frozen_self_attention: bool) -> tuple[Any, StableAudioText]:
    """Frozen, but for self-attention."""
    from diffusers import StableAudioDiTModel, StableAudioProjectionModel  # type: ignore[attr-defined]
    from transformers import AutoTokenizer, T5EncoderModel

    if Path(source).is_absolute() and not Path(source).is_dir():
        raise NotelakeError(f"{source} should hold Stable Audio Open, and is no folder.")
    kinds: dict[str, Any] = {
        "transformer": StableAudioDiTModel,
        "text_encoder": T5EncoderModel,
        "projection_model": StableAudioProjectionModel,
    }
    try:
        dit, encoder, projection = (
            kind.from_pretrained(source, subfolder=name, use_safetensors=True).requires_grad_(False)
            for name, kind in kinds.items()
        )
        tokenizer = AutoTokenizer.from_pretrained(source, subfolder="tokenizer")
    except (OSError, ValueError) as error:
        raise NotelakeError(
            f"Stable Audio Open cannot be loaded from {source}. On the hub it is gated: accept its "
            "terms and run `hf auth login`, or give a folder that holds it with --set backbone=DIR."
        ) from error
    for block in dit.transformer_blocks:
        block.attn1.requires_grad_(not frozen_self_attention)
    # transformers keeps the precision of the file, where diffusers loads float32.
    return dit, StableAudioText(tokenizer, encoder.float(), projection, STABLE_AUDIO_WINDOW_S)


class SmallTransformer(nn.Module):
    """The layers of diffusers' StableAudioDiTModel by their names, which AdaptedBlock runs.

    Its outer convolutions and projections are left out. They would cost a small model a quarter
    of its time, and add nothing to its linear maps.
    """

    def __init__(self, size: Size, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        self.time_proj = nn.Module()
        self.time_proj.register_buffer("weight", torch.tensor(TIME_WAVES), persistent=False)
        self.timestep_proj = nn.Sequential(
            nn.Linear(2 * len(TIME_WAVES), size.width), nn.SiLU(), nn.Linear(size.width, size.width)
        )
        self.global_proj = self.cross_attention_proj = nn.Identity()
        self.proj_in = nn.Linear(n_inputs, size.width, bias=False)
        self.transformer_blocks = nn.ModuleList(_Block(size) for _ in range(size.n_blocks))
        self.proj_out = nn.Linear(size.width, n_outputs, bias=False)
        nn.init.zeros_(self.proj_out.weight)


class _Block(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(size.width) for _ in range(3))
        self.attn1 = _Attention(size, size.width, size.width)
        self.attn2 = _Attention(size, size.text_width, size.width // size.n_heads)
        self.ff = nn.Sequential()
        self.ff.net = nn.Sequential(_Gated(size), nn.Identity(), nn.Linear(size.hidden, size.width))


class _Attention(nn.Module):
    def __init__(self, size: Size, source_width: int, key_width: int) -> None:
        super().__init__()
        self.heads = size.n_heads
        self.to_q = nn.Linear(size.width, size.width, bias=False)
        self.to_k, self.to_v = (nn.Linear(source_width, key_width, bias=False) for _ in range(2))
        self.to_out = nn.ModuleList([nn.Linear(size.width, size.width, bias=False)])


class _Gated(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.proj = nn.Linear(size.width, 2 * size.hidden)

    def forward(self, hidden: Tensor) -> Tensor:
        values, gates = self.proj(hidden).chunk(2, -1)
        return values * F.silu(gates)
