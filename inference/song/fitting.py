"""Typed lyrics into syllables on a melody, which stay in place when a line or a note is edited."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate, groupby

import numpy as np

from ...music.lyrics import Line, Stanza, words_of_line
from ...music.song import Song, Syllable, lyric_lines, text_of
from ...support.errors import NotelakeError
from .placing import Unit, best_spans
from .typed_syllables import HOLD, units_of_words

SAME_ONSET_Q = 0.13

EDITED_SHARE = 0.7  # lyrics with more than this changed are new lyrics

FittedLine = tuple[str, Sequence[Syllable]]  # as it was typed, and as it is sung


def fit_lyrics(song: Song, stanzas: Sequence[Stanza], name: str = "The lyrics") -> Song:
    """Lines that the score already has stay on their notes, and the others are fitted between."""
    words = [words_of_line(line.text) for line in lines_of(stanzas)]
    placed = _already_placed(song, words)

    def units_of(i: int) -> list[Unit]:
        return units_of_words(words[i], i) if (known := placed[i]) is None else _known(known, i)

    return _with_stanzas(song, stanzas, units_of, name)


def is_edit_of(earlier: Sequence[FittedLine], stanzas: Sequence[Stanza]) -> bool:
    """Whether they have as many lines, and enough of them the same."""
    lines = lines_of(stanzas)
    n_changed = sum(text != line.text for (text, _), line in zip(earlier, lines, strict=False))
    return len(earlier) == len(lines) and n_changed <= max(EDITED_SHARE * len(lines), 1)


def refit_lyrics(
    song: Song, stanzas: Sequence[Stanza], earlier: Sequence[FittedLine], name: str
) -> Song:
    """For an edit of `earlier`. Only changed lines move, and not if they keep their syllable count."""
    lines = lines_of(stanzas)
    return _with_stanzas(song, stanzas, lambda i: _reworded(*earlier[i], lines[i].text, i), name)


def lines_of(stanzas: Sequence[Stanza]) -> list[Line]:
    return [line for stanza in stanzas for line in stanza.lines]


def letters_of(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def carry_over(old: Song, new: Song, name: str) -> Song:
    """The old song's words on the new one's notes. Lines whose rhythm is unchanged stay as they are."""
    old_q, new_q = old.melody.start_q, new.melody.start_q
    if len(old_q) == len(new_q) and np.abs(np.diff(old_q - new_q)).max(initial=0) < 2:
        return replace(new, syllables=old.syllables)
    now = np.searchsorted(new_q, old_q - SAME_ONSET_Q).clip(max=len(new_q) - 1)
    is_kept = np.abs(new_q[now] - old_q) < SAME_ONSET_Q
    units, lines = [], lyric_lines(old.syllables)
    for i, line in enumerate(lines):
        first, stop = line[0].first_note, line[-1].first_note + line[-1].n_notes
        now_stop = np.searchsorted(new_q, old.melody.end_q[stop - 1] - SAME_ONSET_Q / 2)
        is_known = bool(is_kept[first:stop].all() and now_stop - now[first] == stop - first)
        own = _known([replace(s, first_note=int(now[s.first_note])) for s in line], i)
        own = own if is_known else [replace(unit, known=None) for unit in own]
        units += [*own[:-1], replace(own[-1], ends="line")]
    numbered = [Line(i, text_of(line)) for i, line in enumerate(lines, 1)]
    return replace(new, syllables=_fitted(new, units, numbered, name))


def syllables_of(words: list[str]) -> list[Syllable]:
    """Of one line, on a note each. One without text is a further note that was typed as a hold."""
    return [Syllable(i, 1, u.text, 0, bool(u.ends)) for i, u in enumerate(units_of_words(words, 0))]


def _with_stanzas(
    song: Song, stanzas: Sequence[Stanza], units_of: Callable[[int], list[Unit]], name: str
) -> Song:
    lines, units = lines_of(stanzas), []
    last_lines = set(np.cumsum([len(stanza.lines) for stanza in stanzas]) - 1)
    for i, line in enumerate(lines):
        try:
            own = units_of(i)
        except NotelakeError as error:
            raise NotelakeError(f"{name}, line {line.number}: {error}") from error
        if not own:
            raise NotelakeError(f"{name}, line {line.number}: nothing in it can be pronounced.")
        units += [*own[:-1], replace(own[-1], ends="stanza" if i in last_lines else "line")]
    return replace(song, syllables=_fitted(song, units, lines, name))


def _known(syllables: Sequence[Syllable], line: int) -> list[Unit]:
    return [
        Unit(s.text, line, "word" * s.ends_word, known=(s.first_note, s.n_notes)) for s in syllables
    ]


def _reworded(before: str, syllables: Sequence[Syllable], text: str, line: int) -> list[Unit]:
    """The words between an unchanged beginning and end take over the notes of those they replace."""
    if text == before:
        return _known(syllables, line)
    old, new = words_of_line(before), words_of_line(text)
    n_head = _n_alike(old, new)
    n_tail = _n_alike(old[n_head:][::-1], new[n_head:][::-1])
    word_edges, edges = _letter_edges(old), _letter_edges(s.text for s in syllables)
    cuts = word_edges[n_head], word_edges[len(old) - n_tail]
    if HOLD.search(before + text) or word_edges[-1] != edges[-1] or not set(cuts) <= set(edges):
        return units_of_words(new, line)
    first, stop = map(edges.index, cuts)
    units, middle = _known(syllables, line), units_of_words(new[n_head : len(new) - n_tail], line)
    if len(middle) != stop - first:
        return units_of_words(new, line)
    units[first:stop] = [
        replace(unit, known=old_unit.known)
        for unit, old_unit in zip(middle, units[first:stop], strict=True)
    ]
    return units


def _n_alike(ours: Sequence[str], theirs: Sequence[str]) -> int:
    """From the beginning."""
    differing = (i for i, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b)
    return next(differing, min(len(ours), len(theirs)))


def _letter_edges(texts: Iterable[str]) -> list[int]:
    return list(accumulate((len(letters_of(text)) for text in texts), initial=0))


def _already_placed(song: Song, lines: list[list[str]]) -> list[list[Syllable] | None]:
    """For each line, the score's syllables for the same letters, if it has them all in a row."""
    old = "".join(letters_of(s.text) for s in song.syllables)
    texts = [letters_of("".join(words)) for words in lines]
    new = "".join(texts)
    # Matching from both ends first keeps a changed chorus from being taken for its repeat.
    n_head = _n_alike(old, new)
    n_tail = _n_alike(old[n_head:][::-1], new[n_head:][::-1])
    middle = SequenceMatcher(
        None, old[n_head : len(old) - n_tail], new[n_head : len(new) - n_tail], False
    )
    blocks = [(a + n_head, b + n_head, n) for a, b, n in middle.get_matching_blocks()]
    blocks += [(0, 0, n_head), (len(old) - n_tail, len(new) - n_tail, n_tail)]

    syllable_at = {edge: i for i, edge in enumerate(_letter_edges(s.text for s in song.syllables))}
    placed, at = [], 0
    for words, text in zip(lines, texts, strict=True):
        starts = [a + at - b for a, b, n in blocks if b <= at and at + len(text) <= b + n]
        first, stop = (syllable_at.get(starts[0] + n) if starts else None for n in (0, len(text)))
        is_whole = first is not None and stop is not None and not any(map(HOLD.search, words))
        placed.append(list(song.syllables[first:stop]) if is_whole else None)
        at += len(text)
    n_placed = sum(len(text) for text, line in zip(texts, placed, strict=True) if line)
    return placed if n_placed > (1 - EDITED_SHARE) * len(new) else [None] * len(lines)


