"""CADENCE beside a transformers Llama of the same size on MidiTok REMI tokens, on one core.

    python benchmarks/cadence_speed.py CORPORA WORK [training] [generation] [loader] [lengths]

WORK is that of cadence_starter.py. Both models have 12 M parameters, and times are CPU seconds.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch
from peer_llama import llama, updater
from threadpoolctl import threadpool_limits

from notelake.features.epc import contract as epc
from notelake.inference.piano.player import load_player, player_of
from notelake.inference.piano.rendering import render
from notelake.inference.piano.requests import continuation
from notelake.inference.piano.sampling import Sampling
from notelake.inference.piano.wishes import Wishes
from notelake.models.devices import mixed_precision
from notelake.music.midi_reader import read_midi
from notelake.training.cadence import CadenceTask
from notelake.training.checkpoints import Checkpoint
from notelake.training.optimizer import Optimizer
from notelake.training.task import Setup

MODEL, CONTEXT, BATCH_SIZE, N_UPDATES = "cadence-12m", 1024, 2, 4
PROMPT_S, NEW_NOTES = 30, 300
CPU = torch.device("cpu")


def seconds(work):
    started = time.process_time()
    return work(), time.process_time() - started


def performances(corpora):
    files = sorted((corpora / "asap").rglob("*.mid"))
    return [path for path in files if path.name != "midi_score.mid"][::40]


def remi(corpora):
    """Each performance's tokens, the size of the vocabulary, and tokens a note."""
    from miditok import REMI

    tokenizer, paths = REMI(), performances(corpora)
    tokens = [tokenizer(path)[0].ids for path in paths]
    n_notes = sum(len(read_midi(path).notes.pitch) for path in paths)
    return tokens, len(tokenizer), sum(map(len, tokens)) / n_notes


def task_of(work, model=MODEL, context=CONTEXT, batch_size=BATCH_SIZE):
    """On ASAP alone, whose pedalling costs CADENCE the most steps. REMI leaves the pedal out."""
    settings = {"silver_weight": 0, "bronze_weight": 0}
    return CadenceTask(Setup(str(work / "piano"), model, batch_size, context, 0, settings))


def training(corpora, work):
    """Whole updates, taken in turn, over the same number of notes."""
    task, (tokens, n_tokens, per_note) = task_of(work), remi(corpora)
    theirs, ours = updater(llama(n_tokens)), Optimizer(task.model, task.blocks)
    notes_per_crop = np.mean([task.batch(i)["n_notes"].float().mean() for i in range(200)])
    length = round(notes_per_crop * per_note)
    long = [each[:length] for each in tokens if len(each) >= length]

    def our_update(number):
        with mixed_precision(CPU):
            loss = task.loss(task.model, task.batch(number))
        loss.objective.backward()
        ours.step(1e-3)

    def their_update(number):
        theirs(torch.tensor(long[number * BATCH_SIZE :][:BATCH_SIZE]))

    updates = our_update, their_update
    times = [[seconds(lambda u=u, n=n: u(n))[1] for u in updates] for n in range(1 + N_UPDATES)]
    a, b = BATCH_SIZE * notes_per_crop / np.median(times[1:], 0)
    print(f"A note is {CONTEXT / notes_per_crop:.2f} steps or {per_note:.2f} tokens.")
    print(f"Training: {a:.0f} notes/s against {b:.0f}, {a / b:.1f} times.")


def generation(corpora, work):
    """After a prompt of 30 s, with its analysis, planning and reading. The weights are random, so both
    models' steps are counted as the notes that so many steps hold in real performances."""
    task, (tokens, n_tokens, per_note) = task_of(work), remi(corpora)
    weights = {name: tensor.numpy() for name, tensor in task.model.state_dict().items()}
    player, peer = (
        player_of(Checkpoint(weights, task.description, None), MODEL),
        llama(n_tokens).eval(),
    )
    steps_per_note = CONTEXT / np.mean(
        [task.batch(i)["n_notes"].float().mean() for i in range(200)]
    )
    piece = read_midi(performances(corpora)[0])
    n_heard = int((piece.notes.onset_us < PROMPT_S * 1e6).sum())

    def play(player, n_takes, new_s):
        asked = [
            continuation(player, piece, PROMPT_S, new_s, Wishes(), Sampling(seed=i))
            for i in range(n_takes)
        ]
        played = render(player, [request.passage for request in asked])
        return [each.tokens[len(r.passage.prompt) :] for each, r in zip(played, asked, strict=True)]

    def theirs(n_takes):
        ids, n_new = (
            torch.tensor([tokens[0][: round(n_heard * per_note)]] * n_takes),
            round(NEW_NOTES * per_note),
        )
        lengths = {"min_new_tokens": n_new, "max_new_tokens": n_new}
        with mixed_precision(CPU):
            peer.generate(
                ids, attention_mask=ids * 0 + 1, do_sample=True, top_p=0.9, top_k=0, **lengths
            )
        return n_takes * NEW_NOTES

    new_s = 100 * NEW_NOTES * steps_per_note / len(play(player, 1, 100)[0])
    for n_takes in (1, 8):
        made, took_s = seconds(lambda n=n_takes: play(player, n, new_s))
        n_notes, peer_s = seconds(lambda n=n_takes: theirs(n))
        a, b = sum(map(len, made)) / steps_per_note / took_s, n_notes / peer_s
        print(f"Generation of {n_takes}: {a:.0f} notes/s against {b:.0f}, {a / b:.1f} times.")
    starter = load_player(None, "continue")
    made, took_s = seconds(lambda: play(starter, 1, 120))
    print(f"The starter: {epc.is_note(made[0]).sum() / took_s:.0f} notes/s.")


def loader(_, work):
    task = CadenceTask(Setup(str(work / "piano"), "cadence-tiny"))
    task.batch(0)
    rounds = [
        seconds(lambda r=r: [len(task.batch(200 * r + i)) for i in range(200)])[1] for r in range(5)
    ]
    print(
        f"Loader: {200 * task.batch_size * task.context / statistics.median(rounds):,.0f} steps/s."
    )


def lengths(corpora, work):
    """Each in a process of its own, for its peak memory."""
    for n_steps in (1000, 2000, 4000, 8000, 16_000):
        subprocess.run([sys.executable, __file__, corpora, work, str(n_steps)], check=True)


def peak_kb():
    """Unlike getrusage's, it does not start from the parent's."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def one_length(work, n_steps):
    short, task = (
        task_of(work, context=64, batch_size=1),
        task_of(work, context=n_steps, batch_size=1),
    )
    short.loss(task.model, short.batch(0)).objective.backward()
    batch = max((task.batch(i) for i in range(30)), key=lambda batch: batch["targets"].sum())
    before_kb = peak_kb()
    took_s = seconds(lambda: task.loss(task.model, batch).objective.backward())[1]
    added_gb = (peak_kb() - before_kb) / 1e6
    print(f"{n_steps:,} events, forward and backward: {took_s:.2f} s, {added_gb:.2f} GB.")


if __name__ == "__main__":
    torch.set_num_threads(1)
    threadpool_limits(1)
    corpora, work = map(Path, sys.argv[1:3])
    parts = {part.__name__: part for part in (training, generation, loader, lengths)}
    for name in sys.argv[3:] or parts:
        one_length(work, int(name)) if name.isdigit() else parts[name](corpora, work)
