"""The composer's figures, on the test part of the split that benchmarks/melody_starter.py makes.

python benchmarks/melody.py CORPORA WORK [--composer RUN] [--part validation] [--only NAME ...]
"""

import argparse
import shutil
import time
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import torch
from song_sets import in_part
from threadpoolctl import threadpool_limits

from notelake.catalog.lake import open_lake
from notelake.catalog.queries import sql_files
from notelake.features.melody.attributes import NAMES, attributes_of, classes_of
from notelake.features.melody.from_song import lead_of
from notelake.features.melody.lead import (
    FREE,
    LANGUAGES,
    METERS,
    SAME,
    STRONG,
    WEAK,
    beat_weights,
    without_repeats,
)
from notelake.features.melody.lessons import lesson_of
from notelake.features.melody.prosody import prosody_of
from notelake.features.melody.samples import sung_song
from notelake.features.melody.shard_reader import open_melody_shards, read_leads
from notelake.features.melody.steps import ECHO, N_HINTS, Prompt
from notelake.inference.song.composer.compose import compose_melody
from notelake.inference.song.composer.loading import load_composer
from notelake.inference.song.composer.wishes import TEMPOS, Wishes
from notelake.inference.song.singer.register import RANGES
from notelake.inference.song.writing import stanzas_of
from notelake.ingest.match import match
from notelake.models.melody import MelodyNetwork
from notelake.music.form import find_sections
from notelake.music.likeness import bar_likeness
from notelake.music.lyrics import lyrics_text, parse_lyrics
from notelake.music.midi_writer import midi_bytes
from notelake.music.song import lyric_lines, text_of
from notelake.music.song_midi import piece_of
from notelake.support.errors import NotelakeError
from notelake.training.melody import VOCABULARY, collated, field_bits, words_alone
from notelake.training.melody_ngram import ngram_bits

MOST_LINES_BACK = 150
N_MUCHIN, N_STEERED, N_CONTROLS = 200, 6, 40
LEAST_BREATH_S, LONGEST_BREATH_S = 0.249, 15


def faults(song, text, voice):
    """What would make a melody invalid, judged from the song and the typed words alone."""
    start_q, end_q, pitch = song.melody
    start_s, end_s = song.timeline.seconds(start_q), song.timeline.seconds(end_q)
    typed = [line.text for stanza in parse_lyrics(text)[0] for line in stanza.lines]
    lines, (low, high) = lyric_lines(song.syllables), RANGES[voice].comfortable
    has_breath = np.append(True, start_s[1:] - end_s[:-1] >= LEAST_BREATH_S)
    breaths = np.flatnonzero(has_breath)
    notes = [s.first_note + i for s in song.syllables for i in range(s.n_notes)]
    tests = {
        "words": [letters(text_of(line)) for line in lines] == [letters(line) for line in typed],
        "notes": notes == list(range(len(pitch))) and min(s.n_notes for s in song.syllables) > 0,
        "order": (end_q > start_q).all() and (start_q[1:] >= end_q[:-1] - 1e-9).all(),
        "breath": has_breath[[line[0].first_note for line in lines]].all(),
        "breathless": (end_s[np.append(breaths[1:], 0) - 1] - start_s[breaths]).max()
        < LONGEST_BREATH_S,
        "range": low <= pitch.min() and pitch.max() <= high,
    }
    return [name for name, passes in tests.items() if not passes]


def letters(text):
    return "".join(filter(str.isalnum, text))


def shared_tunes(song, text):
    """For pairs of sections, the share of their sung time on the same pitch."""
    likeness, found = bar_likeness(song), defaultdict(list)
    stanzas = [stanza for stanza in parse_lyrics(text)[0] if stanza.lines]
    for label in ("verse", "chorus"):
        own = [pair for pair in zip(song.sections, stanzas, strict=True) if pair[0].label == label]
        for (a, words_a), (b, words_b) in pairwise(own):
            if len(words_a.lines) == len(words_b.lines) and a.n_bars == b.n_bars:
                is_same = [x.text for x in words_a.lines] == [x.text for x in words_b.lines]
                name = f"{label}, {'the same' if is_same else 'other'} words"
                found[name].append(alike(likeness, a, b))
    firsts = {section.label: section for section in reversed(song.sections)}
    if {"verse", "chorus"} <= firsts.keys():
        found["a verse and a chorus"].append(alike(likeness, firsts["verse"], firsts["chorus"]))
    return found


def alike(likeness, a, b):
    bars = np.arange(max(min(a.n_bars, b.n_bars) - 1, 1))  # the last holds the next one's pickup
    return likeness[a.first_bar + bars, b.first_bar + bars].mean()


