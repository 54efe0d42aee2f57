"""The analysis of a piece, or of a prefix of one: annotations first, and the notes for the rest."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ...music.keys import Key
from ...music.piece import US_PER_S, Piece, select
from ...support.errors import NotelakeError
from ..paths import nearest
from .analyzer import Analyzer, load_analyzer
from .bars import Bars, describe_bars
from .beats import divides_in_three, find_beats
from .form import find_form
from .harmony import find_harmony
from .results import NEW, Beats, Chords, Form, Keys, Phrases

VERSION = 1  # a change makes every lake analyse its pieces again
THEME_BARS = 4


@dataclass(frozen=True)
class Given:
    """What annotators or a score say."""

    beats: Beats | None = None
    chords: Chords | None = None
    keys: Keys | None = None
    phrases: Phrases | None = None


@dataclass(frozen=True)
class Analysis:
    piece: Piece
    beats: Beats
    chords: Chords
    keys: Keys
    bars: Bars
    form: Form

    @property
    def meter(self) -> tuple[str, float]:
        """The commonest, with the confidence of its bars times their share. 2/2 is told as 2/4."""
        counts = self.bars.n_beats[1:-1] if len(self.bars.n_beats) > 2 else self.bars.n_beats
        count = int(np.bincount(counts).argmax())
        sure = self.bars.confidence[self.bars.n_beats == count].mean() * np.mean(counts == count)
        return f"{3 * count}/8" if self.beats.is_compound else f"{count}/4", float(sure)

    @property
    def key(self) -> tuple[Key | None, float]:
        """The one that lasts longest."""
        lengths_s, weights = Counter[Key](), Counter[Key]()
        for start_s, end_s, key, confidence in zip(*self.keys[:4], strict=True):
            lengths_s[key] += end_s - start_s
            weights[key] += (end_s - start_s) * confidence
        key = max(lengths_s, key=lambda key: lengths_s[key], default=None)
        return key, float(weights[key] / max(lengths_s[key], 1e-9)) if key else 0.0

    @property
    def has_returning_theme(self) -> bool:
        """Whether four bars in a row come back, in any key, after something else."""
        bars = np.flatnonzero(self.form.relation != NEW)
        lags = bars - self.form.earlier_bar[bars]
        is_break = np.append(True, (np.diff(bars) != 1) | (np.diff(lags) != 0))[: len(bars)]
        lengths = np.diff(np.append(np.flatnonzero(is_break), len(bars)))
        return bool(((lengths >= THEME_BARS) & (lags[is_break] >= lengths + THEME_BARS)).any())


def analyze_piece(
    piece: Piece, given: Given | None = None, analyzer: Analyzer | None = None
) -> Analysis:
    given, analyzer = given or Given(), analyzer or load_analyzer()
    if given.beats is None:
        beats = find_beats(piece, analyzer.beat_weights)
    else:
        beats = _completed(given.beats, piece, analyzer)
    chords, keys = given.chords, given.keys
    if chords is None or keys is None:
        found = find_harmony(piece, beats, analyzer.harmony_weights)
        chords, keys = chords or found[0], keys or found[1]
    form = find_form(piece, beats, given.phrases, analyzer.harmony_weights)
    bars = describe_bars(piece, beats, chords, keys)
    return Analysis(piece, beats, chords, keys, bars, form)


def prefix_of(piece: Piece, at_s: float) -> Piece:
    """All that has been heard by then. A note that is still down ends there."""
    if not 0 < at_s < np.inf or piece.notes.onset_us[0] >= (cut_us := round(at_s * US_PER_S)):
        raise NotelakeError(f"No note starts before {at_s:g} s.")
    notes = select(piece.notes, piece.notes.onset_us < cut_us)
    notes = notes._replace(duration_us=np.minimum(notes.duration_us, cut_us - notes.onset_us))
    timed = {name: getattr(piece, name) for name in ("pedals", "tempos", "meters", "keys")}
    heard, track = np.unique(notes.track, return_inverse=True)  # later instruments are unknown too
    return replace(
        Piece(
            notes._replace(track=track.astype(notes.track.dtype)),
            ticks_per_quarter=piece.ticks_per_quarter,
        ),
        tracks=select(piece.tracks, heard),
        **{name: select(rows, rows.time_us < cut_us) for name, rows in timed.items()},
    )


def _completed(beats: Beats, piece: Piece, analyzer: Analyzer) -> Beats:
    """Annotations do not say how beats divide, and some mark no bars."""
    beats = beats._replace(
        is_compound=divides_in_three(piece.notes.onset_us / US_PER_S, beats.time_s)
    )
    if beats.is_downbeat.any():
        return beats
    found = find_beats(piece, analyzer.beat_weights)
    is_downbeat = np.zeros(len(beats.time_s), bool)
    is_downbeat[nearest(beats.time_s, found.time_s[found.is_downbeat])[0]] = True
    sure = np.interp(beats.time_s, found.time_s, found.downbeat_confidence)
    return beats._replace(is_downbeat=is_downbeat, downbeat_confidence=sure)
