"""Commands that tokenize and play."""

from typing import Annotated

import typer
from typer import Argument, Option

from ..support.extras import require
from .options import Seed
from .summaries import show

app = typer.Typer()

MidiOut = Annotated[str, Option(metavar="OUT.mid", help="The MIDI file to write.")]
Checkpoint = Annotated[
    str | None, Option(metavar="RUN", help="From `notelake train`.  [default: the starter]")
]
PlanFile = Annotated[str | None, Option(metavar="FILE", help="A plan, whole or in part.")]
Key = Annotated[str | None, Option(help='Such as "F# minor".')]
Tempo = Annotated[float | None, Option(metavar="BPM", help="Beats a minute.")]
Meter = Annotated[str | None, Option(help="Such as 3/4 or 6/8.")]
Form = Annotated[str | None, Option(help='Such as AABA, "A8 B4 A\'8" or free.')]
Chords = Annotated[str | None, Option(help='By bar, as in "| C | Am7 F/A |", or a file of that.')]
Candidates = Annotated[int, Option(help="So many takes at once, from successive seeds.")]
Audio = Annotated[bool, Option("--audio", help="Also write a WAV file.")]
Temperature = Annotated[float, Option(help="Lower is more predictable.")]
TopP = Annotated[float, Option(help="Choose among the likeliest, up to this share.")]


@app.command()
def tokenize(
    source: Annotated[str, Argument(metavar="IN.mid")],
    out: Annotated[str, Option(metavar="TOKENS", help="The NumPy .npy array to write.")],
    at: Annotated[
        float | None, Option(metavar="SECONDS", help="Encode only the prompt that ends here.")
    ] = None,
) -> None:
    """Turn a MIDI file into EPC tokens."""
    from ..features.epc.contract import is_note
    from ..features.epc.files import tokenize

    tokens = tokenize(source, out, at)
    print(f"Wrote {out}: {is_note(tokens).sum():,} notes in {len(tokens):,} records.")


@app.command()
def detokenize(source: Annotated[str, Argument(metavar="TOKENS")], out: MidiOut) -> None:
    """Turn EPC tokens into a MIDI file."""
    from ..features.epc.files import detokenize

    piece = detokenize(source, out)
    print(f"Wrote {out}: {len(piece.notes.pitch):,} notes, {piece.seconds:.1f} s.")


@app.command("continue")
def continue_(
    prompt: Annotated[str, Argument(metavar="PROMPT.mid")],
    out: MidiOut,
    at: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Where the model takes over.  [default: the end]"),
    ] = None,
    seconds: Annotated[float, Option(help="How much to add.")] = 30.0,
    checkpoint: Checkpoint = None,
    plan: PlanFile = None,
    key: Key = None,
    tempo: Tempo = None,
    meter: Meter = None,
    form: Form = None,
    chords: Chords = None,
    candidates: Candidates = 1,
    audio: Audio = False,
    temperature: Temperature = 0.9,
    top_p: TopP = 0.9,
    seed: Seed = 0,
) -> None:
    """Continue a piano performance from any moment."""
    from ..inference.piano.files import continue_midi
    from ..inference.piano.sampling import Sampling
    from ..inference.piano.wishes import Wishes

    asked = Sampling(temperature, top_p, seed), Wishes(plan, key, tempo, meter, form, chords)
    show(continue_midi(prompt, at, out, checkpoint, seconds, *asked, candidates, audio))


@app.command()
def compose(
    out: MidiOut,
    bars: Annotated[
        int | None, Option(help="[default: the plan's or the form's, or else 32]")
    ] = None,
    checkpoint: Checkpoint = None,
    plan: PlanFile = None,
    key: Key = None,
    tempo: Tempo = None,
    meter: Meter = None,
    form: Form = None,
    chords: Chords = None,
    candidates: Candidates = 1,
    audio: Audio = False,
    temperature: Temperature = 0.9,
    top_p: TopP = 0.9,
    seed: Seed = 0,
) -> None:
    """Compose a piano piece. Its plan is written beside it, to edit and play again."""
    from ..inference.piano.files import compose_midi
    from ..inference.piano.sampling import Sampling
    from ..inference.piano.wishes import Wishes

    asked = Sampling(temperature, top_p, seed), Wishes(plan, key, tempo, meter, form, chords)
    show(compose_midi(out, bars, checkpoint, *asked, candidates, audio))


@app.command()
def demo(folder: Annotated[str, Argument(metavar="[DIR]")] = "demo") -> None:
    """Run the whole chain on small synthetic examples."""
    require("models", "song")
    from .demo import run_demo

    run_demo(folder)
