"""`render`: the lake's pieces, through the song pipeline, into stems with exact labels."""

import csv
import io
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..features.audio.captions import pace_and_key
from ..features.sag.conditions import labels_of_song
from ..features.voice.vocoder import FRAME_RATE
from ..music.audio import SAMPLE_RATE, flac_bytes
from ..music.chord_files import Timed, spans_of_timed
from ..music.chords import parse_chord
from ..music.form import find_sections
from ..music.label_files import Label
from ..music.midi_reader import read_midi
from ..music.midi_song import song_of_piece
from ..music.piece import US_PER_S, Piece
from ..music.score_reader import read_score
from ..music.song import Song
from ..support.errors import NotelakeError
from ..support.parallel import workers
from ..support.progress import progress
from ..support.provenance import digest
from ..support.store import write_file
from .song.band.arranger import arrange
from .song.band.render import render
from .song.band.styles import style_names, understand
from .song.harmonizer import find_keys, harmonize, load_harmonizer
from .song.plan import Step, lay_out, make_plan
from .song.singer.pronunciation import pronounce
from .song.singer.register import choose_register
from .song.singer.sing import sing_with_pitch

if TYPE_CHECKING:
    from ..catalog.lake import Lake, Snapshot

RENDERS_PER_INGEST = 32  # what a killed run can lose
EXCERPT_SECTION_BARS = 4
DECLARED = ("license", "rights", "credit", "title", "composer", "performer")


@dataclass(frozen=True)
class Rendered:
    corpus: str
    n_new: int
    n_earlier: int
    seconds: float  # of new audio
    failed: dict[str, int]  # by reason


class _Render(NamedTuple):
    seconds: float
    files: dict[str, bytes]


def render_stems(
    lake: "Lake | str | Path",
    where: str | None = None,
    limit: int | None = None,
    styles: Sequence[str] = (),
    corpus: str = "renders",
    seed: int = 0,
    scheduler: str | None = None,
    excerpt_s: float | None = None,
) -> Rendered:
    """Render each piece that meets `where` once, in a style drawn from `styles`, and ingest the stems.

    Copies and blocked pieces are passed over, and so is what an earlier run rendered alike.
    `excerpt_s` keeps about so many seconds of each: the opening bars of neighbouring sections.
    """
    from ..catalog.families import up_to_date
    from ..catalog.lake import open_lake
    from ..catalog.queries import sql_files
    from ..catalog.splits import pieces_where
    from ..ingest.run import ingest

    styles, lake = _checked_styles(styles), open_lake(lake)
    snapshot = up_to_date(lake, scheduler)
    chosen = pieces_where(snapshot, where or "true")
    query = sql_files("queries")["render_sources"]
    rows = snapshot.query(query, chosen=chosen, seed=str(seed)).to_pylist()[:limit]
    if not rows:
        raise NotelakeError("No MIDI file or lead sheet of the lake meets the condition.")
    for row in rows:
        row["seed"] = int(digest(seed, row["piece_id"])[:8], 16)
        row["style"] = styles[row["seed"] % len(styles)]
        row["excerpt_s"] = excerpt_s
        row["folder"] = f"{row['piece_id']}-{digest(row['style'], seed, excerpt_s)[:8]}"
    query = "SELECT DISTINCT split_part(path, '/', 1) FROM files WHERE corpus = $corpus"
    earlier = set(snapshot.query(query, corpus=corpus)[0].to_pylist())
    due = [row for row in rows if row["folder"] not in earlier]
    failed, seconds = Counter[str](), 0.0

    with workers(scheduler) as pool, progress("Rendering", len(due)) as advance:
        for first in range(0, len(due), RENDERS_PER_INGEST):
            batch, written = due[first : first + RENDERS_PER_INGEST], []
            results = pool.map(_rendered, _jobs(snapshot, batch))
            with tempfile.TemporaryDirectory() as home:
                for row, made in zip(batch, results, strict=True):
                    advance()
                    if isinstance(made, str):
                        failed[made] += 1
                        continue
                    seconds += made.seconds
                    written.append(row)
                    for name, data in made.files.items():
                        write_file(Path(home, row["folder"], name), data)
                if written:
                    write_file(Path(home, "metadata.csv"), _metadata(written))
                    ingest(lake, home, corpus=corpus, layout="plain", scheduler=scheduler)
    return Rendered(
        corpus, len(due) - failed.total(), len(rows) - len(due), seconds, dict(failed.most_common())
    )


def render_song(song: Song, seed: int) -> tuple[np.ndarray, np.ndarray, dict[str, list[Label]]]:
    """A planned, harmonised song's vocal, backing and labels. Each section has its caption."""
    register = choose_register(song)
    vocal, pitch_hz = sing_with_pitch(pronounce(song), register, seed)
    song = replace(
        song, melody=song.melody._replace(pitch=song.melody.pitch + 12 * register.octave)
    )
    piece = arrange(song, seed)
    labels = labels_of_song(song)
    times_s = (np.arange(len(pitch_hz)) / FRAME_RATE).tolist()
    labels["vocal_pitch"] = [
        Label(t, t, "", hertz) for t, hertz in zip(times_s, pitch_hz.tolist(), strict=True)
    ]
    beats_s = np.array([beat.start_s for beat in labels["beats"]])
    labels["sections"] = [
        section._replace(text=f"{section.text}\t{_caption(style, piece, beats_s, labels['keys'])}")
        for section, style in zip(labels["sections"], labels.pop("captions"), strict=True)
    ]
    return vocal, render(piece, round(song.timeline.end_s * SAMPLE_RATE)), labels


