"""The neural accompanist: its data, its shipped weights, and its figures on held-out songs.

python benchmarks/accompanist.py CORPORA WORK STEP[,STEP...] [RUN]

`data` fills WORK, and `ship` packs RUN into the package. `ceiling` measures the true backings.
`songs`, `ablations`, `prompts`, `speed` and `picture` take RUN, or the shipped weights.
`baselines` trains two models of its own, briefly.
"""

import sys
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from shipping import ship_weights

from notelake.catalog.lake import open_lake
from notelake.catalog.splits import split
from notelake.features.analyze_recordings import labels_by_piece
from notelake.features.audio.beats import beats_in
from notelake.features.audio.chords import TimedChord, chords_in
from notelake.features.audio.hearing import hear
from notelake.features.audio.key import key_in
from notelake.features.recording_analysis import load_stems
from notelake.features.sag.codecs import load_codec
from notelake.features.sag.conditions import FRAME_S, HOP, first_frame_from, roadmap_of
from notelake.features.sag.mel_codec import N_BANDS
from notelake.features.sag.samples import backing_gain
from notelake.features.sag.shard_reader import open_sag_shards
from notelake.features.shard_samples import read_sample
from notelake.features.shard_writer import write_shards
from notelake.inference.measures.chords import chroma_f1
from notelake.inference.measures.key import match_keys
from notelake.inference.measures.rhythm import beat_f1
from notelake.inference.render_stems import render_stems
from notelake.inference.song.band.styles import style_names
from notelake.inference.song.sag.loading import SHIPPED, load_player
from notelake.inference.song.sag.long_form import GAIN, accompany, audio_of
from notelake.inference.song.sag.passes import passes
from notelake.inference.song.sag.prompts import spelled_out
from notelake.ingest.run import ingest
from notelake.models.sag.config import RECIPES
from notelake.music.audio import SAMPLE_RATE, mono
from notelake.music.chords import parse_chord
from notelake.music.keys import parse_key
from notelake.music.song import Section
from notelake.training.checkpoints import read_checkpoint
from notelake.training.run import train

FURTHER_STYLES = (
    *("only piano", "only acoustic guitar", "pop, no drums", "soft folk with strings"),
    *("upbeat rock", "soft piano ballad, no drums", "upbeat pop"),
)
RATED_S, EXCERPT_S, N_EXCERPTS, N_TIMED = 10, 20, 12, 6
BASELINE_STEPS = 300
MEASURES, QUIET = "Rhythm F1, Chord F1, key", 1e-4


@dataclass(frozen=True)
class HeldOut:
    labels: dict
    vocal: np.ndarray
    backing: np.ndarray  # at the level of the accompanist's

    def roadmap(self, style=None):
        """As `song` makes it: the prompts follow from the style alone, and the pitch is tracked."""
        downbeats_s = [beat.start_s for beat in self.labels["beats"] if beat.value]
        sections = []
        for section in self.labels["sections"]:
            label, caption = section.text.split("\t")
            first, stop = np.searchsorted(downbeats_s, np.array(section[:2]) - 0.01).tolist()
            sections.append(Section(label, first, stop - first, "", style or caption.split(",")[0]))
        prompted = [
            own._replace(text=f"{section.label}\t{prompt}")
            for own, section, prompt in zip(
                self.labels["sections"], sections, spelled_out(sections), strict=True
            )
        ]
        labels = {kind: self.labels[kind] for kind in ("beats", "chords")}
        return roadmap_of(labels | {"sections": prompted}, self.vocal)

    def measures(self, audio):
        """Rhythm F1, Chord F1, and whether the key is the one that holds longest."""
        seconds, keys = len(self.vocal) / SAMPLE_RATE, defaultdict(float)
        beats, chords, spans = (
            [x for x in self.labels[kind] if x.start_s < seconds]
            for kind in ("beats", "chords", "keys")
        )
        chords = [TimedChord(c.start_s, min(c.end_s, seconds), parse_chord(c.text)) for c in chords]
        for span in spans:
            keys[span.text] += min(span.end_s, seconds) - span.start_s
        hearing = hear(audio, SAMPLE_RATE)
        return [
            beat_f1([beat.start_s for beat in beats], beats_in(hearing).times_s),
            chroma_f1(chords, chords_in(hearing)),
            match_keys(parse_key(max(keys, key=keys.get)), key_in(hearing)).is_exact,
        ]


def held_out(work, part="test", limit=None, seconds=None):
    """Renders of the part, or the opening seconds of each."""
    lake = open_lake(work / "lake")
    rows = lake.sql(
        "SELECT piece_id, original FROM contents JOIN recordings USING (piece_id) "
        f"JOIN splits USING (piece_id) WHERE part = '{part}' ORDER BY piece_id"
    ).to_pylist()[:limit]
    labels = labels_by_piece(lake.snapshot(), [row["piece_id"] for row in rows])
    for row in rows:
        vocal, backing = load_stems(lake.store, row["piece_id"], row["original"], 1)
        kept = slice(seconds and seconds * SAMPLE_RATE)
        yield HeldOut(
            labels[row["piece_id"]], vocal[kept], backing[kept] * backing_gain(backing) * GAIN
        )


