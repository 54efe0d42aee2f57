"""`--backing piano`: the song's bars, chords and sections become a plan, and CADENCE plays it."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...features.analysis.plan_contract import KEYS
from ...features.analysis.results import ROLES
from ...features.cadence.schedule import MOST_BEATS, SCALE_TONES, TEMPOS
from ...features.epc.contract import N_KEYS
from ...music.piece import MIN_NOTE_US, SUSTAIN, US_PER_S, Notes, Pedals, Piece, columns, select
from ...music.song import Song
from ...support.errors import NotelakeError
from ..piano import wishes
from ..piano.planning import complete_plan
from ..piano.player import Player
from ..piano.playing import perform
from ..piano.requests import NO_BARS, ON_THE_PIANO, TICK_S, planned_request
from ..piano.rules import BARRED
from ..piano.sampling import Sampling
from .band.form import passages

# From a quiet verse to a full chorus.
ENERGIES, NOTES_PER_S, VELOCITIES = (0, 2.2), (3.4, 6.6), (56, 84)
REGISTERS, SPREADS = (56, 66), (30, 42)  # under the singer, and alone
LOWEST_CEILING = 64  # the piano keeps below the singer's note, or below this key
ABOVE_SINGER, PASSING_NOTE = -5.0, (-3.5, -1.0)  # biases; the last under the singer, and alone
LOOSENESS = 0.15  # how much of its own timing a note keeps beside the grid
QUICK = 125  # quarters a minute, above which the grid is of eighths
REPEDAL_S = 0.08
JUST_AFTER_Q = 1e-3  # so that what begins on a change of chord counts as after it
LAST_BAR_NOTES = 6
LOWEST_PASSING_NOTE = 55
SECTION_ROLES = {
    "intro": "intro",
    "outro": "outro",
    "verse": "main",
    "chorus": "main",
    "interlude": "transition",
}


def accompany(song: Song, player: Player, seed: int) -> Piece:
    """On the song's clock."""
    if not player.has_plans:
        raise NotelakeError(
            "This checkpoint learnt from shards without plans, so it cannot follow a song."
        )
    sampling, fixed = Sampling(seed=seed), plan_of_song(song)
    request = planned_request(
        player, complete_plan(player, fixed, NO_BARS, True, sampling), sampling
    )
    # The model plays even beats, and each is then moved onto the song's own.
    timeline = song.timeline
    beats_q = np.append(timeline.beats_q, timeline.end_q)
    bar_beats = beats_q.searchsorted(timeline.bar_starts_q - JUST_AFTER_Q)
    beats_s = np.interp(np.arange(len(beats_q)), bar_beats, request.bar_lines_s)
    starts_q, biases = _biases(song)
    ticks = np.interp(starts_q, beats_q, beats_s) / TICK_S
    passage = replace(request.passage, bias_ticks=ticks, biases=biases)
    played = perform(player, [replace(request, passage=passage)])[0].piece.notes

    played_q = np.interp(played.onset_us / US_PER_S, beats_s, beats_q)
    unit_q = 0.5 if timeline.quarters_per_minute > QUICK else 0.25
    units_q = np.concatenate(
        [np.arange(*ends_q, unit_q) for ends_q in pairwise(beats_q)] + [beats_q[-1:]]
    )
    grid_q = units_q[np.rint(np.interp(played_q, units_q, np.arange(len(units_q)))).astype(int)]
    start_q = grid_q + LOOSENESS * (played_q - grid_q)
    # A note may have been moved past a change of chord, into one that bars it.
    is_allowed = biases[starts_q.searchsorted(grid_q + JUST_AFTER_Q) - 1, played.pitch] > BARRED
    start_s = timeline.seconds(start_q[is_allowed])
    notes = _notes(song, select(played, is_allowed), grid_q[is_allowed], start_s)
    return Piece(notes, _pedals(song))


def plan_of_song(song: Song) -> wishes.Numbers:
    timeline, numbers = song.timeline, wishes.no_numbers(song.timeline.n_bars)
    lines_q, bars = timeline.bar_starts_q, np.arange(timeline.n_bars)
    beats = [timeline.beat_lengths_q(meter) for meter in timeline.meters]
    numbers["beats"][:] = [min(len(lengths_q), MOST_BEATS) for lengths_q in beats]
    numbers["division"][:] = [3 if min(lengths_q) in (0.75, 1.5) else 2 for lengths_q in beats]
    tempos = numbers["beats"] * 60 / np.diff(timeline.seconds(lines_q))
    numbers["tempo"][:] = tempos.clip(TEMPOS[1], TEMPOS[-1])
    numbers["key"][:] = [KEYS.index(song.key_at(start_q)) for start_q in lines_q[:-1]]
    wishes.set_chords(
        numbers,
        song.chords,
        np.interp(np.arange(2 * len(bars) + 1) / 2, np.arange(len(lines_q)), lines_q),
    )
    wishes.set_form(numbers, [(s.tune or s.label, s.n_bars, True) for s in song.sections])

    is_sung = np.isin(bars, timeline.bar_at(song.melody.start_q))
    for passage in passages(song):
        own = slice(passage.bars.start, passage.bars.stop)
        is_alone = int(not is_sung[own].any())
        numbers["density"][own] = (
            np.interp(passage.energy, ENERGIES, NOTES_PER_S) * 60 / numbers["tempo"][own]
        )
        numbers["dynamics"][own] = np.interp(passage.energy, ENERGIES, VELOCITIES)
        numbers["register"][own], numbers["spread"][own] = REGISTERS[is_alone], SPREADS[is_alone]
        numbers["role"][own] = ROLES.index(SECTION_ROLES.get(passage.section.label, "contrast"))
    numbers["density"][-1] = LAST_BAR_NOTES / numbers["beats"][-1]
    return numbers


