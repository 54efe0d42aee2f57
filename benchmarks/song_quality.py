"""The figures of `notelake song`, on the held-out part of song_sets.py.

python benchmarks/song_quality.py CORPORA WORK [english|mandarin|speed|sheets|fitting]...
"""

import statistics
import sys
from collections import Counter
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from measure import NOTELAKE, measure
from song_sets import english_sheets, lead_sheets, mandarin_songs

from notelake.inference.song.band.arranger import arrange
from notelake.inference.song.band.styles import style_names
from notelake.inference.song.fitting import fit_lyrics
from notelake.inference.song.folder import SongFolder
from notelake.inference.song.pipeline import make_song
from notelake.inference.song.request import resolved
from notelake.inference.song.sources import keep_sources
from notelake.inference.song.writing import Desk, write_song
from notelake.music.audio import SAMPLE_RATE, read_audio
from notelake.music.lyrics import parse_lyrics
from notelake.music.midi_writer import write_midi
from notelake.music.song import Melody, lyric_lines, text_of
from notelake.music.song_midi import piece_of
from notelake.support.errors import NotelakeError

PART, N_SONGS = "held-out", 20
ENGLISH_S, MANDARIN_S = (
    (40, 130),
    75,
)  # Whisper is slow: whole short songs, and the openings of long ones


def english(corpora, work):
    sheets = (
        p
        for p, song in english_sheets(corpora, PART)
        if ENGLISH_S[0] <= song.timeline.end_s <= ENGLISH_S[1]
    )
    judge(islice(sheets, N_SONGS), work / "english", "en", with_aesthetics=True)


def mandarin(corpora, work):
    """As MIDI with lyric events and no chords, so the harmoniser is part of it."""
    songs = islice(mandarin_songs(corpora, PART), N_SONGS)
    judge(
        (saved(opening(song, MANDARIN_S), work / f"{song.title}.mid") for song in songs),
        work / "mandarin",
        "zh",
    )


def judge(scores, work, language, with_aesthetics=False):
    from notelake.inference.measures.aesthetics import aesthetics
    from notelake.inference.measures.following import following
    from notelake.inference.measures.intonation import intonation
    from notelake.inference.measures.words import lyrics_of, phoneme_errors

    rows, n_errors, n_phonemes = [], 0, 0
    for score, style in zip(scores, cycle(style_names())):
        made = make_song(score, out=(out := work / score.stem), style=style, overwrite=True)
        song, row = made.song, {}
        mix, vocal, backing = (
            read_audio(out / f"{name}.wav") for name in ("song", "vocal", "backing")
        )
        for name, audio in (("mix", mix), ("backing", backing)):
            heard = following(song, audio, SAMPLE_RATE)
            row |= {f"rhythm_{name}": heard.rhythm_f1, f"key_{name}": heard.key_accuracy}
        errors = phoneme_errors(lyrics_of(song), vocal, SAMPLE_RATE, language)
        n_errors, n_phonemes = n_errors + errors.n_errors, n_phonemes + errors.n_phonemes
        row |= {
            "PER": errors.rate,
            "in_tune": intonation(song, vocal, SAMPLE_RATE, made.register.octave),
        }
        if with_aesthetics:
            scored = aesthetics(mix, SAMPLE_RATE)
            row |= {"CE": scored.enjoyment, "PQ": scored.quality}
        rows.append(row)
        print(f"{score.stem[:24]:24} {style:13} {made.register.voice:6}", line(row), flush=True)
    means = {name: np.mean([row[name] for row in rows]) for name in rows[0]}
    print(
        f"{language}, mean of {len(rows)}: {line(means)}; PER over all phonemes {n_errors / n_phonemes:.3f}"
    )