def played(player, song, style=None, **options):
    roadmap = song.roadmap(style)
    return audio_of(
        player, accompany(player, roadmap, vocal=song.vocal, **options), roadmap.seconds
    )


def rated(audio):
    from notelake.inference.measures.aesthetics import aesthetics

    return aesthetics(audio[: RATED_S * SAMPLE_RATE], SAMPLE_RATE)


def report(name, rows):
    print(f"{name} ({len(rows)}):", np.mean(rows, axis=0).round(3), flush=True)


def data(corpora, work, _):
    lake, part = work / "lake", "piece_id IN (SELECT piece_id FROM splits WHERE part = '{}')".format
    ingest(lake, corpora / "pop909", corpora / "openewld")
    split(lake, ratios=[85, 5, 10], where="path NOT LIKE '%versions%'")
    render_stems(lake, part("validation"), 20, excerpt_s=30)
    render_stems(lake, part("train"), 310, excerpt_s=30)
    render_stems(lake, part("train"), 70, FURTHER_STYLES, seed=1, excerpt_s=30)
    render_stems(lake, f"{part('test')} AND corpus = 'pop909' AND seconds <= 218")
    render_stems(lake, f"{part('test')} AND corpus = 'openewld' AND seconds BETWEEN 85 AND 150", 16)
    split(lake)
    write_shards(lake, out=work / "shards", kind="sag")


def ship(_, __, run):
    ship_weights(run, SHIPPED)


def ceiling(_, work, __):
    """The true backings. Only Audiobox hears them through the codec."""
    codec, found = load_codec("mel"), defaultdict(list)
    for song in held_out(work):
        coded = codec.decode(codec.encode(middle_of(song.backing) / GAIN)) * GAIN
        note(found, song, song.backing, coded)
    for name, rows in found.items():
        report(f"true: {name}", rows)


def songs(_, work, run):
    player, found, cpu_s = load_player(read_checkpoint(run)), defaultdict(list), 0.0
    for song in held_out(work):
        roadmap, started = song.roadmap(), time.process_time()
        audio = audio_of(player, accompany(player, roadmap), roadmap.seconds)
        cpu_s += time.process_time() - started
        found["seconds"].append(roadmap.seconds)
        note(found, song, audio, middle_of(audio))
        print(f"{roadmap.seconds:.0f} s:", np.round(found[MEASURES][-1], 3), flush=True)
    print(f"{sum(found['seconds']) / cpu_s:.1f} times real time a core")
    for name, rows in found.items():
        report(name, rows)


