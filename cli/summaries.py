"""What each command says when it is done."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..catalog.audits import Finding
    from ..catalog.families import Families
    from ..catalog.split_check import Leaks
    from ..catalog.splits import Split
    from ..catalog.takedown import Blocked
    from ..features.analyze import Analyzed
    from ..features.fit_analyzer import FittedAnalyzer
    from ..features.shard_writer import WrittenShards
    from ..inference.piano.files import Played
    from ..inference.render_stems import Rendered
    from ..inference.song.harmonize_score import Harmonized
    from ..inference.song.pipeline import MadeSong
    from ..ingest.run import Ingested
    from ..music.song import Song
    from ..training.run import Trained

MAX_AUDIT_ROWS = 10


def show(result: Any) -> None:
    """Found by the type's name, so that nothing heavy is imported to tell."""
    if isinstance(result, list):
        SUMMARIES[f"list[{type(result[0]).__name__}]"](result)
    else:
        SUMMARIES[type(result).__name__](result)


def count(n: int, thing: str, plural: str = "") -> str:
    return f"{n:,} {thing if n == 1 else plural or thing + 's'}"


def _reasons(counts: dict[str, int]) -> str:
    return ", ".join(f"{n:,} {reason}" for reason, n in counts.items())


def _ingested(sources: "list[Ingested]") -> None:
    for source in sources:
        redeclared = f", {source.n_redeclared:,} declared anew" * bool(source.n_redeclared)
        print(
            f"Ingested {source.corpus} ({', '.join(source.layouts)} layout): "
            f"{count(source.n_files, 'file')}, {source.n_new:,} new{redeclared}."
        )
        if source.rejected:
            print(f"  Rejected: {_reasons(source.rejected)}.")
        for notice in source.notices:
            print(f"  Note: {notice}")


def _families(found: "Families") -> None:
    print(
        f"Grouped {count(found.n_pieces, 'piece')} into {count(found.n_families, 'family', 'families')} "
        f"(largest {found.largest_family:,}); {count(found.n_copies, 'is a copy', 'are copies')}."
    )


def _split(split: "Split") -> None:
    parts = (f"{part} {n:,} ({split.hours[part]:,.1f} h)" for part, n in split.n_pieces.items())
    print(
        f"Split {split.name}, version {split.version}, tier {split.license_tier}: {', '.join(parts)}."
    )
    if split.excluded:
        print(f"  Excluded: {_reasons(split.excluded)}.")
    for location in split.exposed_checkpoints:
        print(
            f"  Trained on relatives of what is now held out: {location or 'an unregistered run'}"
        )


def _shards(written: "WrittenShards") -> None:
    manifest = written.manifest
    total = {
        key: sum(p[key] for p in manifest["parts"].values()) for key in manifest["parts"]["train"]
    }
    if manifest["kind"] == "epc":
        held = f"{count(total['n_samples'], 'piece')}, {count(total['n_notes'], 'note')}"
        held += f", plans of {count(total['n_bars'], 'bar')}" * bool(total["n_bars"])
    elif manifest["kind"] == "melody":
        held = f"{count(total['n_samples'], 'song')}, {count(total['n_notes'], 'note')}"
    elif manifest["kind"] == "voice":
        held = count(total["n_samples"], "phrase")
    else:
        held = f"{count(total['n_samples'], 'window')} of {manifest['codec']} latents"
    print(
        f"Wrote {count(len(manifest['shards']), 'shard')} to {written.location}: {held}, "
        f"tier {manifest['license_tier']}."
    )
    if manifest.get("n_drums_only"):
        print(f"  Left out: {count(manifest['n_drums_only'], 'piece')} with only drums.")
    if n_plans := manifest.get("n_plans_above_tier"):
        print(
            f"  Left out: {count(n_plans, 'plan')}, whose analyser is above the split's tier limit."
        )
    if manifest["kind"] == "voice":
        _singers(manifest)
    thing = "piece" if manifest["kind"] == "melody" else "recording"
    _refusals(manifest.get("refused", {}), "Left out", thing)


