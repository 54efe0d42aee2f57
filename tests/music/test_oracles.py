"""The reader against mido and symusic on real files. Each exception is a rule in docs/midi.md."""

import io
from collections import defaultdict, deque
from functools import cache

import mido
import numpy as np
import pytest
import symusic
from sampling import stride

from notelake.music.midi_reader import read_midi
from notelake.support.errors import NotelakeError

CORPORA = ["asap", "pop909", "pop909_cl", "lakh_clean", "karaoke", "format_tests"]
# By default they see every odd file and a sample of the rest. mido takes minutes over all.
SYMUSIC_STRIDE, MIDO_STRIDE = stride(10), stride(100)
DAMAGE = {"truncated_tracks", "wrong_chunk_lengths", "bad_data_bytes"}


@cache
def readings(folder):
    paths = sorted(p for p in folder.rglob("*") if p.suffix in (".mid", ".midi", ".rmi"))
    assert paths
    return [(path, read_or_none(path)) for path in paths]


def read_or_none(path):
    try:
        return read_midi(path)
    except NotelakeError:
        return None


def is_odd(path, piece):
    return not piece or bool(DAMAGE & set(piece.repairs))


def sample(folder):
    """Each file's number, path and piece."""
    numbered = ((i, *reading) for i, reading in enumerate(readings(folder)))
    step = 1 if folder.name == "format_tests" else SYMUSIC_STRIDE
    return [(i, *reading) for i, *reading in numbered if i % step == 0 or is_odd(*reading)]


def by_key(pitch, velocity, onset_s, end_s):
    table = np.column_stack([pitch, velocity, onset_s, end_s]).astype(float)
    return table[np.lexsort(table.T[::-1])]


def ours(piece):
    onset_us, duration_us, pitch, velocity, _ = piece.notes
    return by_key(pitch, velocity, onset_us / 1e6, (onset_us + duration_us) / 1e6)


def tick_clock(tempos, ticks_per_quarter):
    ticks, values = np.array([(0, 500_000), *sorted(tempos, key=lambda t: t[0])], float).T
    starts_s = np.append(0, np.cumsum(np.diff(ticks) * values[:-1])) / ticks_per_quarter / 1e6

    def seconds(tick):
        at = np.searchsorted(ticks, tick, "right") - 1
        return starts_s[at] + (tick - ticks[at]) * values[at] / ticks_per_quarter / 1e6

    return seconds


def from_mido(file):
    """mido gives messages only, so pairing and the order of type 2 sequences are redone here."""
    notes, pedals, tempos, tick = [], [], [], 0
    for track in file.tracks:
        tick, held = tick if file.type == 2 else 0, defaultdict(deque)
        tempos += [(tick, 500_000)] * (file.type == 2)
        for message in track:
            tick += message.time
            if message.type == "end_of_track":
                break
            if message.type == "set_tempo":
                tempos.append((tick, message.tempo))
            elif message.type == "note_on" and message.velocity:
                held[message.channel, message.note].append([message.note, message.velocity, tick])
            elif message.type in ("note_on", "note_off") and held[message.channel, message.note]:
                notes.append([*held[message.channel, message.note].popleft(), tick])
            elif message.type == "control_change" and message.control in (64, 66, 67):
                pedals.append((tick, message.control, message.value))
        for queue in map(list, held.values()):
            ends = [note[2] for note in queue[1:]] + [tick]
            notes += [[*note, end] for note, end in zip(queue, ends, strict=False)]
    seconds = tick_clock(tempos, file.ticks_per_beat)
    pitch, velocity, on, off = np.array(notes).reshape(-1, 4).T
    on, off = seconds(on), seconds(off)
    pedals = np.array(sorted(pedals, key=lambda pedal: pedal[0]), float).reshape(-1, 3)
    pedals[:, 0] = seconds(pedals[:, 0])
    return by_key(pitch, velocity, on, np.maximum(off, on + 0.001)), pedals


def close(a, b):
    return a.shape == b.shape and np.allclose(a, b, rtol=0, atol=3e-6)


@pytest.mark.parametrize("corpus", CORPORA)
def test_agrees_with_mido(corpora, corpus):
    differing, n_compared = [], 0
    for i, path, piece in sample(corpora / corpus):
        if i % MIDO_STRIDE and not is_odd(path, piece):
            continue
        try:
            file = mido.MidiFile(file=io.BytesIO(path.read_bytes()))
        except Exception:
            continue
        notes, pedals = from_mido(file)
        n_compared += 1
        if piece is None:
            agrees = len(notes) == 0
        else:
            time_us, controller, value, _ = piece.pedals
            our_pedals = np.column_stack([time_us / 1e6, controller, value])
            agrees = close(ours(piece), notes) and close(our_pedals, pedals)
        if not agrees:
            differing.append(path.name)
    assert n_compared and not differing


@pytest.mark.parametrize("corpus", CORPORA)
def test_agrees_with_symusic(corpora, corpus):
    differing, n_compared = [], 0
    for _, path, piece in sample(corpora / corpus):
        data = path.read_bytes()
        try:
            score = symusic.Score.from_midi(data)
        except Exception:
            continue
        if piece is None:
            differing += [path.name] * (score.note_num() > 0)
            continue
        if data[9] == 2:  # symusic plays the sequences of a type 2 file all at once
            assert score.note_num() <= len(piece.notes.pitch)
            continue
        if path.name == "test-running-status-sysex.mid":  # symusic stops at running status there
            assert (score.note_num(), len(piece.notes.pitch)) == (4, 8)
            continue
        tracks = [track.notes.numpy() for track in score.tracks]
        pitch, velocity, on, length = (
            np.concatenate([track[name] for track in tracks] or [[]])
            for name in ("pitch", "velocity", "time", "duration")
        )
        seconds = tick_clock([(t.time, t.mspq) for t in score.tempos], score.tpq)
        on, off = seconds(on), seconds(on + length)
        theirs, mine = by_key(pitch, velocity, on, np.maximum(off, on + 0.001)), ours(piece)
        n_compared += 1
        if n_unclosed := piece.repairs.get("unclosed_notes"):  # symusic drops those
            agrees = len(mine) == len(theirs) + n_unclosed and all(
                np.abs(mine[mine[:, 0] == row[0]] - row).max(axis=1).min() < 3e-6
                for row in theirs[::7]
            )
        else:
            agrees = close(mine, theirs)
        if not agrees:
            differing.append(path.name)
    assert n_compared and not differing


def test_reads_all_of_lakh(corpora):
    pieces = [piece for _, piece in readings(corpora / "lakh_clean")]
    assert len(pieces) == 816
    assert all(pieces)


def test_finds_the_lyrics_of_every_karaoke_file(corpora):
    assert all(len(piece.words.lyrics) > 100 for _, piece in readings(corpora / "karaoke"))
