"""The `notelake` command."""

import atexit
import gc
import os
import sys

import typer

from ..support.errors import NotelakeError
from ..support.extras import advice_for
from . import (
    analysis_commands,
    batch_commands,
    harmony_commands,
    lake_commands,
    listening_commands,
    model_commands,
    provenance_commands,
    quote_commands,
    song_commands,
    train_commands,
)

app = typer.Typer(
    help="A lakehouse for music data: provenance, leak-free splits, shards and models.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"max_content_width": 110},
    rich_markup_mode=None,  # plain help takes a third of the time
    pretty_exceptions_enable=False,
)
app.add_typer(lake_commands.app)
app.add_typer(provenance_commands.app)
app.add_typer(train_commands.app)
app.add_typer(model_commands.app)
app.add_typer(analysis_commands.app)
app.add_typer(song_commands.app)
app.add_typer(harmony_commands.app)
app.add_typer(batch_commands.app)
app.add_typer(quote_commands.app)
app.add_typer(listening_commands.app)


def main() -> None:
    """Exit status: 0 for success, 1 when a check finds something, 2 for an error."""
    # Together these save a tenth of a small build: NumPy's idle BLAS threads spin, and the
    # collector walks every object of the libraries while they load and again at exit.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[attr-defined]
    try:
        app(prog_name="notelake")
    except NotelakeError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        if not (advice := advice_for(error)):
            raise
        _fail(advice)
    except OSError as error:
        _fail(f"{os.fsdecode(error.filename)}: {error.strerror}." if error.filename else str(error))


def _fail(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    main()