def middle_of(audio):
    return audio[len(audio) // 2 :][: RATED_S * SAMPLE_RATE]


def note(found, song, audio, excerpt):
    """Joins are those of sections, and those of sag-small's windows inside a section."""
    found[MEASURES].append(song.measures(audio))
    found["Audiobox CE, CU, PC, PQ"].append(rated(excerpt))
    sections = song.labels["sections"]
    edges = [*(first_frame_from(section.start_s) for section in sections), len(audio) // HOP]
    spans, due = [range(*pair) for pair in pairwise(edges)], [True] * len(sections)
    labels = [section.text.split("\t")[0] for section in sections]
    outer = {span.start for span in spans}
    inner = {
        own.made.start for own in passes(spans, labels, due, RECIPES["sag-small"].context)
    } - outer
    for name, frames in (("sections", outer - {0}), ("windows", inner)):
        found[f"dB over 2 s and over a frame between {name}"] += steps_db(mono(audio), frames)


def steps_db(audio, frames):
    """How far the level after each join is from that before it."""

    def step_db(at, reach):
        before, after = audio[max(at - reach, 0) : at], audio[at : at + reach]
        return abs(20 * np.log10((after.std() + QUIET) / (before.std() + QUIET)))

    return [[step_db(frame * HOP, reach) for reach in (2 * SAMPLE_RATE, HOP)] for frame in frames]


def ablations(_, work, run):
    """The paper's table 6, and its text-only baseline."""
    player, excerpts = (
        load_player(read_checkpoint(run)),
        list(held_out(work, "test", N_EXCERPTS, EXCERPT_S)),
    )
    names = list(player.config.conditions)
    report("true", [song.measures(song.backing) for song in excerpts])
    for without in ([], *([name] for name in names), names):
        report(
            f"without {without}", [s.measures(played(player, s, without=without)) for s in excerpts]
        )


def baselines(_, work, __):
    """The paper's table 2: the same short training, on the score's conditions or the vocal's sound."""
    excerpts = list(held_out(work, "test", N_EXCERPTS, EXCERPT_S))
    for name, settings in (("score", {}), ("vocal", {"conditions": "vocal,reference"})):
        train(work / "shards", "sag-small", work / name, BASELINE_STEPS, settings=settings)
        player = load_player(read_checkpoint(work / name))
        report(name, [song.measures(played(player, song)) for song in excerpts])


def prompts(_, work, run):
    """Each song in another style than its own. A linear classifier of true backings names what it hears."""
    player, styles, shards = (
        load_player(read_checkpoint(run)),
        style_names(),
        open_sag_shards(work / "shards"),
    )
    windows = (read_sample(shards, int(row)) for row in shards.rows_of("train"))
    examples = [
        (timbre(window["latents"][:, window["mask"]]), styles.index(style))
        for window, about in windows
        if (style := about["prompts"][0].split(",")[0]) in styles
        and window["mask"].sum() * FRAME_S > 10
    ]
    features, classes = map(np.array, zip(*examples, strict=True))
    means = np.array([features[classes == i].mean(axis=0) for i in range(len(styles))])
    spread = np.cov((features - means[classes]).T)
    precision = np.linalg.inv(spread + 0.01 * np.diag(np.diag(spread)))

    def heard(audio):
        away = timbre(player.codec.encode(audio / GAIN)) - means
        return styles[np.einsum("si,ij,sj->s", away, precision, away).argmin()]

    rows = []
    for i, song in enumerate(held_out(work, "test", 2 * len(styles), EXCERPT_S)):
        own = song.labels["sections"][0].text.split("\t")[1].split(",")[0]
        asked = next(s for k in (0, 1) if (s := styles[(i + k) % len(styles)]) != own)
        swapped = heard(played(player, song, asked))
        print(f"{own}, asked for {asked}: {swapped}")
        rows.append([heard(song.backing) == own, swapped == asked, swapped == own])
    report("true heard as its style; swapped heard as asked, and as the song's own", rows)


def timbre(latents):
    """Level, spread and attack in 16 wide bands, which say nothing of the notes."""
    bands = latents.astype(float).T.reshape(-1, 16, 8).mean(axis=2)
    return np.concatenate([bands.mean(0), bands.std(0), np.diff(bands, axis=0).clip(0).mean(0)])


def picture(_, work, run):
    """docs/accompanist.png, of the first held-out song."""
    import matplotlib.pyplot as plt

    player, (song,) = load_player(read_checkpoint(run)), held_out(work, "test", 1, EXCERPT_S)
    figure, axes = plt.subplots(3, figsize=(10, 6), sharex=True, layout="constrained")
    style = song.labels["sections"][0].text.split("\t")[1].split(",")[0]
    heard = {
        f"The band: {style}": song.backing,
        f"The accompanist: {style}": played(player, song),
        "The accompanist: only piano": played(player, song, "only piano"),
    }
    for own, (title, audio) in zip(axes, heard.items(), strict=True):
        bands = player.codec.encode(audio[:, :1] / GAIN).T.reshape(-1, N_BANDS).T
        extent = (0, EXCERPT_S, 0, N_BANDS)
        own.imshow(
            bands, "magma", vmin=-1.5, vmax=2.2, origin="lower", aspect="auto", extent=extent
        )
        own.set(title=title, ylabel="Band", xlim=(5, 5 + RATED_S))
    axes[-1].set_xlabel("Seconds")
    figure.savefig(Path(__file__).parent.parent / "docs/accompanist.png", dpi=80)


def speed(_, work, run):
    """Against 100 steps of three separate passes, each of which works everything out again."""

    player = load_player(read_checkpoint(run))

    def separately(guidance):
        return lambda noisy, t: sum(player.guided([term])(noisy, t) for term in three(guidance))

    def three(guidance):
        """With the term whose weight is zero, which plain guidance works out too."""
        return [*guidance, (0.0, replace(guidance[-1][1], kept=frozenset()))][:3]

    excerpts = list(held_out(work, "test", N_TIMED, RATED_S))
    slow = replace(player, guided=separately, sampling=replace(player.sampling, steps=100))
    for name, own in (("ours", player), ("plain", slow)):
        rows = []
        for song in excerpts:
            roadmap, started = song.roadmap(), time.process_time()
            take = accompany(own, roadmap)
            cpu_s, audio = time.process_time() - started, audio_of(own, take, roadmap.seconds)
            rows.append([cpu_s, *song.measures(audio)[:2], *rated(audio)])
        report(f"{name}: CPU seconds, Rhythm F1, Chord F1, CE, CU, PC, PQ", rows)


if __name__ == "__main__":
    corpora, work, names, run = [*sys.argv[1:], SHIPPED][:4]
    for name in names.split(","):
        globals()[name](Path(corpora), Path(work), run)