def _checked_styles(styles: Sequence[str]) -> list[str]:
    """A misspelt style would be played as the default, in every piece."""
    chosen = [styles] if isinstance(styles, str) else list(styles)
    for text in chosen:
        if ignored := understand(text).ignored:
            raise NotelakeError(
                f'Not understood in the style "{text}": {", ".join(ignored)}. The styles are '
                f"{', '.join(style_names())}."
            )
    return chosen or style_names()


def _metadata(rows: list[dict[str, Any]]) -> bytes:
    """Each stem is declared as the piece that it was rendered from."""
    table = [
        [f"{row['folder']}/{stem}.flac", row["piece_id"], *(row[fact] for fact in DECLARED)]
        for row in rows
        for stem in ("vocals", "backing")
    ]
    return _text([["path", "rendered_from", *DECLARED], *table], ",")


def _jobs(snapshot: "Snapshot", rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    import pyarrow as pa

    from ..catalog.queries import sql_files

    asked = pa.table({"piece_id": [row["piece_id"] for row in rows]})
    found = snapshot.query(sql_files("queries")["render_scores"], asked_pieces=asked).to_pylist()
    scores = {score["piece_id"]: score for score in found}
    return (row | scores[row["piece_id"]] for row in rows)


def _rendered(row: dict[str, Any]) -> _Render | str:
    """Or why it could not be made."""
    try:
        song = _planned(row)
        vocal, backing, labels = render_song(song, row["seed"])
    except NotelakeError as error:
        return str(error)
    beats = [(f"{beat.start_s:.4f}", 1 if beat.value else 0) for beat in labels["beats"]]
    notes = [
        (f"{n.start_s:.4f}", f"{n.end_s:.4f}", int(n.value))
        for n in labels["vocal_notes"]
        if n.end_s - n.start_s > 2e-4
    ]
    files = {"vocals.flac": flac_bytes(vocal), "backing.flac": flac_bytes(backing)}
    files |= {"beats.txt": _text(beats), "notes.txt": _text(notes)}
    files["f0.txt"] = _text((f"{f.start_s:.4f}", f"{f.value:.1f}") for f in labels["vocal_pitch"])
    for kind in ("chords", "keys", "sections"):
        rows = ((f"{s.start_s:.4f}", f"{s.end_s:.4f}", *s.text.split("\t")) for s in labels[kind])
        files[f"{kind}.txt"] = _text(rows)
    return _Render(song.timeline.end_s, files)


def _planned(row: dict[str, Any]) -> Song:
    """The lake's beats and chords come first. Any others are from public-domain data, which adds no terms."""
    if row["kind"] == "midi" and len(row["beats_s"] or ()) > 1:
        beats = np.array(row["beats_s"]), np.array(row["is_downbeat"])
        score = song_of_piece(read_midi(row["original"], "The piece"), beats=beats)[0]
    else:
        score = read_score(row["original"], "The piece")[0]
    if row["kind"] == "midi" and row["spans"]:
        timed: list[Timed] = [
            (span["start_s"], span["end_s"], chord)
            for span in row["spans"]
            if (chord := parse_chord(span["label"]))
        ]
        spans = spans_of_timed(timed, score.timeline, score.origin_q) if timed else ()
        score = replace(score, chords=spans)
    try:
        pronounce(score)
    except NotelakeError:  # words in another script: the tune is still of use
        score = replace(score, syllables=())
    harmonizer = load_harmonizer("open")
    score = replace(score, keys=find_keys(score, harmonizer))
    steps = make_plan(score, find_sections(score))
    if row["excerpt_s"]:
        n_bars = row["excerpt_s"] * score.timeline.n_bars / score.timeline.end_s
        steps = _excerpt(steps, round(n_bars / EXCERPT_SECTION_BARS), row["seed"])
    song = harmonize(lay_out(score, steps), harmonizer)
    return replace(
        song, sections=tuple(replace(section, style=row["style"]) for section in song.sections)
    )


def _excerpt(steps: list[Step], n_steps: int, seed: int) -> list[Step]:
    """At least two, so that one is sung. Intros and outros come as often as other sections."""
    n_steps = min(max(n_steps, 2), len(steps))
    drawn = np.random.default_rng(seed).integers(1 - n_steps, len(steps))
    first = int(np.clip(drawn, 0, len(steps) - n_steps))
    kept = [replace(s, n_bars=min(s.n_bars, EXCERPT_SECTION_BARS)) for s in steps[first:][:n_steps]]
    return kept if kept[0].from_bar is None else [Step("intro", 1), *kept]  # room for a pickup


def _caption(section: Label, piece: Piece, beats_s: np.ndarray, keys: list[Label]) -> str:
    """`section` has the style as its text. Names the instruments that really play in it."""
    onset_s = piece.notes.onset_us / US_PER_S
    playing = np.bincount(
        piece.notes.track[(onset_s >= section.start_s) & (onset_s < section.end_s - 0.05)]
    )
    names = dict.fromkeys(
        piece.words.track_names[track].lower() for track in np.flatnonzero(playing > 2)
    )
    words = [understand(section.text).description, *names, pace_and_key(section, beats_s, keys)]
    return ", ".join(filter(None, words))


def _text(rows: Any, separator: str = "\t") -> bytes:
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
