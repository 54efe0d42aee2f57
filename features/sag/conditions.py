"""What the accompanist is told about a window of a song. docs/sag.md states the contract.

Training gives `conditions` the labels of a recording, and inference those of a score.
"""

import math
from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...music.audio import SAMPLE_RATE
from ...music.chords import harte, parse_chord
from ...music.label_files import Label
from ...music.song import Song
from ..audio import top_pitches as cqt
from ..audio.pitch import track_pitch
from ..paths import nearest

VERSION = 1
HOP, N_FRAMES = 2048, 1024  # those of Stable Audio Open's latents
FRAME_S = HOP / SAMPLE_RATE
WINDOW_S = N_FRAMES * FRAME_S
N_RHYTHM_FRAMES, N_PITCH_FRAMES, N_CQT_FRAMES = 2378, 4756, N_FRAMES * HOP // cqt.HOP
BEAT_SPREAD_S = 0.1
LOWEST_HZ, HIGHEST_HZ = 50, 900
LONGEST_PITCH_GAP_S = 0.03  # where a pitch track has no frame this near, nobody sings
LONGEST_STEP_S = 40  # a longer section starts further windows, so that all of it is covered
# An id is the place here plus one. 0 is padding, and so differs from every section.
STRUCTURE = ("intro", "outro", "break", "bridge", "inst", "solo", "verse", "chorus")
NEAREST_LABEL = {"interlude": "inst", "pre-chorus": "verse", "post-chorus": "chorus"}


class Prompted(NamedTuple):
    start_s: float
    end_s: float
    label: str  # one of STRUCTURE
    prompt: str


@dataclass(frozen=True)
class Roadmap:
    """A whole song's conditions, before they are cut into windows."""

    seconds: float
    beats_s: np.ndarray
    downbeats_s: np.ndarray
    chord_edges_s: np.ndarray  # (chords, 2)
    chromas: np.ndarray  # (chords, 12)
    sections: list[Prompted]  # they cover the song
    pitch_s: np.ndarray
    pitch_hz: np.ndarray  # 0 where nobody sings
    top_pitches: np.ndarray


class Conditions(NamedTuple):
    rhythm: np.ndarray  # (2, N_RHYTHM_FRAMES): beats, then downbeats
    chroma: np.ndarray  # (12, N_FRAMES)
    structure: np.ndarray  # (N_FRAMES,)
    pitch: np.ndarray  # (2, N_PITCH_FRAMES): scaled log pitch, then voicing
    cqt: np.ndarray  # (4, N_CQT_FRAMES)
    mask: np.ndarray  # (N_FRAMES,): false after the song's end
    reference: np.ndarray  # (2, N_FRAMES): the frames given as reference, forwards and backwards
    prompt_ids: np.ndarray  # (N_FRAMES,): which of `sections` speaks for each frame
    sections: list[Prompted]


def labels_of_song(song: Song) -> dict[str, list[Label]]:
    """A planned song's exact labels, as a recording of it would have them. Styles are the captions."""
    timeline = song.timeline

    def span(start_q: float, end_q: float, text: str = "", value: float = 0.0) -> Label:
        return Label(float(timeline.seconds(start_q)), float(timeline.seconds(end_q)), text, value)

    is_downbeat = timeline.beats_q - timeline.bar_starts_q[timeline.bar_at(timeline.beats_q)] < 0.01
    key_ends_q = [*(start_q for start_q, _ in song.keys[1:]), timeline.end_q]
    return {
        "beats": [
            span(q, q, "", float(d)) for q, d in zip(timeline.beats_q, is_downbeat, strict=True)
        ],
        "chords": [
            span(c.start_q, c.end_q, harte(c.chord, song.key_at(c.start_q))) for c in song.chords
        ],
        "keys": [
            span(q, end_q, str(key)) for (q, key), end_q in zip(song.keys, key_ends_q, strict=False)
        ],
        "sections": [span(*song.span_q(s), s.label) for s in song.sections],
        "captions": [span(*song.span_q(s), s.style) for s in song.sections],
        "vocal_notes": [
            span(a, b, "", float(pitch)) for a, b, pitch in zip(*song.melody, strict=True)
        ],
    }


def roadmap_of(
    labels: dict[str, list[Label]], vocal: np.ndarray, wanted: Container[str] = ("pitch", "cqt")
) -> Roadmap:
    """`vocal` is mono at 44.1 kHz, and as long as the song. Its pitch is tracked unless labelled.

    The two conditions that take long to hear are silent unless they are `wanted`.
    """
    seconds, beats, chords = len(vocal) / SAMPLE_RATE, labels["beats"], labels["chords"]
    downbeats = [beat for beat in beats if beat.value] or labels.get("downbeats", [])
    chromas = {}
    for name in {chord.text for chord in chords}:
        chord = parse_chord(name)
        chromas[name] = np.isin(np.arange(12), list(chord.pitch_classes if chord else ()))
    pitch_s = np.array([frame.start_s for frame in labels.get("vocal_pitch", ())])
    pitch_hz = np.array([frame.value for frame in labels.get("vocal_pitch", ())])
    if "pitch" in wanted and "vocal_pitch" not in labels:
        track = track_pitch(vocal, SAMPLE_RATE)
        pitch_s, pitch_hz = track.times_s, track.pitch_hz * track.is_voiced
    return Roadmap(
        seconds,
        np.array([beat.start_s for beat in beats]),
        np.array([beat.start_s for beat in downbeats]),
        np.array([chord[:2] for chord in chords]).reshape(-1, 2),
        np.array([chromas[chord.text] for chord in chords]).reshape(-1, 12),
        _prompted(labels["sections"], labels.get("captions", []), seconds),
        pitch_s,
        pitch_hz,
        cqt.top_pitches(vocal) if "cqt" in wanted else np.zeros((cqt.N_KEPT, 0), np.uint8),
    )


