"""Song jobs: made by the pipeline or read from a folder, and measured against their score."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from ...music.audio import SAMPLE_RATE, read_audio, write_audio
from ...music.chord_files import parse_chart, spans_of_timed
from ...music.lyrics import parse_lyrics
from ...music.score_reader import read_score
from ...music.song import Song
from ...support.errors import NotelakeError
from ...support.provenance import made_from, write_provenance
from ...support.store import store_at, write_file
from ...support.text import decode
from ..measures.intonation import intonation, note_errors_cents
from ..measures.words import lyrics_of
from ..song.folder import sha256_of
from ..song.pipeline import make_song
from ..song.recorded_vocal import placed
from .folder import Sample
from .jobs import Job
from .outside import audio_in
from .samples import (
    WORDS,
    begun,
    home_of,
    provenance_of_output,
    reason_of,
    save,
    with_measures,
    without,
)

STEMS = ("song", "vocal", "backing")
OF_SCORE = ("rhythm_f1", "key_accuracy", "chord_f1", "in_tune")
MOVE_THE_SCORE = ("key", "transpose", "tempo", "intro_bars")
STAGE_FILES = {
    "planning_s": ("chords.txt",),
    "singing_s": ("vocal.wav",),
    "backing_s": ("backing.mid", "backing.wav"),
    "mixing_s": ("song.wav",),
}


def sing(batch: Path, job: Job) -> Sample:
    sample, home, options = begun(job, batch), batch / home_of(job.id), dict(job.options)
    started = time.perf_counter()
    made = make_song(options.pop("prompt", None), out=home / "song", **options)
    times_s = {"total_s": time.perf_counter() - started} | _stage_times_s(home / "song")
    provenance = made.provenance
    if job.source and job.source.lake:  # a score that the lake does not know is the writer's own
        provenance = made_from("generation", [*provenance.parents, job.source], provenance.details)
    sample = with_measures(replace(sample, provenance=provenance), times_s)
    octave = made.register.octave if made.register else None
    return _finished(
        _against(sample, made.song, home / "song", 0.0, octave), lyrics_of(made.song), batch
    )


def read_song(batch: Path, job: Job) -> Sample:
    """Against its own melody.mid and chords.lab, or else against the job's score as it is written."""
    assert job.output
    sample, folder = begun(job, batch), batch / home_of(job.id) / "song"
    given = (
        {"song": job.output}
        if not job.output.is_dir()
        else {s: audio_in(job.output, s) for s in STEMS}
    )
    if given["song"] is None:
        raise NotelakeError(f"{job.output} has no song.wav.")
    for stem, path in given.items():
        if path:
            write_audio(folder / f"{stem}.wav", read_audio(path).clip(-1, 1))
    details = {"sha256": sha256_of((folder / "song.wav").read_bytes())}
    sample, song = replace(sample, provenance=provenance_of_output(job, details)), None
    try:
        song = _score_of(job, job.output)
        sample = _against(sample, song, folder, float(song.timeline.seconds(song.origin_q)), None)
    except NotelakeError as error:
        sample = without(sample, OF_SCORE, str(error))
    if "lyrics" in job.options:
        stanzas = parse_lyrics(decode(job.options["lyrics"].read_bytes()))[0]
        return _finished(sample, "\n".join(line.text for s in stanzas for line in s.lines), batch)
    return _finished(sample, lyrics_of(song) if song else "", batch)


def _stage_times_s(folder: Path) -> dict[str, float]:
    """The pipeline's stages overlap, so each is timed by having its file made again, alone."""

    def remade_s(*names: str) -> float:
        for name in names:
            (folder / name).unlink(missing_ok=True)
        started = time.perf_counter()
        make_song(out=folder)
        return time.perf_counter() - started

    reading_s = remade_s()  # every run reads and plans the score, which is planning's share
    return {
        stage: max(remade_s(*names) - reading_s * (stage != "planning_s"), 0)
        for stage, names in STAGE_FILES.items()
    }


def _score_of(job: Job, output: Path) -> Song:
    own, lab = output / "melody.mid", output / "chords.lab"
    if own.is_file():
        song = read_score(own.read_bytes(), str(own), keeps_bars=True)[0]
    elif "prompt" not in job.options or any(name in job.options for name in MOVE_THE_SCORE):
        raise NotelakeError(
            "It has no melody.mid, and its job does not ask for a score as written."
        )
    else:
        score, options = job.options["prompt"], job.options
        song = read_score(
            score.read_bytes(), str(score), options.get("track"), options.get("keep_bars", False)
        )[0]
    if lab.is_file():
        timed = parse_chart(decode(lab.read_bytes()), str(lab)).timed
        song = replace(song, chords=spans_of_timed(timed, song.timeline, song.origin_q))
    return song


def _against(
    sample: Sample, song: Song, folder: Path, start_s: float, octave: int | None
) -> Sample:
    """The audio begins `start_s` into the song. A singer whose octave is not known may choose it."""

    def heard(stem: str) -> np.ndarray:
        return placed(read_audio(audio_in(folder, stem) or folder / "song.wav"), start_s, 0)

    try:
        from ..measures.following import following

        sample = with_measures(sample, following(song, heard("backing"), SAMPLE_RATE)._asdict())
    except ModuleNotFoundError as error:
        sample = without(sample, OF_SCORE[:3], reason_of(error))
    if audio_in(folder, "vocal"):
        vocal = heard("vocal")
        if octave is None:
            errors_cents = note_errors_cents(song, vocal, SAMPLE_RATE)
            octave = round(np.nanmedian(np.append(errors_cents, 0)) / 1200)
        sample = with_measures(sample, {"in_tune": intonation(song, vocal, SAMPLE_RATE, octave)})
    reasons = {
        "key_accuracy": "Its score names no key.",
        "chord_f1": "Its score has no chords, and it has no chords.lab.",
        "in_tune": "It has no vocal stem.",
    }
    lacking = {name: why for name, why in reasons.items() if name not in sample.measures}
    lines_s = song.timeline.seconds(song.timeline.bar_starts_q) - start_s
    return replace(
        sample, not_measured=lacking | sample.not_measured, bar_lines_s=lines_s.round(3).tolist()
    )


def _finished(sample: Sample, words: str, batch: Path) -> Sample:
    assert sample.provenance
    home = batch / home_of(sample.id)
    write_file(home / WORDS, words.encode())
    write_provenance(store_at(home), sample.provenance)
    has_stems = all(audio_in(home / "song", stem) for stem in STEMS)
    sample = replace(
        sample,
        song=f"{home_of(sample.id)}/song",
        seconds=round(soundfile.info(home / "song" / "song.wav").duration, 3),
        options=sample.options | {"has_stems": has_stems},
    )
    return save(sample, batch)
