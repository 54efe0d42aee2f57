"""The time of each command, as a Markdown table.

    python benchmarks/commands.py CORPORA WORK [first] [small] [python] [large]

first: the small inputs in this order with nothing compiled; small: again; python: the same calls in a
process that has made them before; large: the three corpora and their longest performance.
"""

import contextlib
import io
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from measure import CORPORA, NOTELAKE

from notelake import examples
from notelake.cli.main import app
from notelake.examples.corpus import write_examples

SONGS = Path(examples.__file__).parent / "songs"
NO_MODELS = "--skip whisper,audiobox,clap"
# A label, the command, and whether it has a large input.
COMMANDS = (
    ("`build`", "build lake {sources} --out shards", True),
    ("`build`, with nothing new", "build lake {sources} --out shards", True),
    ("`sql`", "sql lake 'SELECT pitch, count(*) FROM notes GROUP BY ALL'", True),
    ("`match`", "match lake {piece}", True),
    ("`export`", "export lake --out theirs.csv", True),
    ("`split --check`", "split lake --check theirs.csv", True),
    ("`audit`", "audit lake", True),
    ("`report`", "report lake --out lake.html", True),
    ("`analyze`", "analyze lake", True),
    ("`shards`, with plans", "shards lake --out planned", True),
    ("`tokenize`", "tokenize {piece} --out tokens.npy", True),
    ("`detokenize`", "detokenize tokens.npy --out back.mid", True),
    ("`plan`", "plan {piece} --out plan.csv", True),
    ("`compose`", "compose --bars {n_bars} --tempo 120 --out piece.mid", True),
    ("`continue`", "continue {piece} --seconds {seconds} --out more.mid", True),
    ("`quotes`, making its index", "quotes more.mid --lake lake --whole-lake", True),
    ("`train`, 5 tiny steps", "train planned --model cadence-tiny --steps 5 --out run", True),
    ("`lineage`", "lineage lake run", True),
    ("`batch`", f"batch lake --limit {{limit}} --bars 16 {NO_MODELS} --out batch", True),
    ("`listen`", "listen batch --prompts 1 --task continue --out test", False),
    ("`block`", "block lake {piece} --reason timing", True),
    ("`harmonize`", "harmonize {score} --out chords.lab", False),
    ("`song`", "song {score} --lyrics {lyrics} --out song", False),
    ("`song`, with other chords", "song --chords '| C | Dm7 |' --out song", False),
    ("`song --backing piano`", "song {score} --lyrics {lyrics} --backing piano --out piano", False),
    ("`song --backing sag`", "song {score} --lyrics {lyrics} --backing sag --out sag", False),
    ("`song`, from lyrics alone", "song --lyrics {lyrics} --out composed", False),
)


def small_inputs(work):
    sources = write_examples(work / "examples")
    return {
        "sources": sources,
        "piece": [min(sources[0].rglob("*.mid"))],
        "score": [SONGS / "paper-boat.mid"],
        "lyrics": [SONGS / "paper-boat.txt"],
    } | {"n_bars": [16], "seconds": [30], "limit": [1]}


def large_inputs(corpora):
    longest = max((corpora / "asap").rglob("*.mid"), key=lambda path: path.stat().st_size)
    sources = [corpora / name for name in CORPORA]
    return {"sources": sources, "piece": [longest], "n_bars": [512], "seconds": [900], "limit": [8]}


def as_command(words):
    started = time.perf_counter()
    done = subprocess.run([NOTELAKE, *words], stdout=subprocess.DEVNULL)
    if done.returncode != 1:  # which says that a check found something
        done.check_returncode()
    return time.perf_counter() - started


def as_call(words):
    started = time.perf_counter()
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        app(words, standalone_mode=False)
    return time.perf_counter() - started


def column(folder, inputs, run, is_large=False):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    quoted, cells = {name: shlex.join(map(str, each)) for name, each in inputs.items()}, []
    with contextlib.chdir(folder):
        for label, command, has_large in COMMANDS:
            is_run = has_large or not is_large
            cells.append(f"{run(shlex.split(command.format(**quoted))):.2f}" if is_run else "")
            print(folder.name, label, cells[-1], file=sys.stderr)
    return cells


def measured(name, corpora, work):
    if name == "large":
        return column(work / name, large_inputs(corpora), as_command, is_large=True)
    if name == "python":
        return [column(work / name, small_inputs(work), as_call) for _ in range(2)][-1]
    if name == "first":  # the later columns go on using what this one compiles
        shutil.rmtree(work / "compiled", ignore_errors=True)
        os.environ["NUMBA_CACHE_DIR"] = str(work / "compiled")
    return column(work / name, small_inputs(work), as_command)


if __name__ == "__main__":
    corpora, work = (Path(each).absolute() for each in sys.argv[1:3])
    names = sys.argv[3:] or ["first", "small", "python", "large"]
    columns = [measured(name, corpora, work) for name in names]
    for row in [("Seconds", *names), *zip([each[0] for each in COMMANDS], *columns, strict=True)]:
        print("|", " | ".join(row), "|")
