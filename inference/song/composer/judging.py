"""Which candidate for a phrase is best: likely, as it was asked to be, and kind to its words."""

import numpy as np

from ....features.melody.attributes import HEIGHT, classes_of, measured
from ....features.melody.lead import CLOSE, SAME_RHYTHM, VARIED, Lead, Notes, accents, beat_weights
from ....features.melody.steps import Prompt
from .sampling import Candidates, Rules

# In nats a note. The likeliest phrases are the dullest, so nothing is gained above the first.
TYPICAL_LOG_CHANCE = -2.4
REFERENCE_WEIGHT, HEIGHT_WEIGHT, ASKED_WEIGHT = 0.03, 0.12, 0.35  # for each class away
STRESS_WEIGHT, ECHO_WEIGHT = 0.7, 1.5
MONOTONY_COST, LEAP_COST, STUMBLE_COST, CLIPPED_COST, SILENCE_COST = 2.0, 0.12, 0.25, 0.5, 2.0
OFF_CHORD_COST, STOCK_COST, FEW_PITCHES_COST = 2.0, 1.5, 0.3
STOCK_MOVES, LARGEST_STEP = 6, 3
ECHO_SHARES = {SAME_RHYTHM: (0.9, 0.2), VARIED: (0.9, 0.6), CLOSE: (1.0, 0.85)}  # rhythm, tune


def best_of(
    found: Candidates, prompt: Prompt, rules: Rules, is_asked: np.ndarray, edges: np.ndarray
) -> int:
    """The candidates' notes are laid end to end, and `row` says whose each is."""
    lead, n_rows = prompt.lead, len(found.n_notes)
    is_note = np.arange(found.pitch.shape[1]) < found.n_notes[:, None]
    row = np.nonzero(is_note)[0]
    syllable, onset, length, pitch, log_chance = (column[is_note] for column in found[:5])
    last, follows = np.cumsum(found.n_notes) - 1, np.diff(row, prepend=-1) == 0
    slot = lead.lines.n_bars[-1] * lead.bar
    length[last] = np.minimum(length[last], slot - rules.room.breath - onset[last])

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(row, values) / found.n_notes

    scores = np.minimum(mean(log_chance), TYPICAL_LOG_CHANCE)
    values = measured(
        row, onset, length, pitch - lead.setting.centre, np.full(n_rows, lead.n_syllables[-1])
    )
    away = np.abs(classes_of(values, edges) - prompt.classes[-1]) * (prompt.classes[-1] > 0)
    scores -= away @ np.where(is_asked, ASKED_WEIGHT, REFERENCE_WEIGHT)
    scores -= HEIGHT_WEIGHT * away[:, HEIGHT]

    stress = lead.syllables.stress[syllable] * (np.diff(syllable, prepend=-1) != 0)
    scores += STRESS_WEIGHT * mean(accents(stress) * (beat_weights(onset, lead.bar).clip(1) - 2))

    leap = np.abs(np.diff(pitch, prepend=0)) * follows
    scores -= MONOTONY_COST * np.maximum(mean((leap == 0) & follows) - 0.3, 0)
    n_pitches = np.bincount(np.unique(row * 128 + pitch) // 128)
    scores -= FEW_PITCHES_COST * np.maximum(np.minimum(found.n_notes / 2, 4) - n_pitches, 0)
    scores -= LEAP_COST * np.bincount(row, np.maximum(leap - 7, 0) / 2)
    scores -= STOCK_COST * _stock_shares(found, lead)
    scores -= LEAP_COST * np.maximum(leap[last] - 4, 0)
    # A note that starts off the eighths sounds like a stumble, unless it is short or leads a beat.
    is_stumble = ((onset % 4 == 1) & (length > 1)) | ((onset % 2 == 1) & (length % 2 == 0))
    scores -= STUMBLE_COST * np.bincount(row, is_stumble)
    scores -= CLIPPED_COST * np.maximum(np.log2(4 / length[last]), 0)
    scores -= SILENCE_COST * np.maximum(0.55 - (onset[last] - found.onset[:, 0] + 8) / slot, 0)

    if rules.chord_tones is not None:
        for share in (0.25, 0.75):  # of the way through each note, which may outlast a chord
            tones = rules.chord_tones[onset + (share * length).astype(int) + rules.room.pickup]
            is_off = tones.any(1) & ~tones[np.arange(len(pitch)), pitch % 12]
            scores -= OFF_CHORD_COST * np.bincount(row, is_off * length) / np.bincount(row, length)

    if shares := ECHO_SHARES.get(lead.lines.echo[-1]):
        source = Notes(
            *(column[lead.line_of_note == lead.lines.source[-1]] for column in lead.notes)
        )
        pairs = ((onset, source.onset), (onset * 128 + pitch, source.onset * 128 + source.pitch))
        for wanted, (own, theirs) in zip(shares, pairs, strict=True):
            share = 2 * np.bincount(row, np.isin(own, theirs)) / (found.n_notes + len(theirs))
            scores -= ECHO_WEIGHT * np.abs(share - wanted)
    return int(scores.argmax())


def _stock_shares(found: Candidates, lead: Lead) -> np.ndarray:
    """Of each candidate's moves, those that end a long run of steps. Too many songs share such runs."""
    before, shares = lead.notes.pitch[lead.line_of_note == len(lead.lines.label) - 2], []
    for pitch, n_notes in zip(found.pitch, found.n_notes, strict=True):
        moves = np.abs(np.diff(np.append(before, pitch[:n_notes])))
        n_own, moves = np.count_nonzero(moves[len(before) :]), moves[moves > 0]
        number = np.arange(1, len(moves) + 1)
        run = number - np.maximum.accumulate(number * (moves > LARGEST_STEP))
        shares.append(np.sum(run[len(run) - n_own :] >= STOCK_MOVES) / max(n_own, 1))
    return np.array(shares)