def window_starts(roadmap: Roadmap) -> list[int]:
    """In frames: the first whose centre lies in each section."""
    starts_s = []
    for section in roadmap.sections:
        n_windows = math.ceil((section.end_s - section.start_s) / LONGEST_STEP_S)
        starts_s.extend(np.linspace(section.start_s, section.end_s, n_windows, endpoint=False))
    frames = set(map(first_frame_from, starts_s))
    return sorted(frame for frame in frames if (frame + 0.5) * FRAME_S < roadmap.seconds)


def first_frame_from(time_s: float) -> int:
    return math.ceil(time_s / FRAME_S - 0.5)


def conditions(roadmap: Roadmap, first_frame: int) -> Conditions:
    def centres_s(n: int) -> np.ndarray:
        return first_frame * FRAME_S + (np.arange(n) + 0.5) * WINDOW_S / n

    frames_s, fine_s = centres_s(N_FRAMES), centres_s(N_RHYTHM_FRAMES)
    mask = frames_s < roadmap.seconds
    rhythm = [
        np.exp(-0.5 * (nearest(times_s, fine_s)[1] / BEAT_SPREAD_S) ** 2)
        * (fine_s < roadmap.seconds)
        for times_s in (roadmap.beats_s, roadmap.downbeats_s)
    ]

    chord = np.searchsorted(roadmap.chord_edges_s[:, 0], frames_s, "right") - 1
    has_chord = mask & (frames_s < np.append(roadmap.chord_edges_s[:, 1], 0)[chord])
    chroma = np.vstack([roadmap.chromas, np.zeros(12)])[chord].T * has_chord

    section = np.searchsorted([s.start_s for s in roadmap.sections], frames_s, "right") - 1
    first, last = section[0], section[mask].max(initial=section[0])
    sections, prompt_ids = roadmap.sections[first : last + 1], np.minimum(section, last) - first
    ids = np.array([STRUCTURE.index(s.label) + 1 for s in sections])
    # The model goes on from the first section, or makes an intro backwards from the second.
    forwards = (prompt_ids == 0) & (len(sections) > 1)
    backwards = (prompt_ids == 1) & mask & (sections[0].label == "intro")

    pitch_s = centres_s(N_PITCH_FRAMES)
    frame, away_s = nearest(roadmap.pitch_s, pitch_s)
    is_sung = (away_s < LONGEST_PITCH_GAP_S) & (pitch_s < roadmap.seconds)
    hertz = np.append(roadmap.pitch_hz, 0)[frame] * is_sung
    scaled = np.log(np.maximum(hertz, LOWEST_HZ) / LOWEST_HZ) / np.log(HIGHEST_HZ / LOWEST_HZ)
    return Conditions(
        np.array(rhythm, np.float16),
        chroma.astype(np.uint8),
        (ids[prompt_ids] * mask).astype(np.uint8),
        np.array([scaled, hertz > 0], np.float16),
        window_of(roadmap.top_pitches, first_frame * HOP // cqt.HOP, N_CQT_FRAMES),
        mask,
        np.array([forwards, backwards]),
        prompt_ids.astype(np.uint8),
        sections,
    )


def window_of(frames: np.ndarray, first: int, n: int = N_FRAMES) -> np.ndarray:
    """Padded with zeros, never stretched."""
    window = frames[:, first : first + n]
    return np.pad(window, ((0, 0), (0, n - window.shape[1])))


def _prompted(sections: list[Label], captions: list[Label], seconds: float) -> list[Prompted]:
    """A section holds until the next, and the first from the start."""
    sections = [section for section in sections if section.start_s < seconds] or sections[:1]
    edges_s, prompted = [0.0, *(section.start_s for section in sections[1:]), seconds], []
    for section, start_s, end_s in zip(sections, edges_s, edges_s[1:], strict=False):
        label, _, own = section.text.partition("\t")
        middle_s = (section.start_s + min(section.end_s, seconds)) / 2
        holding = (
            caption.text for caption in captions if caption.start_s <= middle_s < caption.end_s
        )
        prompted.append(
            Prompted(start_s, end_s, NEAREST_LABEL.get(label, label), own or next(holding, ""))
        )
    return prompted
