"""A song's notes and chords as Arrow tables, and chords from such a table."""

from itertools import groupby
from typing import TYPE_CHECKING

from ..support.tables import Frame, rows_of
from .chord_files import OPEN, bar_text
from .song import Song

if TYPE_CHECKING:
    import pyarrow as pa


def notes_table(song: Song) -> "pa.Table":
    """On the song's clock. A syllable stands by its first note."""
    import pyarrow as pa

    melody, syllables = song.melody, {each.first_note: each for each in song.syllables}
    own = [syllables.get(note) for note in range(len(melody.pitch))]
    return pa.table(
        {
            "bar": song.timeline.bar_at(melody.start_q) + 1,
            "start_s": song.timeline.seconds(melody.start_q),
            "end_s": song.timeline.seconds(melody.end_q),
            "pitch": melody.pitch,
            "syllable": pa.array([each and each.text for each in own], pa.string()),
            "line": pa.array([each and each.line + 1 for each in own], pa.int64()),
        }
    )


def chords_table(song: Song) -> "pa.Table":
    """A row for each bar of a planned song."""
    import pyarrow as pa

    return pa.Table.from_pylist(
        [
            {"bar": bar + 1, "section": number, "label": part.label, "chords": bar_text(song, bar)}
            for number, part in enumerate(song.sections, 1)
            for bar in range(part.first_bar, part.first_bar + part.n_bars)
        ]
    )


def chart_of(bars: Frame) -> str:
    """Its rows are bars, in order. Only the column `chords` is needed."""
    rows, lines = [row.cells for row in rows_of(bars, ["chords"])], []
    for (_, label), own in groupby(rows, lambda row: (row.get("section"), row.get("label"))):
        lines += [f"[{label}]"] * bool(label)
        lines += [f"| {row.get('chords', OPEN)} |" for row in own]
    return "\n".join(lines) or "|"