def _fitted(song: Song, units: list[Unit], lines: list[Line], name: str) -> tuple[Syllable, ...]:
    spans = best_spans(song, units)
    for line, group in groupby(zip(units, spans, strict=True), lambda pair: pair[0].line):
        own = list(group)
        if any(first == stop and not unit.is_elidable for unit, (first, stop) in own):
            raise NotelakeError(_too_many(song, name, lines[line], [span for _, span in own]))
    syllables: list[Syllable] = []
    for unit, (first, stop) in zip(units, spans, strict=True):
        if syllables and (first == stop or not unit.text):
            last = syllables.pop()
            first, text = last.first_note, last.text + unit.text
        else:
            text = unit.text
        syllables.append(Syllable(first, stop - first, text, unit.line, bool(unit.ends)))
    return tuple(syllables)


def _too_many(song: Song, name: str, line: Line, spans: list[tuple[int, int]]) -> str:
    first, stop = spans[0][0], spans[-1][1]
    counted = f'{name}, line {line.number} ("{line.text}") has {len(spans)} syllables, but'
    if first == stop:
        return f"{counted} the melody has 0 notes left for it. Repeat the tune, or cut the lyrics."
    a, b = song.timeline.bar_at(song.melody.start_q[[first, stop - 1]]) + 1
    return (
        f"{counted} its phrase ({f'bars {a} to {b}' if a < b else f'bar {a}'} of the score) has "
        f"{stop - first} note{'s' * (stop - first != 1)}. Shorten the line, or split a note."
    )
