"""Gated DeltaNet: a recurrent memory with gated forgetting and a delta-rule update.

Per head, S ← a(I - b·kkᵀ)S + b·kvᵀ and the output is Sᵀq. Yang, Kautz and Hatamizadeh, 2024.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

CHUNK = 64
CONVOLUTION_WIDTH = 4


class DeltaState(NamedTuple):
    recent: Tensor  # [batch, CONVOLUTION_WIDTH - 1, 3 * width], what the convolution still sees
    memory: Tensor  # [batch, head, key, value]


def recurrent_delta_rule(
    q: Tensor, k: Tensor, v: Tensor, log_decay: Tensor, beta: Tensor, memory: Tensor
) -> tuple[Tensor, Tensor]:
    """One step at a time. q, k and v are [batch, head, step, size]; the gates have no size."""
    outputs = []
    for t in range(q.shape[2]):
        memory = memory * log_decay[:, :, t, None, None].exp()
        key = k[:, :, t, None]
        correction = beta[:, :, t, None, None] * (v[:, :, t, None] - key @ memory)
        memory = torch.addcmul(memory, key.mT, correction)
        outputs.append(q[:, :, t, None] @ memory)
    return torch.cat(outputs, 2), memory


def chunked_delta_rule(
    q: Tensor, k: Tensor, v: Tensor, log_decay: Tensor, beta: Tensor, memory: Tensor
) -> tuple[Tensor, Tensor]:
    """The same result through matrix products, with only the chunks taken in turn."""
    n_steps, size = q.shape[2:]

    def in_chunks(x: Tensor) -> Tensor:  # padding neither decays nor writes
        return functional.pad(x, (0, 0, 0, -n_steps % CHUNK)).unflatten(2, (-1, CHUNK))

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
    values, erased = written.split(size, -1)
    to_end = (k * _exp(elapsed[..., -1:, :] - elapsed)).mT

    corrections, memories = [], []
    per_chunk = (x.unbind(2) for x in (values, erased, to_end, from_start[..., -1:, :]))
    for chunk_values, chunk_erased, chunk_keys, kept in zip(*per_chunk, strict=True):
        memories.append(memory)
        corrections.append(chunk_values - chunk_erased @ memory)
        memory = kept * memory + chunk_keys @ corrections[-1]
    within = (q @ k.mT * between) @ torch.stack(corrections, 2)
    out = (q * from_start) @ torch.stack(memories, 2) + within
    return out.flatten(2, 3)[:, :, :n_steps], memory


def _exp(log_decay: Tensor) -> Tensor:
    """The floor keeps out denormal numbers, which a CPU multiplies a hundred times slower."""
    return log_decay.clamp(-25, 0).exp()


class GatedDeltaNet(nn.Module):
    def __init__(self, width: int, n_heads: int) -> None:
        super().__init__()
        self.n_heads, self.head_size = n_heads, width // n_heads
        self.project = nn.Linear(width, 4 * width + 2 * n_heads, bias=False)
        taps = torch.empty(CONVOLUTION_WIDTH, 3 * width).uniform_(-0.5, 0.5)
        self.taps = nn.ParameterList(taps.unbind())
        self.log_rate = nn.Parameter(torch.empty(n_heads).uniform_(1, 16).log())
        step = torch.empty(n_heads).uniform_(math.log(0.001), math.log(0.1)).exp()
        self.step_bias = nn.Parameter(step.expm1().log())
        self.norm = nn.RMSNorm(self.head_size, eps=1e-5)
        self.out = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor, state: DeltaState | None = None) -> tuple[Tensor, DeltaState]:
        n_batch, n_steps, width = x.shape
        heads = (self.n_heads, self.head_size)
        qkv, gate, decay, beta = self.project(x).split([3 * width, width, *[self.n_heads] * 2], -1)
        if state is None:
            state = DeltaState(
                qkv.new_zeros(n_batch, CONVOLUTION_WIDTH - 1, 3 * width),
                torch.zeros(n_batch, *heads, self.head_size, device=x.device),
            )
        seen = torch.cat([state.recent, qkv], 1)
        qkv = self.taps[0] * seen[:, :n_steps]
        for age in range(1, CONVOLUTION_WIDTH):
            qkv = torch.addcmul(qkv, self.taps[age], seen[:, age : age + n_steps])

        with torch.autocast(x.device.type, enabled=False):  # the memory needs full precision
            q, k, v = functional.silu(qkv.float()).unflatten(-1, (3, *heads)).permute(2, 0, 3, 1, 4)
            log_decay = -self.log_rate.exp() * functional.softplus(decay.float() + self.step_bias)
            rule = recurrent_delta_rule if n_steps == 1 else chunked_delta_rule
            q, k = _unit(q) * self.head_size**-0.5, _unit(k)
            out, memory = rule(q, k, v, log_decay.mT, beta.float().sigmoid().mT, state.memory)
            out = self.norm(out.transpose(1, 2)).flatten(2)
        return self.out(out * functional.silu(gate)), DeltaState(seen[:, n_steps:], memory)


def _unit(x: Tensor) -> Tensor:
    return x * ((x * x).sum(-1, keepdim=True) + 1e-6).rsqrt()
