"""A whole song's backing, section by section. It is joined as latents, so the joins cannot click."""

import hashlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass
from itertools import pairwise

import numpy as np
import torch

from ....features.sag.codecs import vocal_latents
from ....features.sag.conditions import (
    FRAME_S,
    N_FRAMES,
    Roadmap,
    conditions,
    first_frame_from,
    window_of,
)
from ....features.sag.frames import frames_of
from ....models.devices import mixed_precision
from ....models.sag.diffusion import sample
from ....models.sag.network import Given
from ....music.audio import SAMPLE_RATE
from ....support.errors import NotelakeError
from ....support.progress import progress
from ....support.provenance import digest
from .loading import Player
from .passes import passes

GAIN = 0.5  # the shards' level, less 6 dB for peaks
FADE_S = 1.0  # the model is not told where the song ends, and would play on


@dataclass(frozen=True)
class Take:
    latents: np.ndarray  # (latents, frames), float16
    digests: list[str]  # of all that each section was made from, but for its neighbours


def accompany(
    player: Player,
    roadmap: Roadmap,
    seed: int = 0,
    retakes: Mapping[int, int] | None = None,
    earlier: Take | None = None,
    without: Collection[str] = (),
    vocal: np.ndarray | None = None,
    sampler: Callable[..., torch.Tensor] = sample,
) -> Take:
    """Sections that are as in this player's `earlier` take are kept, and the others fitted to them.

    `retakes` counts, by section, how often it was asked for again. `without` leaves conditions out.
    """
    network, n, retakes = player.network, player.context, retakes or {}
    names, device = list(network.config.conditions), network.centre.device
    if unknown := set(without) - set(names):
        raise NotelakeError(f"This accompanist has no condition called {min(unknown)}.")
    spans, labels = section_spans(roadmap), [section.label for section in roadmap.sections]
    curves = _song_frames(player, roadmap, vocal)
    seeds = [[seed, i, retakes.get(i, 0)] for i in range(len(spans))]
    shared = [asdict(player.sampling), sorted(without)]
    digests = [
        digest(shared, own, section.prompt, span.start, _checksum(curves, span))
        for own, section, span in zip(seeds, roadmap.sections, spans, strict=True)
    ]
    due = [not earlier or own not in earlier.digests for own in digests]
    section_at = np.repeat(np.arange(len(spans)), [len(span) for span in spans])
    known = np.logical_not(due)[section_at][None]
    latents = np.zeros((player.codec.n_latents, len(section_at)), np.float16)
    latents += window_of(earlier.latents, 0, len(section_at)) * known if earlier else 0
    texts = torch.stack([network.text.ids_of(section.prompt) for section in roadmap.sections])

    def given_at(first: int) -> Given:
        ids = section_at.take(np.arange(first, first + n), mode="clip")
        arrays = {name: window_of(curve, first, n) for name, curve in curves.items()} | {
            "latents": window_of(latents, first, n).T.astype(np.float32),
            "known": window_of(known, first, n)[0] & ("reference" not in without),
            "prompt_ids": ids - ids[0],
        }
        is_given = dict.fromkeys(names, True) | {"reference": arrays["known"].any()}
        arrays["kept"] = np.array([is_given[k] and k not in without for k in names], np.float32)
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        tensors["text"] = texts[ids[0] : ids[-1] + 1]
        return {name: tensor[None].to(device) for name, tensor in tensors.items()}

    planned = passes(spans, labels, due, n)
    with progress("Accompanying", len(planned)) as advance, mixed_precision(device):
        for section, first, made in planned:
            random = np.random.default_rng([*seeds[section], made.start])
            window = sampler(network, given_at(first), player.sampling, random)[0].cpu().numpy()
            latents[:, made.start : made.stop] = window[made.start - first : made.stop - first].T
            known[:, made.start : made.stop] = True
            advance(1, labels[section])
    return Take(latents, digests)


def audio_of(player: Player, take: Take, seconds: float) -> np.ndarray:
    """Stereo, at a level that does not depend on the song, so a retake leaves the rest as loud."""
    audio = player.codec.decode(take.latents)
    audio = window_of(audio.T, 0, round(seconds * SAMPLE_RATE)).T * GAIN
    n_fading = min(round(FADE_S * SAMPLE_RATE), len(audio))
    audio[-n_fading:] *= np.linspace(1, 0, n_fading)[:, None]
    return np.broadcast_to(audio.clip(-1, 1), (len(audio), 2))


def section_spans(roadmap: Roadmap) -> list[range]:
    starts = [first_frame_from(section.start_s) for section in roadmap.sections]
    return [range(*pair) for pair in pairwise([*starts, int(np.ceil(roadmap.seconds / FRAME_S))])]


def _song_frames(
    player: Player, roadmap: Roadmap, vocal: np.ndarray | None
) -> dict[str, np.ndarray]:
    """From windows that overlap by half, since the pulse is only guessed at a window's edges."""
    names, parts, half = player.network.config.conditions, [], N_FRAMES // 2
    if "vocal" in names and vocal is None:
        raise NotelakeError("This accompanist listens to the vocal. Give it one.")
    sung = vocal_latents(player.codec, vocal) if vocal is not None and "vocal" in names else None
    for start in range(0, section_spans(roadmap)[-1].stop, half):
        first = max(start - half // 2, 0)
        window = conditions(roadmap, first)._asdict()
        window["vocal"] = None if sung is None else window_of(sung, first)
        parts.append(frames_of(window, names, start - first, half))
    return {name: np.concatenate([part[name] for part in parts], axis=1) for name in parts[0]}


def _checksum(curves: dict[str, np.ndarray], span: range) -> str:
    own = (np.round(curve[:, span.start : span.stop], 2).tobytes() for curve in curves.values())
    return hashlib.sha256(b"".join(own)).hexdigest()
