"""What the commands that work on a lake say when they are done."""

import sys
from typing import TYPE_CHECKING

from .summaries import count

if TYPE_CHECKING:
    from ..catalog.artifacts import Registered
    from ..catalog.audits import Finding
    from ..catalog.families import Families
    from ..catalog.split_check import Leaks
    from ..catalog.splits import Split
    from ..catalog.takedown import Blocked
    from ..catalog.vacuum import Vacuumed
    from ..features.analyze import Analyzed
    from ..features.shard_writer import WrittenShards
    from ..inference.render_stems import Rendered
    from ..ingest.run import Ingested

MAX_AUDIT_ROWS = 10


def _ingested(sources: "list[Ingested]") -> None:
    for source in sources:
        redeclared = f", {source.n_redeclared:,} declared anew" * bool(source.n_redeclared)
        print(
            f"Ingested {source.corpus} ({', '.join(source.layouts)} layout): "
            f"{count(source.n_files, 'file')}, {source.n_new:,} new{redeclared}."
        )
        if source.rejected:
            reasons = (f"{n:,} {reason}" for reason, n in source.rejected.items())
            print(f"  Rejected: {', '.join(reasons)}.")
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
        reasons = (f"{n:,} ({reason})" for reason, n in split.excluded.items())
        print(f"  Excluded: {', '.join(reasons)}.")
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


def _rendered(done: "Rendered") -> None:
    earlier = f", beside {done.n_earlier:,} from before" * bool(done.n_earlier)
    songs = f"{count(done.n_new, 'song')} ({done.seconds / 60:,.1f} min)"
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
            f"  Not in the lake or unreadable, so unchecked: {len(absent):,}, such as {absent[0]}.",
            file=sys.stderr,
        )
    if leaks.rows.num_rows:
        print("  `notelake split LAKE` makes a split without leaks.", file=sys.stderr)


def _blocked(blocked: "Blocked") -> None:
    """On standard error, as for leaks."""
    lines = [f"Blocked {'and purged ' * blocked.is_purged}{count(blocked.n_pieces, 'piece')}."]
    if blocked.n_copies:
        copies = count(blocked.n_copies, "copy or excerpt", "copies or excerpts")
        unpurged = ", but purged only with --family" * blocked.is_purged
        lines.append(f"  Also blocked{unpurged}: {copies}.")
    if blocked.n_renders:
        purged = ", and purged unless made from a copy" * blocked.is_purged
        lines.append(f"  Also blocked{purged}: {count(blocked.n_renders, 'render')}.")
    if blocked.affected.num_rows:
        lines.append(
            "  What is listed holds blocked music. Run `notelake split`, make the shards and models "
            "again, and delete the old outputs."
        )
    lines.append(
        "  Music made with the shipped models is listed only after `notelake register LAKE FOLDER`."
    )
    print("\n".join(lines), file=sys.stderr)


def _registered(registered: "Registered") -> None:
    for location, made in registered.outputs.items():
        print(f"Registered {location}: {made.kind} {made.artifact_id}, tier {made.license_tier}.")
    for refusal in registered.refusals:
        print(f"  Left out: {refusal}")


def _vacuumed(done: "Vacuumed") -> None:
    print(f"Deleted {count(done.n_files, 'file')}, {done.size_bytes / 1e6:,.1f} MB.")
    if done.n_too_young:
        print(
            f"  Kept {count(done.n_too_young, 'newer file')}, which a running command may need. "
            "If none is running, give --keep-days 0."
        )


SUMMARIES = {
    "list[Ingested]": _ingested,
    "Families": _families,
    "Split": _split,
    "WrittenShards": _shards,
    "Analyzed": _analyzed,
    "Rendered": _rendered,
    "list[Finding]": _findings,
    "Leaks": _leaks,
    "Blocked": _blocked,
    "Registered": _registered,
    "Vacuumed": _vacuumed,
}
