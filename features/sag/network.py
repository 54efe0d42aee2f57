"""`sag-small` in NumPy, so that a song needs no torch.

models/sag/network.py is the same network in torch, for training, and explains its parts.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from ...models.sag import config as constants
from ...models.sag.config import SagConfig, Size
from ...models.sag.sampling import Guidance, Velocity, Window
from ...models.sag.terms import numbered, term_ids
from ..harmony.network import Weights, linear

FAINTEST_SCORE = -60  # lower ones would become denormal numbers, which are slow


@dataclass(frozen=True)
class _Memory:
    """What a block's cross-attention reads, as keys and values. None of it depends on the noise."""

    text: tuple[np.ndarray, np.ndarray]
    text_bias: np.ndarray
    conditions: tuple[np.ndarray, np.ndarray] | None


class SmallAccompanist:
    """For windows of `n_frames`. Position 0 is the token that leads the sequence."""

    def __init__(self, config: SagConfig, size: Size, weights: Weights, n_frames: int) -> None:
        self.config, self.size, self.terms = config, size, numbered(config.vocabulary)
        self.head_width = size.width // size.n_heads
        self.weights = {name: array.astype(np.float32) for name, array in weights.items()}
        self.blocks = [self._block(f"blocks.{number}.") for number in range(size.n_blocks)]
        self.turns = _turns(n_frames + 1, self.head_width, self.head_width)
        self.half_turns = _turns(n_frames + 1, self.head_width // 2, self.head_width)
        self.nearness = constants.nearness_of(n_frames + 1, size.n_heads)
        self.threads = ThreadPoolExecutor(2)

    def guided(self, guidance: Guidance) -> Velocity:
        """Each term has a thread, since these products are too small for BLAS to share out."""
        terms = [(weight, self._velocity(window)) for weight, window in guidance]

        def velocity(noisy: np.ndarray, t: float) -> np.ndarray:
            others = [(weight, self.threads.submit(term, noisy, t)) for weight, term in terms[:-1]]
            weight, last = terms[-1]
            total = weight * last(noisy, t)
            return sum((weight * other.result() for weight, other in others), total)

        return velocity

    def _velocity(self, window: Window) -> Velocity:
        weights = self.weights
        ids = np.stack([term_ids(prompt, self.terms) for prompt in window.prompts])
        tokens = (weights["text.table.weight"][ids] * (ids > 0)[..., None]).sum(2)
        encoded = [self._encoded(name, window) for name in self.config.conditions]
        prompts = tokens.sum(1)[window.prompt_ids] / math.sqrt(tokens.shape[1])
        aligned = linear(weights, "to_input", np.hstack([prompts, *encoded]))
        conditions = np.hstack(encoded) if window.kept else None
        # With nothing told, every value is zero, and so cross-attention adds nothing.
        is_told = bool(window.kept) or ids.any()
        memories = [
            self._memory(block, tokens, window.prompt_ids, conditions) if is_told else None
            for block in self.blocks
        ]

        def velocity(noisy: np.ndarray, t: float) -> np.ndarray:
            time = self._time(t)
            hidden = np.vstack([time, noisy @ weights["dit.proj_in.weight"].T + aligned + time])
            for block, memory in zip(self.blocks, memories, strict=True):
                hidden += self._own(block, _normed(block, "norm1", hidden))
                if memory:
                    hidden += self._cross(block, _normed(block, "norm2", hidden), memory)
                hidden += _fed_forward(block, _normed(block, "norm3", hidden))
            made = _normed(weights, "norm_out", hidden[1:]) @ weights["dit.proj_out.weight"].T
            return _through_gaussian(made, noisy, t, self.config.steps_per_frame)

        return velocity

    def _block(self, prefix: str) -> Weights:
        """Channels that turn together are put side by side, so that they are complex numbers."""
        block = {
            name.removeprefix(prefix).removeprefix("block."): array
            for name, array in self.weights.items()
            if name.startswith(prefix)
        }
        for name, weight in block.items():
            if name.endswith(("to_q.weight", "to_k.weight")):
                half = self.head_width // (4 if name.startswith("attn1") else 2)
                order = np.arange(self.head_width)
                order[: 2 * half] = order[: 2 * half].reshape(2, half).T.ravel()
                heads = weight.reshape(-1, self.head_width, weight.shape[1])[:, order]
                scale = self.head_width**-0.5 if "to_q" in name else 1
                block[name] = heads.reshape(weight.shape) * scale
        block["nearby"] = block["nearby"][:, 0, 0].T.copy()
        return block

    def _encoded(self, name: str, window: Window) -> np.ndarray:
        """(frames, width)."""
        if name not in window.kept:
            return np.zeros((len(window.known), self.config.conditions[name][1]), np.float32)
        if name == "reference":
            with_flag = np.pad(window.latents, ((0, 0), (0, 1)), constant_values=1)
            frames = with_flag * window.known[:, None]
        else:
            frames = window.curves[name].T
        if name in constants.LINEAR_CONDITIONS:
            return _convolved(frames, self.weights[f"encoders.{name}.weight"])
        for layer in (f"encoders.{name}.{number}" for number in (0, 2, 4)):
            frames = _convolved(frames, self.weights[f"{layer}.weight"])
            frames = _silu(frames + self.weights[f"{layer}.bias"])
        return frames

    def _memory(
        self,
        block: Weights,
        tokens: np.ndarray,
        prompt_ids: np.ndarray,
        conditions: np.ndarray | None,
    ) -> _Memory:
        prompt_of_token = np.repeat(np.arange(len(tokens)), tokens.shape[1])
        speaks = np.append(prompt_ids[0], prompt_ids)[:, None] == prompt_of_token
        tokens = tokens.reshape(-1, tokens.shape[2])
        text = tokens @ block["attn2.to_k.weight"].T, tokens @ block["attn2.to_v.weight"].T
        bias = np.where(speaks, np.float32(0), np.float32(-np.inf))
        if conditions is None:
            return _Memory(text, bias, None)
        keys = self._heads(conditions @ block["adapter.to_k.weight"].T, self.turns[1:])
        return _Memory(text, bias, (keys, conditions @ block["adapter.to_v.weight"].T))

    def _time(self, t: float) -> np.ndarray:
        angles = 2 * math.pi * t * constants.TIME_WAVES
        hidden = linear(
            self.weights, "dit.timestep_proj.0", np.append(np.cos(angles), np.sin(angles))
        )
        return linear(self.weights, "dit.timestep_proj.2", _silu(hidden))

    def _own(self, block: Weights, hidden: np.ndarray) -> np.ndarray:
        queries, keys, values = (hidden @ block[f"attn1.to_{each}.weight"].T for each in "qkv")
        queries, keys = (self._heads(each, self.half_turns) for each in (queries, keys))
        heard = _attended(queries, keys, self._heads(values), self.nearness)
        heard = heard @ block["attn1.to_out.0.weight"].T
        reach = len(block["nearby"]) // 2
        for back, weight in zip(range(reach, -reach - 1, -1), block["nearby"], strict=True):
            heard[max(back, 0) : len(heard) + min(back, 0)] += (
                hidden[max(-back, 0) : len(hidden) - max(back, 0)] * weight
            )
        return heard

    def _cross(self, block: Weights, hidden: np.ndarray, memory: _Memory) -> np.ndarray:
        queries = hidden @ block["attn2.to_q.weight"].T
        heard = _attended(self._heads(queries), *memory.text, memory.text_bias)
        if memory.conditions:
            turned = self._heads(queries, self.turns)
            followed = _attended(turned, *memory.conditions, self.nearness[..., 1:])
            heard += followed @ block["adapter.to_out.weight"].T
        return heard @ block["attn2.to_out.0.weight"].T

    def _heads(self, hidden: np.ndarray, turns: np.ndarray | None = None) -> np.ndarray:
        """(heads, positions, head width), with rotary positions if there are `turns`."""
        heads = hidden.reshape(len(hidden), -1, self.head_width)
        if turns is not None:
            heads = (heads.view(np.complex64) * turns).view(np.float32)
        return heads.swapaxes(0, 1)


def _turns(n_positions: int, n_turned: int, head_width: int) -> np.ndarray:
    """(positions, 1, pairs of channels). The channels after the first `n_turned` stay as they are."""
    angles = np.zeros((n_positions, 1, head_width // 2))
    angles[:, 0, : n_turned // 2] = constants.rotary_angles(n_positions, n_turned)
    return np.exp(1j * angles).astype(np.complex64)


def _attended(
    queries: np.ndarray, keys: np.ndarray, values: np.ndarray, bias: np.ndarray
) -> np.ndarray:
    scores = queries @ keys.mT
    scores += bias
    scores -= scores.max(-1, keepdims=True)
    np.exp(np.maximum(scores, FAINTEST_SCORE, out=scores), out=scores)
    heard = scores @ values / (scores @ np.ones((scores.shape[-1], 1), np.float32))
    return heard.swapaxes(0, 1).reshape(queries.shape[1], -1)


def _fed_forward(block: Weights, hidden: np.ndarray) -> np.ndarray:
    values, gates = (
        hidden @ weight.T + bias
        for weight, bias in zip(
            np.split(block["ff.net.0.proj.weight"], 2),
            np.split(block["ff.net.0.proj.bias"], 2),
            strict=True,
        )
    )
    return linear(block, "ff.net.2", values * _silu(gates))


def _normed(weights: Weights, name: str, hidden: np.ndarray) -> np.ndarray:
    centred = hidden - np.einsum("ij->i", hidden)[:, None] / hidden.shape[1]
    variances = np.einsum("ij,ij->i", centred, centred) / hidden.shape[1]
    centred *= 1 / np.sqrt(variances + 1e-5)[:, None]
    return centred * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def _convolved(frames: np.ndarray, weight: np.ndarray) -> np.ndarray:
    n_taps = weight.shape[2]
    padded = np.pad(frames, ((n_taps // 2, n_taps // 2), (0, 0)))
    spans = np.lib.stride_tricks.sliding_window_view(padded, n_taps, 0)
    return spans.reshape(len(frames), -1) @ weight.reshape(len(weight), -1).T


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum(-x, -FAINTEST_SCORE)))


def _silu(x: np.ndarray) -> np.ndarray:
    return x * _sigmoid(x)


def _through_gaussian(
    made: np.ndarray, noisy: np.ndarray, t: float, steps_per_frame: int
) -> np.ndarray:
    mean, log_variance, likeness = np.split(made, 3, 1)
    signal, noise = math.cos(t * math.pi / 2), math.sin(t * math.pi / 2)
    trust = _sigmoid(log_variance + (2 * math.log(signal / noise) - 1))
    surprise = noisy - signal * mean
    steps = np.pad(surprise.reshape(len(noisy) * steps_per_frame, -1), ((2, 2), (0, 0)))
    beside = steps[1:-3] + steps[3:-1] + constants.SECOND_NEIGHBOUR * (steps[:-4] + steps[4:])
    surprise += likeness * (1 - trust) * beside.reshape(noisy.shape)
    return (signal * noisy - mean - trust * surprise / signal) / noise
