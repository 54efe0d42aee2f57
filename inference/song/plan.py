"""The structure plan, and the score laid out by it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from ...music.form import entries, find_sections
from ...music.likeness import with_tunes
from ...music.lyrics import Stanza
from ...music.song import (
    MAX_SONG_S,
    UNSUNG_LABELS,
    ChordSpan,
    Section,
    Song,
    Syllable,
    joined,
    one_voice,
)
from ...music.timeline import EPSILON_Q, Timeline
from ...support.errors import NotelakeError

INTRO_BARS = INTERLUDE_BARS = OUTRO_BARS = 4
MAX_STEP_BARS = 2000


@dataclass(frozen=True)
class Step:
    """A section of the plan. Without `from_bar` it is unsung, and can have any length."""

    label: str
    n_bars: int
    from_bar: int | None = None  # of the score, from 0
    style: str = ""


def plan(song: Song, intro_bars: int | None = None) -> Song:
    """The song with an intro, an outro and its sections."""
    return lay_out(song, make_plan(song, find_sections(song), (), intro_bars))


def make_plan(
    song: Song,
    sections: Sequence[Section],
    stanzas: Sequence[Stanza] = (),
    intro_bars: int | None = None,
    outro_bars: int | None = None,
) -> list[Step]:
    """Silent bars of the score are kept, and the lyrics' tags may name them or ask for more."""
    timeline = song.timeline
    asked: dict[int, Stanza] = {}  # by the number of sung sections that follow
    for i, stanza in enumerate(stanzas):
        if not stanza.lines and stanza.label:
            asked.setdefault(min(sum(bool(s.lines) for s in stanzas[i:]), len(sections)), stanza)
    marked = {mark.first_bar: mark.label for mark in song.sections if mark.label in UNSUNG_LABELS}

    steps, bar = [], 0
    for n_following, section in zip(range(len(sections), -1, -1), [*sections, None], strict=True):
        n_silent = (section.first_bar if section else timeline.n_bars) - bar
        tag = asked.get(n_following, Stanza())
        if section is None:
            label, n_bars = "outro", outro_bars or max(n_silent, OUTRO_BARS)
        elif not steps and bar == 0:
            has_pickup = song.melody.start_q[0] < song.span_q(section)[0] - EPSILON_Q
            wanted = max(n_silent, INTRO_BARS) if intro_bars is None else intro_bars
            label, n_bars = "intro", max(wanted, int(has_pickup))
        else:
            names = (marked[b] for b in range(bar - 1, section.first_bar) if b in marked)
            label = tag.label or next(names, "interlude")
            n_bars = n_silent or INTERLUDE_BARS * bool(tag.label)
        steps += [Step(label, n_bars, None, tag.style)] * bool(n_bars)
        if section:
            steps.append(Step(section.label, section.n_bars, section.first_bar, section.style))
            bar = section.first_bar + section.n_bars
    return steps


def lay_out(score: Song, steps: Sequence[Step]) -> Song:
    """Bars of the score in the plan's order. Pickups and held notes go with their section."""
    sources = _source_bars(score, steps)
    if n_notes_left_out(score, steps) == len(score.melody.pitch):
        raise NotelakeError(
            "The plan holds none of the score's notes. Give a row of plan.csv a from_score_bar."
        )
    timeline = _timeline(score, sources)
    if timeline.end_s > MAX_SONG_S:
        raise NotelakeError(f"The song would be over the limit of {MAX_SONG_S // 60} minutes.")
    old_q, new_q = score.timeline.bar_starts_q, timeline.bar_starts_q
    first_bars = np.cumsum([0, *(step.n_bars for step in steps)]).tolist()
    sections = [
        Section(s.label, bar, s.n_bars, style=s.style)
        for s, bar in zip(steps, first_bars, strict=False)
    ]

    notes, shifts_q = [], []
    for step, bar, (first, stop) in zip(
        steps, first_bars, _owned_notes(score, steps), strict=False
    ):
        notes += range(first, stop)
        shifts_q += [new_q[bar] - old_q[step.from_bar or 0]] * (stop - first)
    start_q, end_q = score.melody.start_q[notes] + shifts_q, score.melody.end_q[notes] + shifts_q
    if len(clashes := np.flatnonzero(np.diff(start_q, prepend=-2 * EPSILON_Q) < EPSILON_Q)):
        raise NotelakeError(
            f"In the plan's order, the pickup of a section has no room in bar "
            f"{timeline.bar_at(start_q[clashes[0]]) + 1}. Put an unsung bar before that section."
        )
    melody = one_voice(start_q, np.minimum(end_q, timeline.end_q), score.melody.pitch[notes])

    keys = [
        (float(q), score.key_at(old_q[near])) for q, (near, _) in zip(new_q, sources, strict=False)
    ]
    song = Song(
        timeline,
        melody,
        tuple(next(run) for _, run in groupby(keys, lambda key: key[1])) if score.keys else (),
        _syllables(score, notes),
        _chords(score, sources, new_q),
        tuple(sections),
        score.title,
        score.origin_q + float(shifts_q[0]),
        score.transposition,
    )
    return with_tunes(song)


def n_notes_left_out(score: Song, steps: Sequence[Step]) -> int:
    kept = {note for span in _owned_notes(score, steps) for note in range(*span)}
    return len(score.melody.pitch) - len(kept)


