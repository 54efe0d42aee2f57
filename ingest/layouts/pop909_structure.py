"""POP909's phrases: `NNN/human_label1.txt` reads `i4A4B8`, a letter and a number of bars for each.

The folder holds no MIDI. Its bars count from the start of `melody.txt`, so the labels are timed
once the lake also has the song from `pop909`, by following that melody in it. The two clocks
slip where the annotators cut out an odd bar.
"""

import re

import numpy as np
import pyarrow as pa

from ...catalog.lake import Snapshot, now
from ...catalog.schemas import SCHEMAS
from ...music.label_files import Label
from ...music.piece import US_PER_S
from ..listing import Facts, Layout, Listing

NAME = "pop909_structure"
KINDS = {"human_label1": "phrases", "human_label2": "second_phrases"}
MELODY = "melody"
MOST_NOTES = 5000
NOTES_IN_STEP = 9  # that must agree on how far the two clocks are apart
LEAST_FOUND = 0.5  # of the melody's notes, for the labels to be taken as this song's

# Each label file that is not yet timed for a song's final version, with what timing it takes.
UNTIMED = f"""
WITH sheets AS (
    SELECT *, regexp_extract(role, '^{NAME}_(\\d+)_(.*)', ['song', 'name']) AS about
    FROM other_files WHERE role LIKE '{NAME}%' AND bytes IS NOT NULL
), songs AS (
    SELECT DISTINCT piece_id, work_id FROM files
    WHERE layout = 'pop909' AND piece_id IS NOT NULL AND path NOT SIMILAR TO '.*-v\\d+\\.mid'
), untimed AS (
    SELECT l.corpus, l.path, l.about.name, l.bytes, m.bytes AS melody, songs.piece_id,
           sha256(l.sha256 || m.sha256) AS sha256, l.run_id
    FROM sheets l JOIN sheets m ON l.corpus = m.corpus AND l.about.song = m.about.song
    JOIN songs ON work_id = 'pop909:' || l.about.song
    WHERE m.about.name = '{MELODY}' AND l.about.name != '{MELODY}'
)
SELECT untimed.*, note_onset_us, note_pitch, note_track, beats_s
FROM untimed ANTI JOIN other_files USING (corpus, path, piece_id, sha256)
JOIN contents USING (piece_id)
JOIN (SELECT piece_id, list(time_s ORDER BY time_s) AS beats_s FROM beats
      WHERE source = 'annotation' GROUP BY piece_id) USING (piece_id)
ORDER BY corpus, path, piece_id
"""


def describe(listing: Listing) -> dict[str, Facts]:
    for folder, _ in listing.named(r"human_label1\.txt"):
        if song := re.search(r"(?:^|/)(\d{3})/$", f"{listing.name}/{folder}"):
            listing.label_layouts.add(NAME)
            for name in (*KINDS, MELODY):
                listing.annotates(f"{folder}{name}.txt", None, f"{NAME}_{song[1]}_{name}")
    return {}


def time_phrases(snapshot: Snapshot) -> list[str]:
    """Give the lake's POP909 songs the phrases that they lack. Returns notices."""
    asked = f"FROM sidecar_log WHERE role LIKE '{NAME}%' LIMIT 1"
    if not snapshot.query(asked).num_rows:
        return []
    if not snapshot.query("FROM file_log WHERE layout = 'pop909' LIMIT 1").num_rows:
        return ["The phrases are kept until POP909's MIDI files are ingested too."]
    untimed, rows, notices = snapshot.query(UNTIMED), [], []
    columns = ("note_onset_us", "note_pitch", "note_track", "beats_s")
    for i, row in enumerate(untimed.drop_columns(columns).to_pylist()):
        onset_us, pitch, track, beats_s = (untimed[name][i].values.to_numpy() for name in columns)
        is_melody = track == 0
        phrases = timed_phrases(
            row["bytes"], row["melody"], onset_us[is_melody] / US_PER_S, pitch[is_melody], beats_s
        )
        if not phrases:
            notices.append(f"{row['path']} was not used: it does not fit POP909's melody.")
        row |= {"role": KINDS[row["name"]], "items": phrases or None, "recorded_at": now()}
        rows.append(row | {"size_bytes": len(row["bytes"]), "bytes": None})
    if rows:
        table = pa.Table.from_pylist(rows, SCHEMAS["sidecar_log"])
        snapshot.append("sidecar_log", table, {"command": "ingest"})
    n_songs = len({row["piece_id"] for row in rows if row["items"]})
    if n_songs:
        notices.insert(0, f"Songs of POP909 that were given their phrases: {n_songs:,}.")
    return notices


def timed_phrases(
    labels: bytes, melody: bytes, onset_s: np.ndarray, pitch: np.ndarray, beats_s: np.ndarray
) -> list[Label]:
    """A label's value is its number of bars. There are none if the melodies differ."""
    phrases = re.findall(r"([A-Za-z])([1-9]\d{0,2})", labels.decode("latin-1"))
    lines = re.findall(rb"(\d{1,3})[ \t]+(\d{1,5})", melody)[:MOST_NOTES]
    written, sixteenths = np.array(lines, int).reshape(-1, 2).T
    written_beats = (np.cumsum(sixteenths) - sixteenths)[written > 0] / 4
    theirs, ours = _matches(written[written > 0], pitch[:MOST_NOTES])
    if not phrases or len(ours) < NOTES_IN_STEP or len(beats_s) < 2:
        return []
    counted = np.arange(len(beats_s))
    apart = np.interp(onset_s[ours], beats_s, counted) - written_beats[theirs]
    around = np.pad(apart, NOTES_IN_STEP // 2, "reflect")
    slip = np.median(np.lib.stride_tricks.sliding_window_view(around, NOTES_IN_STEP), axis=1)
    if (abs(apart - slip) < 0.3).sum() < LEAST_FOUND * len(written_beats):
        return []

    bars = np.cumsum([0, *(int(n_bars) for _, n_bars in phrases)])
    lines_beats = bars * (3 if (len(beats_s) - slip[-1]) / bars[-1] < 3.5 else 4)
    # A sung phrase keeps the clock of its own notes, and any other that of the notes before it.
    is_sung = np.array([*(letter.isupper() for letter, _ in phrases), False])
    near = np.searchsorted(written_beats[theirs], lines_beats) - ~is_sung
    lines_beats = lines_beats + np.round(4 * slip[near.clip(0, len(slip) - 1)]) / 4
    times_s = np.maximum.accumulate(np.interp(lines_beats, counted, beats_s)).tolist()
    return [
        Label(start_s, end_s, letter, int(n_bars))
        for (letter, n_bars), start_s, end_s in zip(phrases, times_s, times_s[1:], strict=False)
        if end_s > start_s
    ]


def _matches(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The places in each of their longest common subsequence."""
    if np.array_equal(a, b):
        return np.tile(np.arange(len(a)), (2, 1))
    longest = np.zeros((len(a) + 1, len(b) + 1), np.int16)
    for i, pitch in enumerate(a):
        longest[i + 1, 1:] = np.maximum.accumulate(
            np.maximum(longest[i, 1:], longest[i, :-1] + (b == pitch))
        )
    pairs, i, j = [], len(a), len(b)
    while i and j:
        if a[i - 1] == b[j - 1]:
            i, j = i - 1, j - 1
            pairs.append((i, j))
        elif longest[i - 1, j] > longest[i, j - 1]:
            i -= 1
        else:
            j -= 1
    return np.array(pairs[::-1], int).reshape(-1, 2).T


LAYOUT = Layout(NAME, {}, describe)