def speed(corpora, work):
    """Whole commands, start-up included, on held-out songs cut or repeated to length."""
    long_enough = (
        song for _, song in english_sheets(corpora, PART) if len(set(song.timeline.meters)) == 1
    )
    for song in (next(long_enough), next(mandarin_songs(corpora, PART))):
        for seconds in (120, 600):
            frame_s = 8 * song.timeline.end_s / song.timeline.n_bars  # the intro and the outro
            score = saved(
                opening(repeated(song, 20), seconds - frame_s), work / f"{song.title}-{seconds}.mid"
            )
            out = score.with_suffix("")
            costs = [
                measure(NOTELAKE, "song", score, "--style", style, "--out", out, "--overwrite")
                for style in ("pop", "piano ballad", "rock")
            ]
            (out / "chords.lab").write_text(
                (out / "chords.lab").read_text().replace(":maj", ":maj7", 1)
            )
            length_s = len(read_audio(out / "song.wav")) / SAMPLE_RATE
            worst, again = (
                max(costs, key=lambda c: c.seconds),
                measure(NOTELAKE, "song", "--out", out),
            )
            print(f"{song.title}, {length_s:.0f} s: {worst} at worst; after a chord edit {again}")
    costs = [
        measure(
            NOTELAKE, "harmonize", score.with_name(f"{song.title}-120.mid"), "--out", work / "c.lab"
        )
        for _ in range(3)
    ]
    print(f"harmonize: {statistics.median(cost.seconds for cost in costs):.2f} s")


def sheets(corpora, work):
    """Every lead sheet through planning, harmony and arrangement."""
    outcomes = Counter()
    for path, style in zip(
        lead_sheets(corpora, PART) + lead_sheets(corpora, "tuning"), cycle(style_names())
    ):
        folder = SongFolder(work / "never-written")
        try:
            settings = resolved({"score": path, "style": style}, folder)
            arrange(write_song(Desk(folder, settings, keep_sources(settings, folder)[0]))[0])
            outcomes["passed"] += 1
        except NotelakeError as error:
            outcomes[f"{path.stem}: {error}"] += 1
    print(*(f"{n} {outcome}" for outcome, n in outcomes.most_common()), sep="\n")


def fitting(corpora, _):
    """The share of words that start on the note that the score gives them, from plain lyrics."""

    def word_starts(song):
        letters = np.cumsum([0, *(sum(map(str.isalnum, s.text)) for s in song.syllables)])
        opens = [True, *(s.ends_word for s in song.syllables)]
        return {
            (n, s.first_note)
            for n, s, is_first in zip(letters, song.syllables, opens, strict=False)
            if is_first
        }

    for name, songs in (
        ("English", (s for _, s in english_sheets(corpora, PART))),
        ("Mandarin", mandarin_songs(corpora, PART)),
    ):
        shares, n_refused = [], 0
        for song in songs:
            try:
                stanzas = parse_lyrics("\n".join(map(text_of, lyric_lines(song.syllables))))[0]
                found = word_starts(fit_lyrics(replace(song, syllables=()), stanzas))
                shares.append(len(found & word_starts(song)) / len(word_starts(song)))
            except NotelakeError:
                n_refused += 1
        print(f"{name}: {np.mean(shares):.3f} on {len(shares)} songs; {n_refused} refused")


def opening(song, seconds):
    """The lines that end by then."""
    ends_s = song.timeline.seconds(song.melody.end_q)
    lines = [line for line in lyric_lines(song.syllables) if ends_s[line[-1].first_note] <= seconds]
    n_notes = lines[-1][-1].first_note + lines[-1][-1].n_notes
    melody = Melody(*(column[:n_notes] for column in song.melody))
    return replace(song, melody=melody, syllables=tuple(s for line in lines for s in line))


def repeated(song, n_times):
    """A semitone higher each time up to a fourth, so that no cache of phrases flatters the result."""
    n_notes, end_q, n_lines = (
        len(song.melody.pitch),
        song.timeline.end_q,
        song.syllables[-1].line + 1,
    )
    turns = [
        Melody(
            song.melody.start_q + n * end_q,
            song.melody.end_q + n * end_q,
            song.melody.pitch + n % 6,
        )
        for n in range(n_times)
    ]
    syllables = (
        replace(s, first_note=s.first_note + n * n_notes, line=s.line + n * n_lines)
        for n in range(n_times)
        for s in song.syllables
    )
    timeline = replace(song.timeline, meters=song.timeline.meters * n_times)
    return replace(
        song,
        timeline=timeline,
        melody=Melody(*map(np.concatenate, zip(*turns, strict=True))),
        syllables=tuple(syllables),
        sections=(),
    )


def saved(song, path):
    write_midi(piece_of(song), path)
    return path


def line(row):
    return " ".join(f"{name} {value:.3f}" for name, value in row.items())


if __name__ == "__main__":
    for name in sys.argv[3:] or ("english", "mandarin", "speed", "sheets", "fitting"):
        globals()[name](Path(sys.argv[1]), Path(sys.argv[2]))
