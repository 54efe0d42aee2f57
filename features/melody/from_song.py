"""A song as it was written or played into a lead."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from ...music.form import entries, find_sections
from ...music.phrasing import breaths, with_lines
from ...music.song import HAN, Song, Syllable, lyric_lines, text_of
from ...support.errors import NotelakeError
from ..harmony.grid import major_tonic
from .emotion import emotion_of
from .lead import (
    BAR_STEPS,
    COMMON,
    FREE,
    HIGHEST,
    LANGUAGES,
    LOWEST,
    LOWEST_CENTRE,
    MAX_BARS,
    MAX_STEPS,
    MAX_SYLLABLES,
    SECTIONS,
    WALTZ,
    Lead,
    Lines,
    Notes,
    Setting,
    Syllables,
    only_lines,
)

# Our meter for each written one, and the steps in its quarter. A bar of 6/8 is two of a quick waltz.
READINGS = {(4, 4): (COMMON, 4), (2, 2): (COMMON, 4), (8, 4): (COMMON, 4), (2, 4): (COMMON, 8)}
READINGS |= {(3, 4): (WALTZ, 4), (6, 4): (WALTZ, 4)} | {(n, 8): (WALTZ, 8) for n in (3, 6, 9, 12)}
FEWEST_LINES = 2
FAINTEST_BREATH, LONGEST_JOINED_LINE = 0.9, 16
NEAR_EIGHTH, ON_GRID, TIMED_SHARE = 0.6, 0.3, 0.8  # the first two in steps
ENGLISH = re.compile(r"\b(?:the|and|you|to|my|of|it|that|is|for|with|your|we|be|all|on)\b")
ENGLISH_SHARE = 0.07


def language_of(song: Song) -> int:
    text = text_of(song.syllables).lower()
    if not text:
        return LANGUAGES.index("none")
    if len(re.findall(f"[{HAN}]", text)) > len(song.syllables) / 2:
        return LANGUAGES.index("mandarin")
    is_english = len(ENGLISH.findall(text)) > ENGLISH_SHARE * len(text.split())
    return LANGUAGES.index("english" if is_english else "other")


def lead_of(song: Song, prosody: np.ndarray | None = None, is_free: bool = False) -> Lead:
    """The song must have its keys. `prosody` is the stress, tone and ending of each syllable.

    Notes between the sung lines are left out. An error gives the reason alone.
    """
    written = Counter(song.timeline.meters).most_common(1)[0][0]
    if written not in READINGS:
        raise NotelakeError("it is not in two, three or four")
    meter, per_quarter = READINGS[written]
    language, bar = language_of(song), BAR_STEPS[meter]
    emotion = emotion_of(text_of(song.syllables)) if song.syllables else 0
    if not song.syllables:
        hummed = tuple(Syllable(note, 1, "", 0) for note in range(len(song.melody.pitch)))
        song = with_lines(replace(song, syllables=hummed))
    lines = _in_breaths(song)
    line = np.repeat(np.arange(len(lines)), [len(each) for each in lines])
    syllable = np.repeat(np.arange(len(line)), [s.n_notes for s in song.syllables])
    sung = np.concatenate([np.arange(s.n_notes) + s.first_note for s in song.syllables])
    first = np.searchsorted(line[syllable], np.arange(len(lines)))

    start_q, end_q, pitch = (column[sung] for column in song.melody)
    bars = song.timeline.bar_at(start_q + 0.1)
    bar_lines = song.timeline.bar_starts_q[bars] * per_quarter
    onset, end, is_exact = _on_grid(start_q * per_quarter, end_q * per_quarter, bar_lines)
    # A line belongs to the bar line nearest to its first note.
    into_bar = onset[first] - np.rint(bar_lines[first]).astype(int)
    anchor = onset[first] if is_free else onset[first] - (into_bar + bar // 2) % bar + bar // 2
    is_exact &= [song.timeline.meters[each] == written for each in bars]
    is_timed = np.add.reduceat(is_exact, first) >= TIMED_SHARE * np.diff(first, append=len(sung))
    is_free = is_free or bool(is_timed.mean() < 1 / 3)
    n_bars = np.rint(np.diff(anchor, append=end[-1] + bar // 2) / bar).astype(int)

    keys = [song.key_at(at_q) for at_q in start_q[first]]
    key = Counter(keys).most_common(1)[0][0]
    moved = np.array([(major_tonic(each) - major_tonic(key) + 6) % 12 - 6 for each in keys])
    pitch = pitch - major_tonic(key) - moved[line[syllable]]
    pitch += 12 * -((int(np.median(pitch)) - LOWEST_CENTRE) // 12)
    is_outside = (pitch < LOWEST) | (pitch > HIGHEST)
    onset_in_line = onset - anchor[line[syllable]]
    is_outside |= onset_in_line >= MAX_BARS * bar
    is_kept = ~np.logical_or.reduceat(is_outside, first) & (np.bincount(line) <= MAX_SYLLABLES)
    if is_kept.sum() < FEWEST_LINES:
        raise NotelakeError(f"it has fewer than {FEWEST_LINES} lines that a voice could sing")

    tempo = round(song.timeline.quarters_per_minute * per_quarter / 4)
    centre, unknown = int(np.median(pitch)), np.zeros(len(lines), int)
    section, label = _sections(song, [each[len(each) // 2].first_note for each in lines])
    opening, closing = (np.searchsorted(section, section, side) for side in ("left", "right"))
    whole = Lead(
        Setting(FREE if is_free else meter, int(key.is_minor), centre, tempo, emotion, language),
        Lines(
            n_bars.clip(1, MAX_BARS),
            section,
            label,
            is_timed * (not is_free),
            unknown,
            unknown,
            np.arange(len(lines)) - opening,
            closing - np.arange(len(lines)),
        ),
        Syllables(line, *(np.zeros((len(line), 3), int) if prosody is None else prosody).T),
        Notes(syllable, onset_in_line, (end - onset).clip(1, MAX_STEPS), pitch),
    )
    return only_lines(whole, is_kept)


def _in_breaths(song: Song) -> list[list[Syllable]]:
    """Karaoke breaks lines to fit a screen. Those that run on are joined."""
    breath, lines = breaths(song.melody, song.timeline), []
    for line in lyric_lines(song.syllables):
        runs_on = bool(lines) and breath[line[0].first_note - 1] < FAINTEST_BREATH
        if runs_on and len(lines[-1]) + len(line) <= LONGEST_JOINED_LINE:
            lines[-1] += line
        else:
            lines.append(line)
    return lines


def _on_grid(
    start: np.ndarray, end: np.ndarray, bar_lines: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whole steps, and which onsets were near one. Swing is made straight, and notes legato."""
    base = np.rint(bar_lines)
    start, end = start - bar_lines, end - bar_lines
    from_eighth = (start + 1) % 2 - 1
    near = from_eighth[np.abs(from_eighth) < 0.5]
    start = start - (np.median(near) if len(near) else 0)  # a player who is always early or late
    n_swung, n_straight = (np.sum(np.abs(start % 4 - at) < 0.25) for at in (8 / 3, 2))
    if n_swung > n_straight:
        start, end = (x // 4 * 4 + np.interp(x % 4, [0, 8 / 3, 4], [0, 2, 4]) for x in (start, end))
    eighth = np.rint(start / 2) * 2
    onset = np.where(np.abs(start - eighth) < NEAR_EIGHTH, eighth, np.rint(start))
    order = np.arange(len(onset))
    apart = np.maximum.accumulate(onset + base - order) + order  # no two on one step
    is_exact = np.abs(start + base - apart) < np.where(apart % 2, ON_GRID, NEAR_EIGHTH)

    following = np.append(apart[1:], np.inf)
    end = np.maximum(np.ceil((end + base - 0.3) / 2) * 2, apart + 1)
    is_joined = (following - end < 2) | (following - apart <= 4)
    return apart.astype(int), np.where(is_joined, following, end).astype(int), is_exact


def _sections(song: Song, notes: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The number and the label of the section that holds each of these notes."""
    sections = find_sections(song)
    first_notes = entries(song)[0][[section.first_bar for section in sections[1:]]]
    labels = np.array([SECTIONS.index(s.label) if s.label in SECTIONS else 0 for s in sections])
    numbers = np.searchsorted(first_notes, notes, "right")
    return numbers, labels[numbers]
