"""Which lines share a tune, and how many bars each takes."""

import math
from dataclasses import dataclass, field
from statistics import median_high

from ....features.melody.lead import STEPS_PER_QUARTER
from ....music.song import UNSUNG_LABELS
from .words import LONG_PHRASE, Part, Words, phrases_of

SHORTEST_SIXTEENTH_S, SHORTEST_NOTE_S, BREATH_S = 0.135, 0.11, 0.25
SLOT_COSTS = {1: 0.3, 2: 0.0, 3: 1.5, 4: 0.0, 6: 1.5, 8: 0.0}  # by bars
PACE_COST, HASTE_COST, CHANGE_COST, OFF_BEAT_COST = 1.5, 2.0, 0.4, 1.0
SQUARE_COSTS = (0.0, 2.0, 0.7, 2.0)  # by the section's bars beyond a multiple of four
MISFIT_COST = 8.0  # for not filling the writer's chords
MAX_FULLNESS = 0.9  # of the places at which a note may start


@dataclass(eq=False)
class Phrase:
    """A stretch of tune in one breath, which is composed once."""

    label: str
    sung_to: list[Words] = field(default_factory=list)  # wherever in the song it comes
    n_bars: int = 0
    is_closing: bool = False  # it ends a section
    is_final: bool = False  # it ends the song

    @property
    def words(self) -> Words:
        """Those that it is composed for: of a middling length, so that the others change it least."""
        distinct = list({words.letters: words for words in self.sung_to}.values())
        length = median_high(map(len, distinct))
        return next(words for words in distinct if len(words) == length)


@dataclass(frozen=True)
class Form:
    tunes: dict[str, list[Phrase]]  # by label, in the order of the section that sets it
    sections: list[list[tuple[int, Phrase, Words]]]  # for each part: line of the lyrics, and so on


@dataclass(frozen=True)
class Room:
    """What the tempo leaves a singer, in sixteenths."""

    bar: int
    shortest: int  # note, and the grid that notes start on
    breath: int
    pickup: int = 4  # the longest

    def latest(self, n_bars: int) -> int:
        """The last onset of a phrase after which any other can follow, with a breath between."""
        latest = n_bars * self.bar - self.pickup - self.breath - max(self.shortest, 2)
        return latest - latest % self.shortest

    def n_places(self, n_bars: int) -> int:
        return (self.latest(n_bars) + self.pickup) // self.shortest + 1


def room_at(tempo: float, bar: int, is_swung: bool = False) -> Room:
    step_s = 60 / tempo / STEPS_PER_QUARTER
    eighth_s = step_s * 2 * (2 / 3 if is_swung else 1)
    has_sixteenths = step_s >= SHORTEST_SIXTEENTH_S and not is_swung
    shortest = 1 if has_sixteenths else 2 if eighth_s >= SHORTEST_NOTE_S else 4
    breath = max(2, math.ceil(BREATH_S / step_s - 1e-6))
    return Room(bar, shortest, breath + is_swung)  # swing may shorten a rest


def form_of(parts: list[Part]) -> Form:
    """Sections of one label share a tune, which the one with the most different lines sets."""
    models: dict[str, Part] = {}
    for part in parts:
        if part.label not in models or _n_different(part) > _n_different(models[part.label]):
            models[part.label] = part
    # For now a Phrase stands for a whole line.
    by_words: dict[tuple[str, ...], Phrase] = {}
    tunes = {
        label: _tune(models[label], by_words)
        for label in sorted(models, key=UNSUNG_LABELS.__contains__)
    }
    shared = [_shared(part, models[part.label], tunes[part.label]) for part in parts]
    for part, own in zip(parts, shared, strict=True):
        for words, line in zip(part.lines, own, strict=True):
            line.sung_to.append(words)

    lines = dict.fromkeys(line for tune in tunes.values() for line in tune)
    n_phrases = {line: math.ceil(max(map(len, line.sung_to)) / LONG_PHRASE) for line in lines}
    cut = {line: [Phrase(line.label) for _ in range(n)] for line, n in n_phrases.items()}
    sections, number = [], 0
    for part, own in zip(parts, shared, strict=True):
        sections.append([])
        for words, line in zip(part.lines, own, strict=True):
            # A much shorter line sings only the last of the phrases.
            phrases = cut[line][-math.ceil(len(words) / 4) :]
            for phrase, some in zip(phrases, phrases_of(words, len(phrases)), strict=True):
                phrase.sung_to.append(some)
                sections[-1].append((number, phrase, some))
            number += 1
        sections[-1][-1][1].is_closing = True
    sections[-1][-1][1].is_final = True
    return Form(
        {label: [p for line in tune for p in cut[line]] for label, tune in tunes.items()}, sections
    )


