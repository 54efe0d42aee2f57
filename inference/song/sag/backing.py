"""`song --backing sag`: the accompanist's stem, and the latents that let one section be made again."""

import io
import json
import re
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ....features.sag.conditions import Roadmap, labels_of_song, roadmap_of
from ....music.audio import SAMPLE_RATE, mono, wav_bytes
from ....music.song import HAN, Song
from ....support.errors import NotelakeError
from ....support.provenance import check_format
from ....training.checkpoints import read_checkpoint
from .. import facts
from ..backings import STEM, Brief
from ..band.style_files import Style
from ..credits import fitted_credit
from ..folder import Kept, SongFolder, sha256_of
from .loading import SHIPPED, Player, load_player
from .long_form import Take, accompany, audio_of
from .prompts import spelled_out

LATENTS, FORMAT = "backing.npz", 1


@dataclass(frozen=True)
class _Saved:
    """What `backing.npz` holds."""

    take: Take
    model: str  # the checkpoint's artifact id
    retakes: dict[int, int]  # by section


def backing(brief: Brief, folder: SongFolder) -> Kept:
    song, checkpoint = brief.song, read_checkpoint(brief.checkpoint or SHIPPED)
    model, path = checkpoint.provenance.artifact_id, folder.path / LATENTS
    saved = _read(path.read_bytes(), path) if path.exists() and not folder.starts_anew else None
    retakes = dict(saved.retakes) if saved else {}
    for section in sections_named(song, brief.retake):
        retakes[section] = retakes.get(section, 0) + 1
    vocal = mono(brief.vocal())
    player = cache(partial(load_player, checkpoint))  # not at all, if nothing is out of date

    def generate() -> bytes:
        earlier = saved.take if saved and saved.model == model else None
        roadmap = song_roadmap(player(), song, vocal, brief.own_style)
        take = accompany(player(), roadmap, brief.seed, retakes, earlier, vocal=vocal)
        return _bytes_of(_Saved(take, model, retakes))

    def decode() -> bytes:
        return wav_bytes(audio_of(player(), _read(kept.data, path).take, song.timeline.end_s))

    inputs = facts.of(song, *facts.CLOCK, "chords", "sections", "style")
    inputs |= {"vocal": sha256_of(vocal.tobytes()), "seed": brief.seed, "model": model}
    inputs |= {"retakes": sorted(retakes.items()), "style file": repr(brief.own_style)}
    credits = (*brief.credits, fitted_credit("the neural accompanist", checkpoint.provenance))
    kept = folder.keep(LATENTS, inputs, generate, credits, facts.CLOCK)
    inputs = facts.of(song, *facts.CLOCK) | {LATENTS: kept.sha256}
    return folder.keep(STEM, inputs, decode, kept.credits, facts.CLOCK)


def song_roadmap(
    player: Player, song: Song, vocal: np.ndarray, own_style: Style | None = None
) -> Roadmap:
    """Stable Audio's T5 gets the writer's own words, unless they are Chinese, which it cannot read."""
    sections = [
        replace(section, style=prompt)
        if player.config.size or re.search(f"[{HAN}]", section.style)
        else section
        for section, prompt in zip(
            song.sections, spelled_out(song.sections, own_style), strict=True
        )
    ]
    song = replace(song, sections=tuple(sections))
    n_samples = round(song.timeline.end_s * SAMPLE_RATE)
    vocal = np.pad(vocal[:n_samples], (0, max(n_samples - len(vocal), 0)))
    return roadmap_of(labels_of_song(song), vocal, player.config.conditions)


def sections_named(song: Song, names: tuple[str, ...]) -> set[int]:
    """By row of the plan ("3"), by label ("chorus"), or one of a label ("chorus 2")."""
    found, labels = set(), [section.label for section in song.sections]
    for name in (part for text in names for part in text.casefold().split(",")):
        label = name.strip().rstrip("0123456789")
        number, label = name.strip().removeprefix(label), label.strip()
        own = [i for i, each in enumerate(labels) if label in ("", each)]
        own = own[int(number) - 1 : int(number)] if number else own * bool(label)
        if not own:
            form = ", ".join(f"{i} {each}" for i, each in enumerate(labels, 1))
            raise NotelakeError(f'The song has no section "{name.strip()}". It has: {form}.')
        found.update(own)
    return found


def _bytes_of(saved: _Saved) -> bytes:
    about = {"model": saved.model, "digests": saved.take.digests, "retakes": saved.retakes}
    buffer = io.BytesIO()
    np.savez(buffer, latents=saved.take.latents, about=json.dumps({"format": FORMAT, **about}))
    return buffer.getvalue()


def _read(data: bytes, path: Path) -> _Saved:
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as file:
            about = json.loads(str(file["about"]))
            check_format(about["format"], FORMAT, f"{path} is a take")
            retakes = {int(section): n for section, n in about["retakes"].items()}
            return _Saved(Take(file["latents"], about["digests"]), about["model"], retakes)
    except (BadZipFile, EOFError, KeyError, ValueError) as error:
        raise NotelakeError(
            f"{path} is damaged. Delete it to have the backing made again."
        ) from error
