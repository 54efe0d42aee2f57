"""MIDI files to token files and back. A token file is a NumPy `.npy` array."""

import io
from pathlib import Path

import numpy as np

from ...music.midi_reader import read_midi
from ...music.midi_writer import write_midi
from ...music.piece import MAX_PIECE_US, US_PER_S, Piece
from ...support.errors import NotelakeError
from ...support.store import write_file
from .decoder import decode
from .encoder import encode
from .performance import performance_of, piece_of, tick_at


def tokenize(source: str | Path, out: str | Path, at_s: float | None = None) -> np.ndarray:
    """The whole piece, or with `at_s` the prompt that ends there."""
    performance = performance_of(read_midi(source))
    if len(performance.notes) == 0:
        raise NotelakeError(f"{source} has only drums, and EPC describes a piano.")
    cut = None if at_s is None else cut_tick(at_s)
    tokens = encode(performance, cut_tick=cut, stop_at_cut=at_s is not None)
    buffer = io.BytesIO()
    np.save(buffer, tokens)
    refuse_to_replace(source, out)
    write_file(out, buffer.getvalue())
    return tokens


def detokenize(source: str | Path, out: str | Path) -> Piece:
    try:
        tokens = np.lib.format.open_memmap(source, "r")
    except ValueError as error:
        raise NotelakeError(
            f"{source} is not a token file (a NumPy .npy array): {error}"
        ) from error
    piece = piece_of(decode(tokens))
    refuse_to_replace(source, out)
    write_midi(piece, out)
    return piece


def cut_tick(at_s: float) -> int:
    if not 0 <= at_s <= MAX_PIECE_US / US_PER_S:
        raise NotelakeError(f"The cut is a time in the piece, in seconds, and cannot be {at_s}.")
    return tick_at(at_s)


def refuse_to_replace(source: str | Path, out: str | Path) -> None:
    if Path(out).exists() and Path(out).samefile(source):
        raise NotelakeError(f"{out} is the input. Give --out another name.")
