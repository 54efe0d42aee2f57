"""An OpenUtau project, so that any of its voicebanks can sing the song."""

from itertools import groupby
from typing import Any

import yaml

from .song import Song

VERSION = "0.6"  # the oldest with lists of tempos and meters; OpenUtau refuses newer than its own
TICKS_PER_QUARTER = 480
NEXT_SYLLABLE, SAME_SYLLABLE, VOWEL = "+", "+~", "a"
VIBRATO = {"length": 0, "period": 175, "depth": 25, "in": 10, "out": 10, "shift": 0, "drift": 0}


def ustx_text(song: Song, backing_file: str) -> str:
    timeline = song.timeline
    meters = [next(run) for _, run in groupby(enumerate(timeline.meters), lambda bar: bar[1])]
    project = {
        "ustx_version": VERSION,  # OpenUtau looks for it in the first ten lines
        "name": song.title,
        "resolution": TICKS_PER_QUARTER,
        "time_signatures": [
            {"bar_position": bar, "beat_per_bar": count, "beat_unit": unit}
            for bar, (count, unit) in meters
        ],
        "tempos": [{"position": _ticks(q), "bpm": round(bpm, 4)} for q, bpm in timeline.tempos],
        "tracks": [{"track_name": "Vocal"}, {"track_name": "Backing"}],
        "voice_parts": [{"name": "Vocal", "track_no": 0, "position": 0, "notes": _notes(song)}],
        "wave_parts": [
            {
                "name": backing_file,
                "track_no": 1,
                "position": 0,
                "relative_path": backing_file,
                "file_duration_ms": round(timeline.end_s * 1000, 1),
            }
        ],
    }
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return yaml.dump(
        project, Dumper=dumper, allow_unicode=True, sort_keys=False, default_flow_style=None
    )


def _ticks(position_q: float) -> int:
    return round(float(position_q) * TICKS_PER_QUARTER)


def _notes(song: Song) -> list[dict[str, Any]]:
    """A word stands whole on its first note. OpenUtau carries it on only over notes that touch."""
    lyrics, word_start = [VOWEL] * len(song.melody.pitch), None
    for syllable in song.syllables:
        first, stop = syllable.first_note, syllable.first_note + syllable.n_notes
        lyrics[first:stop] = [NEXT_SYLLABLE] + [SAME_SYLLABLE] * (syllable.n_notes - 1)
        if word_start is None:
            word_start, lyrics[first] = first, ""
        lyrics[word_start] += "".join(c for c in syllable.text if c.isalnum() or c in "' ")
        word_start = None if syllable.ends_word else word_start
    starts, ends = ([_ticks(q) for q in column] for column in song.melody[:2])
    for i in range(1, len(lyrics)):
        if lyrics[i] in (NEXT_SYLLABLE, SAME_SYLLABLE):
            ends[i - 1] = starts[i]
    return [
        {
            "position": start,
            "duration": max(end - start, 1),
            "tone": tone,
            "lyric": lyric,
            "pitch": {
                "data": [{"x": x, "y": 0, "shape": "io"} for x in (-40, 40)],
                "snap_first": True,
            },
            "vibrato": dict(VIBRATO),
        }
        for start, end, tone, lyric in zip(
            starts, ends, song.melody.pitch.tolist(), lyrics, strict=True
        )
    ]
