"""The phrases of a song, composed one after another, each hearing those before it."""

from dataclasses import dataclass, field, replace

import numpy as np

from ....features.melody.lead import Lead, Lines, Notes, Syllables
from ....features.melody.network import Stepper
from ....features.melody.steps import N_HINTS, Past, Prompt, past_of
from .form import Phrase
from .judging import best_of
from .loading import Composer
from .sampling import MOST_NOTES, Rules, sample_phrase
from .steering import echo_of, model_label, suited, told
from .wishes import Frame

N_CANDIDATES = 24
HELD_AT_LEAST = 4  # steps of a phrase's last note that the next phrase leaves it, where it can
# Pitch classes that a phrase may end on, in C major and in A minor.
TONIC, SETTLED, OPEN = ((0,), (9,)), ((0, 4, 7), (9, 0, 4)), ((2, 7), (4, 11, 2))
ANY_ENDING = ((0, 2, 4, 7, 9), (9, 11, 0, 2, 4, 7))
ENDINGS = {"chorus": TONIC, "post-chorus": TONIC, "pre-chorus": OPEN, "bridge": OPEN}


@dataclass(frozen=True)
class Order:
    """What is wanted of one label's tune."""

    tune: list[Phrase]
    classes: np.ndarray  # [phrase, attribute], from the reference
    asked: np.ndarray  # [attribute], by the writer


@dataclass
class Writer:
    composer: Composer
    frame: Frame
    random: np.random.Generator
    chord_tones: dict[Phrase, np.ndarray]
    notes: dict[Phrase, Notes] = field(default_factory=dict)  # their syllables count from 0

    def __post_init__(self) -> None:
        self.stepper = Stepper(self.composer.weights, self.composer.size, N_CANDIDATES, MOST_NOTES)
        self.before: Phrase | None = None
        self.places: dict[Phrase, tuple[Order, int, Phrase | None]] = {}  # for `rewrite`

    def write(self, order: Order) -> None:
        for at, phrase in enumerate(order.tune):
            if phrase not in self.notes:
                self.places[phrase] = order, at, self.before
                self.notes[phrase] = self._composed(order, at)
                self.before = phrase

    def rewrite(self, phrase: Phrase) -> None:
        """It hears the phrase before it and the one that it echoes, but not the whole past again."""
        order, at, self.before = self.places[phrase]
        self.stepper.forget()
        self.notes[phrase] = self._composed(order, at)

    def _composed(self, order: Order, at: int) -> Notes:
        phrase, edges = order.tune[at], self.composer.edges
        source, echo = echo_of(order.tune, at, self.random)
        classes = suited(order.classes[at], phrase, self.frame.room, edges)
        classes = told(classes, order.asked, echo)
        prompt = self._prompt(order, at, source, echo, classes)
        rules = self._rules(phrase, order.tune[at - 1] if at else None)
        found = sample_phrase(
            self.stepper, prompt, self._past(prompt, len(phrase.words)), rules, self.random
        )
        best = best_of(found, prompt, rules, order.asked > 0, edges)
        self.stepper.keep(best, found.n_notes[best])
        syllable, *rest = (column[best, : found.n_notes[best]] for column in found[:4])
        return Notes(syllable - syllable[0], *rest)

    def _prompt(
        self, order: Order, at: int, source: Phrase | None, echo: int, classes: np.ndarray
    ) -> Prompt:
        """Of three lines at most: the one echoed, the one before, and this one, which has no notes."""
        phrase, earlier = order.tune[at], [each for each in (source, self.before) if each]
        phrases, n = [*earlier, phrase], len(earlier) + 1
        counts = [len(each.words) for each in phrases]
        line = np.repeat(np.arange(n), counts)
        prosody = np.vstack([each.words.prosody for each in phrases])
        notes = [np.zeros((4, 0), int)]
        for each, first in zip(earlier, np.cumsum([0, *counts]), strict=False):
            own = self.notes[each]
            notes.append(np.array(own._replace(syllable=own.syllable + first)))
        lines = Lines(
            n_bars=np.array([each.n_bars for each in phrases]),
            section=np.zeros(n, int),
            label=np.full(n, model_label(phrase.label)),
            is_timed=np.ones(n, int),
            source=np.full(n, 0 if source else -1),
            echo=np.full(n, echo),
            place=np.full(n, at),
            n_left=np.full(n, len(order.tune) - at),
        )
        lead = Lead(
            self.frame.setting, lines, Syllables(line, *prosody.T), Notes(*np.hstack(notes))
        )
        return Prompt(lead, np.tile(classes, (n, 1)), np.ones((n, N_HINTS), bool))

    def _past(self, prompt: Prompt, n_syllables: int) -> Past:
        """That of a first note of this line, whichever it will be."""
        lead = prompt.lead
        first = (len(lead.syllables.line) - n_syllables, 0, 1, lead.setting.centre)
        notes = Notes(
            *(np.append(column, value) for column, value in zip(lead.notes, first, strict=True))
        )
        return Past(
            *(column[-1:].repeat(N_CANDIDATES) for column in past_of(replace(lead, notes=notes)))
        )

    def _rules(self, phrase: Phrase, before: Phrase | None) -> Rules:
        frame, room, earliest = self.frame, self.frame.room, -self.frame.room.pickup
        latest = room.latest(phrase.n_bars)
        if phrase.is_closing and room.shortest * len(phrase.words) <= latest:
            latest -= HELD_AT_LEAST  # or the next section's pickup would cut its last note short
        if before:
            last_onset = self.notes[before].onset[-1] - before.n_bars * room.bar
            free = last_onset + HELD_AT_LEAST + room.breath
            needed = latest - room.shortest * (len(phrase.words) - 1)
            earliest = max(earliest, min(free, needed - needed % room.shortest))
        ending = TONIC if phrase.is_final else ENDINGS.get(phrase.label, SETTLED)
        endings = (ending if phrase.is_closing else ANY_ENDING)[frame.setting.is_minor]
        return Rules(
            room,
            earliest,
            latest,
            frame.lowest,
            frame.highest,
            np.array([not syllable.text for syllable in phrase.words.syllables]),
            np.isin(np.arange(12), endings),
            self.chord_tones.get(phrase),
        )
