"""CADENCE's gates and ablation, on the test part of cadence_starter.py's shards.

python benchmarks/cadence_quality.py WORK [grammar] [obedience] [ablation]
"""

import math
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from notelake.features.analysis.plan_contract import COLUMN, Plan, numbers_of
from notelake.features.epc import contract as epc
from notelake.features.epc.decoder import decode
from notelake.features.epc.performance import piece_of
from notelake.features.shard_format import open_shards
from notelake.inference.measures.obedience import obedience as obeyed
from notelake.inference.piano.planning import Planned
from notelake.inference.piano.player import load_player
from notelake.inference.piano.playing import perform
from notelake.inference.piano.requests import composition, continuation, planned_request
from notelake.inference.piano.sampling import Sampling
from notelake.inference.piano.wishes import Wishes
from notelake.music.midi_reader import read_midi
from notelake.music.midi_writer import midi_bytes
from notelake.support.errors import NotelakeError
from notelake.training.cadence import HELD_OUT
from notelake.training.checkpoints import read_checkpoint
from notelake.training.crops import crops_of
from notelake.training.run import task_of, train
from notelake.training.task import Setup

N_BARS = 32
ABLATED, ABLATION_MINUTES, N_TEST_CROPS = "cadence-tiny", 3, 96


def grammar(work):
    """500 continuations of 10 s from random cuts, and 500 compositions of 8 bars."""
    shards, chance = open_shards(work / "piano"), np.random.default_rng(0)
    pieces = [piece_of(decode(shards.tokens(row))) for row in shards.rows_of("test")]
    player, requests = load_player(None, "continue"), []
    for seed in range(500):
        piece, sampling = pieces[seed % len(pieces)], Sampling(seed=seed)
        at_s = chance.uniform(0, min(piece.seconds, 60))
        requests.append(continuation(player, piece, at_s, 10, Wishes(), sampling))
        requests.append(composition(player, 8, Wishes(), sampling))
    n_failures = n_stranded = n_held = n_forced = 0
    for take in perform(player, requests):
        try:
            decode(take.tokens)
        except NotelakeError:
            n_failures += 1
        written = read_midi(midi_bytes(take.piece))
        last_values = dict(zip(written.pedals.controller, written.pedals.value, strict=True))
        is_closed = take.tokens[-1, epc.KIND] == epc.END and not any(last_values.values())
        n_stranded += not is_closed or "unclosed_notes" in written.repairs
        if take.join_s:
            onset_s, end_s = (
                written.notes.onset_us / 1e6,
                (written.notes.onset_us + written.notes.duration_us) / 1e6,
            )
            held_s = end_s[(onset_s < take.join_s) & (end_s > take.join_s)] - take.join_s
            n_held, n_forced = n_held + len(held_s), n_forced + (held_s >= 6).sum()
    print(
        f"Of 1,000 generations, {n_failures} break the grammar and {n_stranded} leave a key or pedal down."
    )
    print(f"Of {n_held} keys held over a join, {n_forced} had to be released by the rule.")


def obedience(work):
    """Bars from the middle of each held-out piece, played from their plan alone."""
    shards, chance = open_shards(work / "piano"), np.random.default_rng(0)
    player, plans = load_player(None, "compose"), []
    for row in shards.rows_of("test"):
        values = shards.arrays(row)["plan"][1:-1]
        values = values[max(0, (len(values) - N_BARS) // 2) :][:N_BARS].copy()
        if len(values) == N_BARS and values[:, COLUMN["beats"]].all():
            plans.append(Plan(values, values))

    def played(plans):
        planned = [Planned(p.values, numbers_of(p)["tempo"], np.zeros(0)) for p in plans]
        asked = [planned_request(player, each, Sampling(seed=i)) for i, each in enumerate(planned)]
        # Without the rule that keeps a last bar to its chord.
        free = [
            replace(r, passage=replace(r.passage, bias_ticks=r.passage.bias_ticks[:1]))
            for r in asked
        ]
        return perform(player, free)

    shuffled = []
    for plan in plans:
        values, is_moved = plan.values.copy(), np.arange(len(COLUMN)) >= COLUMN["key"]
        is_moved[COLUMN["phrase_bar"] :] = False
        values[:, is_moved] = values[chance.permutation(N_BARS)][:, is_moved]
        shuffled.append(Plan(values, values))
    for label, takes in (("Its plan", played(plans)), ("A shuffled plan", played(shuffled))):
        found = [obeyed(t.piece, plan, t.bar_lines_s) for t, plan in zip(takes, plans, strict=True)]
        figures = []
        for name in ("density", "register"):
            pairs = [np.array([getattr(f, name), getattr(f, f"planned_{name}")]) for f in found]
            pairs = [pair[:, ~np.isnan(pair).any(0)] for pair in pairs]
            within = [pair - pair.mean(1, keepdims=True) for pair in pairs]
            r_all, r_within = (np.corrcoef(np.hstack(each))[0, 1] for each in (pairs, within))
            figures.append(f"{name} r {r_all:.3f} ({r_within:.3f} within pieces)")
        share = sum(f.n_chord_tones.sum() for f in found) / sum(
            f.n_under_chords.sum() for f in found
        )
        print(f"{label}, {len(plans)} pieces: {', '.join(figures)}, chord tones {share:.3f}.")


def ablation(work):
    """Equal CPU time on one core. A plan is information about the notes, so its own bits are shown too."""
    shards = work / "piano"
    for without in ("", "plan", "retrieval", "recurrence"):
        run, settings = work / f"without-{without or 'nothing'}", {"without": without}
        made = train(
            shards,
            ABLATED,
            run,
            minutes=ABLATION_MINUTES,
            settings=settings,
            clock=time.process_time,
        )
        task = task_of(Setup(str(shards), ABLATED, settings=settings, init=read_checkpoint(run)))
        crops = crops_of(task.shards, "test", task.context, replace(HELD_OUT, without=without))
        sums = np.zeros(5)
        for number in range(N_TEST_CROPS):
            batch = task.collated([crops.draw(0, number)])
            with torch.no_grad():
                rendered, planned = task.model(batch)
            is_known = batch["confidences"] > 0
            n_bars, notes = batch["places"][0, -1, 0], (rendered.surprises * batch["targets"]).sum()
            sums += [
                notes,
                batch["n_notes"].sum(),
                planned[is_known].sum(),
                is_known.any(-1).sum(),
                n_bars,
            ]
        notes, plan = (
            np.array([sums[0], sums[2] / max(sums[3], 1) * sums[4]]) / sums[1] / math.log(2)
        )
        steps = made.provenance.details["step"]
        print(f"{run.name}: {notes:.2f} bits a note, {plan:.2f} for the plan; {steps} updates.")


if __name__ == "__main__":
    torch.set_num_threads(1)
    threadpool_limits(1)
    parts = {part.__name__: part for part in (grammar, obedience, ablation)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
