"""A MIDI file as a song: its tune, its bars, and the words and sections that it carries."""

import re
from dataclasses import replace
from itertools import groupby

import numpy as np

from .grid import Grid, declared_grid, grid_of
from .keys import key_of_signature
from .lyrics import words_of_line
from .melody_track import melody_of
from .phrasing import with_lines
from .piece import Cues, Piece
from .section_labels import label_of
from .song import HAN, Melody, Song, Syllable, attached, marked_sections, one_voice
from .tracked_timeline import timeline_of_beats

SNAP_Q = 1e-3  # what rounding to ticks and microseconds leaves
NOTE_LEAD_US = 120_000  # a syllable this little after an onset belongs to that note
LONGEST_USUAL_LINE = 30  # syllables
CONTINUATION = re.compile(r"[-+*_~\s]*")
LINE_BREAK = re.compile(r"[\n/\\<]")


def song_of_piece(
    piece: Piece,
    track: str | None = None,
    keeps_bars: bool = False,
    beats: tuple[np.ndarray, np.ndarray] | None = None,
) -> tuple[Song, list[str]]:
    """With notices of every choice that was made on the way.

    `beats` are annotated ones: their times in seconds, and which are downbeats.
    """
    tune = melody_of(piece, track)
    onset_us, duration_us, pitch = tune.notes[:3]
    if beats:
        grid = Grid(*timeline_of_beats(*beats, piece.seconds))
    else:
        grid = declared_grid(piece) if keeps_bars else grid_of(piece, onset_us)
    start_q, end_q = (_snapped(grid.quarters(us)) for us in (onset_us, onset_us + duration_us))
    melody = one_voice(start_q, np.maximum(end_q, start_q + SNAP_Q), pitch)

    timeline = grid.timeline
    keys = {
        float(timeline.bar_starts_q[bar]) * bool(i): key_of_signature(sharps, bool(is_minor))
        for i, (bar, sharps, is_minor) in enumerate(
            zip(_bars(grid, piece.keys.time_us), *(c.tolist() for c in piece.keys[1:]), strict=True)
        )
    }
    marked = [(time_us, label) for time_us, text in piece.markers if (label := label_of(text))]
    bars = _bars(grid, np.array([time_us for time_us, _ in marked]))
    labels = {bar: label for bar, (_, label) in zip(bars, marked, strict=True)}
    syllables, n_unsung = _syllables(piece.sung_cues, onset_us, melody)
    song = Song(
        timeline,
        melody,
        tuple(keys.items()),
        syllables,
        sections=marked_sections(labels, timeline.n_bars),
        origin_q=grid.origin_q,
    )
    n_lines = len({syllable.line for syllable in song.syllables})
    has_lines = n_lines > max(1, len(song.syllables) / LONGEST_USUAL_LINE)
    notices = [grid.notice] if grid.notice else []
    if tune.n_tracks > 1 and track is None:
        notices.append(
            f"The melody is track {tune.name} of {tune.n_tracks}. --track takes another."
        )
    if n_unsung:
        notices.append(
            f"{n_unsung} syllables of the file are far from any note of the melody, and are not sung."
        )
    if tune.n_left_out:
        notices.append(
            f"Track {tune.name} has several notes at once. The top line is sung, and the "
            f"{tune.n_left_out} notes under it are left out."
        )
    return (song if has_lines else with_lines(song)), notices


def _snapped(position_q: np.ndarray) -> np.ndarray:
    even_q = np.rint(position_q * 96) / 96
    return np.where(np.abs(position_q - even_q) < SNAP_Q, even_q, position_q)


def _bars(grid: Grid, time_us: np.ndarray) -> list[int]:
    """The nearest bar lines."""
    starts_q = grid.timeline.bar_starts_q[:-1]
    return (
        np.rint(np.interp(grid.quarters(time_us), starts_q, range(len(starts_q))))
        .astype(int)
        .tolist()
    )


def _syllables(
    cues: Cues, onset_us: np.ndarray, melody: Melody
) -> tuple[tuple[Syllable, ...], int]:
    """Each cue goes to the note that it comes with. Where two come with one note, both are sung.

    Also gives the number of cues that come with none.
    """
    pieces = _pieces(cues)
    lyrics: dict[int, tuple[str, bool]] = {}
    lines: dict[int, int] = {}
    note, last_us, n_unsung = -1, -1, 0
    for time_us, text, ends_word, line in pieces:
        nearest = int(np.abs(onset_us - time_us + NOTE_LEAD_US // 4).argmin())
        if abs(int(onset_us[nearest]) - time_us) > 20 * NOTE_LEAD_US:
            n_unsung += 1  # a title, a credit, or another singer's words
            continue
        following_us = next((us for us, *_ in pieces if us > time_us), np.inf)
        has_room = note + 1 < len(onset_us) and onset_us[note + 1] < following_us - NOTE_LEAD_US
        note = max(nearest, note + (has_room and time_us > last_us))
        before, ended = lyrics.get(note, ("", False))
        lyrics[note], last_us = (before + " " * ended + text, ends_word), time_us
        lines.setdefault(note, line)
    numbers = {line: n for n, line in enumerate(dict.fromkeys(lines.values()))}
    syllables = (replace(s, line=numbers[lines[s.first_note]]) for s in attached(melody, lyrics))
    return tuple(syllables), n_unsung


def _pieces(cues: Cues) -> list[tuple[int, str, bool, int]]:
    """Time, text, whether a word ends, and the line. Files part words by spaces, or join
    syllables by hyphens."""
    texts = [text for _, text in cues]
    n_spaced = sum(text.startswith(" ") or text.endswith(" ") for text in texts)
    has_spaces = n_spaced > 0.15 * len(texts)
    pieces: list[tuple[int, str, bool, int]] = []
    line = 0

    def close(ends_word: bool) -> None:
        if pieces:
            pieces[-1] = (*pieces[-1][:2], ends_word, pieces[-1][3])

    for time_us, group in groupby(cues, lambda cue: cue[0]):
        typed = "".join(
            text + " " * (not has_spaces and not text.endswith("-")) for _, text in group
        )
        typed = re.sub(r"\[[^]]*]", "", typed)  # tags and chord symbols
        core = LINE_BREAK.sub(" ", typed).strip(" ^")
        opening, closing = typed[: typed.find(core[:1])], typed[typed.rfind(core[-1:]) + 1 :]
        if CONTINUATION.fullmatch(core) or not any(map(str.isalnum, core)):
            opening, closing, core = typed, "", ""
        line += bool(LINE_BREAK.search(opening))
        if core.startswith("-") or (opening and (has_spaces or LINE_BREAK.search(opening))):
            close(not core.startswith("-"))
        if core:
            is_chinese = bool(re.search(f"[{HAN}]", core))
            ends_word = is_chinese or (bool(closing) and not core.endswith("-"))
            text = (
                " ".join(words_of_line(core))
                if is_chinese
                else " ".join(core.strip("-_*~").split())
            )
            pieces.append((time_us, text, ends_word, line))
            # One convention for Chinese ends each line with a full stop.
            line += bool(LINE_BREAK.search(closing)) or (is_chinese and core.endswith((".", "。")))
    close(True)
    return pieces
