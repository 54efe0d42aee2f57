"""Commands for blind listening tests."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from .summaries import count

if TYPE_CHECKING:
    from ..inference.listening.build import MadeTest
    from ..inference.listening.results import Ratings

app = typer.Typer()


class Kind(StrEnum):
    paired = "paired"
    mushra = "mushra"


@app.command()
def listen(
    batch: Annotated[str, Argument(metavar="BATCH", help="A folder that `batch` made.")],
    out: Annotated[
        str, Option(metavar="TEST", help="The raters' folder. The key goes beside it, in TEST-key.")
    ],
    kind: Annotated[
        Kind, Option(help="Choose between two clips, or score all from 0 to 100.")
    ] = Kind.paired,
    task: Annotated[
        str | None, Option(metavar="continue|compose|song", help="[default: all of the batch's]")
    ] = None,
    system: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeat it for each.  [default: all]")
    ] = None,
    prompts: Annotated[int, Option(metavar="N", help="How many to draw for each task.")] = 8,
    seconds: Annotated[
        float | None,
        Option(help="The most new music in a clip.  [default: 20, 90 or 45, by the task]"),
    ] = None,
    seed: Annotated[int, Option(help="Decides which samples are drawn.")] = 0,
    soundfont: Annotated[
        str | None, Option(metavar="FILE", help="A piano to use.  [default: the built-in one]")
    ] = None,
) -> None:
    """Make a blind listening test from a batch, and freeze it."""
    from ..inference.listening.build import make_test

    _show_test(
        make_test(batch, out, kind.value, task, system or (), prompts, seconds, seed, soundfont)
    )


@app.command()
def ratings(
    test: Annotated[str, Argument(metavar="TEST", help="The folder that `listen` made.")],
    answers: Annotated[
        list[str] | None,
        Argument(metavar="[ANSWERS]...", help="The raters' files, or folders of them."),
    ] = None,
    batch: Annotated[
        str | None,
        Option(metavar="DIR", help="Whose report shows the results.  [default: the test's batch]"),
    ] = None,
) -> None:
    """Import raters' answers, and report what they prefer. Exits 1 if a file is refused."""
    from ..inference.listening.results import import_ratings

    found = import_ratings(test, answers or (), batch)
    _show_ratings(found)
    raise typer.Exit(bool(found.imported.refused))


def _show_test(made: "MadeTest") -> None:
    key = made.key
    print(
        f"{made.folder}: {count(len(key.trials), 'question')} on {' | '.join(key.systems)}; "
        f"about {count(max(round(made.minutes), 1), 'minute')}, {made.megabytes:.1f} MB."
    )
    print(f"  Send raters this folder, to open index.html. It is frozen as {key.id}.")
    print(f"  Keep {made.key_folder} to yourself: it says which clip is which.")
    print(f"  Tier: {key.tier}.", *([f"Credit: {'; '.join(key.credits)}."] if key.credits else []))
    if key.n_left_out:
        print(f"  Left out: {count(key.n_left_out, 'request')} that not every system answered.")
    for flag in key.flags:
        print(f"  Not a fair comparison: {flag}")


def _show_ratings(found: "Ratings") -> None:
    imported, results = found.imported, found.results
    groups = results["groups"]
    print(
        f"{count(len(imported.raters), 'rater')} ({imported.n_new} new). Counted: "
        f"{count(groups['musicians'], 'musician')} and {count(groups['others'], 'other')}."
    )
    if imported.n_duplicates:
        print(
            f"  {count(imported.n_duplicates, 'file')} from raters already known: the latest counts."
        )
    for reason in imported.refused:
        print(f"  Refused: {reason}")
    for rater in results["raters"]:
        if rater["excluded"]:
            print(f"  Left out: {rater['code']} {rater['excluded']}.")
    for flag in results["flags"]:
        print(f"  Not a fair comparison: {flag}")
    for question in results["questions"]:
        alpha = question["alpha"]["all"]
        agreement = "" if alpha is None else f", Krippendorff's alpha {alpha:.2f}"
        print(f"{question['name']}, {count(question['n_prompts'], 'prompt')}{agreement}:")
        for score in question["scores"]:
            print(f"  {score['system']}: {_by_group(score['estimates'], '.0f')}")
        for pair in question["preferences"]:
            print(f"  {pair['first']} over {pair['second']}: {_by_group(pair['estimates'], '.0%')}")
    print(f"In brackets: 95% confidence intervals. The results are in {found.page}")
    print(f"and in {found.report}" if found.report else "The batch was not found: give --batch.")


def _by_group(estimates: dict[str, Any], style: str) -> str:
    return ", ".join(
        f"{name} {each.mean:{style}}"
        + ("" if each.low is None else f" ({each.low:{style}} to {each.high:{style}})")
        for name, each in estimates.items()
        if each
    )
