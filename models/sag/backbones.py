"""The transformer and its text encoder: Stable Audio Open's, or new ones."""

from pathlib import Path
from typing import Any

import torch
from diffusers import StableAudioDiTModel  # type: ignore[attr-defined]
from diffusers.models.attention import FeedForward
from torch import nn

from ...support.errors import NotelakeError
from .config import Size
from .text import StableAudioText, Words

TIME_WIDTH, FASTEST_TIME_WAVE = 32, 4.0
STABLE_AUDIO_WINDOW_S = 1024 * 2048 / 44_100


def pretrained(source: str, frozen_self_attention: bool) -> tuple[Any, StableAudioText]:
    """Frozen, but for self-attention."""
    from diffusers import StableAudioProjectionModel  # type: ignore[attr-defined]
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
    return dit, StableAudioText(tokenizer, encoder, projection, STABLE_AUDIO_WINDOW_S)


def from_scratch(
    size: Size, n_latents: int, n_outputs: int, vocabulary: list[str]
) -> tuple[Any, Words]:
    dit: Any = StableAudioDiTModel(
        in_channels=n_latents,
        out_channels=n_outputs,
        num_layers=size.n_blocks,
        attention_head_dim=size.width // size.n_heads,
        num_attention_heads=size.n_heads,
        num_key_value_attention_heads=1,
        cross_attention_dim=size.text_width,
        cross_attention_input_dim=size.text_width,
        time_proj_dim=TIME_WIDTH,
        global_states_input_dim=1,
    )
    # These would cost a small model a quarter of its time, and add nothing to its linear maps.
    dit.preprocess_conv = dit.postprocess_conv = None
    dit.global_proj = dit.cross_attention_proj = nn.Identity()
    # Frozen weights are not saved, so this one must not be random.
    dit.time_proj.weight.data = torch.linspace(0.1, FASTEST_TIME_WAVE, TIME_WIDTH // 2)
    nn.init.zeros_(dit.proj_out.weight)
    for block in dit.transformer_blocks:
        block.ff = FeedForward(size.width, activation_fn="swiglu", inner_dim=size.hidden)
    return dit, Words(vocabulary, size.text_width)