def _singers(manifest: dict) -> None:
    from ..features.voice.phonemes import LANGUAGES
    from ..music.keys import spell

    for name, singer in manifest["singers"].items():
        low, high = (f"{spell(pitch % 12)}{pitch // 12 - 1}" for pitch in singer["usable"])
        languages = " and ".join(LANGUAGES[language] for language in singer["languages"])
        print(f"  {name} sings {languages}, from {low} to {high}.")
    if n_heard := manifest["n_with_heard_notes"]:
        print(f"  Notes come from the pitch in {count(n_heard, 'recording')}: no given ones fit.")


def _refusals(refused: dict[str, int], verdict: str, thing: str = "recording") -> None:
    for reason, n in refused.items():
        print(f"  {verdict}: {count(n, thing)}, since {reason}.")


def _analyzed(done: "Analyzed") -> None:
    print(f"Analysed {count(done.n_new, 'piece')}; {done.n_pieces - done.n_new:,} were up to date.")
    _refusals(done.refused, "No vocal and backing")


def _analyzer(fitted: "FittedAnalyzer") -> None:
    pieces = count(len(fitted.provenance.details["piece_ids"]), "piece")
    print(
        f"Wrote {fitted.location}: an analyser fitted on {pieces}, tier {fitted.provenance.license_tier}."
    )
    if fitted.scores:
        print(
            f"  Held out: {', '.join(f'{name} {value:.2f}' for name, value in fitted.scores.items())}."
        )
    if fitted.kept:
        print(
            f"  Nothing is annotated with {' or '.join(fitted.kept)}, so the shipped weights remain for that."
        )


def _rendered(done: "Rendered") -> None:
    earlier = f", beside {done.n_earlier:,} from before" * bool(done.n_earlier)
    songs = f"{count(done.n_new, 'song')} ({done.seconds / 60:,.0f} min)"
    print(f"Rendered {songs} into the corpus {done.corpus}{earlier}.")
    for reason, n in done.failed.items():
        print(f"  Not rendered: {count(n, 'piece')}. {reason}")


def _findings(findings: "list[Finding]") -> None:
    failed = [finding for finding in findings if finding.rows.num_rows]
    for finding in failed:
        from .rows import print_table

        print(
            f"Audit {finding.audit} found {count(finding.rows.num_rows, 'row')}. {finding.meaning}"
        )
        print_table(finding.rows.to_reader(), MAX_AUDIT_ROWS)
    print(f"{len(findings) - len(failed)} of {len(findings)} audits passed.")


def _leaks(leaks: "Leaks") -> None:
    """On standard error, so that the rows alone can be piped."""
    print(
        f"Checked {count(leaks.n_checked, 'file')}: {leaks.rows.num_rows:,} of the "
        f"{leaks.n_held_out:,} held out have family in an earlier part.",
        file=sys.stderr,
    )
    if absent := leaks.not_in_lake:
        print(
            f"  Not in the lake, so unchecked: {len(absent):,}, such as {absent[0]}.",
            file=sys.stderr,
        )


def _blocked(blocked: "Blocked") -> None:
    from .rows import MAX_TABLE_ROWS, print_table

    print(f"Blocked {'and purged ' * blocked.is_purged}{count(blocked.n_pieces, 'piece')}.")
    if blocked.n_copies:
        copies = count(blocked.n_copies, "copy or excerpt", "copies or excerpts")
        print(f"  Also blocked{', but not purged' * blocked.is_purged}: {copies}.")
    if blocked.affected.num_rows:
        print("These hold blocked music. Run `notelake split`, then make them again:")
        print_table(blocked.affected.to_reader(), MAX_TABLE_ROWS)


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
        print(f"  Style{f' of the {chr(47).join(labels)}' * (len(made.styles) > 1)}: {understood}.")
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
    "list[Ingested]": _ingested,
    "Families": _families,
    "Split": _split,
    "WrittenShards": _shards,
    "list[Finding]": _findings,
    "Leaks": _leaks,
    "Blocked": _blocked,
    "Trained": _trained,
    "Played": _played,
    "Analyzed": _analyzed,
    "FittedAnalyzer": _analyzer,
    "Rendered": _rendered,
    "Harmonized": _harmonized,
    "MadeSong": _song,
}
