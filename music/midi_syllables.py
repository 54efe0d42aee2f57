"""The lyric events of a MIDI file, as syllables on the notes of its melody."""

import re
from bisect import bisect_right
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from .lyrics import words_of_line
from .piece import Cues
from .song import HAN, Melody, Syllable, attached

NOTE_LEAD_US = 120_000  # a syllable this little after an onset belongs to that note
FARTHEST_US = 20 * NOTE_LEAD_US  # from any note; beyond it are titles, credits and other singers
MIN_SPACED_SHARE = 0.15  # of the events, in a file that parts its words by spaces
LINE_BREAK = re.compile(r"[\n/\\<]")
BRACKETED = re.compile(r"\[[^]]*]")  # tags, chord symbols and readings


@dataclass
class _Sung:
    time_us: int
    text: str
    ends_word: bool
    line: int


def syllables_of(
    cues: Cues, onset_us: np.ndarray, melody: Melody
) -> tuple[tuple[Syllable, ...], int]:
    """Each cue goes to the note that it comes with. Where two come with one note, both are sung.

    Also gives the number of cues that come with none.
    """
    texts = _sung_texts(cues)
    times_us = [*(sung.time_us for sung in texts), np.inf]
    lyrics: dict[int, tuple[str, bool]] = {}
    lines: dict[int, int] = {}
    note, last_us, n_unsung = -1, -1, 0
    for sung in texts:
        nearest = int(np.abs(onset_us - sung.time_us + NOTE_LEAD_US // 4).argmin())
        if abs(int(onset_us[nearest]) - sung.time_us) > FARTHEST_US:
            n_unsung += 1
            continue
        following_us = times_us[bisect_right(times_us, sung.time_us)]
        has_room = note + 1 < len(onset_us) and onset_us[note + 1] < following_us - NOTE_LEAD_US
        note = max(nearest, note + (has_room and sung.time_us > last_us))
        before, ended = lyrics.get(note, ("", False))
        lyrics[note], last_us = (before + " " * ended + sung.text, sung.ends_word), sung.time_us
        lines.setdefault(note, sung.line)
    numbers = {line: n for n, line in enumerate(dict.fromkeys(lines.values()))}
    syllables = (replace(s, line=numbers[lines[s.first_note]]) for s in attached(melody, lyrics))
    return tuple(syllables), n_unsung


def _sung_texts(cues: Cues) -> list[_Sung]:
    """Files either part words by spaces, or join syllables by hyphens."""
    n_spaced = sum(text.startswith(" ") or text.endswith(" ") for _, text in cues)
    has_spaces = n_spaced > MIN_SPACED_SHARE * len(cues)
    texts: list[_Sung] = []
    line = 0
    for time_us, together in groupby(cues, lambda cue: cue[0]):
        typed = "".join(t if has_spaces or t.endswith("-") else f"{t} " for _, t in together)
        opening, core, closing = _around_words(BRACKETED.sub("", typed))
        opens_line = bool(LINE_BREAK.search(opening))
        line += opens_line
        if texts and (core.startswith("-") or opens_line or (opening and has_spaces)):
            texts[-1].ends_word = not core.startswith("-")
        if not core:
            continue
        is_chinese = bool(re.search(f"[{HAN}]", core))
        words = words_of_line(core) if is_chinese else core.strip("-_*~").split()
        ends_word = is_chinese or (bool(closing) and not core.endswith("-"))
        texts.append(_Sung(time_us, " ".join(words), ends_word, line))
        # One convention for Chinese ends each line with a full stop.
        line += bool(LINE_BREAK.search(closing)) or (is_chinese and core.endswith((".", "。")))
    if texts:
        texts[-1].ends_word = True
    return texts


def _around_words(typed: str) -> tuple[str, str, str]:
    """The spaces and breaks before an event's words, the words, and those after them."""
    core = LINE_BREAK.sub(" ", typed).strip(" ^")
    if not any(map(str.isalnum, core)):
        return typed, "", ""
    return typed[: typed.find(core[0])], core, typed[typed.rfind(core[-1]) + 1 :]
