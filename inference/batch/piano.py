"""Piano jobs: played by a checkpoint in one batched call, or read from a file; then measured."""

import hashlib
import io
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...features.analysis.results import bar_lines_s
from ...features.analysis.whole import prefix_of
from ...features.epc.contract import TICK_US
from ...features.epc.performance import performance_of, piece_of
from ...music.midi_reader import read_midi
from ...music.midi_writer import midi_bytes
from ...music.piece import US_PER_S, Piece, concatenate
from ...support.errors import NotelakeError
from ...support.provenance import FILE_NAME, write_provenance
from ...support.store import store_at, write_file
from ..measures.join import prompt_kept
from ..measures.obedience import obedience
from ..measures.structure import bar_similarity, heard_analysis
from ..piano.files import plan_path, write_take
from ..piano.player import Player, load_player
from ..piano.playing import Take, perform
from ..piano.requests import Request, composition, continuation
from ..piano.sampling import Sampling
from ..piano.wishes import Wishes
from .catalogue import CONTINUE
from .folder import HUMAN, Sample
from .jobs import SAMPLING, WISHES, Job
from .piano_measures import join_measures, whole_measures
from .samples import begun, failed, home_of, provenance_of_output, save, with_measures

TAKE = "take.mid"
MAX_OUTPUT_S = 3600
HOLDS_PROMPT = 0.25  # of its notes: with fewer, a file is taken to be only the new music


def play(batch: Path, checkpoint_id: str, jobs: Sequence[Job]) -> list[Sample]:
    """Jobs of one task and checkpoint. A job that fails takes none of the others with it."""
    samples, asked = [], []
    for job in jobs:
        try:
            player = _player(job.options.get("checkpoint"), job.task, checkpoint_id)
            asked.append((job, player, _request(job, player)))
        except Exception as error:
            samples.append(failed(job, batch, error))
    return samples + _performed(batch, asked) if asked else samples


def read_output(batch: Path, job: Job) -> Sample:
    assert job.output
    piece, sample, join_s = read_midi(job.output), begun(job, batch), None
    if job.task == CONTINUE:
        prompt, join_s = _prompt(job)
        if job.system == HUMAN:
            piece = prefix_of(piece, join_s + job.options["seconds"])
        piece, kept = _after_prompt(prompt, piece, join_s)
        sample = replace(sample, options=sample.options | {"prompt_kept": round(kept, 3)})
    if piece.seconds > MAX_OUTPUT_S:
        raise NotelakeError(f"{job.output} is over the limit of {MAX_OUTPUT_S // 60} minutes.")
    data, home = midi_bytes(piece), batch / home_of(job.id)
    provenance = provenance_of_output(job, {"sha256": hashlib.sha256(data).hexdigest()})
    write_file(home / TAKE, data)
    write_provenance(store_at(home), provenance, f"{TAKE}.{FILE_NAME}")
    sample = replace(sample, join_s=join_s, bar_lines_s=job.bar_lines_s, provenance=provenance)
    return save(_measured(sample, job, piece, batch), batch)


def _player(checkpoint: Path | None, task: str, checkpoint_id: str) -> Player:
    player = load_player(checkpoint, task)
    if player.provenance.artifact_id != checkpoint_id:
        raise NotelakeError(
            f"{checkpoint} changed during the batch. Use a copy, or a run that has ended."
        )
    return player


def _request(job: Job, player: Player) -> Request:
    options = job.options
    given = {name: options[name] for name in WISHES if name in options}
    wishes = Wishes(**{n: str(v) if isinstance(v, Path) else v for n, v in given.items()})
    sampling = Sampling(**{name: options[name] for name in SAMPLING if name in options})
    if job.task != CONTINUE:
        return composition(player, options.get("bars"), wishes, sampling)
    return continuation(
        player, _source(job), options.get("at"), options["seconds"], wishes, sampling
    )


