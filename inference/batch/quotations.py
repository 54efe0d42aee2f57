"""Searching a batch's piano samples for what they quote from training data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...music.midi_reader import read_midi
from ...support.errors import NotelakeError
from ...support.progress import progress
from ...support.provenance import Provenance
from ..memorisation import quotes
from ..memorisation.sources import checkpoint_of
from .folder import HUMAN, Match, Sample
from .samples import reason_of, save, with_measures, without

NAMES = ("quoted", "quoted_share")


def searched(
    samples: Sequence[Sample], batch: Path, lake: str | None, is_skipped: bool
) -> list[Sample]:
    """Humans are searched too, against every checkpoint: that shows prompts that are not held out."""
    makers = {s.id: checkpoint_of(s.provenance) for s in samples if s.midi}
    checkpoints = {each.artifact_id: each for each in makers.values() if each}
    opened: dict[str, quotes.Index | str] = {}

    def index_of(checkpoint: Provenance) -> quotes.Index | str:
        if checkpoint.artifact_id not in opened:
            try:
                opened[checkpoint.artifact_id] = quotes.open_index(checkpoint, lake)
            except (NotelakeError, OSError) as error:
                opened[checkpoint.artifact_id] = reason_of(error)
        return opened[checkpoint.artifact_id]

    def search(sample: Sample) -> Sample:
        if is_skipped:
            return without(sample, NAMES, "Left out by --skip memorisation.")
        own = checkpoints.values() if sample.system == HUMAN else filter(None, [makers[sample.id]])
        found = [*map(index_of, own)] or [
            "It comes from no checkpoint whose training data is known."
        ]
        indexes = [index for index in found if not isinstance(index, str)]
        if not indexes:
            return without(sample, NAMES, str(found[0]))
        piece, lines_s = read_midi(batch / str(sample.midi)), np.array(sample.bar_lines_s)
        results = (quotes.find_quotes(each, piece, sample.join_s or 0, lines_s) for each in indexes)
        worst = max(results, key=lambda result: result.share)
        sample = with_measures(
            sample, dict(zip(NAMES, (worst.is_flagged, worst.share), strict=True))
        )
        sample = replace(sample, matches=[_match(each) for each in worst.matches])
        return sample if sample.system == HUMAN else save(sample, batch)

    by_id = {sample.id: sample for sample in samples}
    due = [sample for sample in samples if sample.midi and NAMES[0] not in sample.measures]
    with progress("Searching for quotations", len(due)) as advance:
        for sample in due:
            by_id[sample.id] = search(sample)
            advance()
    return list(by_id.values())


def _match(found: quotes.Match) -> Match:
    return Match(
        found.piece_id,
        found.title or found.path or found.piece_id,
        found.license or "not declared",
        found.license_tier,
        found.start_s,
        found.end_s,
        found.first_bar or 1,
        found.last_bar or 1,
        found.source_start_s,
        found.source_end_s,
        found.semitones,
        found.tempo_ratio,
        found.is_flagged,
        found.source_first_bar,
        found.source_last_bar,
    )
