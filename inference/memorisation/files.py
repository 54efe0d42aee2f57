"""`quotes`: MIDI files against their models' training pieces, or against a whole lake."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...features.analysis.whole import analyze_piece
from ...features.registration import prompt_provenance
from ...music.midi_reader import read_midi
from ...support.errors import NotelakeError
from ...support.progress import progress
from ...training.checkpoints import read_checkpoint
from ..piano.player import located
from .quotes import Index, OutOfReach, Quotes, find_quotes, open_index
from .sources import checkpoint_of

MIDI_SUFFIXES = (".mid", ".midi")


@dataclass(frozen=True)
class Checked:
    path: str
    from_s: float = 0.0
    searched: str | None = None
    quotes: Quotes | None = None
    not_measured: str | None = None  # the reason, if some or all of the search could not be done


def check_files(
    paths: Sequence[str | Path],
    lake: str | None = None,
    checkpoint: str | Path | None = None,
    shards: Sequence[str] = (),
    from_s: float | None = None,
    whole_lake: bool = False,
    index_folder: str | Path | None = None,
) -> list[Checked]:
    """A generation's provenance file gives the defaults: its checkpoint, and the end of its prompt.

    A file with no checkpoint is searched against all of `lake`, and the `shards`' train parts.
    """
    if whole_lake and (lake is None or checkpoint is not None):
        raise NotelakeError("--whole-lake needs --lake, and cannot go with --checkpoint.")
    if from_s is not None and not 0 <= from_s < np.inf:
        raise NotelakeError("--from must be a number of seconds, 0 or more.")
    files = _midi_files(paths)
    given = read_checkpoint(located(checkpoint)).provenance if checkpoint else None
    made = [prompt_provenance(file, None) for file in files]
    models = [None if whole_lake else given or checkpoint_of(each) for each in made]
    indexes: dict[str | None, Index | str] = {}
    distinct = {model and model.artifact_id: model for model in models}
    for id, model in distinct.items():
        try:
            indexes[id] = open_index(model, lake, shards, index_folder, allow_gaps=True)
        except OutOfReach as error:
            indexes[id] = f"{error} Give their --lake or --shards, or search a --whole-lake."
        except NotelakeError as error:
            if len(distinct) == 1:  # it would be said of every file
                raise
            indexes[id] = str(error)
    results = []
    with progress("Searching for quotations", len(files)) as advance:
        for file, origin, model in zip(files, made, models, strict=True):
            start_s = (origin.details.get("at_s") or 0.0) if from_s is None else from_s
            results.append(_check(file, start_s, indexes[model and model.artifact_id]))
            advance()
    return results


def _check(file: Path, from_s: float, index: Index | str) -> Checked:
    if isinstance(index, str):
        return Checked(str(file), from_s, not_measured=index)
    try:
        piece = read_midi(file)
        quotes = find_quotes(index, piece, from_s, analyze_piece(piece).bars.start_s)
    except NotelakeError as error:
        return Checked(str(file), from_s, not_measured=str(error))
    if quotes.n_notes == 0:
        return Checked(str(file), from_s, not_measured=f"No pitched note begins from {from_s:g} s.")
    return Checked(str(file), from_s, index.searched, quotes, index.gaps)


def _midi_files(paths: Sequence[str | Path]) -> list[Path]:
    files = []
    for path in (Path(each).expanduser() for each in paths):
        inside = (p for p in sorted(path.rglob("[!.]*")) if p.suffix.lower() in MIDI_SUFFIXES)
        found = [file for file in (inside if path.is_dir() else [path]) if file.is_file()]
        if not found:
            raise NotelakeError(f"{path} is neither a file nor a folder with MIDI files.")
        files += found
    return files