def _owned_notes(score: Song, steps: Sequence[Step]) -> list[tuple[int, int]]:
    """For each step, its first note and the one after its last."""
    cuts = entries(score)[0]
    spans = [(s.from_bar, s.from_bar + s.n_bars) for s in steps if s.from_bar is not None]
    # A section also takes what trails into, or leads out of, a bar that is in no other.
    is_taken = np.zeros(score.timeline.n_bars + 2, bool)
    for first, stop in spans:
        is_taken[first:stop] = True
    starts, bar_of = {first for first, _ in spans}, score.timeline.bar_at(score.melody.start_q)

    def owned(first: int, stop: int) -> tuple[int, int]:
        before = np.searchsorted(bar_of, first - 1)
        is_after_silence = (
            first > 0 and not is_taken[first - 1] and before == np.searchsorted(bar_of, first - 2)
        )
        first_note = before if is_after_silence else cuts[first]
        is_before_silence = stop not in starts and not (bar_of == stop + 1).any()
        return int(first_note), int(
            np.searchsorted(bar_of, stop + 1) if is_before_silence else cuts[stop]
        )

    return [
        (0, 0) if s.from_bar is None else owned(s.from_bar, s.from_bar + s.n_bars) for s in steps
    ]


def _source_bars(score: Song, steps: Sequence[Step]) -> list[tuple[int, bool]]:
    """For each bar of the song, a bar of the score, and whether it is that bar or only like it.

    An unsung section takes over the score's silent bars at its place, as far as they go.
    """
    n, meters, sources = score.timeline.n_bars, score.timeline.meters, []
    sung_starts = sorted(step.from_bar for step in steps if step.from_bar is not None)
    after = None  # the bar that follows what has been laid out
    for i, step in enumerate(steps):
        if step.from_bar is not None:
            if not 0 <= step.from_bar <= n - step.n_bars:
                raise NotelakeError(
                    f"The plan's {step.label} takes bars {step.from_bar + 1} to "
                    f"{step.from_bar + step.n_bars} of the score, which has {n}. Mend its row in plan.csv."
                )
            sources += [(bar, True) for bar in range(step.from_bar, step.from_bar + step.n_bars)]
            after = step.from_bar + step.n_bars
        elif after is None:
            j = next((j for j in range(i, len(steps)) if steps[j].from_bar is not None), i)
            entry = steps[j].from_bar or 0
            first = entry - sum(s.n_bars for s in steps[i:j])
            usual = _usual_bar(meters, range(entry, min(n, entry + 8)))
            is_own = entry == min(sung_starts, default=0)
            bars = range(first, first + step.n_bars)
            sources += [(bar, True) if bar >= 0 and is_own else (usual, False) for bar in bars]
        else:
            stop = next((start for start in sung_starts if start >= after), n)
            usual = _usual_bar(meters, range(after - 1, max(-1, after - 9), -1))
            bars = range(after, after + step.n_bars)
            sources += [(bar, True) if bar < stop else (usual, False) for bar in bars]
            after = min(after + step.n_bars, stop)
    return sources


def _usual_bar(meters: Sequence[tuple[int, int]], bars: range) -> int:
    """The first of these bars that is in their commonest meter."""
    own = [meters[bar] for bar in bars]
    return bars[own.index(max(own, key=own.count))]


def _timeline(score: Song, sources: list[tuple[int, bool]]) -> Timeline:
    old = score.timeline
    bars = Timeline(tuple(old.meters[bar] for bar, _ in sources))
    starts_q = np.array([start_q for start_q, _ in old.tempos])
    tempos = []
    for (bar, is_own), start_q in zip(sources, bars.bar_starts_q.tolist(), strict=False):
        from_q, to_q = old.bar_starts_q[bar : bar + 2].tolist()
        first, stop = np.searchsorted(starts_q, [from_q + EPSILON_Q, to_q - EPSILON_Q])
        tempos.append((start_q, old.tempos[first - 1][1]))
        tempos += [(q - from_q + start_q, tempo) for q, tempo in old.tempos[first:stop] if is_own]
    return replace(bars, tempos=tuple(next(run) for _, run in groupby(tempos, lambda t: t[1])))


def _syllables(score: Song, notes: list[int]) -> tuple[Syllable, ...]:
    by_note, syllables, line = {s.first_note: s for s in score.syllables}, [], -1
    previous = None
    for i, note in enumerate(notes):
        if syllable := by_note.get(note):
            line += (
                previous is None or syllable.line != previous.line or note <= previous.first_note
            )
            n_notes = sum(a == b for a, b in enumerate(notes[i : i + syllable.n_notes], note))
            syllables.append(replace(syllable, first_note=i, n_notes=n_notes, line=line))
            previous = syllable
    return tuple(syllables)


def _chords(
    score: Song, sources: list[tuple[int, bool]], new_q: np.ndarray
) -> tuple[ChordSpan, ...]:
    ends_q, spans = [span.end_q for span in score.chords], []
    for (bar, is_own), (start_q, _) in zip(sources, pairwise(new_q.tolist()), strict=True):
        from_q, to_q = score.timeline.bar_starts_q[bar : bar + 2].tolist()
        for span in score.chords[np.searchsorted(ends_q, from_q + EPSILON_Q) :] if is_own else ():
            if span.start_q > to_q - EPSILON_Q:
                break
            first_q, last_q = max(span.start_q, from_q), min(span.end_q, to_q)
            spans.append(
                ChordSpan(first_q - from_q + start_q, last_q - from_q + start_q, span.chord)
            )
    return joined(spans)
