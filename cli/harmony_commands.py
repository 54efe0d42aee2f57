"""The command that fits a harmoniser."""

from typing import Annotated

import typer
from typer import Option

from .options import LakePath, Overwrite, Seed, SplitName
from .summaries import count

app = typer.Typer()


@app.command()
def fit_harmonizer(
    lake: LakePath,
    out: Annotated[str, Option(metavar="DIR", help="The harmoniser's folder.")],
    split: SplitName = "main",
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Learn a harmoniser from the melodies and chords in a split's train part."""
    from ..features.harmony.fit import fit_harmonizer

    fitted = fit_harmonizer(lake, out, split, seed, overwrite)
    print(
        f"Wrote {fitted.location}: a harmoniser fitted on {count(fitted.n_songs, 'song')}, "
        f"tier {fitted.provenance.license_tier}."
    )
    if fitted.n_unusable:
        print(f"Left out {count(fitted.n_unusable, 'piece')} with chords but no melody or bars.")
    if fitted.agreement is None:
        print("No song of the validation part has chords, so it was not scored.")
    else:
        print(
            f"Major/minor agreement on {count(fitted.n_held_out, 'held-out song')}: "
            f"{fitted.agreement:.2f} (always the tonic: {fitted.tonic_agreement:.2f})."
        )
