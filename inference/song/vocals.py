"""vocal.wav: from the singer, or from the writer's own recording."""

from dataclasses import asdict

import numpy as np

from ...music.audio import SAMPLE_RATE, read_audio, wav_bytes
from ...music.song import Song
from . import facts
from .credits import Credit
from .desk import Desk
from .folder import Kept, sha256_of
from .recorded_vocal import find_start_s, placed
from .settings import Source
from .singer.register import Register
from .stems import samples_of

VOCAL = "vocal.wav"
OWN_RECORDING = Credit("your recording", "", "open", "")
TRANSCRIBER = Credit(
    "the finder of notes and beats",
    "CC-BY-4.0 AND CC-BY-NC-SA-4.0 AND CC-BY-SA-4.0 AND MIT",
    "research",
    "fitted on PJS, Lakh, POP909, OpenEWLD, TeleMelody and the Tegridy MIDI Dataset",
    remark="It gave the song its bars and melody. With a score of your own it is not used.",
)


def keep_vocal(desk: Desk, song: Song, register: Register) -> Kept:
    settings, inputs = desk.settings, facts.of(song, *facts.CLOCK, "melody")
    if take := desk.sources.get("vocal"):
        inputs |= {"recording": [sha256_of(take.data), settings.vocal_start]}
        credits = [OWN_RECORDING, TRANSCRIBER] if settings.origin == "vocal" else [OWN_RECORDING]
        return desk.folder.keep(
            VOCAL, inputs, lambda: wav_bytes(_placed_take(desk, song, take)), credits, facts.CLOCK
        )

    from .singer.sing import sing, voice_credits

    inputs |= facts.of(song, "words", "sounds") | {"voice": asdict(register), "seed": settings.seed}
    credits = voice_credits(song, register)
    inputs |= {it.name: it.provenance.artifact_id for it in credits if it.provenance}
    return desk.folder.keep(
        VOCAL, inputs, lambda: wav_bytes(sing(song, register, settings.seed)), credits, facts.CLOCK
    )


def vocal_samples(desk: Desk, song: Song, vocal: Kept) -> np.ndarray:
    """A take that was saved over vocal.wav may have been sung to the score, without the intro."""
    audio, n_samples = samples_of(vocal, desk.name(VOCAL)), _n_samples(song)
    if not vocal.is_edited or abs(len(audio) - n_samples) < SAMPLE_RATE // 10 or not audio.any():
        return audio
    return placed(audio, _found_start_s(desk, song, audio, desk.name(VOCAL)), n_samples)


def _placed_take(desk: Desk, song: Song, take: Source) -> np.ndarray:
    audio, start_s = read_audio(take.data, name=take.name), desk.settings.vocal_start
    if desk.settings.origin == "vocal":
        start_s = float(song.timeline.seconds(song.origin_q))
        desk.notices.append(f"{take.name} starts {start_s:.2f} s into the song.")
    elif start_s is None:
        start_s = _found_start_s(desk, song, audio, take.name)
    audio = placed(audio, start_s, _n_samples(song))
    audio /= max(1, audio.max(), -audio.min())
    return audio


def _found_start_s(desk: Desk, song: Song, audio: np.ndarray, name: str) -> float:
    start_s, notice = find_start_s(audio, song, name)
    if notice:
        desk.notices.append(notice)
    return start_s


def _n_samples(song: Song) -> int:
    return round(song.timeline.end_s * SAMPLE_RATE)
