"""Training the chord and form networks and the key profiles. torch is loaded only once that begins."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ....support.progress import progress
from ..context_network import DILATIONS
from ..form import FIRST_ROLE, LONGEST_PHRASE_BARS, STARTS
from ..harmony import DOUBT_FRAMES, KINDS
from ..harmony_frames import N_CHANNELS
from ..results import ROLES
from .harmony_lessons import UNKNOWN, Lesson

KEY_PENALTY = 1.2e-3
PASSAGE_FRAMES = (32, 64)


class Course(NamedTuple):
    n_lanes: int
    width: int
    n_outputs: int
    n_rows: int  # in an excerpt
    n_passes: float  # over the lessons
    most_steps: int
    learning_rate: float
    weight_decay: float
    dropout: float


COURSES = {
    "chords": Course(12, 24, len(KINDS), 48, 4.5, 5000, 8e-3, 0.03, 0.0),
    "form": Course(1, 48, FIRST_ROLE + len(ROLES), 96, 6, 2000, 4e-3, 0.3, 0.2),
}
N_EXCERPTS = 16


def learned_network(
    name: str, lessons: Sequence[Lesson], random: np.random.Generator
) -> dict[str, np.ndarray]:
    import torch

    course, n_features = COURSES[name], lessons[0].features.shape[1]
    width, n_blocks = course.width, len(DILATIONS[name])
    shapes = {
        "in": ((n_features, width), n_features**-0.5),
        "in_bias": ((width,), 0),
        "taps": ((n_blocks, 4, width, width), 0.3 * width**-0.5),
        "bias": ((n_blocks, width), 0),
        "out": ((width, course.n_outputs), 0.3 * width**-0.5),
        "out_bias": ((course.n_outputs,), 0),
    }
    values = {
        part: torch.tensor(random.normal(0, scale, shape), dtype=torch.float32, requires_grad=True)
        for part, (shape, scale) in shapes.items()
    }
    lengths = np.array([len(lesson.targets) for lesson in lessons])
    n_steps = course.n_passes * lengths.sum() / (N_EXCERPTS * course.n_rows)
    n_steps = int(np.clip(n_steps, 20, course.most_steps))
    optimizer = torch.optim.AdamW(
        values.values(), betas=(0.9, 0.98), weight_decay=course.weight_decay
    )
    noise = torch.Generator().manual_seed(int(random.integers(1 << 31)))
    with progress(f"Learning {name}", n_steps) as advance:
        for step in range(n_steps):
            share = min(20 * (step + 1) / n_steps, 1, 1.5 * (1 - step / n_steps))
            optimizer.param_groups[0]["lr"] = course.learning_rate * share
            drawn = random.choice(len(lessons), N_EXCERPTS, p=lengths / lengths.sum())
            batch = _batch([lessons[i] for i in drawn], course.n_rows, random)
            features, targets = map(torch.from_numpy, batch)
            loss = _loss(name, forward(name, values, features, noise), targets)
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(values.values(), 1.0)
            optimizer.step()
            advance()
    return exported(name, values)


def exported(name: str, values: dict[str, Any]) -> dict[str, np.ndarray]:
    """As `run_network` takes them."""
    n_lanes = COURSES[name].n_lanes
    whole = {"in": _for_lanes(values["in"], n_lanes), "in_bias": values["in_bias"].repeat(n_lanes)}
    return {f"{name}_{part}": value.detach().numpy() for part, value in (values | whole).items()}


def forward(name: str, values: dict[str, Any], features: Any, noise: Any = None) -> Any:
    """`run_network` for a batch of excerpts. With a generator as `noise`, it has dropout."""
    import torch

    course = COURSES[name]

    def dropped(x: Any) -> Any:
        if noise is None or not course.dropout:
            return x
        return x * ((torch.rand(x.shape, generator=noise) > course.dropout) / (1 - course.dropout))

    state = features @ _for_lanes(values["in"], course.n_lanes)
    state = (state.unflatten(2, (course.n_lanes, -1)) + values["in_bias"]).relu()
    for dilation, taps, bias in zip(DILATIONS[name], values["taps"], values["bias"], strict=True):
        seen = dropped(state)
        kernel = taps[:3].permute(2, 1, 0)[..., None]
        change = torch.conv2d(
            seen.permute(0, 3, 1, 2), kernel, None, 1, (dilation, 0), (dilation, 1)
        )
        shared = seen.max(2, keepdim=True).values @ taps[3] + bias
        state = state + (change.permute(0, 2, 3, 1) + shared).relu()
    return dropped(state) @ values["out"] + values["out_bias"]


def learned_keys(lessons: Iterable[Lesson], random: np.random.Generator) -> np.ndarray:
    """A logistic regression over whole stretches in one key, and passages from them."""
    import torch

    means, keys, counts = [], [], []
    for evidence, targets in lessons:
        firsts = np.flatnonzero(np.diff(targets, prepend=UNKNOWN - 1))
        for stretch, key in zip(np.split(evidence, firsts[1:]), targets[firsts], strict=True):
            for n in (len(stretch), *PASSAGE_FRAMES) if key != UNKNOWN else ():
                passage = stretch[random.integers(max(len(stretch) - n, 0) + 1) :][:n]
                means.append(passage.sum(axis=0).ravel() / (len(passage) + DOUBT_FRAMES))
                keys.append(key)
                counts.append(len(passage) ** 0.5)
    features, wanted = torch.tensor(np.array(means, np.float32)), torch.tensor(keys)
    shares = torch.tensor(counts) / sum(counts)
    profiles = torch.zeros(features.shape[1], 2, requires_grad=True)
    optimizer = torch.optim.LBFGS([profiles], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Any:
        optimizer.zero_grad()
        scores = features @ _for_lanes(profiles, 12, len(profiles) // 12)
        misses = torch.nn.functional.cross_entropy(scores, wanted, reduction="none")
        total = misses @ shares + KEY_PENALTY * profiles.square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    return _for_lanes(profiles, 12, len(profiles) // 12).detach().numpy()


def phrase_lengths(lessons: Sequence[Lesson]) -> np.ndarray:
    """The log of each number of bars' share."""
    lengths = np.concatenate([np.diff(np.flatnonzero(t[:, STARTS])) for _, t in lessons])
    counts = np.bincount(lengths, minlength=LONGEST_PHRASE_BARS + 1)[: LONGEST_PHRASE_BARS + 1] + 1
    return np.log(counts / counts.sum()).astype(np.float32)


