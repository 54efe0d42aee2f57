"""What happens in each bar: its meter, tempo, harmony, density, register, dynamics and tension."""

from typing import NamedTuple

import numpy as np

from ...music.piece import DRUM_CHANNEL, US_PER_S, Piece, sustain_moves_s
from ...support.jit import kernel
from .results import Beats, Chords, Keys, bar_lines_s

EARLY_S = 0.04  # a note this little before a bar line belongs to the bar that it opens
# How rough two pitch classes sound together, by the semitones between them.
ROUGHNESS = (0, 1, 0.45, 0.12, 0.1, 0.05, 0.7)
ROUGHEST = 0.4  # the mean of all twelve at once
FARTHEST_FIFTHS = 3.0  # from the key's centre, on average, that counts as wholly foreign


class Bars(NamedTuple):
    """Drums play no part. Register and dynamics are 0 in a bar in which nothing is struck."""

    start_s: np.ndarray
    end_s: np.ndarray
    n_beats: np.ndarray
    tempo: np.ndarray  # beats a minute
    confidence: np.ndarray  # that the bar is where it is said to be
    key: np.ndarray  # a row of Keys, or -1
    chords: np.ndarray  # (bars, 2): the rows of Chords that fill most of each half, or -1
    density: np.ndarray  # notes a beat
    register: np.ndarray  # the mean MIDI pitch
    spread: np.ndarray  # semitones from the lowest note to the highest
    dynamics: np.ndarray  # the mean velocity
    pedal: np.ndarray  # the share of the bar under the sustain pedal
    tension: np.ndarray  # from 0 to 1: half roughness, half distance from the key


def describe_bars(piece: Piece, beats: Beats, chords: Chords, keys: Keys) -> Bars:
    lines_s = bar_lines_s(beats, piece.seconds)
    start_s, end_s, n = lines_s[:-1], lines_s[1:], len(lines_s) - 1
    edges_us = np.append(0, lines_s[1:] - EARLY_S) * US_PER_S
    is_pitched = piece.tracks.channel != DRUM_CHANNEL
    facts, profiles = np.zeros((n, 5)), np.zeros((n, 12))
    _count(*piece.notes, is_pitched, edges_us, facts, profiles)
    n_notes, pitches, velocities, lowest, highest = facts.T

    firsts = np.searchsorted(beats.time_s, lines_s - EARLY_S)
    firsts[-1] = len(beats.time_s)
    n_beats = np.diff(firsts)
    # By its beats rather than its length, which a pickup or a last chord does not fill.
    periods_s = np.diff(beats.time_s) if len(beats.time_s) > 1 else np.array([0.5])
    stops = np.clip(firsts[1:], 1, len(periods_s))
    starts = np.minimum(firsts[:-1], stops - 1)
    elapsed_s = np.append(0, np.cumsum(periods_s))
    tempo = 60 * (stops - starts) / (elapsed_s[stops] - elapsed_s[starts])
    sure = np.append(beats.confidence * beats.downbeat_confidence, 0)[firsts[:-1]]

    halves_s = np.append(np.column_stack([start_s, (start_s + end_s) / 2]), end_s[-1])
    key = _longest(keys.start_s, keys.end_s, lines_s)
    centres = np.array([*(each.sharps + 2 for each in keys.key), 2])[key]
    struck = np.maximum(n_notes, 1)
    return Bars(
        start_s,
        end_s,
        n_beats,
        tempo,
        np.sqrt(sure * np.append(sure[1:], sure[-1])),
        key,
        _longest(chords.start_s, chords.end_s, halves_s).reshape(n, 2),
        n_notes / np.maximum(n_beats, 1),
        pitches / struck,
        highest - lowest,
        velocities / struck,
        _pedal_shares(piece, lines_s),
        _tension(profiles, centres),
    )


@kernel
def _count(
    onset_us: np.ndarray,
    duration_us: np.ndarray,
    pitch: np.ndarray,
    velocity: np.ndarray,
    track: np.ndarray,
    is_pitched: np.ndarray,
    edges_us: np.ndarray,
    facts: np.ndarray,
    profiles: np.ndarray,
) -> None:
    """For each bar: the number of notes, the sums of pitch and velocity, the lowest and the highest;
    and how long each pitch class sounds in it."""
    bar = 0
    for i in range(len(pitch)):
        while bar + 1 < len(facts) and onset_us[i] >= edges_us[bar + 1]:
            bar += 1
        if is_pitched[track[i]]:
            row = facts[bar]
            row[3] = min(row[3], pitch[i]) if row[0] else pitch[i]
            row[0], row[1], row[2] = row[0] + 1, row[1] + pitch[i], row[2] + velocity[i]
            row[4] = max(row[4], pitch[i])
            for held in range(bar, min(bar + 4, len(facts))):
                from_us = max(onset_us[i], edges_us[held])
                to_us = min(onset_us[i] + duration_us[i], edges_us[held + 1])
                profiles[held, pitch[i] % 12] += max(to_us - from_us, 0)


def _longest(start_s: np.ndarray, end_s: np.ndarray, edges_s: np.ndarray) -> np.ndarray:
    """For each stretch between edges, the span that covers most of it, or -1."""
    found = np.full(len(edges_s) - 1, -1)
    _find_longest(np.asarray(start_s, float), np.asarray(end_s, float), edges_s, found)
    return found


@kernel
def _find_longest(
    start_s: np.ndarray, end_s: np.ndarray, edges_s: np.ndarray, found: np.ndarray
) -> None:
    first = 0
    for stretch in range(len(found)):
        while first < len(end_s) and end_s[first] <= edges_s[stretch]:
            first += 1
        span, most_s = first, 0.0
        while span < len(end_s) and start_s[span] < edges_s[stretch + 1]:
            from_s = max(start_s[span], edges_s[stretch])
            covered_s = min(end_s[span], edges_s[stretch + 1]) - from_s
            if covered_s > most_s + 1e-6:
                found[stretch], most_s = span, covered_s
            span += 1


def _pedal_shares(piece: Piece, lines_s: np.ndarray) -> np.ndarray:
    times_s = np.minimum(np.append(sustain_moves_s(piece.pedals), np.inf), lines_s[-1])
    is_down = np.arange(len(times_s) - 1) % 2 == 0
    down_s = np.append(0, np.cumsum(np.diff(times_s) * is_down))
    return np.diff(np.interp(lines_s, times_s, down_s)) / np.maximum(np.diff(lines_s), 1e-6)


def _tension(profiles: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """`centres` are the middles of the bars' scales on the circle of fifths: D's place, for C major."""
    shares = profiles / np.maximum(profiles.sum(axis=1, keepdims=True), 1)
    apart = np.abs((np.arange(12)[:, None] - np.arange(12) + 6) % 12 - 6)
    roughness = ((shares @ np.array(ROUGHNESS)[apart]) * shares).sum(axis=1) / ROUGHEST
    fifths = np.abs((7 * np.arange(12) - centres[:, None] + 6) % 12 - 6)
    foreignness = (shares * np.maximum(fifths - 2, 0)).sum(axis=1) / (FARTHEST_FIFTHS - 2)
    return (np.minimum(roughness, 1) + np.minimum(foreignness, 1)) / 2
