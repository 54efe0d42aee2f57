"""A planned song into the notes that its band plays."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....music.piece import DRUM_CHANNEL, US_PER_S, Notes, Piece, Tracks, Words, columns
from ....music.song import Song
from ....music.timeline import EPSILON_Q, Timeline
from .drummer import STROKE_Q, crash, has_kit, play_drums
from .form import Passage, passages
from .groove import Grid, Hit
from .lead import play_lead
from .players import play
from .style_files import DRUMS, Part, Style, data_file
from .styles import RHYTHM_ROLES
from .voicing import Harmony, Note

PITCHED_CHANNELS = [channel for channel in range(16) if channel != DRUM_CHANNEL]
TOUCH = ((-1.0, 0.0, 2.0, 3.0), (0.8, 0.87, 1.03, 1.08))  # energies, and their factors on velocity
SWELL = 0.08  # in the last bar before a fuller passage
GHOST_LENGTH = 0.5  # in beats, of the soft strokes that stand in for a drummer
DYING_S = 0.8  # the last chord is let go this early, to die away within the song
TIMING_SPREAD_S = 0.003
VELOCITY_SPREAD = 0.045
RELEASE_GAP_S = 0.008  # between a note and the next on its key
SHORTEST_NOTE_S = 0.02
N_ERRORS, ERRORS_PER_Q = (
    8191,
    24,
)  # a player's table of errors; a prime, so that no bar repeats them

_KIT = Part("drums", "drums", 0, ())


class _Player(NamedTuple):
    instrument: str
    program: int
    take: int = 0  # 1 for the double of a part


Score = dict[_Player, list[Note]]


def arrange(song: Song, seed: int = 0, own_style: Style | None = None) -> Piece:
    """The backing, on the song's clock. The same seed gives the same notes.

    `own_style` is played in the sections that name no other.
    """
    random = np.random.default_rng(seed % 2**64)
    grid, harmony, form = Grid(song), Harmony(song), passages(song, own_style)
    last_bar = song.timeline.n_bars - 1
    final_q = float(song.timeline.bar_starts_q[last_bar])
    is_last_bar_free = not (song.melody.start_q > final_q + EPSILON_Q).any()
    rings = is_last_bar_free or len(harmony.within(final_q, song.timeline.end_q)) == 1
    score: Score = defaultdict(list)
    for passage, coming in zip(form, [*form[1:], None], strict=True):
        bars = passage.bars[:-1] if rings and not coming else passage.bars
        if bars:
            choice = int(random.integers(1 << 16))
            played = _played(passage, bars, coming, harmony, grid, choice)
            _add(score, passage, coming, played, song.timeline)
    if rings:
        _add(score, form[-1], None, _ending(form[-1], harmony, grid), song.timeline)
    return _performed(_on_fifteen_channels(score), song.timeline, seed)


def _played(
    passage: Passage, bars: range, coming: Passage | None, harmony: Harmony, grid: Grid, choice: int
) -> list[tuple[Part, list[Note]]]:
    style, level = passage.style, passage.level
    end_q = float(harmony.song.timeline.bar_starts_q[bars.stop])
    parts = [p for p in style.parts if p.plays != "drums" and p.patterns[level]]
    hits = [
        grid.hits(part.patterns[level], bars, style.swing, part.plays in ("arpeggio", "strum"))
        for part in parts
    ]
    drums = play_drums(passage, bars, coming, grid, choice)
    if not drums and parts:  # then the chords must mark every beat
        keeper, *others = [i for i, part in enumerate(parts) if part.plays in RHYTHM_ROLES] or [0]
        stroke = "R" if parts[keeper].plays == "bass" else "x"
        hits[keeper] = _on_every_beat(hits[keeper], bars, grid, stroke, 1.0)
        for i in others:
            hits[i] = _on_every_beat(hits[i], bars, grid, "o", GHOST_LENGTH)
    played = [
        (part, play(part, own, harmony, end_q)) for part, own in zip(parts, hits, strict=True)
    ]
    for part in style.parts:
        if part.plays == "lead":
            played.append((part, play_lead(part, passage, end_q, harmony, grid, choice)))
    return [*played, (_KIT, drums)]


def _on_every_beat(
    hits: list[Hit], bars: range, grid: Grid, symbol: str, length: float
) -> list[Hit]:
    """With a stroke, of this length in beats, on each beat that has none."""
    struck = {hit.start_q for hit in hits}
    added = [
        Hit(beat.start_q, beat.start_q + length * beat.length_q, symbol, 1.0, True)
        for beat in grid.beats(bars)
        if beat.start_q not in struck
    ]
    merged = sorted(hits + added)
    ends_q = [hit.start_q for hit in merged[1:]] + [np.inf]
    return [
        hit._replace(end_q=min(hit.end_q, end_q)) for hit, end_q in zip(merged, ends_q, strict=True)
    ]


def _ending(passage: Passage, harmony: Harmony, grid: Grid) -> list[tuple[Part, list[Note]]]:
    """Everyone strikes the last chord and lets it ring; in gentle styles the lead climbs it."""
    beats = grid.bars[-1]
    timeline = harmony.song.timeline
    start_q, end_q = beats[0].start_q, timeline.end_q
    lift_q = max(float(timeline.quarters(timeline.end_s - DYING_S)), (start_q + 2 * end_q) / 3)
    played = []
    for part in passage.style.parts:
        if part.plays != "drums" and part.patterns[passage.level]:
            whole = replace(part, plays="strum") if part.plays == "arpeggio" else part
            hit = Hit(start_q, lift_q, "R" if part.plays == "bass" else "X", 1.0, True)
            played.append((part, play(whole, [hit], harmony, end_q)))
        elif part.plays == "lead" and (chord := harmony.at(beats[-1].start_q).chord):
            tones = [p for p in range(part.top, part.top - 36, -1) if p % 12 in chord.pitch_classes]
            tones = tones[[pitch % 12 for pitch in tones].index(chord.root) :]
            climb = beats[:4] if passage.style.ending == "arpeggio" else beats[:1]
            notes = [
                Note(beat.start_q, end_q, pitch, 84)
                for beat, pitch in zip(climb[::-1], tones, strict=False)
                if harmony.at(beat.start_q).chord == chord
            ]
            played.append((part, list(filter(None, map(harmony.clear_of_voice, notes)))))
    if has_kit(passage):
        kick = Note(start_q, start_q + STROKE_Q, DRUMS["kick"], 96)
        played.append((_KIT, [kick, crash(start_q, 84)]))
    return played


def _add(
    score: Score,
    passage: Passage,
    coming: Passage | None,
    played: list[tuple[Part, list[Note]]],
    timeline: Timeline,
) -> None:
    """With the dynamics of the passage."""
    touch = float(np.interp(passage.energy, *TOUCH))
    swell = SWELL * bool(coming and coming.level > passage.level)
    from_q, to_q = timeline.bar_starts_q[passage.bars[-1] :][:2].tolist()
    for part, notes in played:
        program = data_file("instruments")[part.instrument]["program"]
        program = passage.style.kit if part is _KIT else program
        for note in notes:
            rise = 1 + swell * max(note.start_q - from_q, 0) / (to_q - from_q)
            note = note._replace(velocity=note.velocity * part.touch * touch * rise)
            for take in range(1 + part.is_doubled):
                score[_Player(part.instrument, program, take)].append(note)


def _on_fifteen_channels(score: Score) -> Score:
    """When styles call for more players, doubles go, and then the least busy join the most alike."""
    score = dict(score)
    pitched = [player for player in score if player.instrument != "drums"]
    pitched.sort(key=lambda player: (player.take, -len(score[player])))
    kept = pitched[: len(PITCHED_CHANNELS)]
    for player in pitched[len(PITCHED_CHANNELS) :]:
        notes = score.pop(player)
        if not player.take:
            score[min(kept, key=lambda other: abs(other.program - player.program))] += notes
    return score


def _performed(score: Score, timeline: Timeline, seed: int) -> Piece:
    players = sorted(score, key=lambda player: (player.instrument == "drums", *player[1:]))
    rows = [_humanized(player, score[player], timeline, seed) for player in players]
    track = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    start_s, end_s, pitch, velocity = np.concatenate([np.empty((0, 4)), *rows]).T
    order = np.argsort(start_s, kind="stable")
    onset_us, end_us = np.rint(start_s * US_PER_S), np.rint(end_s * US_PER_S)
    notes = (column[order] for column in (onset_us, end_us - onset_us, pitch, velocity, track))
    channels = [
        DRUM_CHANNEL if player.instrument == "drums" else PITCHED_CHANNELS[i]
        for i, player in enumerate(players)
    ]
    names = tuple(player.instrument.capitalize() + " 2" * player.take for player in players)
    programs = [player.program for player in players]
    return Piece(
        columns(Notes, *notes),
        tracks=columns(Tracks, np.arange(len(players)) + 1, channels, programs),
        words=Words(names),
    )


def _humanized(player: _Player, notes: list[Note], timeline: Timeline, seed: int) -> np.ndarray:
    """Rows of start, end, pitch and velocity, in which no key is struck while it is down.

    A note's errors follow from its place and pitch, so an edit elsewhere leaves it as it was.
    """
    start_q, end_q, pitch, velocity, delay_s = np.array(notes).T
    random = np.random.default_rng([seed % 2**64, player.take, *player.instrument.encode()])
    moment = np.rint(start_q * ERRORS_PER_Q).astype(int)  # a chord errs as one
    places = moment % N_ERRORS, (128 * moment + pitch.astype(int)) % N_ERRORS

    def errors(spread: float) -> np.ndarray:
        shared, own = (random.normal(size=N_ERRORS)[place] for place in places)
        return spread * np.clip(0.85 * shared + 0.5 * own, -2, 2)

    start_s = np.maximum(timeline.seconds(start_q) + delay_s + errors(TIMING_SPREAD_S), 0)
    velocity = np.clip(np.rint(velocity * (1 + errors(VELOCITY_SPREAD))), 1, 127)
    rows = np.stack([start_s, timeline.seconds(end_q), pitch, velocity], 1)
    rows = rows[np.lexsort((start_s, pitch))]
    # Two parts on one key at one moment are one note.
    is_new = (np.diff(rows[:, 2], prepend=-1) != 0) | (
        np.diff(rows[:, 0], prepend=-1) > SHORTEST_NOTE_S + RELEASE_GAP_S
    )
    firsts = np.flatnonzero(is_new)
    rows = np.column_stack([rows[firsts, 0], np.maximum.reduceat(rows[:, 1:], firsts)])
    next_s = np.where(np.diff(rows[:, 2], append=-1) == 0, np.roll(rows[:, 0], -1), np.inf)
    rows[:, 1] = np.maximum(
        np.minimum(rows[:, 1], next_s - RELEASE_GAP_S), rows[:, 0] + SHORTEST_NOTE_S
    )
    return rows
