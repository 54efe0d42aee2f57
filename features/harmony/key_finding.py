"""A song's keys, from its melody, its chords and the hint of its signature.

Theory says where the key changes. It also scores the 24 keys of each stretch, and a small network
corrects those scores. A key is a number, 12 * is_minor + tonic.
"""

from dataclasses import dataclass

import numpy as np

from ...music.keys import C_MAJOR, Key
from ...music.song import Song
from ..activations import softmax
from .grid import REST, SLOTS, Grid, grid_of, major_tonic
from .network import Weights, linear
from .triads import SHARES, TRANSPOSED, readings, readings_by_beat

KEYS = [Key(tonic, is_minor) for is_minor in (False, True) for tonic in range(12)]
MAJOR_TONICS = np.array([major_tonic(key) for key in KEYS])
# Rough shares of each note above the tonic, in major and in minor, from no corpus.
NOTE_SHARES = np.array(
    [
        [20, 0.2, 16, 0.4, 20, 6, 0.4, 19, 0.4, 12, 0.6, 5],
        [21, 0.3, 10, 18, 0.4, 14, 0.4, 20, 3.5, 1, 9.5, 2],
    ]
)
NOTE_SCORES = np.array([np.log(np.roll(NOTE_SHARES[int(k.is_minor)], k.tonic)) for k in KEYS]).T
CHORD_SCORES = np.array(
    [np.log(SHARES[int(key.is_minor)])[TRANSPOSED[-major_tonic(key)]] for key in KEYS]
).T
NOTES_A_BAR, CHORDS_A_BAR = 2.5, 1.5  # how many independent witnesses a bar is worth
# Chords visit other keys more readily than a melody does, so with them a change needs more proof.
MODULATION_COST, CHORDED_MODULATION_COST, SIGNED_MODULATION_COST = 10.0, 17.0, 5.0
SHORTEST_KEY_BARS = 6
SURE_BARS = 10  # songs repeat themselves, so more bars than this add little
LAST_NOTE, FIRST_CHORD, LAST_CHORD = 1.0, 1.0, 2.0  # logits for being the tonic
# A file that says C major, or major at all, may only have been left at its default.
SIGNATURE_HINT, DEFAULT_SIGNATURE_HINT, MINOR_HINT = 3.0, 1.0, 1.5
STEPS = (1, 2, 10, 11)  # a modulation by one of these keeps its mode
# The network learns its corpus's taste for major or minor, which a new song may not share.
NETWORK_TRUST = 0.5
LONG_NOTE_BEATS = 2
N_KEY_INPUTS = 12 * (8 + 12) + 1

Keys = tuple[tuple[float, Key], ...]


@dataclass(frozen=True)
class _Evidence:
    song: Song
    grid: Grid
    notes: np.ndarray  # [bar, key]: log-likelihoods
    chords: np.ndarray
    weights: Weights | None


def keys_and_probabilities(song: Song, weights: Weights | None) -> tuple[Keys, dict[Key, float]]:
    """The keys in order, and the probabilities of the one that lasts longest."""
    grid = grid_of(song)
    triads = readings_by_beat(song.chords, grid, np.zeros(grid.n_beats, int)).any(axis=2)
    triads = triads / np.maximum(triads.sum(axis=1, keepdims=True), 1)
    chords = grid.by_bar(triads) / np.diff(grid.bar_starts)[:, None] @ CHORD_SCORES * CHORDS_A_BAR
    evidence = _Evidence(song, grid, note_scores(grid), chords, weights)

    # Each stretch is judged by itself, and then all with one signature together.
    signature_of_bar = np.empty(grid.n_bars, int)
    for bars in _stretches(evidence):
        signature_of_bar[bars] = np.bincount(MAJOR_TONICS, _judge(evidence, bars)).argmax()
    signatures = np.unique(signature_of_bar).tolist()
    judged = {tonic: _judge(evidence, signature_of_bar == tonic) for tonic in signatures}
    main = max(signatures, key=lambda tonic: grid.is_bar_sung[signature_of_bar == tonic].sum())
    main_key = KEYS[judged[main].argmax()]
    keys: list[tuple[float, Key]] = []
    for bar in np.flatnonzero(np.diff(signature_of_bar, prepend=-1)):
        key = KEYS[judged[signature_of_bar[bar]].argmax()]
        if (step := (major_tonic(key) - major_tonic(main_key)) % 12) in (0, *STEPS):
            key = main_key.transposed(step)
        if not keys or keys[-1][1] != key:
            keys.append((float(song.timeline.bar_starts_q[bar]), key))
    return tuple(keys), dict(zip(KEYS, judged[main].tolist(), strict=True))


def note_scores(grid: Grid) -> np.ndarray:
    """[bar, key]: the log-likelihood of each bar's notes."""
    counts = grid.by_bar((grid.classes * (1 + 2 * grid.is_onset[..., None])).sum(axis=1))
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1) @ NOTE_SCORES * NOTES_A_BAR


