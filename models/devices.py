"""Where a model runs, and in what precision."""

from typing import Any

import torch
from torch import nn


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. A CPU without it emulates it a hundred times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def hold_tables(module: nn.Module, **tables: Any) -> None:
    """Fixed numbers that go to the module's device, so that no pass waits for a copy. They are not saved."""
    for name, table in tables.items():
        module.register_buffer(name, torch.tensor(table), persistent=False)


def seed_torch(seed: int, device: torch.device) -> None:
    """Cheap enough for every batch, unlike torch.manual_seed, which visits every kind of device."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)
