"""The time of each command, as a Markdown table.

    python benchmarks/commands.py CORPORA WORK [first] [small] [python] [large]

first: the small inputs in this order with nothing compiled; small: again; python: the same calls in a
process that has made them before; large: whole corpora and long pieces, with the peak memory.
"""

import contextlib
import io
import os
import shlex
import shutil
import sys
import time
from pathlib import Path

from measure import CORPORA, NOTELAKE, measure
from song_quality import PART, opening, repeated, saved
from song_sets import english_sheets

from notelake import examples
from notelake.cli.main import app
from notelake.examples.corpus import write_examples

SONGS = Path(examples.__file__).parent / "songs"
NO_MODELS = "--skip whisper,audiobox,clap"
REASON = "--reason timing"
SONG = "song {score} {words}"
COMMANDS = {
    "`build`": "build lake {sources} --out shards",
    "`build`, with nothing new": "build lake {sources} --out shards",
    "`ingest`": "ingest steps {sources}",
    "`dedup`": "dedup steps",
    "`split`": "split steps",
    "`shards`": "shards steps",
    "`sql`": "sql lake 'SELECT pitch, count(*) FROM notes GROUP BY ALL'",
    "`match`": "match lake {piece}",
    "`export`": "export lake --out theirs.csv",
    "`split --check`": "split lake --check theirs.csv",
    "`audit`": "audit lake",
    "`report`": "report lake --out lake.html",
    "`analyze`": "analyze lake",
    "`shards`, with plans": "shards lake --out planned",
    "`tokenize`": "tokenize {piece} --out tokens.npy",
    "`detokenize`": "detokenize tokens.npy --out back.mid",
    "`plan`": "plan {piece} --out plan.csv",
    "`compose`": "compose --bars {n_bars} --tempo 120 --out piece.mid",
    "`continue`": "continue {piece} --seconds {seconds} --out more.mid",
    "`quotes`, making its index": "quotes more.mid --lake lake --whole-lake",
    "`train`, 5 tiny steps": "train planned --model cadence-tiny --steps 5 --out run",
    "`register`": "register lake run",
    "`lineage`": "lineage lake run",
    "`batch`": f"batch lake --limit {{n_jobs}} --bars 16 {NO_MODELS} --out batch",
    "`listen`": "listen batch --prompts {n_jobs} --task continue --out test",
    "`block`": f"block lake {{piece}} {REASON}",
    "`unblock`": f"unblock lake {{piece}} {REASON}",
    "`overrule`": f"overrule lake {{piece}} {{other_piece}} --related {REASON}",
    "`relicense`": f"relicense lake {{corpus}} --license CC-BY-NC-4.0 {REASON}",
    "`vacuum`": "vacuum lake --keep-days 0",
    "`ingest`, of sheets and singing": "ingest sung {sung}",
    "`split`, with their dedup": "split sung",
    "`fit-harmonizer`": "fit-harmonizer sung --out harmonizer",
    "`shards --kind melody`": "shards sung --kind melody",
    "`shards --kind voice`": "shards sung --kind voice",
    "`render`": "render sung --where \"corpus = 'openewld'\" --limit {n_renders}",
    "`analyze`, of recordings too": "analyze sung",
    "`split --where`": "split sung --name stems --where \"corpus = 'renders'\"",
    "`shards --kind sag`": "shards sung --split stems --kind sag",
    "`harmonize`": "harmonize {score} --out chords.lab",
    "`song`": f"{SONG} --out song",
    "`song`, with other chords": "song --chords '| C | Dm7 |' --out song",
    "`song --backing piano`": f"{SONG} --backing piano --out piano",
    "`song --backing sag`": f"{SONG} --backing sag --out sag",
    "`song --vocal`": "song --vocal song/vocal.wav --out recorded",
    "`song`, from lyrics alone": "song --lyrics {lyrics} --out composed",
}
N_SMALL_SHEETS, N_SMALL_TAKES, LONG_SONG_S = 46, 10, 580


def small_inputs(corpora, work):
    sources = write_examples(work / "examples")
    pieces = sorted(sources[0].rglob("*.mid"))
    sheets = sorted((corpora / "openewld").rglob("*.mxl"))[:N_SMALL_SHEETS]
    takes = [
        path for n in range(N_SMALL_TAKES) for path in (corpora / "pjs").rglob(f"pjs{n + 1:03}.*")
    ]
    for path in (*sheets, *takes):
        copy = work / "examples" / path.relative_to(corpora)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    return {
        "sources": sources,
        "corpus": [sources[0].name],
        "piece": pieces[:1],
        "other_piece": pieces[-1:],
        "sung": [work / "examples" / name for name in ("openewld", "pjs")],
        "score": [SONGS / "paper-boat.mid"],
        "words": ["--lyrics", SONGS / "paper-boat.txt"],
        "lyrics": [SONGS / "paper-boat.txt"],
    } | {"n_bars": [16], "seconds": [30], "n_jobs": [1], "n_renders": [2]}


def large_inputs(corpora, work):
    pieces = sorted((corpora / "asap").rglob("*.mid"), key=lambda path: -path.stat().st_size)
    sheets = (song for _, song in english_sheets(corpora, PART))
    song = next(song for song in sheets if len(set(song.timeline.meters)) == 1)
    lyrics = work / "long.txt"
    lyrics.write_text("\n".join([(SONGS / "paper-boat.txt").read_text()] * 3))
    return {
        "sources": [corpora / name for name in CORPORA],
        "corpus": ["asap"],
        "piece": pieces[:1],
        "other_piece": pieces[-1:],
        "sung": [corpora / "openewld", corpora / "pjs"],
        "score": [saved(opening(repeated(song, 20), LONG_SONG_S), work / "long.mid")],
        "words": [],  # the score has them
        "lyrics": [lyrics],
    } | {"n_bars": [512], "seconds": [900], "n_jobs": [8], "n_renders": [20]}


def as_command(words):
    return f"{cost_of(words).seconds:.1f}"


def with_memory(words):
    cost = cost_of(words)
    return f"{cost.seconds:.1f} | {cost.peak_gb:.1f}"


def cost_of(words):
    return measure(NOTELAKE, *words, statuses=(0, 1))  # 1 says that a check found something


def as_call(words):
    started = time.perf_counter()
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        app(words, standalone_mode=False)
    return f"{time.perf_counter() - started:.2f}"


def column(folder, inputs, run):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    quoted, cells = {name: shlex.join(map(str, each)) for name, each in inputs.items()}, []
    with contextlib.chdir(folder):
        for label, command in COMMANDS.items():
            cells.append(run(shlex.split(command.format(**quoted))))
            print(folder.name, label, cells[-1], file=sys.stderr)
    return cells


def measured(name, corpora, work):
    work.mkdir(parents=True, exist_ok=True)
    if name == "large":
        return column(work / name, large_inputs(corpora, work), with_memory)
    if name == "python":
        return [column(work / name, small_inputs(corpora, work), as_call) for _ in range(2)][-1]
    if name == "first":  # the later columns go on using what this one compiles
        shutil.rmtree(work / "compiled", ignore_errors=True)
        os.environ["NUMBA_CACHE_DIR"] = str(work / "compiled")
    return column(work / name, small_inputs(corpora, work), as_command)


if __name__ == "__main__":
    corpora, work = (Path(each).absolute() for each in sys.argv[1:3])
    names = sys.argv[3:] or ["first", "small", "python", "large"]
    columns = [measured(name, corpora, work) for name in names]
    for row in [("Seconds", *names), *zip(COMMANDS, *columns, strict=True)]:
        print("|", " | ".join(row), "|")
