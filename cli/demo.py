"""The whole chain on synthetic examples."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from ..catalog.lake import open_lake
from ..catalog.report import report
from ..examples.corpus import write_examples
from ..features.build import build
from ..inference.batch.jobs import STARTER
from ..inference.batch.judges import JUDGES
from ..inference.batch.run import run_batch
from ..support.output_folder import claim
from ..support.store import store_at
from ..training.run import train
from .batch_commands import show_batch
from .rows import print_table
from .summaries import show

TRAINING_STEPS, TRAINING_MINUTES = 100, 0.25  # whichever ends first
LAKE_JOBS: dict[str, Any] = {"tasks": ["continue"], "limit": 2, "seconds": 10}
SONGS = Path(__file__).parent.parent / "examples" / "songs"
JOBS = """task,bars,prompt,lyrics,style,harmonizer,title
compose,16
song,,songs/paper-boat.mid,songs/paper-boat.txt,warm piano ballad,open,Paper Boat
"""
TITLE = "Demo: its prompts and its “human” performances are synthetic"
PLANTED = """
    SELECT planted.path AS planted, arg_max(kind, (kind != 'relative', score)) AS found_as,
           arg_max(other.path, (kind != 'relative', score)) AS of
    FROM (SELECT piece_a, piece_b, kind, score FROM links
          UNION ALL SELECT piece_b, piece_a, kind, score FROM links
          UNION ALL SELECT piece_id, piece_id, 'same bytes', 2 FROM pieces)
    JOIN files planted ON planted.piece_id = piece_a AND planted.corpus = 'synthetic_scrape'
    JOIN files other ON other.piece_id = piece_b AND other.corpus = 'synthetic_tunes'
    GROUP BY ALL ORDER BY ALL
"""


def run_demo(location: str) -> None:
    folder = Path(location)
    claim(store_at(folder), {"kind": "demo"}, overwrite=None)
    lake, shards, run = (folder / name for name in ("lake", "shards", "tiny"))

    print("1. Writing synthetic performances of ten public-domain tunes, with planted duplicates.")
    sources = write_examples(folder / "examples")
    table = _write_jobs(folder / "examples")
    with _begun(table, folder / "batch"):
        _build_and_train(sources, lake, shards, run)
        print(
            "\n4. The starter and the tiny model continue held-out pieces and compose, and a melody with "
            "lyrics\nis sung and accompanied. All is measured, except by the models that need a download.",
            flush=True,
        )
    options = {"checkpoints": [STARTER, run], "skip": list(JUDGES), "title": TITLE} | LAKE_JOBS
    finished = run_batch(lake, table, out=folder / "batch", **options)
    show_batch(finished)
    for song in (sample.song for sample in finished.batch.samples if sample.song):
        if not (folder / "song").exists():  # or else it may have been edited
            shutil.copytree(finished.batch.path / song, folder / "song")

    report(lake, folder / "lake.html")
    print(f"\nEverything is in {folder.resolve()}:")
    print("  batch/     the report, with every sample and its measures")
    print("  song/      song.wav, its stems, chords and plan: edit, and run `notelake song`")
    print("  lake.html  the lake at a glance")
    print("  lake/      Delta tables of files, notes, families, the split, lineage and generations")
    print("  shards/    WebDataset shards of EPC tokens")
    print("  tiny/      the checkpoint and its metrics")
    print("  examples/  the synthetic MIDI files, the song's score, and the table of jobs")
    print(
        f'Try: notelake sql {shlex.quote(str(lake))} "SELECT corpus, path, license_tier FROM files"'
    )
    print(f"\nTo see and hear it all, open {finished.report.resolve().as_uri()}")


def _write_jobs(folder: Path) -> Path:
    shutil.copytree(SONGS, folder / "songs", dirs_exist_ok=True)
    (folder / "jobs.csv").write_text(JOBS, "utf-8")
    return folder / "jobs.csv"


def _begun(table: Path, out: Path) -> subprocess.Popen[bytes]:
    """The jobs that need no lake start on another core: a process compiles one kernel at a time.

    The whole batch resumes from these, and tries again and reports any that fail.
    """
    arguments = ["batch", str(table), "--out", str(out), "--skip", ",".join(JUDGES), "--overwrite"]
    command = [sys.executable, "-P", "-m", "notelake.cli.main", *arguments]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _build_and_train(sources: list[Path], lake: Path, shards: Path, run: Path) -> None:
    print("\n2. Building the lake. A first run spends most of its time compiling.", flush=True)
    build(lake, *sources, out=shards, on_result=show)
    print("\nThe conflicting licenses were planted. From the notes alone, the lake found:")
    print_table(open_lake(lake).sql(PLANTED).to_reader(), 10)

    print("\n3. Training a tiny model. It shows the chain at work, and is no musician.", flush=True)
    show(
        train(
            shards, "cadence-tiny", run, TRAINING_STEPS, TRAINING_MINUTES, batch_size=4, context=128
        )
    )
