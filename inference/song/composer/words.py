"""Lyrics as the composer needs them: labelled sections, of lines, of syllables."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....features.melody.lead import ENDS_CLAUSE, IN_WORD
from ....features.melody.prosody import ENDS, prosody_of
from ....music.lyrics import Line, Stanza, words_of_line
from ....music.song import HAN, Syllable
from ....support.errors import NotelakeError
from ..fitting import syllables_of

STANZA_LINES, LONGEST_PLAIN_STANZA = 4, 8
MAX_LINES = 400
LONG_PHRASE, LONGEST_PHRASE = 16, 19  # syllables in one breath: on average, and at all
PAUSE = re.compile(rf"(?<=[{HAN}]) (?=[{HAN}])")  # Chinese lyrics mark a pause with a space


@dataclass(frozen=True, eq=False)
class Words:
    """A line or a part of one. A syllable without text is a further note that was asked for."""

    syllables: tuple[Syllable, ...]
    prosody: np.ndarray

    def __len__(self) -> int:
        return len(self.syllables)

    @property
    def letters(self) -> tuple[str, ...]:
        return tuple(re.sub(r"\W", "", syllable.text.casefold()) for syllable in self.syllables)


@dataclass(frozen=True)
class Part:
    label: str
    style: str
    lines: list[Words]


def parts_of(stanzas: Sequence[Stanza], name: str) -> list[Part]:
    sung = [stanza for stanza in stanzas if stanza.lines]
    if sum(len(stanza.lines) for stanza in sung) > MAX_LINES:
        raise NotelakeError(f"{name} is over the limit of {MAX_LINES} lines for composing.")
    is_tagged = any(stanza.label for stanza in stanzas)
    sung = sung if is_tagged else _labelled([each for s in sung for each in _cut(s)])
    read: dict[str, Words] = {}
    for line in (line for stanza in sung for line in stanza.lines):
        if line.text not in read:
            read[line.text] = _words(line, name)
    return [Part(s.label or "verse", s.style, [read[line.text] for line in s.lines]) for s in sung]


def phrases_of(line: Words, n_phrases: int) -> list[Words]:
    """Cut as evenly as the ends of clauses and words allow. It has that many syllables at least."""
    if n_phrases == 1:
        return [line]
    cuts = np.arange(1, len(line) - n_phrases + 2)
    ends = line.prosody[cuts - 1, ENDS]
    is_held = np.array([not line.syllables[i].text for i in cuts])
    costs = np.abs(cuts * n_phrases / len(line) - 1) - 0.45 * (ends == ENDS_CLAUSE)
    costs += 9 * (np.maximum(cuts, (len(line) - cuts) / (n_phrases - 1)) > LONGEST_PHRASE)
    cut = int(cuts[np.argmin(costs + 2 * ((ends == IN_WORD) | is_held))])
    first, rest = (
        Words(line.syllables[at], line.prosody[at]) for at in (slice(cut), slice(cut, None))
    )
    return [first, *phrases_of(rest, n_phrases - 1)]


def _words(line: Line, name: str) -> Words:
    try:
        syllables = syllables_of(words_of_line(line.text))
    except NotelakeError as error:
        raise NotelakeError(f"{name}, line {line.number}: {error}") from error
    if not syllables:
        raise NotelakeError(f"{name}, line {line.number}: nothing in it can be pronounced.")
    is_spoken = np.array([bool(syllable.text) for syllable in syllables])
    spoken = [
        replace(s, ends_word=s.ends_word or _ends_held(syllables[i + 1 :]))
        for i, s in enumerate(syllables)
        if s.text
    ]
    prosody = np.zeros((len(syllables), 3), int)
    prosody[is_spoken] = prosody_of(spoken)
    prosody[np.flatnonzero(~is_spoken) - 1, ENDS] = IN_WORD
    n_letters = np.cumsum([sum(map(str.isalnum, syllable.text)) for syllable in syllables])
    pauses = [sum(map(str.isalnum, line.text[: at.start()])) for at in PAUSE.finditer(line.text)]
    prosody[np.isin(n_letters, pauses), ENDS] = ENDS_CLAUSE
    return Words(tuple(syllables), prosody)


def _ends_held(following: list[Syllable]) -> bool:
    """Whether the word ends with the further notes that these syllables begin with."""
    n_held = next((i for i, syllable in enumerate(following) if syllable.text), len(following))
    return n_held > 0 and following[n_held - 1].ends_word


def _cut(stanza: Stanza) -> list[Stanza]:
    n = len(stanza.lines)
    starts = range(0, n - 2, STANZA_LINES) if n > LONGEST_PLAIN_STANZA else [0]
    return [Stanza(lines=stanza.lines[a:b]) for a, b in zip(starts, [*starts[1:], n], strict=True)]


def _labelled(stanzas: list[Stanza]) -> list[Stanza]:
    """The chorus is what comes again. Where nothing does, verse and chorus take turns."""
    texts = [{re.sub(r"\W", "", line.text.casefold()) for line in s.lines} for s in stanzas]
    counts = Counter(text for own in texts for text in own)
    is_chorus = [2 * sum(counts[text] > 1 for text in own) > len(own) for own in texts]
    is_chorus = is_chorus if any(is_chorus) else [i % 2 == 1 for i in range(len(stanzas))]
    return [
        replace(stanza, label="chorus" if is_own else "verse")
        for stanza, is_own in zip(stanzas, is_chorus, strict=True)
    ]
