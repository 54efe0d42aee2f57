"""Syllables onto notes: lines end where the tune breathes, and spare notes become melismas."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import groupby

import numpy as np

from ...music import kana
from ...music.lyrics import Line, Stanza, words_of_line
from ...music.phrasing import breaths
from ...music.song import Melody, Song, Syllable, lyric_lines, text_of
from ...support.errors import NotelakeError
from .singer import japanese
from .singer.pronunciation import syllabify

HOLD = re.compile(r"[_~]")  # typed after a syllable, once for each further note that it takes
# "every", "heaven" and "flower" are often sung a syllable short.
ELIDED_SOUNDS = re.compile(r"[^ˈˌ]?[əɚᵻɪ][lnɹmŋ]?[zdts]{0,2}")
SAME_ONSET_Q = 0.13

# What a breath after a syllable is worth, by what ends with it.
BREATH = {"stanza": 2.4, "line": 2.0, "clause": 1.0, "word": 0.1, "": -0.6}
MELISMA_COST, MELISMA_BREATH, MELISMA_REST, MELISMA_REPEAT = 0.6, 0.25, 1.0, 2.0
MELISMA_LEAP, MELISMA_LENGTH, LINE_END_MELISMA = 0.14, 0.25, 0.5
STRESS = 0.4
WORDLESS_COST, WORDLESS_NOTE_COST = 7.0, 0.35
ELISION_COST, CROWDING_COST = 2.5, 7.5
KNOWN_PLACE = 50.0


@dataclass(frozen=True)
class _Unit:
    text: str
    line: int
    ends: str  # a key of BREATH
    is_stressed: bool | None = None  # None where stress does not matter
    is_elidable: bool = False
    known: tuple[int, int] | None = None  # its first note and their number, if the score says


def fit_lyrics(song: Song, stanzas: Sequence[Stanza], name: str = "The lyrics") -> Song:
    """Lines that the score already has stay on their notes, and the others are fitted between."""
    lines = [line for stanza in stanzas for line in stanza.lines]
    last_lines = set(np.cumsum([len(stanza.lines) for stanza in stanzas]) - 1)
    words = [words_of_line(line.text) for line in lines]
    units = []
    for i, known in enumerate(_already_placed(song, words)):
        try:
            own = _units(words[i], i) if known is None else [_unit_of(s, i, True) for s in known]
        except NotelakeError as error:
            raise NotelakeError(f"{name}, line {lines[i].number}: {error}") from error
        if not own:
            raise NotelakeError(f"{name}, line {lines[i].number}: nothing in it can be pronounced.")
        units += [*own[:-1], replace(own[-1], ends="stanza" if i in last_lines else "line")]
    return replace(song, syllables=_fitted(song, units, lines, name))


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
        own = [_unit_of(replace(s, first_note=int(now[s.first_note])), i, is_known) for s in line]
        units += [*own[:-1], replace(own[-1], ends="line")]
    numbered = [Line(i, text_of(line)) for i, line in enumerate(lines, 1)]
    return replace(new, syllables=_fitted(new, units, numbered, name))


def syllables_of(words: list[str]) -> list[Syllable]:
    """Of one line, on a note each. One without text is a further note that was typed as a hold."""
    return [Syllable(i, 1, u.text, 0, bool(u.ends)) for i, u in enumerate(_units(words, 0))]


def _unit_of(syllable: Syllable, line: int, is_known: bool) -> _Unit:
    known = (syllable.first_note, syllable.n_notes) if is_known else None
    return _Unit(syllable.text, line, "word" * syllable.ends_word, known=known)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _already_placed(song: Song, lines: list[list[str]]) -> list[list[Syllable] | None]:
    """For each line, the score's syllables for the same letters, if it has them all in a row."""
    old = "".join(_letters(s.text) for s in song.syllables)
    texts = [_letters("".join(words)) for words in lines]
    new = "".join(texts)
    # Matching from both ends first keeps a changed chorus from being taken for its repeat.
    n_head = next(
        (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b),
        min(len(old), len(new)),
    )
    tails = zip(old[n_head:][::-1], new[n_head:][::-1], strict=False)
    n_tail = next((i for i, (a, b) in enumerate(tails) if a != b), min(len(old), len(new)) - n_head)
    middle = SequenceMatcher(
        None, old[n_head : len(old) - n_tail], new[n_head : len(new) - n_tail], False
    )
    blocks = [(a + n_head, b + n_head, n) for a, b, n in middle.get_matching_blocks()]
    blocks += [(0, 0, n_head), (len(old) - n_tail, len(new) - n_tail, n_tail)]

    edges = np.cumsum([0, *(len(_letters(s.text)) for s in song.syllables)]).tolist()
    syllable_at = {edge: i for i, edge in enumerate(edges)}
    placed, at = [], 0
    for words, text in zip(lines, texts, strict=True):
        starts = [a + at - b for a, b, n in blocks if b <= at and at + len(text) <= b + n]
        first, stop = (syllable_at.get(starts[0] + n) if starts else None for n in (0, len(text)))
        is_whole = first is not None and stop is not None and not any(map(HOLD.search, words))
        placed.append(list(song.syllables[first:stop]) if is_whole else None)
        at += len(text)
    is_same_song = sum(len(t) for t, line in zip(texts, placed, strict=True) if line) > 0.3 * len(
        new
    )
    return placed if is_same_song else [None] * len(lines)


