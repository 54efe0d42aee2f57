"""The composer's part in a song folder: it writes a score once, which then counts as the writer's."""

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from ....music.chord_files import parse_chart
from ....music.form import find_sections
from ....music.lyrics import Stanza, parse_lyrics
from ....music.midi_reader import read_midi
from ....music.midi_writer import midi_bytes
from ....music.piece import US_PER_S, Cues
from ....music.score_reader import read_score
from ....music.song import Section, Song, Syllable, lyric_lines
from ....music.song_midi import piece_of
from ....support.errors import NotelakeError
from ....support.text import decode
from ..credits import Credit, fitted_credit
from ..fitting import fit_lyrics
from ..folder import SongFolder, sha256_of
from ..settings import COMPOSED, Settings, Source
from ..singer.register import vocal_ranges
from .compose import compose_melody
from .loading import load_composer
from .rewording import reworded
from .wishes import Wishes
from .words import Part, parts_of

EARLIER = "composed.earlier.mid"
FORM = "lines and sections"
REMARK = (
    "It wrote the melody, which counts as its work even after you edit it. With a score of your own "
    "it is not used."
)


@dataclass(frozen=True)
class Composed:
    score: Song
    sections: tuple[Section, ...]  # the sung ones
    stanzas: list[Stanza]
    credits: tuple[Credit, ...]
    is_edited: bool
    notices: list[str]


def composed(
    folder: SongFolder, settings: Settings, sources: dict[str, Source], again: bool
) -> Composed:
    given = sources["lyrics"]
    typed = folder.keep("lyrics.txt", {"lyrics": decode(given.data)}, decode(given.data).encode)
    name = str(folder.path / "lyrics.txt") if typed.is_edited else given.name
    stanzas, notices = parse_lyrics(decode(typed.data), name)
    parts = parts_of(stanzas, name)

    def compose() -> tuple[bytes, list[Credit]]:
        composer = load_composer(settings.composer)
        song = compose_melody(stanzas, _wishes(settings, sources), composer, name)
        credit = replace(fitted_credit("the composer", composer.provenance), remark=REMARK)
        return midi_bytes(piece_of(song)), [credit]

    inputs = {
        option: getattr(settings, option) for option in ("seed", "meter", "emotion", "attributes")
    }
    inputs |= {
        role: role in sources and sha256_of(sources[role].data) for role in ("reference", "chords")
    }
    inputs |= {"composer": str(settings.composer), FORM: [len(part.lines) for part in parts]}
    path = folder.path / COMPOSED
    before = path.read_bytes() if path.exists() else None
    kept = folder.keep_first(COMPOSED, inputs, compose, again)
    if COMPOSED in folder.made:
        notices.append(
            f"The melody was composed, and is kept in {COMPOSED}. For another, give --recompose and a --seed."
        )
        if before:
            folder.copy(EARLIER, before)
            notices.append(f"The melody before it is now {EARLIER}.")
    elif again:
        notices.append(
            "The same words, options and --seed compose the same melody. Try another --seed."
        )
    if changed := [option for option in kept.changed if option != FORM]:
        notices.append(
            f"The melody is kept, so it does not follow the change of {' and '.join(changed)}. "
            "--recompose writes a new one."
        )

    score, more = read_score(kept.data, str(path), keeps_bars=True)
    score, notices = replace(score, title=Path(given.name).stem), notices + more
    try:
        if kept.is_edited:
            score = fit_lyrics(score, stanzas, name)
            marks = score.sections if len(score.sections) == len(parts) else ()
            sections = _named(marks, parts) if marks else find_sections(score, stanzas)
        else:
            score = replace(score, syllables=_as_written(score, read_midi(kept.data).sung_cues))
            score, sections = _with_words(score, parts, FORM in kept.changed, notices)
    except NotelakeError as error:
        raise NotelakeError(
            f"The words no longer fit {path}: {str(error).rstrip('.')}. Nothing was changed. "
            "--recompose writes a new melody for them."
        ) from error
    return Composed(score, sections, stanzas, kept.credits, kept.is_edited, notices)


def _wishes(settings: Settings, sources: dict[str, Source]) -> Wishes:
    reference, chords = sources.get("reference"), sources.get("chords")
    return Wishes(
        settings.style,
        settings.key,
        settings.tempo,
        settings.meter,
        settings.emotion,
        settings.attributes,
        reference
        and read_score(reference.data, reference.name, settings.track, settings.keep_bars)[0],
        chords and parse_chart(decode(chords.data), chords.name),
        next(iter(vocal_ranges(settings.voice or "female").values())).comfortable,
        settings.seed,
    )


def _as_written(score: Song, cues: Cues) -> tuple[Syllable, ...]:
    """The reader guesses at the lines of any file's lyrics. Ours have a cue for each syllable."""
    times_q = score.timeline.quarters(np.array([time_us for time_us, _ in cues]) / US_PER_S)
    firsts = [
        *np.searchsorted(score.melody.start_q, times_q - 0.05).tolist(),
        len(score.melody.pitch),
    ]
    lines = accumulate((text.endswith("\n") for _, text in cues), initial=0)
    return tuple(
        Syllable(first, stop - first, text.strip(), line, text[-1].isspace())
        for (_, text), (first, stop), line in zip(cues, pairwise(firsts), lines, strict=False)
    )


def _with_words(
    score: Song, parts: list[Part], is_other_form: bool, notices: list[str]
) -> tuple[Song, tuple[Section, ...]]:
    lines = [line for part in parts for line in part.lines]
    if is_other_form or len(lines) != len(lyric_lines(score.syllables)):
        raise NotelakeError(f"it was composed for other {FORM}")
    score, n_changed = reworded(score, lines)
    if n_changed:
        changed = f"{n_changed} changed line{'s' * (n_changed > 1)}"
        notices.append(f"The melody is kept, and its rhythm was fitted to {changed}.")
    # The file ends with its last note, and sections have even lengths.
    *sections, last = score.sections
    meters, is_odd = score.timeline.meters, last.n_bars % 2
    score = replace(score, timeline=replace(score.timeline, meters=meters + meters[-1:] * is_odd))
    return score, _named((*sections, replace(last, n_bars=last.n_bars + is_odd)), parts)


def _named(sections: tuple[Section, ...], parts: list[Part]) -> tuple[Section, ...]:
    """A tag may have been changed since."""
    return tuple(
        replace(s, label=p.label, style=p.style) for s, p in zip(sections, parts, strict=True)
    )