def _performed(batch: Path, asked: list[tuple[Job, Player, Request]]) -> list[Sample]:
    started = time.perf_counter()
    try:
        takes = perform(asked[0][1], [request for _, _, request in asked])
    except Exception as error:
        if len(asked) == 1:
            return [failed(asked[0][0], batch, error)]
        return [sample for one in asked for sample in _performed(batch, [one])]
    seconds, samples = (time.perf_counter() - started) / len(asked), []
    for (job, player, _), take in zip(asked, takes, strict=True):
        try:
            sample = _kept(batch, job, player, take)
            samples.append(save(with_measures(sample, {"total_s": seconds}), batch))
        except Exception as error:
            samples.append(failed(job, batch, error))
    return samples


def _kept(batch: Path, job: Job, player: Player, take: Take) -> Sample:
    sample, home = begun(job, batch), home_of(job.id)
    parents = [player.provenance, *filter(None, [job.source])]
    sample = replace(
        sample,
        provenance=write_take(take, batch / home / TAKE, parents),
        plan=plan_path(f"{home}/{TAKE}").as_posix() if take.plan.values.any() else None,
        join_s=take.join_s,
        bar_lines_s=list(take.bar_lines_s),
    )
    obeyed = obedience(take.piece, take.plan, take.bar_lines_s, take.join_s or 0)
    following = {
        "chord_tones": obeyed.chord_tone_share,
        "density_error": obeyed.density_error,
        "register_error": obeyed.register_error,
    }
    return with_measures(_measured(sample, job, take.piece, batch), following)


def _measured(sample: Sample, job: Job, piece: Piece, batch: Path) -> Sample:
    heard, from_s, home = heard_analysis(piece), sample.join_s or 0.0, home_of(job.id)
    values = whole_measures(piece, heard, from_s)
    if job.task == CONTINUE:
        prompt, asked_s = _prompt(job)  # a model's join is the nearest tick of its clock
        values |= join_measures(prompt, piece, min(from_s, asked_s))
    lines_s = np.array(sample.bar_lines_s or bar_lines_s(heard.beats, piece.seconds))
    np.save(matrix := io.BytesIO(), np.rint(255 * bar_similarity(piece, lines_s)).astype(np.uint8))
    write_file(batch / home / "similarity.npy", matrix.getvalue())
    return replace(
        with_measures(sample, values),
        midi=f"{home}/{TAKE}",
        similarity=f"{home}/similarity.npy",
        seconds=round(max(piece.seconds - from_s, 0), 3),
        bar_lines_s=lines_s.round(3).tolist(),
    )


def _source(job: Job) -> Piece:
    if "prompt" not in job.options:
        raise NotelakeError("A continuation needs a prompt: a MIDI file.")
    return read_midi(job.options["prompt"])


def _prompt(job: Job) -> tuple[Piece, float]:
    source = _source(job)
    join_s = job.options.get("at", source.seconds + TICK_US / US_PER_S)
    return prefix_of(source, join_s), join_s


def _after_prompt(prompt: Piece, output: Piece, join_s: float) -> tuple[Piece, float]:
    """On the prompt's clock, and the share of the prompt's notes that it came with.

    Tools drop the silence before the first note, or leave the prompt out, with or without its time.
    """
    trimmed_us = int(prompt.notes.onset_us[0] - output.notes.onset_us[0])
    moved = _delayed(output, trimmed_us)
    best = max((output, moved), key=lambda piece: prompt_kept(prompt, piece))
    if (kept := prompt_kept(prompt, best)) >= HOLDS_PROMPT:
        return best, kept
    join_us = round(join_s * US_PER_S)
    parts = [prompt, _delayed(output, join_us * (output.notes.onset_us[0] < join_us - TICK_US))]
    parts = [piece_of(performance_of(part)) for part in parts]  # one piano, whatever their tracks
    return Piece(concatenate([p.notes for p in parts]), concatenate([p.pedals for p in parts])), 0.0


def _delayed(piece: Piece, by_us: int) -> Piece:
    notes, pedals = piece.notes, piece.pedals
    return Piece(
        notes._replace(onset_us=notes.onset_us + by_us),
        pedals._replace(time_us=np.maximum(pedals.time_us + by_us, 0)),
        piece.tracks,
    )
