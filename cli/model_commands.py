"""Commands that tokenize, train and play."""

from typing import Annotated

import typer
from typer import Argument, Option

from .options import Overwrite, Seed
from .summaries import show

app = typer.Typer()

MidiOut = Annotated[str, Option(metavar="OUT.mid", help="The MIDI file to write.")]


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


@app.command()
def train(
    shards: Annotated[str, Argument(help="A shard folder. Its lake is not needed.")],
    model: Annotated[str, Option(metavar="NAME", help="cadence-12m or cadence-tiny.")],
    out: Annotated[str, Option(metavar="RUN", help="The run's folder.")],
    steps: Annotated[int | None, Option(help="Stop after so many updates.")] = None,
    minutes: Annotated[float | None, Option(help="Stop after so long.  [default: 10]")] = None,
    init: Annotated[
        str | None, Option(metavar="RUN", help="Start from this run's weights.")
    ] = None,
    batch_size: Annotated[int | None, Option(help="[default: 2 on a CPU, 64 on a GPU]")] = None,
    context: Annotated[int, Option(help="Steps in a training crop.")] = 512,
    learning_rate: Annotated[float | None, Option(help="[default: by the model's width]")] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a model on shards. The same command resumes a stopped run."""
    from ..training.run import train

    show(
        train(
            shards,
            model,
            out,
            steps,
            minutes,
            init,
            batch_size,
            context,
            learning_rate,
            seed,
            overwrite,
        )
    )


@app.command("continue")
def continue_(
    prompt: Annotated[str, Argument(metavar="PROMPT.mid")],
    out: MidiOut,
    checkpoint: Annotated[str, Option(metavar="RUN", help="A folder from `notelake train`.")],
    at: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Where the model takes over.  [default: the end]"),
    ] = None,
    seconds: Annotated[float, Option(help="How much to add.")] = 30.0,
    temperature: Annotated[float, Option(help="Lower is more predictable.")] = 1.0,
    top_p: Annotated[float, Option(help="Choose among the likeliest, up to this share.")] = 0.95,
    seed: Seed = 0,
) -> None:
    """Continue a performance from any moment."""
    from ..inference.continuation import continue_midi
    from ..inference.sampler import Sampling

    show(continue_midi(prompt, at, out, checkpoint, seconds, Sampling(temperature, top_p, seed)))


@app.command()
def demo(folder: Annotated[str, Argument(metavar="[DIR]")] = "demo") -> None:
    """Run the whole chain on small synthetic examples."""
    from .demo import run_demo

    run_demo(folder)
