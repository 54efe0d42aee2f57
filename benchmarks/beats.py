"""The beat tracker on works that it has not seen.

    python benchmarks/beats.py CORPORA WORK [--part test] [--ship] [--plot FILE.png]

builds a lake of ASAP, POP909 and Lakh in WORK, and scores the shipped weights on one part of its
split. `--ship` first fits them again. Lakh has no annotations: its well-kept grids stand in.
"""

import argparse
import time
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from notelake.catalog.contents import PIECE_COLUMNS, pieces_from
from notelake.catalog.lake import open_lake
from notelake.catalog.splits import split
from notelake.features.analysis import beat_network
from notelake.features.analysis.beats import find_beats
from notelake.features.analysis.fitting.beat_corpus import known_pieces
from notelake.features.analysis.fitting.beat_fit import f_measures, fit_beats, notes_alone
from notelake.features.analysis.performance import is_performed, is_piano
from notelake.features.analysis.whole import prefix_of
from notelake.features.paths import nearest
from notelake.ingest.run import ingest

RATIOS = (70, 10, 20)
PREFIX_S, WINDOW_S = 20, 0.07
PACES_S = (0, 0.3, 1.2, np.inf)  # the usual length of a written beat
ALL_PIECES = f"""
SELECT corpus || if(corpus = 'asap', if(path LIKE '%midi_score.mid', ' scores', ' performances'), '')
       AS kind, {", ".join(PIECE_COLUMNS)}
FROM readable_contents JOIN (SELECT piece_id, min(corpus) AS corpus, min(path) AS path FROM files
                             GROUP BY piece_id) USING (piece_id)
SEMI JOIN (FROM splits WHERE part = $part) USING (piece_id) ORDER BY piece_id
"""


def kind_of(known):
    return known.corpus + (" scores" if known.is_strict else " performances") * (
        known.corpus == "asap"
    )


def opening(known):
    end_s = known.piece.notes.onset_us[0] / 1e6 + PREFIX_S
    heard = known.beats_s < end_s
    return known._replace(
        piece=prefix_of(known.piece, end_s),
        beats_s=known.beats_s[heard],
        is_downbeat=known.is_downbeat[heard],
    )


def is_near(given_s, found_s):
    return nearest(given_s, found_s)[1] <= WINDOW_S


def halves(confidence, is_right):
    confidence, is_right = np.concatenate(confidence), np.concatenate(is_right)
    rest, surest = np.array_split(is_right[np.argsort(confidence, kind="stable")], 2)
    return f"{surest.mean():.3f} / {rest.mean():.3f} (mean confidence {confidence.mean():.2f})"


def by_family(pieces, scores):
    """A few works have most of the performances, so it is they that are drawn again."""
    family = np.unique([known.family_id for known in pieces], return_inverse=True)[1]
    totals, counts = np.bincount(family, scores), np.bincount(family)
    drawn = np.random.default_rng(0).integers(len(counts), size=(4000, len(counts)))
    low, high = np.percentile(totals[drawn].sum(1) / counts[drawn].sum(1), (2.5, 97.5))
    return f"{low:.2f} to {high:.2f} | {np.mean(totals / counts):.3f} of {len(counts)}"


def report(label, pieces):
    found = [find_beats(known.piece) for known in pieces]
    scores = np.array(list(map(f_measures, pieces, found)))
    (beat, downbeat), spread = scores.mean(axis=0), by_family(pieces, scores[:, 0])
    beats, downbeats = [], []
    for known, own in zip(pieces, found, strict=True):
        beats.append((own.confidence, is_near(known.beats_s, own.time_s)))
        is_right = is_near(known.beats_s[known.is_downbeat], own.time_s[own.is_downbeat])
        downbeats.append((own.downbeat_confidence[own.is_downbeat], is_right))
    sure = " | ".join(halves(*zip(*labels, strict=True)) for labels in (beats, downbeats))
    print(f"| {label} | {len(pieces)} | {beat:.3f} | {spread} | {downbeat:.3f} | {sure} |")


