"""A batch folder of a few seconds of music, made without a model."""

from dataclasses import replace

import numpy as np

from notelake.inference.batch.catalogue import MEASURES
from notelake.inference.batch.folder import Batch, Flag, Match, Sample, System, write_batch
from notelake.music.audio import SAMPLE_RATE, write_audio
from notelake.music.midi_writer import write_midi
from notelake.music.piece import SUSTAIN, Notes, Pedals, Piece, columns
from notelake.support.provenance import made_from, part_provenance

SYSTEMS = ("steady-model", "shaky-model", "human")
MARKUP = '=1+1,"<img src=x onerror=alert(1)></script><!--'
JOIN_S, END_S = 1.0, 4.0
PLAN = """bar,key,chord_1,chord_2,role,relation,of_bar
1,C major,C,C,main,new,
2,C major,F,G7,main,new,
3,C major,C,C,outro,repeat,1
"""
TERMS = part_provenance("weights", "research", ["CC-BY-NC-4.0"], [MARKUP], ["attribution"])


def write_take(path, seed, velocity=70, end_s=END_S):
    onsets_us = np.arange(0, end_s * 1e6, 250_000)
    pitches = np.random.default_rng(seed).choice([60, 64, 67], len(onsets_us))
    ones = np.ones(len(onsets_us))
    notes = columns(Notes, onsets_us, 250_000 * ones, pitches, velocity * ones, 0 * ones)
    write_midi(Piece(notes, columns(Pedals, [5e5, 15e5], [SUSTAIN] * 2, [127, 0], [0, 0])), path)


def continuation(folder, system, prompt):
    place, name = SYSTEMS.index(system), f"{system}-{prompt}"
    home = f"samples/{name}"
    write_take(folder / home / "take.mid", [place, prompt], 40 + 30 * place, END_S + place / 2)
    (folder / home / "plan.csv").write_text(PLAN)
    np.save(folder / home / "similarity.npy", np.eye(4, dtype=np.uint8) * 255)
    return Sample(
        *(
            name,
            system,
            "continue",
            f"prompt-{prompt}",
            MARKUP if prompt == 0 else f"Étude {prompt}",
        ),
        seed=None if system == "human" else 0,
        cut="mid_bar" if prompt % 2 else "bar_line",
        midi=f"{home}/take.mid",
        plan=f"{home}/plan.csv",
        similarity=f"{home}/similarity.npy",
        join_s=JOIN_S,
        seconds=END_S - JOIN_S,
        bar_lines_s=[0, 1, 2, 3, 4],
        measures={"held_notes_kept": 1 - (place == 1) * (prompt + 3) / 20, "density": 4.0 + prompt},
        provenance=made_from("generation", [TERMS], {"name": name}),
    )


def song(folder, system, has_stems=True):
    home, time_s = folder / "samples" / f"song-{system}", np.arange(3 * SAMPLE_RATE) / SAMPLE_RATE
    for stem, hz in (("song", 220), ("vocal", 440), ("backing", 110))[: 3 if has_stems else 1]:
        write_audio(home / f"{stem}.wav", np.sin(2 * np.pi * hz * time_s) * (0.1 + has_stems / 2))
    if has_stems:
        write_take(home / "melody.mid", 0, end_s=3)
        (home / "plan.csv").write_text("section,bars,start_s,end_s\nverse,1,0,2\nchorus,1,2,3\n")
        (home / "chords.lab").write_text("0\t2\tA:min7\n2\t3\tN\n")
        (home / "lyrics.lrc").write_text(f"[ti:x]\n[00:00.50]晚风\n[00:02.00]{MARKUP}\n", "utf-8")
    return Sample(
        *(home.name, system, "song", "song", "A song"),
        song=f"samples/{home.name}",
        measures={"rhythm_f1": 0.9},
        not_measured={"clap": "Its weights are not here."},
    )


def write_small_batch(folder, n_prompts=5, has_songs=True):
    samples = [continuation(folder, system, n) for system in SYSTEMS for n in range(n_prompts)]
    quote = Match("abc", MARKUP, "CC0-1.0", "open", 2, 4, 3, 4, 60, 62, 2, 1.0, True)
    samples[1] = replace(samples[1], matches=[quote], measures=samples[1].measures | {"quoted": 1})
    samples.append(Sample("lost", SYSTEMS[1], "continue", "lost", "Lost", 0, error="No notes."))
    samples += [song(folder, SYSTEMS[0]), song(folder, SYSTEMS[1], False)] if has_songs else []
    run = made_from("checkpoint", [TERMS], {"model": "tiny", "step": 20})
    rows = [{"step": 10, "minutes": 1, "unit": "bits", "train": 3}]
    rows += [{"step": 20, "minutes": 2, "unit": "bits", "train": float("nan"), "validation": 2.5}]
    batch = Batch(
        folder,
        "small",
        MARKUP,
        [
            System(SYSTEMS[0], "model", "research", [run], {run.artifact_id: rows}),
            System(SYSTEMS[1], "outside", "unknown"),
            System("human", "human", "research"),
        ],
        samples,
        [MEASURES[name] for name in ("held_notes_kept", "density", "quoted", "rhythm_f1", "clap")],
        [Flag("budget", "continue", list(SYSTEMS[:2]), "One had four tries.")],
    )
    write_batch(batch)
    return batch
