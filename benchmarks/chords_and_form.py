"""Chords, keys, phrases and repeats, from the notes alone, on works that were not fitted on.

    python benchmarks/chords_and_form.py CORPORA WORK [--part test] [--ship]

builds a lake of POP909, POP909-CL and the structure labels in WORK, and scores the shipped weights
on one part of its split, and on half of ASAP's works. `--ship` first fits the weights again.
"""

import argparse
import csv
import time
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from notelake.catalog.lake import open_lake
from notelake.catalog.splits import existing_version, split
from notelake.features.analysis import context_network
from notelake.features.analysis.beats import find_beats
from notelake.features.analysis.fitting.harmony_corpus import Annotated, annotated_pieces
from notelake.features.analysis.fitting.harmony_fit import fit_harmony_and_form
from notelake.features.analysis.fitting.harmony_scores import (
    Tally,
    add_boundaries,
    add_repeats,
    scores_of,
)
from notelake.features.analysis.form import find_form, phrase_of_bars
from notelake.features.analysis.harmony import find_harmony
from notelake.features.analysis.results import Keys, bar_lines_s
from notelake.ingest.run import ingest
from notelake.music.keys import key_of_signature
from notelake.music.midi_reader import read_midi
from notelake.music.piece import Piece

RATIOS = (70, 10, 20)
CORPORA = ("pop909", "pop909_cl", "pop909_structure")


def notes_alone(piece):
    """Without the file's tempos, meters and keys, which POP909-CL corrected."""
    return Piece(piece.notes, piece.pedals, piece.tracks)


def asap_performances(corpora, part):
    """One of each score, with its key signatures. They name no mode."""
    with open(corpora / "asap/metadata.csv", newline="") as file:
        rows = {row["folder"]: row for row in csv.DictReader(file)}
    for row in rows.values():
        if zlib.crc32(row["title"].partition("_no_")[0].encode()) % 2 == (part == "test"):
            lines = (corpora / "asap" / row["performance_annotations"]).read_text().splitlines()
            marks = [
                (line.split()[0], line.split(",")[2]) for line in lines if line.count(",") == 2
            ]
            piece = read_midi(corpora / "asap" / row["midi_performance"])
            starts_s = np.array([float(time_s) for time_s, _ in marks])
            keys = [key_of_signature(int(sharps), False) for _, sharps in marks]
            ends_s = np.append(starts_s[1:], piece.seconds)
            if keys:
                keys = Keys(starts_s, ends_s, keys, np.ones(len(keys)), "annotation")
                yield Annotated(piece, find_beats(notes_alone(piece)), keys=keys)


def rivals(pieces, beats_of):
    """The second annotator, and a boundary every four bars with a pointer at a fixed distance."""
    names = ("second annotator", "every 4 bars, 8 bars back", "every 4 bars, told the best start")
    tallies = {name: Tally() for name in names}
    second, regular, told = tallies.values()
    for known in pieces:
        lines_s = bar_lines_s(beats_of(known), known.piece.seconds)
        bars = np.arange(len(lines_s) - 1)
        first = np.searchsorted(lines_s[1:], known.piece.notes.onset_us[0] / 1e6 + 0.1)
        first += np.diff(lines_s)[first] < 0.9 * np.median(np.diff(lines_s))  # a pickup
        add_boundaries(regular, known.phrases, lines_s[first:-1:4])
        starts = np.flatnonzero(np.diff(phrase_of_bars(known.phrases, lines_s))) + 1
        best = np.bincount(starts % 4, minlength=4).argmax()
        add_boundaries(told, known.phrases, np.append(0, lines_s[best + 4 * (best < 3) : -1 : 4]))
        add_repeats(regular, known.phrases, lines_s, np.maximum(bars - 8, -1))
        if other := known.second_phrases:
            phrase = phrase_of_bars(other, lines_s)
            theme = np.array([other.letter.index(letter) for letter in other.letter])[phrase]
            is_repeat = (theme < phrase) & ~np.isin(other.letter, ["X", "x"])[phrase]
            earlier = bars - np.searchsorted(phrase, phrase) + np.searchsorted(phrase, theme)
            add_boundaries(second, known.phrases, other.start_s)
            add_repeats(second, known.phrases, lines_s, np.where(is_repeat, earlier, -1))
    return {name: tally.means() for name, tally in tallies.items()}


def microseconds_a_note(pieces):
    with_beats = [(piece, find_beats(piece)) for piece in pieces]
    spent_s = []
    for find in (find_harmony, find_form):
        find(*with_beats[0])
        start_s = time.process_time()
        for piece, beats in with_beats:
            find(piece, beats)
        spent_s.append(time.process_time() - start_s)
    n_notes = sum(len(piece.notes.pitch) for piece in pieces)
    return dict(zip(("harmony", "form"), 1e6 * np.array(spent_s) / n_notes, strict=True))


def show(title, scores):
    print(f"{title}\n  " + ", ".join(f"{name} {value:.3f}" for name, value in scores.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--part", default="validation", choices=("validation", "test"))
    parser.add_argument("--ship", action="store_true")
    options = parser.parse_args()
    lake = options.work / "lake"
    if not lake.exists():
        ingest(lake, *(options.corpora / name for name in CORPORA))
        split(lake, ratios=RATIOS)
    if options.ship:
        fit_harmony_and_form(lake, Path(context_network.__file__).parent / "data")
    snapshot, weights = open_lake(lake).snapshot(), context_network.shipped_weights()
    pieces = annotated_pieces(snapshot, "main", existing_version(snapshot, "main"), options.part)
    by_id = {known.piece_id: known.piece for known in pieces}
    tracked = cache(lambda piece_id: find_beats(notes_alone(by_id[piece_id])))
    sources = {
        "beats tracked from the notes": lambda known: tracked(known.piece_id),
        "beats with the file's tempo map": lambda known: find_beats(known.piece),
        "annotated beats": lambda known: known.phrase_beats or known.beats,
    }
    for corpus in CORPORA[:2]:
        own = [known for known in pieces if known.corpus == corpus]
        own = [replace(known, chords=None) for known in own] if corpus == "pop909" else own
        phrased = [known for known in own if known.phrases]
        for name, beats_of in sources.items():
            show(f"{corpus}, {len(own)} songs, {name}", scores_of(own, weights, beats_of))
            for rival, scores in rivals(phrased, beats_of).items() if phrased else ():
                show(f"  {rival}", scores)

    asap = list(asap_performances(options.corpora, options.part))
    scores = scores_of(asap, weights, lambda known: known.beats)
    show(f"asap, {len(asap)} performances, tracked", {"key_signature": scores["key_signature"]})
    lakh = sorted(options.corpora.glob("lakh_clean/**/*.mid"))[::10]
    timed = {
        "pop909": [known.piece for known in pieces if known.corpus == "pop909"],
        "asap": [known.piece for known in asap],
        "lakh": list(map(read_midi, lakh)),
    }
    for name, some in timed.items():
        show(f"{name}, CPU microseconds a note", microseconds_a_note(some))


if __name__ == "__main__":
    main()
