"""Voices from `notelake train`: who is in a run, and what each can sing. It loads no torch."""

from dataclasses import dataclass, replace
from pathlib import Path

from ....features.voice.phonemes import LANGUAGES
from ....features.voice.stored import check_version
from ....music.song import Song
from ....support.errors import NotelakeError
from ....training.checkpoints import Checkpoint, read_checkpoint
from ..credits import Credit, fitted_credit
from .phones import language_of
from .pronunciation import pronounce


@dataclass(frozen=True)
class TrainedVoice:
    name: str  # as --voice takes it: the run, and after a colon the singer if it has several
    singer: str
    checkpoint: Checkpoint
    number: int  # in the speaker embedding
    languages: list[str]
    comfortable: list[int]  # lowest and highest MIDI pitches
    usable: list[int]
    vibrato_semitones: float
    vibrato_hz: float
    breathes: bool

    @property
    def credit(self) -> Credit:
        return replace(
            fitted_credit(f"the voice of {self.singer}", self.checkpoint.provenance),
            remark="Modelled on a person. A license for the recordings may not cover imitating them.",
        )


def located(name: str) -> str:
    """The same voice from any working folder."""
    run, singer = _run_and_singer(name)
    return f"{Path(run).expanduser().absolute()}{f':{singer}' * bool(singer)}"


def _run_and_singer(name: str) -> tuple[str, str]:
    cuts = [len(name), *(at for at, sign in enumerate(name) if at and sign == ":")]
    cut = next((at for at in cuts if Path(name[:at]).expanduser().exists()), None)
    if cut is None:
        raise NotelakeError(
            f'There is no voice "{name}". Choose female or male, or the folder of a trained voice.'
        )
    return name[:cut], name[cut + 1 :]


def trained_voices(name: str) -> list[TrainedVoice]:
    """The singers of `RUN`, or the one of `RUN:SINGER`."""
    run, asked = _run_and_singer(name)
    checkpoint = read_checkpoint(run)
    if "voice_version" not in checkpoint.model:
        raise NotelakeError(f"{run} is a {checkpoint.model['name']}, and not a voice.")
    check_version(checkpoint.model["voice_version"], run)
    singers = checkpoint.model["singers"]
    chosen = [singer for singer in singers if asked.casefold() in ("", singer.casefold())]
    if not chosen:
        raise NotelakeError(f'{run} has no singer "{asked}". It has {", ".join(singers)}.')
    return [
        TrainedVoice(f"{run}:{it}" if len(singers) > 1 else run, it, checkpoint, **singers[it])
        for it in ([asked] if asked in singers else chosen)
    ]


def able_to_sing(song: Song, voices: list[TrainedVoice]) -> list[TrainedVoice]:
    """Those who know every language of the lyrics. There is at least one."""
    firsts = {}
    for syllable in pronounce(song).syllables:
        for sound in syllable.sound.split():
            firsts.setdefault(language_of(sound), syllable)
    if able := [voice for voice in voices if firsts.keys() <= set(voice.languages)]:
        return able
    nearest = min(voices, key=lambda voice: len(firsts.keys() - set(voice.languages)))
    language = next(it for it in firsts if it not in nearest.languages)
    known = " and ".join(LANGUAGES[it] for it in nearest.languages)
    raise NotelakeError(
        f'"{firsts[language].text}" in line {firsts[language].line + 1} of the lyrics is '
        f"{LANGUAGES[language]}, and the voice of {nearest.singer} has learned only {known}. "
        f"Write the lyrics in {known}{' kana' * (nearest.languages == ['ja'])}, or use --voice "
        "female or male."
    )
