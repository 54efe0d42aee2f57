"""Fitting the chord and key networks. This alone of the harmoniser needs torch."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...support.progress import progress
from .key_finding import N_KEY_INPUTS
from .lessons import Lesson
from .network import (
    BARS,
    CHANGE,
    DOWNBEAT,
    GIVEN,
    MODE,
    N_CHORDS,
    N_INPUTS,
    N_OUTPUTS,
    NOTES_HEARD,
    Weights,
    offsets_of,
)
from .triads import NO_TRIAD

if TYPE_CHECKING:
    from torch import Tensor, nn

CROP_BEATS, CROPS_PER_STEP = 96, 12
CHORD_EPOCHS, KEY_EPOCHS, MAX_STEPS = 48, 20, 20_000
CHORD_RATE, KEY_RATE, WEIGHT_DECAY = 8e-3, 5e-3, 0.4
EXCERPTS_PER_STEP = 64
# Shares of the crops: without bar lines, with some chords given, and with the relative key's mode.
BARLESS_SHARE, GIVEN_SHARE, OTHER_MODE_SHARE = 0.2, 0.15, 0.2
GIVEN_RUN_BEATS = 8
MUTED_SHARE = 0.2  # of the beats; the network would otherwise learn the songs by heart


def learned_weights(lessons: Sequence[Lesson], random: np.random.Generator) -> Weights:
    import torch

    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)  # sums then come out the same on any number of cores
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(random.integers(1 << 31)))
            return _key_weights(lessons, random) | _chord_weights(lessons, random)
    finally:
        torch.set_num_threads(n_threads)


def _chord_weights(lessons: Sequence[Lesson], random: np.random.Generator) -> Weights:
    import torch
    from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss

    from ...models.harmony import ChordNetwork

    every_input, theory, chords, triads = (
        np.concatenate([getattr(lesson, name) for lesson in lessons])
        for name in ("inputs", "theory", "chords", "triads")
    )
    network = ChordNetwork(N_INPUTS, N_OUTPUTS)

    def loss() -> "Tensor":
        starts = random.integers(len(triads), size=(CROPS_PER_STEP, 1))
        beats = (starts + np.arange(CROP_BEATS)) % len(triads)
        inputs = every_input[beats].astype(np.float32)
        is_downbeat = torch.tensor(inputs[..., BARS.start])
        is_barless, is_given = _hide(inputs, random)
        offsets = offsets_of(inputs, theory[beats].astype(np.float32))
        outputs = network(torch.from_numpy(inputs)) + torch.from_numpy(offsets)

        is_known = triads[beats] != NO_TRIAD
        is_asked = torch.from_numpy(is_known & ~is_given)
        is_right = torch.from_numpy(chords[beats].reshape(*beats.shape, N_CHORDS))
        right = (outputs[..., :N_CHORDS].softmax(-1) * is_right).sum(-1)
        is_change = torch.from_numpy(triads[beats] != triads[beats - 1]).float()
        change = binary_loss(outputs[..., CHANGE], is_change, reduction="none")
        downbeat = binary_loss(outputs[..., DOWNBEAT], is_downbeat, reduction="none")
        losses = (change - (right + 1e-6).log()) * is_asked
        return (losses + downbeat * torch.from_numpy(is_barless)[:, None]).mean()

    n_steps = CHORD_EPOCHS * len(triads) // (CROP_BEATS * CROPS_PER_STEP)
    return _minimise("Learning chords", network, loss, n_steps, CHORD_RATE)


def _hide(inputs: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Takes from the crops what a user may not have. Gives those without bars, and the given beats."""
    is_barless, has_chords, has_other_mode = (
        random.random(len(inputs)) < share
        for share in (BARLESS_SHARE, GIVEN_SHARE, OTHER_MODE_SHARE)
    )
    runs = np.cumsum(random.random(inputs.shape[:2]) < 1 / GIVEN_RUN_BEATS, axis=1)
    is_given = (runs % 3 == 1) & (has_chords & ~is_barless)[:, None]
    inputs[random.random(inputs.shape[:2]) < MUTED_SHARE, NOTES_HEARD] = 0
    inputs[is_barless, :, BARS] = 0
    inputs[~is_given, GIVEN] = 0
    inputs[has_other_mode, :, MODE] = 1 - inputs[has_other_mode, :, MODE]
    return is_barless, is_given


def _key_weights(lessons: Sequence[Lesson], random: np.random.Generator) -> Weights:
    import torch

    from ...models.harmony import KeyNetwork

    inputs, theory, keys = (
        torch.from_numpy(np.concatenate([getattr(lesson, name) for lesson in lessons]))
        for name in ("key_inputs", "key_theory", "keys")
    )
    network = KeyNetwork(N_KEY_INPUTS)

    def loss() -> "Tensor":
        rows = torch.from_numpy(random.integers(len(keys), size=EXCERPTS_PER_STEP))
        logits = network(inputs[rows].float()) + theory[rows]
        return torch.nn.functional.cross_entropy(logits, keys[rows])

    n_steps = KEY_EPOCHS * len(keys) // EXCERPTS_PER_STEP
    return _minimise("Learning keys", network, loss, n_steps, KEY_RATE)


def _minimise(
    label: str, network: "nn.Module", loss: "Callable[[], Tensor]", n_steps: int, rate: float
) -> Weights:
    import torch

    n_steps = min(n_steps, MAX_STEPS)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    with progress(label, n_steps) as advance:
        for step in range(n_steps):
            optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 30, 1) * (1 - step / n_steps)
            optimizer.zero_grad()
            (value := loss()).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            advance(note=f"loss {value.item():.2f}")
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}
