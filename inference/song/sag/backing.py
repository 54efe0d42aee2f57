"""`song --backing sag`: the accompanist's stem, and the latents that let one section be made again."""

import io
import json
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ....features.sag.conditions import Roadmap, labels_of_song, roadmap_of
from ....music.audio import SAMPLE_RATE, mono, wav_bytes
from ....music.song import Song
from ....support.errors import NotelakeError
from ....support.provenance import check_format
from ....training.checkpoints import read_checkpoint
from .. import facts
from ..backings import STEM, Brief
from ..credits import fitted_credit
from ..folder import Kept, SongFolder, sha256_of
from .loading import SHIPPED, Player, load_player
from .long_form import Take, accompany, audio_of
from .prompts import spelled_out

LATENTS, FORMAT = "backing.npz", 1


def backing(brief: Brief, folder: SongFolder) -> Kept:
    song, checkpoint = brief.song, read_checkpoint(brief.checkpoint or SHIPPED)
    model, seconds = checkpoint.provenance.artifact_id, song.timeline.end_s
    path = folder.path / LATENTS
    latents, about = (
        _read(path.read_bytes(), path) if path.exists() and not folder.starts_anew else (None, {})
    )
    retakes = {int(section): n for section, n in about.get("retakes", {}).items()}
    for section in sections_named(song, brief.retake):
        retakes[section] = retakes.get(section, 0) + 1
    vocal = mono(brief.vocal())
    player = cache(partial(load_player, checkpoint))  # not at all, if nothing is out of date

    def generate() -> bytes:
        is_same = latents is not None and about["model"] == model
        earlier = Take(np.asarray(latents), about["digests"]) if is_same else None
        roadmap = song_roadmap(player(), song, vocal)
        take = accompany(player(), roadmap, brief.seed, retakes, earlier, vocal=vocal)
        record = {"format": FORMAT, "model": model, "digests": take.digests, "retakes": retakes}
        np.savez(buffer := io.BytesIO(), latents=take.latents, about=json.dumps(record))
        return buffer.getvalue()

    def decode() -> bytes:
        return wav_bytes(audio_of(player(), Take(_read(kept.data, path)[0], []), seconds))

    inputs = facts.of(song, *facts.CLOCK, "chords", "sections", "style")
    inputs |= {"vocal": sha256_of(vocal.tobytes()), "seed": brief.seed, "model": model}
    inputs["retakes"] = sorted(retakes.items())
    credits = (*brief.credits, fitted_credit("the neural accompanist", checkpoint.provenance))
    kept = folder.keep(LATENTS, inputs, generate, credits, facts.CLOCK)
    inputs = facts.of(song, *facts.CLOCK) | {LATENTS: kept.sha256}
    return folder.keep(STEM, inputs, decode, kept.credits, facts.CLOCK)


def song_roadmap(player: Player, song: Song, vocal: np.ndarray) -> Roadmap:
    """A pretrained text encoder gets the writer's own words."""
    if player.config.size:
        sections = zip(song.sections, spelled_out(song.sections), strict=True)
        song = replace(song, sections=tuple(replace(s, style=prompt) for s, prompt in sections))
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


def _read(data: bytes, path: Path) -> tuple[np.ndarray, dict[str, Any]]:
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as file:
            about = json.loads(str(file["about"]))
            check_format(about["format"], FORMAT, f"{path} is a take")
            return file["latents"], about
    except (BadZipFile, EOFError, KeyError, ValueError) as error:
        raise NotelakeError(
            f"{path} is damaged. Delete it to have the backing made again."
        ) from error