def _units(words: list[str], line: int) -> list[_Unit]:
    """Hyphens divide a word as the writer wants it sung, unless they join whole words."""
    words = [word for word in words if any(map(str.isalnum, word)) or HOLD.search(word)]
    bare = [re.sub(r"[-_~]", "", word) for word in words]
    units: list[_Unit] = []
    for word, spoken in zip(words, syllabify(bare), strict=True):
        if is_kana := japanese.is_kana(word):
            word = "-".join(kana.syllables(word)) if HOLD.search(word) and "-" not in word else word
        parts = re.findall(r"[^-_~]*\w(?<!_)[^-_~\w]*(?:[_~]*[^-_~\w]+)*|[_~]", word)
        n_typed = sum(not HOLD.fullmatch(part) for part in parts)
        own = []
        if n_typed > 1 and n_typed >= len(spoken) - 1 and all(map(_is_one_syllable, parts)):
            stresses = iter(
                [s.is_stressed for s in spoken] * (n_typed == len(spoken) and not is_kana)
            )
            for part in parts:
                is_held = bool(HOLD.fullmatch(part))
                own.append(
                    _Unit(
                        "" if is_held else HOLD.sub("", part),
                        line,
                        "",
                        None if is_held else next(stresses, None),
                    )
                )
        else:
            for i, s in enumerate(spoken):
                is_english = not (s.sound[-1].isdigit() or is_kana)
                elided = japanese.ELIDED_SOUNDS if is_kana else ELIDED_SOUNDS
                is_elidable = i > 0 and bool(elided.fullmatch(s.sound))
                own.append(
                    _Unit(s.text, line, "", s.is_stressed if is_english else None, is_elidable)
                )
            own += [_Unit("", line, "")] * len(HOLD.findall(word)) * bool(units or own)
        if own:
            ends = "clause" if re.search(r"[,.;:!?。、—]\W*$", word) else "word"
            units += [*own[:-1], replace(own[-1], ends=ends)]
    return units


def _is_one_syllable(part: str) -> bool:
    return (
        len(
            re.findall(
                r"[aeiouy]+", re.sub(r"(?<=[aeiouy])([^aeiouy]+)e[sd]?\b", r"\1", part.lower())
            )
        )
        <= 1
    )


def _fitted(song: Song, units: list[_Unit], lines: list[Line], name: str) -> tuple[Syllable, ...]:
    spans = _best_spans(song, units)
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
        f"{counted} its phrase ({f'bars {a} to {b}' if a < b else f'bar {a}'}) has "
        f"{stop - first} note{'s' * (stop - first != 1)}. Shorten the line, or split a note."
    )


