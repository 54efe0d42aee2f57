"""Compiled: what each track plays, where another chunk or a GS or XG message decides it."""

import numpy as np

from ..support.jit import kernel
from .piece import DRUM_CHANNEL

# The columns of a file's tracks. UNSET_AT is the tick of the first note, if its own chunk had named
# no program by then, and otherwise -1.
CHUNK, CHANNEL, PROGRAM, UNSET_AT, BANK = range(5)
# The columns of its sixteen channels: the earliest program change in any chunk, and two flags.
CHANGE_TICK, CHANGE_PROGRAM, IS_GS_DRUMS, IS_XG = range(4)
NEVER = 1 << 62

ROLAND, GS, SET_DATA, PARTS, USE_FOR_RHYTHM = 0x41, 0x42, 0x12, 0x40, 0x15
YAMAHA, XG, XG_ON = 0x43, 0x4C, 0x7E
XG_DRUM_BANK = 127  # without XG, this bank holds the MT-32's pitched sounds


@kernel
def reset_channels(channels: np.ndarray) -> None:
    for row in channels:
        row[CHANGE_TICK], row[IS_GS_DRUMS], row[IS_XG] = NEVER, 0, 0


@kernel
def read_system_exclusive(message: np.ndarray, channels: np.ndarray) -> None:
    """`message` begins with the maker's id."""
    if len(message) < 8:
        return
    if message[0] == ROLAND and message[2] == GS and message[3] == SET_DATA:
        if message[4] == PARTS and message[5] >> 4 == 1 and message[6] == USE_FOR_RHYTHM:
            part = message[5] & 15  # GS numbers the drum part first
            channel = DRUM_CHANNEL if part == 0 else part - (part <= DRUM_CHANNEL)
            channels[channel, IS_GS_DRUMS] = message[7] > 0
    elif message[0] == YAMAHA and message[2] == XG and message[3] == 0 and message[5] == XG_ON:
        for row in channels:
            row[IS_XG] = 1


@kernel
def settle_instruments(tracks: np.ndarray, channels: np.ndarray) -> None:
    """Drums move to the drum channel, by which all later code knows them."""
    for track in tracks:
        channel = channels[track[CHANNEL]]
        if channel[CHANGE_TICK] <= track[UNSET_AT]:
            track[PROGRAM] = channel[CHANGE_PROGRAM]
        if channel[IS_GS_DRUMS] or (channel[IS_XG] and track[BANK] == XG_DRUM_BANK):
            track[CHANNEL] = DRUM_CHANNEL
