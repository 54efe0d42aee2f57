"""The whole chain on synthetic examples."""

import shlex
from pathlib import Path

from ..catalog.lake import open_lake
from ..catalog.report import report
from ..examples.corpus import write_examples
from ..features.build import build
from ..inference.piano.files import continue_midi
from ..inference.song.pipeline import make_song
from ..support.output_folder import claim
from ..support.store import store_at
from ..training.run import train
from .rows import print_table
from .summaries import show

TRAINING_STEPS, TRAINING_MINUTES = 300, 0.5  # whichever ends first
SONG = Path(__file__).parent.parent / "examples" / "songs" / "paper-boat.mid"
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
HELD_OUT = """
    SELECT path FROM files JOIN splits USING (piece_id)
    WHERE part = 'test' AND corpus = 'synthetic_tunes' ORDER BY path
"""


def run_demo(location: str) -> None:
    folder = Path(location)
    claim(store_at(folder), {"kind": "demo"}, overwrite=None)
    lake, shards, run, out = (folder / name for name in ("lake", "shards", "run", "continued.mid"))

    print("1. Writing synthetic performances of ten public-domain tunes, with planted duplicates.")
    sources = write_examples(folder / "examples")
    print("\n2. Building the lake. The first run compiles for about half a minute.", flush=True)
    build(lake, *sources, out=shards, on_result=show)
    print("\nThe conflicting licenses were planted. From the notes alone, the lake found:")
    print_table(open_lake(lake).sql(PLANTED).to_reader(), 10)

    print("\n3. Training a tiny model. It shows the chain at work, and is no musician.", flush=True)
    show(
        train(
            shards, "cadence-tiny", run, TRAINING_STEPS, TRAINING_MINUTES, batch_size=4, context=128
        )
    )
    prompt = sources[0] / open_lake(lake).sql(HELD_OUT)[0][0].as_py()
    print(f"\n4. Continuing {prompt.name}, which the model has not seen, from 8 s.", flush=True)
    show(continue_midi(prompt, 8, out, run, seconds=15))

    print("\n5. Singing and accompanying a melody with lyrics.", flush=True)
    words, style = SONG.with_suffix(".txt"), "warm piano ballad"
    show(make_song(SONG, lyrics=words, style=style, harmonizer="open", out=folder / "song"))

    report(lake, folder / "report.html")
    print(f"\nEverything is in {folder.resolve()}:")
    print("  report.html    the lake at a glance: open it in a browser")
    print("  examples/      the synthetic MIDI files")
    print("  lake/          Delta tables of files, notes, families, the split and lineage")
    print("  shards/        WebDataset shards of EPC tokens")
    print("  run/           the checkpoint and its metrics")
    print("  continued.mid  the continuation, beside its provenance")
    print("  song/          song.wav, with its stems, chords and plan: edit them and run again")
    print(
        f'Try: notelake sql {shlex.quote(str(lake))} "SELECT corpus, path, license_tier FROM files"'
    )