def _biases(song: Song) -> tuple[np.ndarray, np.ndarray]:
    """From each change of chord or sung note: keep to the harmony, and out of the singer's way."""
    melody, keys = song.melody, np.arange(N_KEYS)
    chord_starts_q = np.array([span.start_q for span in song.chords])
    starts_q = np.unique([0, *chord_starts_q, *melody.start_q, *song.timeline.bar_starts_q[:-1]])
    biases = np.tile(ON_THE_PIANO, (len(starts_q), 1))
    for bias, start_q in zip(biases, starts_q + JUST_AFTER_Q, strict=True):
        span = (
            song.chords[max(chord_starts_q.searchsorted(start_q) - 1, 0)] if song.chords else None
        )
        note = melody.start_q.searchsorted(start_q) - 1
        is_sung = note >= 0 and melody.end_q[note] + 1 > start_q
        is_tone = np.isin(keys % 12, [*span.chord.pitch_classes] if span and span.chord else [])
        is_passing = SCALE_TONES[1 + KEYS.index(song.key_at(start_q))] & (
            keys >= LOWEST_PASSING_NOTE
        )
        is_passing &= ~np.roll(is_tone, 1) & (start_q < song.timeline.bar_starts_q[-2])
        if is_sung:
            is_passing &= ~np.isin((keys - melody.pitch[note]) % 12, (1, 11))
            bias += ABOVE_SINGER * (keys > max(melody.pitch[note], LOWEST_CEILING))
        bias += np.where(is_tone, 0, np.where(is_passing, PASSING_NOTE[not is_sung], BARRED))
    return starts_q, biases


def _chord_edges_q(song: Song) -> tuple[np.ndarray, np.ndarray]:
    """Where each chord that sounds starts, and where it ends."""
    edges_q = np.array([(s.start_q, s.end_q) for s in song.chords if s.chord] or [(0.0, 0.0)])
    return edges_q[:, 0], edges_q[:, 1]


def _notes(song: Song, played: Notes, grid_q: np.ndarray, start_s: np.ndarray) -> Notes:
    """Nothing sounds on into another chord, or where the writer asked for silence."""
    (starts_q, ends_q), at_q = _chord_edges_q(song), grid_q + JUST_AFTER_Q
    chord = (starts_q.searchsorted(at_q) - 1).clip(0)
    kept = np.flatnonzero((starts_q[chord] <= at_q) & (at_q < ends_q[chord]))
    # Two strikes of a key may have come to the same place on the grid.
    strikes = np.column_stack([grid_q, played.pitch])[kept]
    kept = kept[np.unique(strikes, axis=0, return_index=True)[1]]
    kept = kept[np.lexsort((start_s[kept], played.pitch[kept]))]

    start_s, pitch = start_s[kept], played.pitch[kept]
    chord_end_s = song.timeline.seconds(ends_q[chord[kept]])
    end_s = np.minimum(start_s + played.duration_us[kept] / US_PER_S, chord_end_s)
    end_s[:-1] = np.where(np.diff(pitch) == 0, np.minimum(end_s[:-1], start_s[1:]), end_s[:-1])
    order = np.argsort(start_s, kind="stable")
    onset_us, end_us = (np.rint(times_s[order] * US_PER_S) for times_s in (start_s, end_s))
    duration_us = np.maximum(end_us - onset_us, MIN_NOTE_US)
    velocity, track = played.velocity[kept][order], np.zeros_like(order)
    return columns(Notes, onset_us, duration_us, pitch[order], velocity, track)


def _pedals(song: Song) -> Pedals:
    """The sustain pedal is changed with every chord and every bar."""
    timeline, (starts_q, ends_q) = song.timeline, _chord_edges_q(song)
    edges_q = np.unique([*starts_q, *ends_q, *timeline.bar_starts_q])
    at_q = edges_q[:-1, None] + JUST_AFTER_Q
    down_s, up_s = timeline.seconds(edges_q[:-1]) + REPEDAL_S, timeline.seconds(edges_q[1:])
    is_pressed = ((at_q > starts_q) & (at_q < ends_q)).any(axis=1) & (up_s > down_s)
    times_us = np.rint(np.column_stack([down_s, up_s])[is_pressed].ravel() * US_PER_S)
    n = len(times_us)
    return columns(Pedals, times_us, [SUSTAIN] * n, [127, 0] * (n // 2), [0] * n)