def _best_spans(song: Song, units: list[_Unit]) -> list[tuple[int, int]]:
    """Each unit's first note and the one after its last. Where notes are too few, some get none.

    `cost[j]` is the least for the units so far to use up the first j notes.
    """
    n = len(song.melody.pitch)
    breath = np.append(0, np.minimum(breaths(song.melody, song.timeline), 3.5))  # before note j
    held = np.append(0, np.cumsum(_melisma_costs(song, breath)))
    stress, notes = _metrical_weights(song), np.arange(n + 1)
    # With as many notes as syllables, the writer surely means one each.
    is_one_each = len(units) == n and not any(unit.known for unit in units)
    crowding = np.full(n + 1, CROWDING_COST + 1e3 * is_one_each)
    crowding[-1] -= 0.5  # lyrics that run on past the tune are named from their first spare line

    wordless = WORDLESS_NOTE_COST * notes
    cost = np.where(notes > 0, 1.1 * wordless + WORDLESS_COST - BREATH["line"] * breath / 2, 0)
    choices = []
    for unit in units:
        is_line_end = unit.ends in ("line", "stanza")
        opening = cost[:-1] - held[1:] + (is_line_end * LINE_END_MELISMA) * notes[1:]
        if unit.is_stressed is not None:
            opening -= STRESS * (1 if unit.is_stressed else -1) * stress
        closing = held[1:] - (is_line_end * LINE_END_MELISMA) * notes[1:]
        if unit.known:
            opening[unit.known[0]] -= KNOWN_PLACE
            closing[sum(unit.known) - 1] -= KNOWN_PLACE
        least, first = _running_least(opening)
        sung = np.append(np.inf, least + closing - BREATH[unit.ends] * np.append(breath[1:-1], 0))
        shared = cost + (crowding - CROWDING_COST + ELISION_COST if unit.is_elidable else crowding)
        firsts = np.where(shared < sung, notes, np.append(0, first))
        cost, stops = np.minimum(shared, sung), notes
        if is_line_end or unit.known:  # notes may then go by without words
            least, stop = _running_least(cost - wordless)
            skipped = least + wordless + WORDLESS_COST - BREATH["line"] * np.minimum(breath - 2, 0)
            cost, stops = np.minimum(skipped, cost), np.where(skipped < cost, stop, notes)
        choices.append((firsts.astype(np.int32), stops.astype(np.int32)))

    spans, used = [], n
    for firsts, stops in reversed(choices):
        spans.append((int(firsts[stops[used]]), int(stops[used])))
        used = spans[-1][0]
    return spans[::-1]


def _running_least(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least so far, and where it was."""
    least = np.minimum.accumulate(values)
    return least, np.maximum.accumulate(np.where(values <= least, np.arange(len(values)), 0))


def _melisma_costs(song: Song, breath: np.ndarray) -> np.ndarray:
    """For each note, the cost of reaching it on the syllable of the note before."""
    melody: Melody = song.melody
    step = np.abs(np.diff(melody.pitch, prepend=melody.pitch[0]))
    rest_q = melody.start_q - np.append(0, melody.end_q[:-1])
    before = breath[:-1]
    return (
        MELISMA_COST
        + MELISMA_BREATH * np.maximum(before, 0)
        + MELISMA_LENGTH * np.minimum(before, 0)
        + MELISMA_REST * np.minimum(rest_q * 2, 1)
        + MELISMA_REPEAT * (step == 0)
        + MELISMA_LEAP * np.minimum(step, 12)
    )


def _metrical_weights(song: Song) -> np.ndarray:
    """From -1 to 1: how much each note stands out from its neighbours, by its beat and its length."""
    timeline, start_q = song.timeline, song.melody.start_q
    beat = np.interp(start_q, timeline.beats_q, np.arange(len(timeline.beats_q)))
    bar = np.interp(start_q, timeline.bar_starts_q, np.arange(timeline.n_bars + 1))
    level = sum(
        (np.abs(x - np.rint(x)) < 0.04).astype(float) for x in (2 * beat, beat, 2 * bar, bar)
    )
    weight = level + np.log2(np.diff(start_q, append=song.melody.end_q[-1]).clip(0.25, 2)) / 2
    around = np.pad(weight, 1, "edge")
    return np.clip(weight - (around[:-2] + around[2:]) / 2, -1.5, 1.5) / 1.5
