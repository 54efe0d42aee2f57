"""Training the beat tracker's networks. torch is loaded only once that begins."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ....models.muon import muon_step
from ....support.progress import progress
from .. import beat_network as net
from .beat_lessons import Excerpt, Lesson, beat_excerpt, onset_excerpt

LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 8e-3, 0.1, 0.12
# What each output counts for in the loss.
CHOICES = ((net.PLACE, 0.5), (net.PHASE, 0.7), (net.PERIOD, 0.5))
FLAGS = ((net.IS_DOWNBEAT, 1.5), (net.IS_BEAT, 1.5), (net.IS_STEADY, 0.1))


class Course(NamedTuple):
    excerpt: Callable[[Lesson, int, np.random.Generator], Excerpt]
    width: int
    n_excerpts: int  # in a step
    n_rows: int  # in an excerpt
    n_steps: int  # for a large lake


COURSES = {
    "onsets": Course(onset_excerpt, 48, 32, 160, 7000),
    "bars": Course(beat_excerpt, 32, 24, 64, 2000),
}


def learned(
    network: str, lessons: Sequence[Lesson], shares: np.ndarray, n_steps: int, seed: int
) -> net.Weights:
    """`shares` say how often each lesson is drawn."""
    import torch

    course, random = COURSES[network], np.random.default_rng(seed)

    def batch(n_excerpts: int) -> list[Any]:
        drawn = random.choice(len(lessons), n_excerpts, p=shares)
        excerpts = [course.excerpt(lessons[i], course.n_rows, random) for i in drawn]
        return [torch.from_numpy(np.stack(part, axis=1)) for part in zip(*excerpts, strict=True)]

    cues, wanted, is_known = batch(min(n_steps, 10) * course.n_excerpts)
    mean, spread = cues[is_known].mean(0), cues[is_known].std(0) + 0.1
    with torch.random.fork_rng(), progress(f"Learning {network}", n_steps) as advance:
        torch.manual_seed(seed)
        first = torch.nn.Linear(cues.shape[-1], course.width)
        lstm = torch.nn.LSTM(
            course.width, course.width, net.N_LAYERS, dropout=DROPOUT, bidirectional=True
        )
        last = torch.nn.Linear(2 * course.width, wanted.shape[-1])
        for name, parameter in lstm.named_parameters():
            if name.startswith("bias_hh"):  # begin by remembering
                parameter.data[course.width : 2 * course.width] += 1
        inner = [p for p in (first.weight, *lstm.parameters()) if p.ndim == 2]
        rest = [last.weight, last.bias, first.bias, *(p for p in lstm.parameters() if p.ndim == 1)]
        adam = torch.optim.AdamW(rest, weight_decay=0, betas=(0.9, 0.98), fused=True)
        momenta = [torch.zeros_like(p) for p in inner]
        for step in range(n_steps):
            rate = LEARNING_RATE * min((step + 1) / 50, 1, 1.5 * (1 - step / n_steps))
            cues, wanted, is_known = batch(course.n_excerpts)
            # Whole cues are withheld for an excerpt, so that none is relied on alone.
            kept = (torch.rand(cues.shape[1:]) > DROPOUT) / (1 - DROPOUT)
            logits = last(lstm(first((cues - mean) / spread * kept).relu())[0])
            _loss(logits, wanted, is_known).backward()
            torch.nn.utils.clip_grad_norm_(inner + rest, 1.0)
            adam.param_groups[0]["lr"] = rate
            adam.step()
            for parameter, momentum in zip(inner, momenta, strict=True):
                muon_step(parameter, momentum, rate, WEIGHT_DECAY, max(parameter.shape))
            for parameter in inner + rest:
                parameter.grad = None
            advance()
    return _exported(network, first, lstm, last, mean, spread)


def _loss(logits: Any, wanted: Any, is_known: Any) -> Any:
    from torch.nn.functional import binary_cross_entropy_with_logits as flag_loss

    # With the outputs first, each one's numbers lie together, which is much faster.
    logits, wanted = (t.flatten(0, 1).T.contiguous() for t in (logits, wanted))
    losses = [
        -weight * (logits[at].log_softmax(0) * wanted[at]).sum(0)
        for at, weight in CHOICES
        if at.start < len(logits)
    ]
    losses += [
        weight * flag_loss(logits[at], wanted[at], reduction="none")
        for at, weight in FLAGS
        if at < len(logits)
    ]
    return (sum(losses) * is_known.flatten()).mean()


def _exported(
    network: str, first: Any, lstm: Any, last: Any, mean: Any, spread: Any
) -> net.Weights:
    import torch

    named = {
        "in": (first.weight / spread).T,
        "in_bias": first.bias - first.weight @ (mean / spread),
    }
    named |= {"out": last.weight.T, "out_bias": last.bias}
    for layer in range(net.N_LAYERS):
        into, loop, bias, other_bias = (
            torch.stack(pair)
            for pair in zip(*lstm.all_weights[2 * layer : 2 * layer + 2], strict=True)
        )
        named |= {f"{layer}.in": into.flatten(0, 1).T, f"{layer}.bias": bias + other_bias}
        named[f"{layer}.loop"] = loop.transpose(1, 2)
    return {f"{network}.{name}": t.detach().contiguous().numpy() for name, t in named.items()}