def give_bars(
    tune: list[Phrase], room: Room, per_bar: float, n_chord_bars: int | None = None
) -> None:
    """Slots that come near `per_bar` syllables a bar, and add up to a square section."""
    # By (bars so far modulo the period, the last slot's bars): the least cost, and its slots.
    best: dict[tuple[int, int], tuple[float, dict[Phrase, int]]] = {(0, 0): (0.0, {})}
    period = math.lcm(4, n_chord_bars or 1)
    for phrase in tune:
        most, options = max(map(len, phrase.sung_to)), {}
        roomy = [n for n in SLOT_COSTS if most <= MAX_FULLNESS * room.n_places(n)]
        roomy = roomy or [max(SLOT_COSTS)]
        for (at, before), (cost, chosen) in best.items():
            settled = phrase.n_bars or chosen.get(phrase)
            for n_bars in [settled] if settled else roomy:
                pace = math.log2((most + len(phrase.words) + 1) / 2 / n_bars / per_bar)
                own = cost + SLOT_COSTS[n_bars] + (PACE_COST + HASTE_COST * (pace > 0)) * pace**2
                is_change, is_off_beat = before not in (0, n_bars), at % 2 > n_bars % 2
                own += CHANGE_COST * is_change + OFF_BEAT_COST * is_off_beat
                state = ((at + n_bars) % period, n_bars)
                if state not in options or own < options[state][0]:
                    options[state] = (own, chosen | {phrase: n_bars})
        best = options

    def total(state: tuple[int, int]) -> float:
        at = state[0]
        shape = MISFIT_COST * bool(at % n_chord_bars) if n_chord_bars else SQUARE_COSTS[at]
        return best[state][0] + shape

    for phrase, n_bars in best[min(best, key=total)][1].items():
        phrase.n_bars = n_bars


def _n_different(part: Part) -> int:
    return len({words.letters for words in part.lines})


def _tune(model: Part, by_words: dict[tuple[str, ...], Phrase]) -> list[Phrase]:
    """Words that come again have their tune again, unless at once. An outro may quote any section."""
    known = dict(by_words) if model.label in UNSUNG_LABELS else {}
    tune: list[Phrase] = []
    for words in model.lines:
        line = known.get(words.letters)
        tune.append(line if line and line not in tune[-1:] else Phrase(model.label))
        known.setdefault(words.letters, tune[-1])
        by_words.setdefault(words.letters, tune[-1])
    return tune


def _shared(part: Part, model: Part, tune: list[Phrase]) -> list[Phrase]:
    """Line by line. A section of another length goes by its words, and ends as the tune does."""
    if len(part.lines) == len(tune):
        return tune
    texts, lines, at = [words.letters for words in model.lines], [], 0
    for i, words in enumerate(part.lines, 1):
        at %= len(tune)
        if words.letters != texts[at] and words.letters in texts:
            at = texts.index(words.letters)
        elif words.letters != texts[at] and i == len(part.lines):
            at = len(tune) - 1
        lines.append(tune[at])
        at += 1
    return lines
