"""The sections of a song, from the phrases and repeats of its voice and the changes in its backing."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...music.form import find_sections
from ...music.label_files import Label
from ...music.song import Section, Song, one_voice
from ...music.tracked_timeline import timeline_of_beats
from .spectra import FRAMES_PER_S, Spectra

COMPARED_BARS = 2  # on either side of a bar line
MIN_UNSUNG_BARS = 4  # between the changes of an instrumental
CLEAR_CHANGE = 1.5  # in standard deviations
FEWEST_NOTES = 4
BREAK_DB, SOLO_DB = -10.0, 1.0  # an unsung section's level, against that of the sung ones
LEAD_BANDS = slice(20, 48)  # where a lead instrument takes the place of the voice
FREE_BEAT_S = 0.5  # stands in where no beat is heard


def find_audio_sections(backing: Spectra, beats: list[Label], notes: list[Label]) -> list[Label]:
    """They cover the recording. `notes` are those of the voice."""
    times_s = np.array([beat.start_s for beat in beats] if len(beats) > 1 else [0, FREE_BEAT_S])
    is_downbeat = np.array([beat.value for beat in beats])
    timeline, origin_q = timeline_of_beats(times_s, is_downbeat, backing.seconds)
    origin_s, bar_lines_s = timeline.seconds(origin_q), timeline.seconds(timeline.bar_starts_q)
    bar_s = float(np.median(np.diff(bar_lines_s)))
    bar_lines_s = np.clip(bar_lines_s - origin_s, 0, backing.seconds)
    frames = np.minimum(bar_lines_s[:-1] * FRAMES_PER_S, len(backing.bands) - 1).astype(int)
    n_frames = np.diff(frames, append=len(backing.bands)).clip(1)
    power = np.add.reduceat(backing.bands**2, frames) / n_frames[:, None]  # (bars, bands)
    change = _changes(np.log(power + 1e-4 * power.mean() + 1e-12))

    notes = [note for note in notes if note.start_s < backing.seconds]
    if len(notes) < FEWEST_NOTES:
        labels = dict.fromkeys(_clear_changes(change), "interlude")
        labels |= {0: "intro", max(labels): "outro"} if len(labels) > 2 else {}
    else:
        start_s, end_s, _, pitch = map(np.array, zip(*notes, strict=True))
        start_q, end_q = (timeline.quarters(each + origin_s) for each in (start_s, end_s))
        song = Song(timeline, one_voice(start_q, end_q, np.rint(pitch)))
        labels = _labels_by_bar(find_sections(song, change=change), power)
    starts = [(float(bar_lines_s[bar]), labels[bar]) for bar in sorted(labels)]
    return _covering(starts, backing.seconds, bar_s)


def _labels_by_bar(sung: Sequence[Section], power: np.ndarray) -> dict[int, str]:
    """For the first bars of the sung sections, and of the stretches around them."""
    labels = {0: "intro", sung[-1].first_bar + sung[-1].n_bars: "outro"}
    usual = np.concatenate([power[s.first_bar : s.first_bar + s.n_bars] for s in sung]).mean(axis=0)
    for before, after in pairwise(sung):
        if len(between := power[before.first_bar + before.n_bars : after.first_bar]):
            labels[after.first_bar - len(between)] = _unsung_label(between.mean(axis=0), usual)
    return labels | {section.first_bar: section.label for section in sung}


def _covering(starts: list[tuple[float, str]], seconds: float, bar_s: float) -> list[Label]:
    """Less than a bar at either end belongs to its neighbour."""
    starts = starts[:1] + [start for start in starts[1:] if start[0] < seconds - bar_s]
    if len(starts) > 1 and starts[1][0] < bar_s:
        starts = [(0.0, starts[1][1]), *starts[2:]]
    ends_s = [*(start_s for start_s, _ in starts[1:]), seconds]
    return [
        Label(start_s, end_s, label) for (start_s, label), end_s in zip(starts, ends_s, strict=True)
    ]


def _changes(bars: np.ndarray) -> np.ndarray:
    """How much the sound changes at each bar line, in standard deviations."""
    smooth = bars.reshape(len(bars), -1, 4).mean(axis=2)  # the timbre, without the chord
    padded = np.pad(smooth, ((COMPARED_BARS, COMPARED_BARS), (0, 0)), "edge")
    means = np.lib.stride_tricks.sliding_window_view(padded, COMPARED_BARS, axis=0).mean(axis=2)
    change = np.sqrt(np.abs(means[COMPARED_BARS:] - means[:-COMPARED_BARS]).mean(axis=1))
    return np.clip((change - np.median(change)) / (change.std() + 1e-6), -1, 2.5)


def _clear_changes(change: np.ndarray) -> list[int]:
    bars = [0, len(change) - 1]
    for bar in np.argsort(-change).tolist():
        is_apart = min(abs(bar - other) for other in bars) >= MIN_UNSUNG_BARS
        if is_apart and change[bar] > CLEAR_CHANGE:
            bars.append(bar)
    return [0, *bars[2:]]


def _unsung_label(power: np.ndarray, usual: np.ndarray) -> str:
    level_db, lead_db = (
        10 * np.log10((power[bands].sum() + 1e-12) / (usual[bands].sum() + 1e-12))
        for bands in (slice(None), LEAD_BANDS)
    )
    return "break" if level_db < BREAK_DB else "solo" if lead_db > SOLO_DB else "interlude"
