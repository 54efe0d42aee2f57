"""Planted quotations found, unrelated pieces flagged, and the time of a query.

    python benchmarks/memorisation.py LAKE [--half tuning] [--plants 100] [--decoys 30]

LAKE is an analysed lake. Its families fall into ten folds, and each fold is in turn left out of an
index of the whole lake: its pieces are the unrelated ones, and the music around each quotation.
Families also fall into two halves. The search was tuned on one, and is reported on the other.
"""

import argparse
import hashlib
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from notelake.catalog.contents import PIECE_COLUMNS, pieces_from
from notelake.catalog.lake import open_lake
from notelake.inference.memorisation.figures import frozen
from notelake.inference.memorisation.index_files import PLACE_BITS, Entry, kept_index, stretch
from notelake.inference.memorisation.quotes import find_quotes, open_index
from notelake.music.piece import DRUM_CHANNEL, Notes, Piece, columns

N_FOLDS = 10
CROWDED_FOLDS = 3  # left out of the index with decoys
MIN_NOTES = 16  # eight bars with fewer are mostly rests, and are drawn again
AROUND_S = 30
START, END, PITCH = range(3)
FACTS = "SELECT piece_id, corpus, path, family_id FROM files JOIN families USING (piece_id)"
PERFORMANCES = (
    "SELECT list_sort(list(piece_id)) FROM files WHERE quality_tier = 'gold' GROUP BY work_id"
)
TUNES = "SELECT piece_id, min(track) FROM tracks WHERE lower(name) ~ '(melod|vocal).*' GROUP BY ALL"


@dataclass(frozen=True)
class Change:
    is_transposed: bool = False  # by 1 to 6 semitones
    is_retimed: bool = False  # by 1.1 to 1.5 times, up or down
    jitter_s: float = 0  # each note's standard deviation
    rubato: float = 0  # the tempo swings by this share
    spoiled: float = 0  # half of these notes are wrong, and half are missing
    n_bars: int = 8
    is_unheard: bool = False  # this performance is not in the index, and another of its work is
    is_tune: bool = False  # only the track that is named as the melody
    is_accompanied: bool = False  # the host goes on beneath it


ALL = Change(True, True, 0.015, 0.08, 0.08)
KINDS = {
    "exact": Change(),
    "transposed": Change(is_transposed=True),
    "re-timed": Change(is_retimed=True),
    "jitter and rubato": Change(jitter_s=0.015, rubato=0.08),
    "wrong and missing notes": Change(spoiled=0.08),
    "all four": ALL,
    "all four, rougher": replace(ALL, jitter_s=0.025, rubato=0.15, spoiled=0.16),
    "another performance": Change(True, is_unheard=True),
    "four bars, all four": replace(ALL, n_bars=4),
    "the tune alone": Change(True, True, is_tune=True),
    "the tune over other music": Change(True, True, is_tune=True, is_accompanied=True),
}


def number(text):
    return int(hashlib.sha256(text.encode()).hexdigest()[:12], 16)


class Corpus:
    def __init__(self, lake, folder):
        started = time.process_time()
        self.index = open_index(None, lake, folder=folder)
        describe(self.index, time.process_time() - started)
        self.arrays = self.index.parts[0][1]
        snapshot = open_lake(lake).snapshot()
        facts = {row["piece_id"]: row for row in snapshot.query(FACTS).to_pylist()}
        rows = snapshot.query(f"SELECT piece_id, {', '.join(PIECE_COLUMNS)} FROM readable_contents")
        pieces = dict(zip(rows["piece_id"].to_pylist(), pieces_from(rows), strict=True))
        ids = self.arrays.piece_ids.astype(str).tolist()
        self.paths = [facts[id]["path"] for id in ids]
        self.ids, self.pieces = np.array(ids), [pieces[id] for id in ids]
        self.corpus = np.array([facts[id]["corpus"] for id in ids])
        self.family = np.array([number(str(facts[id]["family_id"])) for id in ids])
        self.half, self.fold = self.family % 2, self.family // 2 % N_FOLDS
        works = [work for work in snapshot.query(PERFORMANCES)[0].to_pylist() if len(set(work)) > 1]
        self.is_unheard = np.isin(ids, [work[0] for work in works])
        tunes = dict(zip(*snapshot.query(TUNES).to_pydict().values(), strict=True))
        self.tune = np.array([tunes.get(id, -1) for id in ids])
        places = (self.arrays.postings & (1 << PLACE_BITS) - 1).astype(np.int64)
        owners = np.repeat(np.arange(len(ids)), np.diff(self.arrays.strike_ends, prepend=0))
        self.owners = owners[places]

    def without(self, fold):
        is_kept = (self.fold != fold) & ~self.is_unheard
        arrays = self.arrays._replace(postings=frozen(self.arrays.postings[is_kept[self.owners]]))
        return replace(self.index, parts=[(self.index.parts[0][0], arrays)])

    def notes(self, row, is_tune=False):
        """Rows of START and END in seconds, and PITCH. Drums are left out."""
        notes, tracks = self.pieces[row].notes, self.pieces[row].tracks
        kept = (
            notes.track == self.tune[row]
            if is_tune
            else tracks.channel[notes.track] != DRUM_CHANNEL
        )
        end_us = notes.onset_us + notes.duration_us
        return np.column_stack([notes.onset_us / 1e6, end_us / 1e6, notes.pitch])[kept]

    def draw(self, is_allowed, random):
        """Each family is as likely as any other."""
        family = random.choice(np.unique(self.family[is_allowed]))
        return random.choice(np.flatnonzero(is_allowed & (self.family == family)))

    def passage(self, is_allowed, change, random):
        while True:
            row = self.draw(is_allowed, random)
            lines_s = self.arrays.bar_lines_s[stretch(self.arrays.bar_line_ends, row)]
            if len(lines_s) > change.n_bars:
                bar = random.integers(len(lines_s) - change.n_bars)
                start_s, end_s = lines_s[[bar, bar + change.n_bars]] - 0.02
                notes = cut(self.notes(row, change.is_tune), start_s, end_s)
                if len(notes) >= MIN_NOTES:
                    return row, notes, end_s - start_s