def tempered(scores: np.ndarray) -> np.ndarray:
    """The scores of some bars as one logit for each key."""
    n_bars = np.count_nonzero(scores.any(axis=1))
    return scores.sum(axis=0) * SURE_BARS / (SURE_BARS + n_bars)


def key_inputs(grid: Grid, is_chosen: np.ndarray) -> np.ndarray:
    """[tonic, N_KEY_INPUTS]: how the chosen bars, which must have a note, sound from each tonic."""
    pitch, every_onset = grid.pitch.ravel(), np.flatnonzero(grid.is_onset)
    waits = np.diff(every_onset, append=every_onset[-1] + 4 * SLOTS) / SLOTS
    is_kept = is_chosen[grid.bar_of_beat[every_onset // SLOTS]]
    onsets, waits = every_onset[is_kept], waits[is_kept]
    notes, is_long = pitch[onsets], waits >= LONG_NOTE_BEATS
    on_bar_lines = grid.pitch[grid.bar_starts[:-1][is_chosen], 0]

    def shares(pitches: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        counts = np.bincount(pitches % 12, weights, 12)
        return np.sqrt(counts / max(counts.sum(), 1))

    steps = np.zeros((12, 12))
    np.add.at(steps, (np.diff(notes) % 12, notes[:-1] % 12), 1 / len(notes))
    rows = [
        *(shares(notes), shares(notes, np.minimum(waits, 2)), shares(notes[is_long])),
        *(shares(on_bar_lines[on_bar_lines != REST]), shares(notes[waits >= 2 * LONG_NOTE_BEATS])),
        *(shares(notes[1:][is_long[:-1]]), shares(notes[-1:]) / 2, shares(np.sort(notes)[:8]) / 2),
        *np.sqrt(steps),
    ]
    turned = np.array(rows)[:, TRANSPOSED[:, :12]].transpose(1, 0, 2).reshape(12, -1)
    return np.column_stack([turned, np.full(12, np.log(len(notes)) / 5)]).astype(np.float32)


def _stretches(evidence: _Evidence) -> list[np.ndarray]:
    """Masks of the bars between changes of signature."""
    song, grid = evidence.song, evidence.grid
    scores = (evidence.notes + evidence.chords).reshape(-1, 2, 12)
    scores = np.logaddexp(scores[:, 0], np.roll(scores[:, 1], 3, axis=1))
    costs = np.where(evidence.chords.any(axis=1), CHORDED_MODULATION_COST, MODULATION_COST)
    costs[[section.first_bar for section in song.sections]] -= 1
    costs[[song.timeline.bar_at(start_q) for start_q, _ in song.keys]] = SIGNED_MODULATION_COST
    best, came_from = np.zeros(12), np.empty((grid.n_bars, 12), int)
    for bar, cost in enumerate(costs):
        moved = best.max() - cost
        came_from[bar] = np.where(best >= moved, np.arange(12), best.argmax())
        best = np.maximum(best, moved) + scores[bar]
    starts, signature = [grid.n_bars], best.argmax()
    for bar in reversed(range(1, grid.n_bars)):
        if (
            came_from[bar, signature] != signature
            and min(starts[-1] - bar, bar) >= SHORTEST_KEY_BARS
        ):
            starts.append(bar)
        signature = came_from[bar, signature]
    stretch_of_bar = np.searchsorted(starts[::-1], np.arange(grid.n_bars), "right")
    return [stretch_of_bar == stretch for stretch in range(len(starts))]


def _judge(evidence: _Evidence, is_chosen: np.ndarray) -> np.ndarray:
    song, grid, timeline = evidence.song, evidence.grid, evidence.song.timeline
    logits = tempered(evidence.notes[is_chosen])
    if (grid.by_bar(grid.is_onset.sum(axis=1)) * is_chosen).any():
        if evidence.weights:
            hidden = np.maximum(linear(evidence.weights, "key_in", key_inputs(grid, is_chosen)), 0)
            logits += NETWORK_TRUST * linear(evidence.weights, "key_out", hidden).T.ravel()
        if is_chosen[timeline.bar_at(song.melody.start_q[-1])]:
            logits[int(song.melody.pitch[-1]) % 12 :: 12] += LAST_NOTE

    logits += tempered(evidence.chords[is_chosen])
    spans = [span for span in song.chords if span.chord]
    if spans:
        # The last that is given may be in mid-song, if the writer left the rest open.
        is_closing = spans[-1].end_q >= song.melody.start_q.max(initial=0)
        for span, logit in ((spans[0], FIRST_CHORD), (spans[-1], LAST_CHORD * is_closing)):
            if is_chosen[timeline.bar_at(span.start_q)]:
                logits += logit * readings(span.chord)[: len(KEYS)].any(axis=1)
    if song.keys:
        bars = np.flatnonzero(is_chosen)
        hint = song.key_at(float(timeline.bar_starts_q[bars[len(bars) // 2]]))
        strength = DEFAULT_SIGNATURE_HINT if hint == C_MAJOR else SIGNATURE_HINT
        logits[major_tonic(hint) == MAJOR_TONICS] += strength
        logits[KEYS.index(hint)] += MINOR_HINT * hint.is_minor
    return softmax(logits)
