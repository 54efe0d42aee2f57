"""Gated DeltaNet: a recurrent memory with gated forgetting and a delta-rule update.

Per head, S ← a(I - b·kkᵀ)S + b·kvᵀ and the output is Sᵀq. Yang, Kautz and Hatamizadeh, 2024.
"""

import importlib
import math
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..support.parallel import in_threads
from . import delta_kernels as kernels
from .devices import has_bfloat16
from .sizes import CONVOLUTION_WIDTH, MEMORY_SIZE, NORM_FLOOR

CHUNK = 64
# flash-linear-attention's are called in bfloat16, which GPUs before Ampere lack.
HAS_FLASH_KERNELS = bool(find_spec("fla")) and has_bfloat16(torch.device("cuda"))


class GatedDeltaNet(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        n_heads = width // MEMORY_SIZE
        self.project = nn.Linear(width, 4 * width, bias=False)
        self.gates = nn.Linear(width, 2 * n_heads)
        self.taps = nn.Parameter(torch.empty(CONVOLUTION_WIDTH * 3 * width).uniform_(-0.5, 0.5))
        self.log_rate = nn.Parameter(torch.empty(n_heads).uniform_(1, 16).log())
        self.out = nn.Linear(width, width, bias=False)
        step = torch.empty(n_heads).uniform_(math.log(0.001), math.log(0.1)).exp()
        self.gates.bias.data = torch.cat([step.expm1().log(), torch.zeros(n_heads)])

    def forward(self, x: Tensor) -> Tensor:
        decay, beta = self.gates(x).float().chunk(2, -1)
        log_decay = -self.log_rate.exp() * functional.softplus(decay)
        mix = FusedOnCpu.apply if x.is_cpu else mixed_by_torch
        # A copy, since FSDP cannot free a parameter that NumPy has seen.
        taps = self.taps.view(CONVOLUTION_WIDTH, -1).to(torch.float32, copy=True)
        projected = self.project(x)
        with torch.autocast(x.device.type, enabled=False):  # the memory needs full precision
            mixed: Any = mix(projected.float(), log_decay, beta.sigmoid(), taps)
        return self.out(mixed.to(projected.dtype))


def mixed_by_torch(projected: Tensor, log_decay: Tensor, beta: Tensor, taps: Tensor) -> Tensor:
    """On any device: a short convolution, the memory, then a norm and a gate."""
    qkv, gate = projected.tensor_split([taps.shape[1]], -1)
    seen = functional.pad(qkv, (0, 0, CONVOLUTION_WIDTH - 1, 0))
    qkv = functional.silu((seen.unfold(1, CONVOLUTION_WIDTH, 1) * taps.T).sum(-1))
    q, k, v = qkv.unflatten(-1, (3, -1, MEMORY_SIZE)).unbind(2)
    q, k = (x * ((x * x).sum(-1, keepdim=True) + NORM_FLOOR).rsqrt() for x in (q, k))
    rule = flash_delta_rule if q.is_cuda and HAS_FLASH_KERNELS else chunked_delta_rule
    read = functional.rms_norm(rule(q, k, v, log_decay, beta), [MEMORY_SIZE], eps=NORM_FLOOR)
    return read.flatten(2) * functional.silu(gate)


def flash_delta_rule(q: Tensor, k: Tensor, v: Tensor, log_decay: Tensor, beta: Tensor) -> Tensor:
    rule = importlib.import_module("fla.ops.gated_delta_rule").chunk_gated_delta_rule
    q, k, v, beta = (x.bfloat16().contiguous() for x in (q, k, v, beta))
    return rule(q, k, v, g=log_decay, beta=beta, scale=1.0)[0].float()


def chunked_delta_rule(q: Tensor, k: Tensor, v: Tensor, log_decay: Tensor, beta: Tensor) -> Tensor:
    """Through matrix products, with no step or chunk taken in turn. All are [batch, step, head, ...]."""
    n_steps, size = q.shape[1], q.shape[3]

    def in_chunks(x: Tensor) -> Tensor:  # padding neither decays nor writes
        padded = functional.pad(x.transpose(1, 2), (0, 0, 0, -n_steps % CHUNK))
        return padded.unflatten(2, (-1, CHUNK))

    q, k, v, beta = in_chunks(q), in_chunks(k), in_chunks(v), in_chunks(beta[..., None])
    elapsed = in_chunks(log_decay[..., None]).cumsum(-2)
    is_past = torch.ones(CHUNK, CHUNK, device=q.device).tril()
    between, from_start = _exp(elapsed - elapsed.mT) * is_past, _exp(elapsed)

    weighted_k = beta * k
    written = torch.linalg.solve_triangular(
        weighted_k @ k.mT * between,  # only what lies below the diagonal is read
        torch.cat([beta * v, weighted_k * from_start], -1),
        upper=False,
        unitriangular=True,
    )
    to_end = (k * _exp(elapsed[..., -1:, :] - elapsed)).mT
    added, erased = (to_end @ written).split(size, -1)
    kept = from_start[..., -1:, :] * torch.eye(size, device=q.device) - erased
    memories = _memories_before(kept, added)

    values, erasing = written.split(size, -1)
    out = (q * from_start) @ memories + (q @ k.mT * between) @ (values - erasing @ memories)
    return out.flatten(2, 3)[:, :, :n_steps].transpose(1, 2)


def _memories_before(kept: Tensor, added: Tensor) -> Tensor:
    """At each chunk's start, when a chunk turns S into kept·S + added. Pairs of chunks are taken as
    one, again and again, so the work is linear and the number of kernels logarithmic."""
    if (n_chunks := kept.shape[2]) == 1:
        return torch.zeros_like(added)
    (kept_0, kept_1), (added_0, added_1) = (
        functional.pad(x, (0, 0, 0, 0, 0, n_chunks % 2)).unflatten(2, (-1, 2)).unbind(3)
        for x in (kept, added)
    )
    even = _memories_before(kept_1 @ kept_0, kept_1 @ added_0 + added_1)
    return torch.stack([even, kept_0 @ even + added_0], 3).flatten(2, 3)[:, :, :n_chunks]


def _exp(log_decay: Tensor) -> Tensor:
    """The floor keeps out denormal numbers, which a CPU multiplies a hundred times slower."""
    return log_decay.clamp(-25, 0).exp()


class FusedOnCpu(torch.autograd.Function):
    """`mixed_by_torch`, several times faster. A thread takes a sequence."""

    @staticmethod
    def forward(
        ctx: Any, projected: Tensor, log_decay: Tensor, beta: Tensor, taps: Tensor
    ) -> Tensor:
        n_batch, n_steps, n_heads = beta.shape
        gates = torch.cat([log_decay.clamp(min=-25).exp(), beta], -1)
        kept = projected.new_empty(n_batch, n_heads, n_steps, kernels.N_KEPT, MEMORY_SIZE)
        out = projected.new_empty(n_batch, n_steps, n_heads * MEMORY_SIZE)
        ctx.save_for_backward(projected, gates, taps, kept)
        x, gate, tap, keep, result = _arrays(projected, gates, taps, kept, out)

        def one(i: int) -> None:
            memory = np.zeros((n_heads, MEMORY_SIZE, MEMORY_SIZE), np.float32)
            kernels.remember(x[i], gate[i], tap, 0, memory, keep[i], result[i])

        _for_each(one, n_batch)
        return out

    @staticmethod
    def backward(ctx: Any, *d_outs: Tensor) -> tuple[Tensor, ...]:
        projected, gates, taps, _ = ctx.saved_tensors
        results = torch.empty_like(projected), torch.empty_like(gates)
        d_taps = taps.new_zeros(len(projected), *taps.shape)
        x, gate, tap, keep, d_out, *found = _arrays(*ctx.saved_tensors, *d_outs, *results, d_taps)

        def one(i: int) -> None:
            room = np.empty((x.shape[1], kernels.N_GRADIENTS, MEMORY_SIZE), np.float32)
            memory = np.empty((MEMORY_SIZE, MEMORY_SIZE), np.float32)
            outputs = (each[i] for each in found)
            kernels.gradients(x[i], gate[i], tap, keep[i], d_out[i], room, memory, *outputs)

        _for_each(one, len(x))
        return results[0], *results[1].chunk(2, -1), d_taps.sum(0)


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


def _for_each(task: Any, n: int) -> None:
    list((in_threads if torch.get_num_threads() > 1 and n > 1 else map)(task, range(n)))