def cut(notes, start_s, end_s, to_s=0):
    notes = notes[(start_s <= notes[:, START]) & (notes[:, START] < end_s)]
    notes[:, END] = notes[:, END].clip(max=end_s)
    return notes + np.array([1, 1, 0]) * (to_s - start_s)


def changed(notes, length_s, change, random):
    semitones = random.choice([-1, 1]) * random.integers(1, 7) * change.is_transposed
    ratio = (random.uniform(1.1, 1.5) ** random.choice([-1, 1])) ** change.is_retimed
    turn, phase = 2 * np.pi / random.uniform(4, 10), random.uniform(0, 2 * np.pi)

    def played(s):
        return s / ratio + change.rubato / turn * (np.sin(turn * s / ratio + phase) - np.sin(phase))

    times_s = played(notes[:, :PITCH]) + random.normal(0, change.jitter_s, (len(notes), 1))
    luck = random.random(len(notes))
    wrong = random.choice([-2, -1, 1, 2], len(notes)) * (luck < change.spoiled)
    notes = np.column_stack([times_s, notes[:, PITCH] + semitones + wrong])
    return notes[luck >= change.spoiled / 2], played(length_s), semitones, ratio


def planted(host, quotation, length_s, change, random):
    """Between two half minutes of the host."""
    at_s = AROUND_S + random.uniform(0, max(host[-1, START] - 2 * AROUND_S, 0))
    parts = [
        cut(host, at_s - AROUND_S, at_s),
        quotation + np.array([AROUND_S, AROUND_S, 0]),
        cut(host, at_s, at_s + AROUND_S, AROUND_S + length_s),
    ]
    if change.is_accompanied:
        beneath = cut(host, at_s, at_s + length_s, AROUND_S)
        parts.append(beneath[beneath[:, PITCH] < quotation[:, PITCH].min()])
    notes = np.concatenate(parts)
    start_s, end_s, pitch = notes[np.argsort(notes[:, START], kind="stable")].T
    ones = np.ones(len(notes))
    return Piece(
        columns(
            Notes, start_s * 1e6, (end_s - start_s) * 1e6, pitch.clip(0, 127), 64 * ones, 0 * ones
        )
    )


def plants(corpus, half, fold, n_each, kinds):
    is_ours = corpus.half == half
    for kind, change in kinds.items():
        for name in np.unique(corpus.corpus):
            random = np.random.default_rng([half, fold, number(name)])
            is_source = is_ours & (corpus.corpus == name) & (corpus.fold != fold)
            is_source &= corpus.is_unheard == change.is_unheard
            is_source &= (corpus.tune >= 0) | (not change.is_tune)
            for _ in range(n_each * is_source.any()):
                row, *passage = corpus.passage(is_source, change, random)
                *quotation, semitones, ratio = changed(*passage, change, random)
                host = corpus.notes(corpus.draw(is_ours & (corpus.fold == fold), random))
                yield (
                    kind,
                    row,
                    planted(host, *quotation, change, random),
                    quotation[1],
                    semitones,
                    ratio,
                )


def unrelated(corpus, half, fold):
    """One whole piece of each family."""
    rows = np.flatnonzero((corpus.half == half) & (corpus.fold == fold))
    return rows[np.unique(corpus.family[rows], return_index=True)[1]]


def timed(index, piece, times_ms):
    started = time.process_time()
    quotes = find_quotes(index, piece)
    times_ms.append(1000 * (time.process_time() - started))
    return quotes


