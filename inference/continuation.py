"""Continuing a performance from any moment, with its held notes and pedals carried over."""

import hashlib
import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from ..features.epc import contract as epc
from ..features.epc.decoder import decode
from ..features.epc.encoder import encode
from ..features.epc.files import cut_tick, refuse_to_replace
from ..features.epc.performance import ONSET, Performance, performance_of, piece_of
from ..features.registration import prompt_provenance, register_if_reachable
from ..models.devices import best_device
from ..models.renderer import Renderer, config_from
from ..music.midi_reader import read_midi
from ..music.midi_writer import midi_bytes
from ..music.piece import DRUM_CHANNEL, US_PER_S, Piece, concatenate, select
from ..support.errors import NotelakeError
from ..support.provenance import FILE_NAME, Provenance, made_from, write_provenance
from ..support.store import store_at, write_file
from ..training.checkpoints import Checkpoint, read_checkpoint
from .sampler import Sampling, extend

MAX_SECONDS = 1800


@dataclass(frozen=True)
class Continuation:
    location: str
    piece: Piece
    n_prompt_notes: int
    provenance: Provenance


def continue_midi(
    prompt: str | Path,
    at_s: float | None,
    out: str | Path,
    checkpoint: str | Path,
    seconds: float = 30.0,
    sampling: Sampling = Sampling(),  # noqa: B008
) -> Continuation:
    """Write the prompt up to `at_s` (by default all of it), and `seconds` of new music after it."""
    if not 0 < seconds <= MAX_SECONDS:
        raise NotelakeError(f"--seconds must be above 0 and at most {MAX_SECONDS}.")
    if not (
        0 <= sampling.temperature < math.inf and 0 < sampling.top_p <= 1 and sampling.seed >= 0
    ):
        raise NotelakeError("--temperature and --seed cannot be negative; --top-p lies in (0, 1].")
    source = read_midi(prompt)
    refuse_to_replace(prompt, out)
    if at_s is not None and at_s > source.seconds + 1:
        raise NotelakeError(f"{prompt} ends at {source.seconds:.1f} s, before --at {at_s:g}.")
    at_s = source.seconds + epc.TICK_US / US_PER_S if at_s is None else at_s
    cut, performance = cut_tick(at_s), performance_of(source)
    if len(performance.notes) == 0:
        raise NotelakeError(f"{prompt} has only drums, and CADENCE plays the piano.")

    trained = read_checkpoint(checkpoint)
    heard = encode(performance, cut_tick=cut, stop_at_cut=True)
    recent = _recent(performance, heard, cut, trained.model["context"] * 3 // 4)
    sampled = extend(load_renderer(trained), recent, cut_tick(seconds), sampling)
    whole = decode(np.concatenate([heard, sampled[len(recent) :]]))
    piece = _with_raw_pedals(piece_of(whole), source, cut * epc.TICK_US)

    parents = [trained.provenance, prompt_provenance(Path(prompt), trained.provenance.lake)]
    data = midi_bytes(piece)
    details = {"at_s": at_s, "seconds": seconds, "sha256": hashlib.sha256(data).hexdigest()}
    provenance = made_from("generation", parents, details | asdict(sampling))
    write_file(out, data)
    write_provenance(store_at(Path(out).parent), provenance, f"{Path(out).name}.{FILE_NAME}")
    register_if_reachable(provenance, out)
    return Continuation(str(out), piece, int((whole.notes[:, ONSET] < cut).sum()), provenance)


def load_renderer(checkpoint: Checkpoint) -> Renderer:
    if checkpoint.model["tokenizer_version"] != epc.VERSION:
        raise NotelakeError(
            f"The checkpoint knows EPC version {checkpoint.model['tokenizer_version']}, and this "
            f"notelake version {epc.VERSION}. Upgrade notelake."
        )
    renderer = Renderer(config_from(checkpoint.model["config"]))
    renderer.load_state_dict(checkpoint.weights)
    return renderer.to(best_device()).eval()


def _recent(performance: Performance, heard: np.ndarray, cut: int, n_records: int) -> np.ndarray:
    """As much of the prompt's end as the model had before a cut in training."""
    start = int(epc.clocks_of(heard)[-n_records]) if len(heard) > n_records else 0
    return encode(performance, start, cut, stop_at_cut=True) if 0 < start < cut else heard


def _with_raw_pedals(piece: Piece, source: Piece, cut_us: int) -> Piece:
    """The model hears four pedal levels, but the prompt keeps its own half-pedalling."""
    time_us, _, _, channel = source.pedals
    raw = select(source.pedals, (time_us < cut_us - epc.TICK_US // 2) & (channel != DRUM_CHANNEL))
    parts = [
        raw._replace(channel=raw.channel * 0),
        select(piece.pedals, piece.pedals.time_us >= cut_us),
    ]
    return replace(piece, pedals=concatenate(parts), words=replace(source.words, track_names=()))
