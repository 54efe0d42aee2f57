"""A whole song's backing, section by section. It is joined as latents, so the joins cannot click."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from itertools import pairwise

import numpy as np
from threadpoolctl import threadpool_limits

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
from ....models.sag.sampling import Window, guidance_of, sample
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
) -> Take:
    """Sections that are as in this player's `earlier` take are kept, and the others fitted to them.

    `retakes` counts, by section, how often it was asked for again. `without` leaves conditions out.
    """
    names, retakes = player.config.conditions.keys(), retakes or {}
    if unknown := set(without) - names:
        raise NotelakeError(f"This accompanist has no condition called {min(unknown)}.")
    spans, curves = section_spans(roadmap), _song_frames(player, roadmap, vocal)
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
    if earlier:
        latents += window_of(earlier.latents, 0, len(section_at)) * known

    def window_at(first: int, n: int) -> Window:
        ids = section_at.take(np.arange(first, first + n), mode="clip")
        is_given = window_of(known, first, n)[0] & ("reference" not in without)
        absent = {*without} if is_given.any() else {*without, "reference"}
        return Window(
            [section.prompt for section in roadmap.sections[ids[0] : ids[-1] + 1]],
            ids - ids[0],
            (np.ascontiguousarray(window_of(latents, first, n).T) - player.centre) / player.spread,
            is_given,
            {name: window_of(curve, first, n) for name, curve in curves.items()},
            frozenset(names - absent),
        )

    labels = [section.label for section in roadmap.sections]
    planned, sampling = passes(spans, labels, due, player.context), player.sampling
    with progress("Accompanying", len(planned)) as advance, threadpool_limits(1, "blas"):
        for section, first, made in planned:
            window = window_at(first, player.context)
            velocity = player.guided(guidance_of(window, sampling))
            random = np.random.default_rng([*seeds[section], made.start])
            drawn = sample(velocity, window, sampling, random)[made.start - first :][: len(made)]
            latents[:, made.start : made.stop] = (drawn * player.spread + player.centre).T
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
    names, parts, half = player.config.conditions, [], N_FRAMES // 2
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