def muchin(corpora, composer, part, n_songs):
    paths = {path.parent.name: path for path in corpora.glob("muchin/**/str_lyric")}
    names = in_part(paths, "held-out" if part == "test" else "tuning")[:n_songs]
    songs, seconds, n_valid, shared = [], [], 0, defaultdict(list)
    for i, name in enumerate(names):
        text, voice = paths[name].read_text(), list(RANGES)[i // len(TEMPOS) % 2]
        wishes = Wishes(
            list(TEMPOS)[i % len(TEMPOS)], voice_range=RANGES[voice].comfortable, seed=i
        )
        started = time.process_time()
        try:
            songs.append(compose_melody(text, wishes, composer))
        except NotelakeError as error:
            print(f"  {name}: {error}")
            continue
        seconds.append(time.process_time() - started)
        if found := faults(songs[-1], text, voice):
            print(f"  {name}: {found}")
        n_valid += not found
        for pair, shares in shared_tunes(songs[-1], text).items():
            shared[pair] += shares
    print(f"MuChin: {n_valid} of {len(names)} valid")
    print(f"  CPU seconds: median {np.median(seconds):.2f}, most {max(seconds):.2f}")
    for pair, shares in sorted(shared.items()):
        print(
            f"  Tune shared by {pair}: {np.mean(shares):.3f} (least {min(shares):.2f}, {len(shares)} pairs)"
        )
    return songs


def group_of(lead):
    language = LANGUAGES[lead.setting.language]
    return f"{language}{', free time' * (lead.setting.meter == FREE)}"


def echoes(lead):
    back = (np.arange(len(lead.lines.source)) - lead.lines.source) * (lead.lines.source >= 0)
    return list(zip(lead.lines.echo.tolist(), back.tolist(), strict=True))


@torch.no_grad()
def likelihood(composer, train, held_out):
    network = MelodyNetwork(composer.size, VOCABULARY).eval()
    network.load_state_dict({name: torch.tensor(array) for name, array in composer.weights.items()})
    train, held_out = ([without_repeats(lead) for lead in leads] for leads in (train, held_out))
    counted, rows = ngram_bits(train, held_out), defaultdict(list)
    # Telling the network which line is echoed costs the bits that it takes to say so.
    counts = Counter(echo for lead in train for echo in echoes(lead))
    counts.update(product(range(SAME + 1), range(MOST_LINES_BACK)))
    chances = {echo: n / counts.total() for echo, n in counts.items()}
    for i, lead in enumerate(held_out):
        alone = words_alone(lead)
        classes = classes_of(attributes_of(lead), composer.edges)
        told = Prompt(lead, classes, np.ones((len(classes), N_HINTS), bool))
        echoing = replace(alone, hints=alone.hints | (np.arange(N_HINTS) == ECHO))
        prompts = (replace(alone, hints=alone.hints & False), alone, echoing, told)
        bits = [float(field_bits(network, collated([lesson_of(p)])).sum()) for p in prompts]
        bits[2] += sum(-np.log2(chances[echo]) for echo in echoes(lead))
        row = [len(lead.notes.pitch), *(each[i].sum() for each in counted.values()), *bits]
        rows[group_of(lead)].append(row)
        rows["all"].append(row)
    print(
        "Bits per note: unigram, n-gram, with memory; ours unworded, worded, paying for echoes, told all"
    )
    for group, own in sorted(rows.items()):
        n_notes, *bits = np.sum(own, axis=0)
        n_won = sum(row[5] < row[2] for row in own)
        print(
            f"  {group}: {np.round(np.array(bits) / n_notes, 3)}, better in {n_won} of {len(own)} songs"
        )


def real_songs(work, shards, rows):
    asked = shards.index.take(rows).select(["piece_id"])
    asked = asked.append_column("about", asked["piece_id"])
    found = (
        open_lake(work / "lake")
        .snapshot()
        .query(sql_files("queries")["melody_songs"], asked_pieces=asked)
    )
    songs = {row["piece_id"]: sung_song(row) for row in found.to_pylist()}
    return [songs[piece_id] for piece_id in asked["piece_id"].to_pylist()]


def english(work, shards, part, composer):
    """Held-out words, composed at their own song's tempo and meter: texts, songs and the real leads."""
    pairs = zip(shards.rows_of(part), read_leads(shards, part), strict=True)
    rows, leads = zip(
        *((row, lead) for row, lead in pairs if group_of(lead) == "english"), strict=True
    )
    texts = [
        lyrics_text(stanzas_of(s, find_sections(s))) for s in real_songs(work, shards, list(rows))
    ]
    songs, meters = [], {number: name for name, number in METERS.items()}
    for i, (text, lead) in enumerate(zip(texts, leads, strict=True)):
        wishes = Wishes(tempo=lead.setting.tempo, meter=meters[lead.setting.meter], seed=i)
        songs.append(compose_melody(text, wishes, composer))
    found = [faults(song, text, "female") for song, text in zip(songs, texts, strict=True)]
    print(f"English: {found.count([])} of {len(songs)} valid", *filter(None, found))
    return texts, songs, list(leads)


def leads_of(songs):
    return [lead_of(song, prosody_of(song.syllables)) for song in songs]


def histograms(leads):
    def counted(values, n):
        counts = np.bincount(np.concatenate(values), minlength=n)
        return counts / counts.sum()

    intervals = [
        np.diff(x.notes.pitch)[np.diff(x.line_of_note) == 0].clip(-12, 12) + 12 for x in leads
    ]
    return {
        "pitch": counted([lead.notes.pitch % 12 for lead in leads], 12),
        "interval": counted(intervals, 25),
        "duration": counted([lead.notes.length.clip(max=16) - 1 for lead in leads], 16),
    }


def distributions(name, composed, real, train):
    ours, theirs, others = map(histograms, (composed, real, train))
    print(f"Overlap with {len(real)} real {name} melodies: composed, the train part's, uniform")
    for kind, wanted in theirs.items():
        overlaps = (
            np.minimum(each, wanted).sum() for each in (ours[kind], others[kind], 1 / len(wanted))
        )
        print(f"  {kind}: {', '.join(f'{each:.2f}' for each in overlaps)}")
        print("    composed %", *np.rint(100 * ours[kind]).astype(int))
        print("    real %    ", *np.rint(100 * wanted).astype(int))


def stress(name, leads):
    """Strong beats are the first and, in 4/4, the third. Chance is the share of all syllables."""
    heads = [np.diff(lead.notes.syllable, prepend=-1) > 0 for lead in leads]
    is_strong = np.concatenate(
        [beat_weights(x.notes.onset[at], x.bar) >= 3 for x, at in zip(leads, heads, strict=True)]
    )
    marks = np.concatenate([lead.syllables.stress for lead in leads])
    shares = (is_strong[at].mean() for at in (marks == STRONG, marks == WEAK, marks > 0))
    print(
        "On a strong beat, {}: stressed {:.3f}, unstressed {:.3f}, chance {:.3f}".format(
            name, *shares
        )
    )


def steering(texts, composer):
    print("Mean of each attribute, asked low and high, and the lyrics in which it rose")
    texts = [lyrics_text(parse_lyrics(text)[0][:2]) for text in texts]
    for at, name in enumerate(NAMES):
        means = np.zeros((2, len(texts)))
        for row, level in enumerate(("low", "high")):
            wishes = Wishes(attributes=f"{name}={level}")
            songs = [compose_melody(text, wishes, composer) for text in texts]
            leads = leads_of(songs)
            means[row] = [np.nanmean(attributes_of(lead)[:, at]) for lead in leads]
            if name == "height":  # a lead counts it from its own middle, which has moved too
                means[row] = [song.melody.pitch.mean() for song in songs]
        low, high = means.mean(1)
        print(f"  {name}: {low:.2f}, {high:.2f}, {(means[1] > means[0]).sum()} of {len(texts)}")


def n_joining(work, songs, name):
    shutil.rmtree(folder := work / name, ignore_errors=True)
    folder.mkdir()
    for i, song in enumerate(songs):
        (folder / f"{i}.mid").write_bytes(midi_bytes(piece_of(song)))
    return n_linked(work, folder)


def n_linked(work, folder):
    """To a training song's family, and to any other."""
    query = (
        "SELECT piece_id FROM families WHERE family_id IN "
        "(SELECT family_id FROM splits JOIN families USING (piece_id) WHERE part = 'train')"
    )
    trained = set(open_lake(work / "lake").sql(query)["piece_id"].to_pylist())
    links = [row for row in match(work / "lake", folder).to_pylist() if row["piece_id"]]
    joined = {row["path"] for row in links if row["piece_id"] in trained}
    return len(joined), len({row["path"] for row in links} - joined)


def families(work, shards, songs):
    controls = real_songs(work, shards, shards.rows_of("train")[:N_CONTROLS])
    controls = [replace(s, melody=s.melody._replace(pitch=s.melody.pitch + 3)) for s in controls]
    n_joined, n_others = n_joining(work, songs, "composed")
    print(f"Of {len(songs)}, {n_joined} join a training song's family, and {n_others} another")
    n_found = n_joining(work, controls, "controls")[0]
    print(f"  Training songs' bare melodies, transposed: {n_found} of {len(controls)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--composer")
    parser.add_argument("--part", default="test", choices=["validation", "test"])
    parser.add_argument("--n-muchin", type=int, default=N_MUCHIN)
    parser.add_argument("--only", nargs="+", default=["likelihood", "steering", "families"])
    options = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    composer, shards = load_composer(options.composer), open_melody_shards(options.work / "melody")
    train, held_out = (read_leads(shards, part) for part in ("train", options.part))
    if "likelihood" in options.only:
        likelihood(composer, train, held_out)

    mandarin = muchin(options.corpora, composer, options.part, options.n_muchin)
    texts, songs, real = english(options.work, shards, options.part, composer)
    composed = leads_of(songs)
    distributions("English", composed, real, [x for x in train if group_of(x) == "english"])
    pop, pop_train = ([x for x in leads if group_of(x) == "none"] for leads in (held_out, train))
    distributions("Mandarin pop", leads_of(mandarin), pop, pop_train)
    stress("composed", composed)
    stress("real", real)
    if "steering" in options.only:
        steering(texts[:N_STEERED], composer)
    if "families" in options.only:
        families(options.work, shards, [*mandarin, *songs])


if __name__ == "__main__":
    main()
