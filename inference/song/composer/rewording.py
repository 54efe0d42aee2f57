"""Changed words on a melody that was composed for others, line for line. Other lines stay as they are."""

import re
from dataclasses import replace

import numpy as np

from ....features.melody.lead import STEPS_PER_QUARTER, Notes
from ....music.song import Melody, Song, Syllable, lyric_lines, text_of
from ....support.errors import NotelakeError
from .adapting import adapted
from .compose import syllables_on
from .form import room_at
from .words import Words


def reworded(score: Song, lines: list[Words]) -> tuple[Song, int]:
    """Also gives the number of lines that differ. An error gives the reason alone."""
    timeline, melody = score.timeline, score.melody
    room = room_at(timeline.quarters_per_minute, timeline.meters[0][0] * STEPS_PER_QUARTER)
    starts, ends = (q * STEPS_PER_QUARTER for q in melody[:2])
    sung: list[Notes] = []
    syllables: list[Syllable] = []
    n_changed = 0
    for number, (old, words) in enumerate(zip(lyric_lines(score.syllables), lines, strict=True)):
        own = slice(old[0].first_note, old[-1].first_note + old[-1].n_notes)
        of_notes = np.repeat(np.arange(len(old)), [syllable.n_notes for syllable in old])
        tune = Notes(of_notes, starts[own], ends[own] - starts[own], melody.pitch[own])
        first_note = sum(len(notes.pitch) for notes in sung)
        if re.sub(r"\W", "", text_of(old).casefold()) == "".join(words.letters):
            moved = first_note - own.start
            syllables += [replace(s, first_note=s.first_note + moved) for s in old]
        else:
            free = ends[own.start - 1] + room.breath if number else room.bar - room.pickup
            grid = np.arange(0, max(tune.onset[-1], ends[own.stop - 1] - 1.9), room.shortest)
            grid = grid[grid >= max(free, tune.onset[0] - room.pickup)]
            grid = grid[np.abs(grid[:, None] - tune.onset).min(1) > room.shortest - 0.01]
            if len(words) > len(grid) + len(tune.onset):
                raise NotelakeError(f'"{text_of(words.syllables)}" is too long for its phrase')
            tune = adapted(tune, words.prosody, grid, room.bar)
            syllables += syllables_on(words, tune.syllable, number, first_note)
            n_changed += 1
        sung.append(tune)
    _, onset, length, pitch = map(np.concatenate, zip(*sung, strict=True))
    melody = Melody(onset / STEPS_PER_QUARTER, (onset + length) / STEPS_PER_QUARTER, pitch)
    return replace(score, melody=melody, syllables=tuple(syllables)), n_changed
