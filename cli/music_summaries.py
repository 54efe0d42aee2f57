"""What the commands that train models and make music say when they are done."""

from pathlib import Path
from typing import TYPE_CHECKING

from .summaries import count

if TYPE_CHECKING:
    from ..features.fit_analyzer import FittedAnalyzer
    from ..inference.piano.files import Played
    from ..inference.song.harmonize_score import Harmonized
    from ..inference.song.pipeline import MadeSong
    from ..music.song import Song
    from ..training.run import Trained

SCORES = {
    "beat_f1": "beat F1",
    "downbeat_f1": "downbeat F1",
    "chord_full": "chords",
    "key": "keys",
    "boundary_f1_0.5s": "phrase boundary F1",
}


def _analyzer(fitted: "FittedAnalyzer") -> None:
    pieces = count(len(fitted.provenance.details["piece_ids"]), "piece")
    print(
        f"Wrote {fitted.location}: an analyser fitted on {pieces}, tier {fitted.provenance.license_tier}."
    )
    scores = fitted.scores
    if shown := [f"{label} {scores[name]:.2f}" for name, label in SCORES.items() if name in scores]:
        print(f"  Held out: {', '.join(shown)}. Its provenance.json has every score.")
    if fitted.kept:
        print(
            f"  Nothing is annotated with {' or '.join(fitted.kept)}, so the shipped weights remain for that."
        )


def _trained(trained: "Trained") -> None:
    for run in trained.stages or [trained]:
        _run(run)
    if not trained.is_registered:
        what = "each stage's folder" if trained.stages else "it"
        print(f"  Its lake is out of reach. Record {what} later with `notelake register`.")


def _run(trained: "Trained") -> None:
    details = trained.provenance.details
    print(
        f"Trained {details['model']} for {count(details['step'], 'step')} "
        f"({details['minutes']:.1f} min) into {trained.location}, tier {trained.provenance.license_tier}."
    )
    if details["validation"] is None:
        print("  The shards have no validation part, so nothing was measured.")
    else:
        baselines = ", ".join(f"{name} {value:.2f}" for name, value in details["baselines"].items())
        aside = f" ({baselines})" if baselines else ""
        print(f"  Held out: {details['validation']:.2f} {details['unit']}{aside}.")


def _played(made: "Played") -> None:
    for location, take, provenance in zip(
        made.locations, made.takes, made.provenances, strict=True
    ):
        n_new = len(take.piece.notes.pitch) - take.n_prompt_notes
        notes = count(n_new, "note")
        if take.join_s is not None:
            notes = f"{count(take.n_prompt_notes, 'note')} of the prompt and {n_new:,} new"
        print(
            f"Wrote {location}: {notes}, {take.piece.seconds:.1f} s, tier {provenance.license_tier}."
        )
        if take.outline:
            print(f"  {take.outline}")
    if made.plans:
        print(f"To change it, edit {made.plans[0]} and give that as --plan.")


def _keys(song: "Song") -> str:
    return ", then ".join(str(key) for _, key in song.keys)


def _harmonized(made: "Harmonized") -> None:
    print(
        f"Wrote {made.location}: {count(len(made.song.chords), 'chord')} in {_keys(made.song)}, "
        f"tier {made.provenance.license_tier}."
    )
    for notice in made.notices:
        print(f"  Note: {notice}")


def _song(made: "MadeSong") -> None:
    from ..inference.song.draft import tempo_of

    song, seconds = made.song, round(made.song.timeline.end_s)
    meters = ", ".join(f"{above}/{below}" for above, below in dict.fromkeys(song.timeline.meters))
    print(
        f"{Path(made.location, 'song.wav')}: {seconds // 60}:{seconds % 60:02} in {_keys(song)}, "
        f"{meters} at {tempo_of(song):.0f} BPM."
    )
    print(f"  Form: {', '.join(f'{section.label} {section.n_bars}' for section in song.sections)}.")
    if register := made.register:
        octaves = (
            f"{count(abs(register.octave), 'octave')} {'above' if register.octave > 0 else 'below'}"
        )
        print(
            f"  Voice: {register.voice}, {octaves if register.octave else 'at'} the written pitch."
        )
    for text, understood in made.styles.items():
        labels = dict.fromkeys(section.label for section in song.sections if section.style == text)
        whose = f" of the {'/'.join(labels)}" if len(made.styles) > 1 else ""
        print(f"  Style{whose}: {understood}.")
    print(f"  Tier: {made.provenance.license_tier}. CREDITS.txt says whether you may release it.")
    written = [name for name in made.made if "/" not in name]
    print(f"  Wrote: {', '.join(written)}." if written else "  Everything was up to date.")
    if made.edited:
        print(f"  Kept your edits to: {', '.join(made.edited)}.")
    for name, changed in made.stale.items():
        print(
            f"  Stale: {name} is kept as you edited it, so it does not follow the change of "
            f"{' and '.join(changed)}. Delete it to have it made again."
        )
    for notice in made.notices:
        print(f"  Note: {notice}")


SUMMARIES = {
    "FittedAnalyzer": _analyzer,
    "Trained": _trained,
    "Played": _played,
    "Harmonized": _harmonized,
    "MadeSong": _song,
}