def report_kinds(snapshot, part):
    rows, results = snapshot.query(ALL_PIECES, part=part), defaultdict(list)
    pieces = pieces_from(rows)
    for kind, piece in zip(rows["kind"].to_pylist(), pieces, strict=True):
        began = time.process_time()
        found = (find_beats(piece).source == "grid", is_performed(piece)[0], is_piano(piece)[0])
        seconds = time.process_time() - began
        programless = piece.tracks._replace(
            program=0 * piece.tracks.program, channel=0 * piece.tracks.channel
        )
        disguised = is_piano(replace(piece, tracks=programless))[0]
        results[kind].append((*found, disguised, seconds, len(piece.notes.pitch)))
    print(
        "\n| | Pieces | Grid trusted | Performed | Piano | Piano, with all programs 0 | µs a note |"
    )
    for kind, own in sorted(results.items()):
        *shares, seconds, n_notes = np.mean(own, axis=0)
        cells = " | ".join(f"{share:.1%}" for share in shares)
        print(f"| {kind} | {len(own)} | {cells} | {1e6 * seconds / n_notes:.1f} |")


def plot(pieces, path):
    """Found beats rise from below, and known ones hang from above. Bar lines are longer."""
    import matplotlib.pyplot as plt

    figure, rows = plt.subplots(len(pieces), figsize=(18, 2.2 * len(pieces)), layout="tight")
    for axes, known in zip(rows, pieces, strict=True):
        notes, found = known.piece.notes, find_beats(notes_alone(known.piece))
        axes.hlines(
            notes.pitch, notes.onset_us / 1e6, (notes.onset_us + notes.duration_us) / 1e6, "k"
        )
        axes.vlines(found.time_s, 15, 30 + 30 * found.is_downbeat, "tab:red")
        axes.vlines(known.beats_s, 95 - 30 * known.is_downbeat, 110, "tab:blue")
        axes.plot(found.time_s, 15 + 15 * found.confidence, ":", color="tab:red")
        scores = "beats {:.2f}, downbeats {:.2f}".format(*f_measures(known, found))
        axes.set(xlim=(20, 45), title=f"{kind_of(known)} {known.piece_id}: {scores}")
    figure.savefig(path, dpi=80)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--part", default="validation")
    parser.add_argument("--ship", action="store_true")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    lake = options.work / "lake"
    if not lake.exists():
        ingest(lake, *(options.corpora / name for name in ("asap", "pop909", "lakh_clean")))
        split(lake, "main", RATIOS)
    if options.ship:
        fit_beats(lake, Path(beat_network.__file__).parent / "data")

    snapshot, by_kind = open_lake(lake).snapshot(), defaultdict(list)
    for known in known_pieces(snapshot, "main", 1, options.part):
        if known.is_annotated or known.corpus == "lakh_clean":
            by_kind[kind_of(known)].append(known)
    print(
        "| | Pieces | Beat F1 | Its 95% interval | Each family once | Downbeat F1 "
        "| Beats right: surer half / rest | Downbeats right |"
    )
    for kind, pieces in sorted(by_kind.items()):
        alone = [known._replace(piece=notes_alone(known.piece)) for known in pieces]
        report(f"{kind}, notes alone", alone)
        report(f"{kind}, notes alone, first {PREFIX_S} s", list(map(opening, alone)))
        if kind == "asap performances":
            for shortest_s, longest_s in pairwise(PACES_S):
                paced = [
                    k for k in alone if shortest_s <= np.median(np.diff(k.beats_s)) < longest_s
                ]
                report(f"{kind}, notes alone, beats of {shortest_s} to {longest_s} s", paced)
        if kind in ("asap scores", "pop909"):
            report(f"{kind}, whole file", pieces)
            report(f"{kind}, whole file, first {PREFIX_S} s", list(map(opening, pieces)))
    report_kinds(snapshot, options.part)
    if options.plot:
        plot([*by_kind["asap performances"][:6], *by_kind["pop909"][:2]], options.plot)


if __name__ == "__main__":
    main()