def _for_lanes(rows: Any, n_lanes: int, n_channels: int = N_CHANNELS) -> Any:
    """Weights for one lane as weights for all: each lane counts pitch classes from its own."""
    import torch

    if n_lanes == 1:
        return rows
    by_pitch, others = rows[: 12 * n_channels].unflatten(0, (-1, 12)), rows[12 * n_channels :]
    lanes = [torch.cat((by_pitch.roll(lane, 1).flatten(0, 1), others)) for lane in range(n_lanes)]
    return torch.cat(lanes, dim=1)


def _batch(lessons: Sequence[Lesson], n_rows: int, random: np.random.Generator) -> Lesson:
    features = np.zeros((len(lessons), n_rows, lessons[0].features.shape[1]), np.float32)
    targets = np.full((len(lessons), n_rows, *lessons[0].targets.shape[1:]), UNKNOWN)
    for i, lesson in enumerate(lessons):
        spare = max(len(lesson.targets) - n_rows, 0)
        first = np.clip(random.integers(-n_rows // 4, spare + n_rows // 4), 0, spare)
        for padded, rows in zip((features, targets), lesson, strict=True):
            padded[i, : len(rows)] = rows[first : first + n_rows]
    return Lesson(features, targets)


def _loss(name: str, outputs: Any, targets: Any) -> Any:
    from torch.nn import functional

    outputs, targets = outputs.flatten(2).flatten(0, 1), targets.flatten(0, 1)
    if name == "chords":
        total = functional.cross_entropy(outputs, targets, ignore_index=UNKNOWN, reduction="sum")
        return total / len(targets)
    is_bar = targets[:, STARTS] != UNKNOWN
    outputs, targets = outputs[is_bar], targets[is_bar]
    flags = functional.binary_cross_entropy_with_logits(
        outputs[:, :FIRST_ROLE], targets[:, :FIRST_ROLE].float(), reduction="none"
    ).mean(0)
    roles = functional.cross_entropy(outputs[:, FIRST_ROLE:], targets[:, FIRST_ROLE])
    return flags[STARTS] + 0.25 * (flags.sum() + roles)
