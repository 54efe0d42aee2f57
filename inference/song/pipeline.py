"""A score and lyrics into a folder that holds the song, and everything that it was made from."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...features.registration import register_if_reachable
from ...music.audio import SAMPLE_RATE, read_audio, wav_bytes
from ...music.lrc import lrc_text
from ...music.musicxml_writer import musicxml_bytes
from ...music.song import Song
from ...music.ustx import ustx_text
from ...support import provenance as provenances
from ...support.errors import NotelakeError
from ...support.progress import progress
from . import facts
from .backings import STEM, Brief, backing_named
from .band.styles import understand
from .credits import Credit, credits_text, song_provenance
from .folder import Kept, SongFolder, sha256_of
from .recorded_vocal import find_start_s, placed
from .settings import keep_sources, resolved
from .singer.register import Register, choose_register
from .writing import Desk, write_song

OWN_RECORDING = Credit("your recording", "", "open", "")
TRANSCRIBER = Credit(
    "the finder of notes and beats",
    "CC-BY-4.0 AND CC-BY-NC-SA-4.0 AND CC-BY-SA-4.0 AND MIT",
    "research",
    "fitted on PJS, Lakh, POP909, OpenEWLD, TeleMelody and the Tegridy MIDI Dataset",
    remark="It gave the song its bars and melody. With a score of your own it is not used.",
)


@dataclass(frozen=True)
class MadeSong:
    location: str
    song: Song
    register: Register | None  # None if the vocal is a recording
    styles: dict[str, str]  # each style text, and what was understood of it
    provenance: provenances.Provenance
    made: list[str]  # the files that this run wrote
    edited: list[str]
    stale: dict[str, tuple[str, ...]]  # edited files, and what has changed since
    notices: list[str]


def make_song(
    score: str | Path | None = None,
    *,
    out: str | Path,
    overwrite: bool = False,
    retake: Sequence[str | int] | str | int | None = None,
    recompose: bool = False,
    **options: Any,
) -> MadeSong:
    """`options` are the fields of `settings.Settings`. Only what is out of date is made again.

    Without a score, the song in `out` is brought up to date, with these options changed. In a
    new folder, lyrics alone get a composed melody, which only `recompose` or `overwrite` replaces.
    `overwrite` starts anew, and sets edited files aside under new names.
    `retake` has the neural backing play these sections anew: 3, "chorus" or "chorus 2".
    """
    folder = SongFolder(out, overwrite)
    settings = resolved({"score": score, **options}, folder)
    retake = [retake] if isinstance(retake, str | int) else retake or ()
    if retake and settings.backing != "sag":
        raise NotelakeError("--retake is for --backing sag. Another --seed changes any backing.")
    if recompose and settings.origin != "lyrics":
        raise NotelakeError(
            f"--recompose is for a composed melody. This is the {settings.origin}'s."
        )
    sources, remembered = keep_sources(settings, folder)
    backing, desk = backing_named(settings.backing), Desk(folder, settings, sources, recompose)

    with progress("Making the song", 4) as advance, ThreadPoolExecutor(2) as threads:
        advance(0, "planning and harmonising")
        song, credits = write_song(desk)
        register = choose_register(song, settings.voice, settings.octave)
        advance(1, "singing and playing")
        singing = threads.submit(_vocal, desk, song, register)
        as_sung = song.melody._replace(pitch=song.melody.pitch + 12 * register.octave)
        font = Path(settings.soundfont) if settings.soundfont else None
        brief = Brief(
            replace(song, melody=as_sung),
            lambda: _heard(desk, song, singing.result()),
            credits,
            settings.seed,
            font,
            str(settings.checkpoint) if settings.checkpoint else None,
            tuple(map(str, retake)),
        )
        stem = backing(brief, folder)
        advance(1, "singing")
        exporting = threads.submit(_export, folder, song)
        vocal = singing.result()
        advance(1, "mixing")
        mixed = _mixed(desk, song, vocal, stem)
        exporting.result()

    credits = (*desk.melody_credits, *mixed.credits)
    provenance = song_provenance(credits, {"title": song.title, "sha256": mixed.sha256})
    record = json.dumps(
        {"format": provenances.FORMAT, **asdict(provenance)}, indent=1, ensure_ascii=False
    )
    for name, text in (
        ("CREDITS.txt", credits_text(song.title, credits)),
        (provenances.FILE_NAME, record),
    ):
        folder.keep(name, {"credits": text}, text.encode)
    moved = folder.commit(remembered)
    register_if_reachable(provenance, out)

    styles = {section.style: understand(section.style) for section in song.sections}
    if ignored := dict.fromkeys(word for style in styles.values() for word in style.ignored):
        desk.notices.append(f"Not understood in the style: {', '.join(ignored)}.")
    desk.notices += [f"Your edited file was set aside as {name}." for name in moved]
    return MadeSong(
        str(out),
        song,
        None if "vocal" in sources or vocal.is_edited else register,
        {text: style.description for text, style in styles.items()},
        provenance,
        sorted(folder.made),
        sorted(folder.edited),
        dict(sorted(folder.stale.items())),
        desk.notices,
    )


def _vocal(desk: Desk, song: Song, register: Register) -> Kept:
    settings, inputs = desk.settings, facts.of(song, *facts.CLOCK, "melody")
    if take := desk.sources.get("vocal"):

        def place() -> bytes:
            audio = read_audio(take.data, name=take.name)
            if settings.origin == "vocal":
                start_s = float(song.timeline.seconds(song.origin_q))
                notice = f"{take.name} starts {start_s:.2f} s into the song."
            elif settings.vocal_start is None:
                start_s, notice = find_start_s(audio, song, take.name)
            else:
                start_s, notice = settings.vocal_start, None
            desk.notices += [notice] if notice else []
            audio = placed(audio, start_s, round(song.timeline.end_s * SAMPLE_RATE))
            return wav_bytes(audio / max(1, np.abs(audio).max()))

        inputs |= {"recording": [sha256_of(take.data), settings.vocal_start]}
        credits = [OWN_RECORDING, *[TRANSCRIBER] * (settings.origin == "vocal")]
        return desk.folder.keep("vocal.wav", inputs, place, credits, facts.CLOCK)

    from .singer.sing import sing, voice_credits

    inputs |= facts.of(song, "words", "sounds") | {"voice": asdict(register), "seed": settings.seed}
    credits = voice_credits(song, register)
    inputs |= {it.name: it.provenance.artifact_id for it in credits if it.provenance}
    return desk.folder.keep(
        "vocal.wav",
        inputs,
        lambda: wav_bytes(sing(song, register, settings.seed)),
        credits,
        facts.CLOCK,
    )


def _heard(desk: Desk, song: Song, vocal: Kept) -> np.ndarray:
    """A take that was saved over vocal.wav may have been sung to the score, without the intro."""
    name, n_samples = desk.name("vocal.wav"), round(song.timeline.end_s * SAMPLE_RATE)
    audio = read_audio(vocal.data, name=name)
    if not vocal.is_edited or abs(len(audio) - n_samples) < SAMPLE_RATE // 10 or not audio.any():
        return audio
    start_s, notice = find_start_s(audio, song, name)
    desk.notices += [notice] if notice else []
    return placed(audio, start_s, n_samples)


def _mixed(desk: Desk, song: Song, vocal: Kept, stem: Kept) -> Kept:
    def mixing() -> bytes:
        from .mix import mix

        return wav_bytes(
            mix(_heard(desk, song, vocal), read_audio(stem.data, name=desk.name(STEM)))
        )

    inputs = {"vocal": vocal.sha256, "backing": stem.sha256}
    return desk.folder.keep("song.wav", inputs, mixing, (*vocal.credits, *stem.credits))


def _export(folder: SongFolder, song: Song) -> None:
    sung = facts.of(song, "title", "bars", "tempo", "melody", "words")
    folder.keep("lyrics.lrc", sung, lambda: lrc_text(song).encode())
    folder.keep("song.ustx", sung, lambda: ustx_text(song, STEM).encode())
    sheet = sung | facts.of(song, "key", "chords", "sections")
    folder.keep("song.musicxml", sheet, lambda: musicxml_bytes(song))