def measure(corpus, half, n_each, indexes, kinds):
    """`indexes` has one for each fold."""
    found = defaultdict(lambda: defaultdict(list))
    details, times_ms, wrongly = defaultdict(list), defaultdict(list), []
    find_quotes(corpus.index, corpus.pieces[0])
    for fold, index in enumerate(indexes):
        for kind, row, piece, length_s, semitones, ratio in plants(
            corpus, half, fold, n_each, kinds
        ):
            relatives = corpus.ids[corpus.family == corpus.family[row]]
            right = [
                match
                for match in timed(index, piece, times_ms["A quotation in a minute"]).matches
                if match.is_flagged
                and match.piece_id in relatives
                and match.start_s < AROUND_S + length_s
                and match.end_s > AROUND_S
            ]
            found[kind][corpus.corpus[row]].append(bool(right))
            if right and kind == "exact":
                details["exact quotations called exact"].append(right[0].is_exact)
            if right and kind == "all four":
                match = right[0]
                off_s = max(abs(match.start_s - AROUND_S), abs(match.end_s - AROUND_S - length_s))
                details["the very piece"].append(match.piece_id == corpus.ids[row])
                details["the right transposition"].append(match.semitones == semitones)
                details["the tempo within 5%"].append(abs(match.tempo_ratio / ratio - 1) < 0.05)
                details["both ends within a bar"].append(off_s <= length_s / 8)
        for row in unrelated(corpus, half, fold):
            quotes = timed(index, corpus.pieces[row], times_ms["A whole unrelated piece"])
            found["unrelated pieces flagged"][corpus.corpus[row]].append(quotes.is_flagged)
            wrongly += [(corpus.paths[row], quotes.matches[0])] if quotes.is_flagged else []
        for row in np.flatnonzero((corpus.half == half) & (corpus.fold != fold))[fold::100]:
            timed(index, corpus.pieces[row], times_ms["A whole piece of the index"])
    return found, details, times_ms, wrongly


def decoy(strikes, number):
    """With one degree raised, and upside down, backwards or both: as varied as music, but no quote."""
    raised, way = divmod(number, 3)
    ticks, pitches = strikes >> 7, strikes & 127
    pitches = (pitches + (pitches % 12 == raised)).clip(max=127)
    ticks = ticks.max(initial=0) - ticks if way else ticks
    return frozen(np.sort(ticks << 7 | (pitches if way == 1 else 127 - pitches)))


def crowded(corpus, half, n_plants, n_decoys, folder):
    """One large index, which has so many decoys for each real piece."""
    corpus.fold = np.where(corpus.fold < CROWDED_FOLDS, 0, 1)
    rows = np.flatnonzero((corpus.fold == 1) & ~corpus.is_unheard)
    arrays, source = corpus.arrays, corpus.index.parts[0][0]
    real = [
        Entry(corpus.ids[row], arrays.strikes[stretch(arrays.strike_ends, row)], ()) for row in rows
    ]
    names = [[f"decoy{n}/{row}" for row in rows] for n in range(n_decoys)]

    def read():  # the real pieces last, so that the order of a crowded figure's places is no help
        for n, ids in enumerate(names):
            yield [Entry(id, decoy(e.strikes, n), ()) for id, e in zip(ids, real, strict=True)]
        yield real

    ids = pa.array(np.sort(np.append(names, corpus.ids[rows])))
    pieces = pa.table(dict.fromkeys(source.pieces.column_names, ids))
    source = replace(source, pieces=pieces, n_notes=source.n_notes * n_decoys, scope="x", read=read)
    started = time.process_time()
    index = replace(corpus.index, parts=[(source, kept_index(source, folder))])
    describe(index, time.process_time() - started)
    return measure(corpus, half, n_plants, [index], {k: KINDS[k] for k in ("exact", "all four")})


def describe(index, build_s):
    arrays = index.parts[0][1]
    print(
        f"{len(arrays.piece_ids):,} pieces, {len(arrays.strikes):,} notes: "
        f"{sum(a.nbytes for a in arrays) / 1e6:.0f} MB in {build_s:.1f} CPU s; "
        f"flagged from {index.flag_evidence:.1f}"
    )


def share(values):
    return f"{np.mean(values):.1%} of {len(values)}" if len(values) else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lake")
    parser.add_argument("--half", choices=["tuning", "report"], default="report")
    parser.add_argument("--plants", type=int, default=100, help="of each kind, from each corpus")
    parser.add_argument("--decoys", type=int, help="for each piece of the index, up to 36")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        corpus = Corpus(options.lake, folder)
        half = int(options.half == "report")
        if options.decoys:
            results = crowded(corpus, half, options.plants, options.decoys, folder)
        else:
            indexes = map(corpus.without, range(N_FOLDS))
            results = measure(corpus, half, options.plants // N_FOLDS, indexes, KINDS)
    rows, details, times_ms, wrongly = results
    names = np.unique(corpus.corpus)
    print("| |", " | ".join(names), "| All |")
    for kind, results in rows.items():
        cells = [results[name] for name in names]
        print(f"| {kind} |", " | ".join(map(share, [*cells, np.concatenate(cells)])), "|")
    for name, values in details.items():
        print(f"{name}: {share(values)}")
    for name, values in times_ms.items():
        median, high, most = np.percentile(values, [50, 99, 100])
        print(f"{name}: median {median:.1f} ms, 99th percentile {high:.1f}, at most {most:.1f}")
    for path, match in wrongly:
        print(f"flagged: {path} for {match.path}, {match.n_notes} notes, evidence {match.evidence}")


if __name__ == "__main__":
    main()
