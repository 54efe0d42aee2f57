"""The command that trains."""

import os
from typing import Annotated

import typer
from typer import Argument, Option

from ..support.errors import NotelakeError
from .options import Overwrite, Seed
from .summaries import show

app = typer.Typer()

MODELS = (
    "For the piano: cadence-tiny, -3m, -12m, -40m, -85m or -748m. For backings: sag-small or sag-sao. "
    "For singing: voice-small or voice-large. For melodies: melody-tiny, -1m or -7m."
)


@app.command()
def train(
    shards: Annotated[str, Argument(help="A shard folder. Its lake is not needed.")],
    model: Annotated[str, Option(metavar="NAME", help=MODELS)],
    out: Annotated[str, Option(metavar="RUN", help="The run's folder.")],
    steps: Annotated[int | None, Option(help="Stop after so many updates.")] = None,
    minutes: Annotated[
        float | None, Option(help="Stop after so long.  [default: 10, unless --steps is given]")
    ] = None,
    init: Annotated[
        str | None, Option(metavar="RUN", help="Start from this run's weights, or from `starter`.")
    ] = None,
    curriculum: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Train in stages: a TOML file, or `cadence` for the one that ships.",
        ),
    ] = None,
    batch_size: Annotated[
        int | None, Option(help="Examples in a batch of one rank.  [default: the model's]")
    ] = None,
    accumulate: Annotated[int, Option(help="Batches of each rank in one update.")] = 1,
    context: Annotated[
        int | None, Option(help="Steps in an example.  [default: the model's]")
    ] = None,
    learning_rate: Annotated[float | None, Option(help="[default: the model's]")] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A setting of the model's task. Repeatable."),
    ] = None,
    parallel: Annotated[
        str | None,
        Option(metavar="ddp|fsdp", help="Under torchrun.  [default: fsdp from 200M parameters]"),
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a model on shards. The same command resumes a stopped run."""
    by_name = dict(map(_name_and_value, settings or []))
    from ..inference.piano.player import located
    from ..training.run import train

    trained = train(
        shards,
        model,
        out,
        steps=steps,
        minutes=minutes,
        init=init and located(init),
        batch_size=batch_size,
        context=context,
        learning_rate=learning_rate,
        seed=seed,
        overwrite=overwrite,
        settings=by_name,
        accumulate=accumulate,
        curriculum=curriculum,
        parallel=parallel,
    )
    if os.environ.get("RANK", "0") == "0":
        show(trained)


def _name_and_value(setting: str) -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise NotelakeError(f"--set takes NAME=VALUE, not {setting!r}.")
    return name.strip(), value.strip()
