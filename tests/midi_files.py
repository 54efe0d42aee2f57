"""MIDI files built byte by byte, so that tests can hold what no library would write."""

import numpy as np

from notelake.music.midi_writer import midi_bytes
from notelake.music.piece import Notes, Pedals, Piece, columns, select

END = b"\x00\xff\x2f\x00"


def variable(number):
    out = [number & 127]
    while number := number >> 7:
        out.insert(0, number & 127 | 128)
    return bytes(out)


def on(delta, pitch, velocity=80, channel=0):
    return variable(delta) + bytes([0x90 | channel, pitch, velocity])


def off(delta, pitch, channel=0):
    return variable(delta) + bytes([0x80 | channel, pitch, 0])


def control(delta, number, value, channel=0):
    return variable(delta) + bytes([0xB0 | channel, number, value])


def program(delta, number, channel=0):
    return variable(delta) + bytes([0xC0 | channel, number])


def meta(delta, kind, data):
    return variable(delta) + bytes([0xFF, kind]) + variable(len(data)) + data


def tempo(delta, us_per_quarter):
    return meta(delta, 0x51, us_per_quarter.to_bytes(3))


def note(pitch=60, ticks=500, channel=0):
    return on(0, pitch, channel=channel) + off(ticks, pitch, channel)


def track(*events, end=END, length_error=0):
    body = b"".join(events) + end
    return b"MTrk" + (len(body) + length_error).to_bytes(4) + body


def midi(*tracks, type=1, division=500, n_tracks=None):
    """At the default tempo and division, a tick is a millisecond."""
    counts = (type, len(tracks) if n_tracks is None else n_tracks, division)
    return b"MThd\0\0\0\6" + b"".join(n.to_bytes(2) for n in counts) + b"".join(tracks)


def piano(notes, pedals=()):
    """A piece from (onset ms, duration ms, pitch, velocity) and (ms, controller, value) rows."""
    onset, duration, pitch, velocity = np.array(notes, float).reshape(-1, 4).T
    rows = columns(
        Notes, np.rint(onset * 1000), np.rint(duration * 1000), pitch, velocity, 0 * pitch
    )
    time, controller, value = np.array(pedals, float).reshape(-1, 3).T
    presses = columns(Pedals, np.rint(time * 1000), controller, value, 0 * value)
    return Piece(
        select(rows, np.argsort(onset, kind="stable")),
        select(presses, np.argsort(time, kind="stable")),
    )


def random_piece(seed, n_notes=200):
    """A wandering line that is related to no other seed's."""
    chance = np.random.default_rng(seed)
    onset = np.cumsum(chance.integers(90, 400, n_notes))
    pitch = 40 + np.abs(np.cumsum(chance.integers(-7, 8, n_notes)) % 80 - 40)
    return piano(np.column_stack([onset, 80 + 0 * onset, pitch, chance.integers(30, 110, n_notes)]))


def performed_again(piece, seed):
    """The same pitches, with other timing and dynamics."""
    again = random_piece(10_000 + seed, len(piece.notes.pitch))
    return Piece(again.notes._replace(pitch=piece.notes.pitch))


def write_folder(folder, files):
    """`files` maps names to pieces, bytes or text."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        (folder / name).write_bytes(midi_bytes(data) if isinstance(data, Piece) else data)
    return folder


def unrelated(n, first_seed=0):
    return {f"{seed}.mid": random_piece(seed) for seed in range(first_seed, first_seed + n)}
