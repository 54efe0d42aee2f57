"""Whether the words can be made out: Whisper's transcription against the lyrics, in phonemes.

Whisper is told the language and nothing else, and decodes greedily; where it falls into a loop, it
hears that piece once more in two halves. Both texts become phonemes by
one rule: English without stress or length, Mandarin as initials and finals without tones.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from typing import Any

import numpy as np

from ...music.audio import mono, resample
from ...music.song import Song
from ...support.errors import NotelakeError
from ...support.progress import progress
from ..song.singer import ipa, japanese, mandarin
from ..song.singer.pronunciation import line_sounds, split_words
from .readings import japanese_phonemes

MODEL = "openai/whisper-small"
RATE = 16_000
STEP = RATE // 50  # of the search for silence
PIECE_S = 29.8  # Whisper hears 30 s at once
MARGIN_STEPS = 10
SILENCE_DB = 45  # below the loudest step
TOKENS_PER_S = 8  # more than anyone sings; it ends a transcription that has begun to loop
LOOP_COMPRESSION = 2.4  # Whisper's own test for a loop: the text compresses by more than this
BATCH = 4


@dataclass(frozen=True)
class WordErrors:
    n_errors: int  # substitutions, insertions and deletions
    n_phonemes: int  # in the lyrics
    heard: str

    @property
    def rate(self) -> float:
        return self.n_errors / self.n_phonemes


def phoneme_errors(
    lyrics: str, audio: np.ndarray, rate: int, language: str | None = None
) -> WordErrors:
    """`language` is Whisper's code, "en", "zh" or "ja"; by default, that of most of the words."""
    language = language or language_of(lyrics)
    read = japanese_phonemes if language == "ja" else phonemes
    reference = read(lyrics)
    if not reference:
        raise NotelakeError("There are no lyrics to compare the audio with.")
    heard = transcribe(audio, rate, language)
    return WordErrors(edit_distance(reference, read(heard)), len(reference), heard)


def lyrics_of(song: Song) -> str:
    text = ""
    for syllable, following in zip_longest(song.syllables, song.syllables[1:]):
        is_last = not following or following.line != syllable.line
        text += syllable.text + ("\n" if is_last else " " * syllable.ends_word)
    return text


def language_of(lyrics: str) -> str:
    words = split_words(lyrics)
    if 2 * sum(map(japanese.is_kana, words)) > len(words):
        return "ja"
    return "zh" if 2 * len(mandarin.CHARACTER.findall(lyrics)) > len(words) else "en"


def phonemes(text: str) -> list[str]:
    """A word in another script counts as one phoneme for each letter."""
    found = []
    words = split_words(text)
    known = [word for word in words if _is_readable(word)]
    sounds = iter(line_sounds(known))
    for word in words:
        if not _is_readable(word):
            found += filter(str.isalpha, word)
            continue
        for sound in next(sounds):
            if mandarin.PINYIN.fullmatch(sound):
                found += filter(None, mandarin.initial_and_final(mandarin.toneless(sound)))
            else:
                found.append(ipa.bare(sound).rstrip("ː"))
    return found


def _is_readable(word: str) -> bool:
    try:
        line_sounds([word])
    except NotelakeError:
        return False
    return not japanese.is_kana(word)


def edit_distance(reference: Sequence[str], estimate: Sequence[str]) -> int:
    heard, places = np.array(estimate, str), np.arange(len(estimate) + 1)
    row = places
    for phoneme in reference:
        best = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (heard != phoneme)))
        row = np.minimum.accumulate(best - places) + places  # insertions
    return int(row[-1])


def transcribe(audio: np.ndarray, rate: int, language: str) -> str:
    if not np.isfinite(audio).all():
        raise NotelakeError("The audio holds NaN or infinity, so it cannot be transcribed.")
    pieces = cut_at_silences(resample(mono(np.asarray(audio, np.float32)), rate, RATE))
    lines = []
    with progress("Transcribing", len(pieces)) as advance:
        for at in range(0, len(pieces), BATCH):
            batch = pieces[at : at + BATCH]
            for piece, text in zip(batch, _hear(batch, language), strict=True):
                if len(text.encode()) > LOOP_COMPRESSION * len(zlib.compress(text.encode())):
                    halves = cut_at_silences(piece, max(0.65 * len(piece) / RATE, 5))
                    lines += _hear(halves, language)
                else:
                    lines.append(text)
                advance()
    return "\n".join(lines)


def _hear(pieces: list[np.ndarray], language: str) -> list[str]:
    processor, model = load_whisper()
    heard = processor(pieces, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True)
    limit = 20 + TOKENS_PER_S * max(map(len, pieces)) // RATE
    tokens = model.generate(**heard, language=language, task="transcribe", max_length=limit)
    return [text.strip() for text in processor.batch_decode(tokens, skip_special_tokens=True)]


def cut_at_silences(audio: np.ndarray, longest_s: float = PIECE_S) -> list[np.ndarray]:
    """Pieces without the silence around them, in which Whisper imagines words."""
    steps = np.pad(audio, (0, -len(audio) % STEP)).reshape(-1, STEP)
    power = np.mean(np.square(steps), 1)
    sounding = np.flatnonzero(power > power.max(initial=1e-10) * 10 ** (-SILENCE_DB / 10))
    pieces, longest = [], int(longest_s * RATE / STEP)
    while len(sounding):
        start, end = max(0, sounding[0] - MARGIN_STEPS), sounding[-1] + 1 + MARGIN_STEPS
        if end - start > longest:
            window = power[start + longest // 2 : start + longest]
            nearby = np.convolve(window, np.hanning(2 * MARGIN_STEPS + 1), "valid")
            is_quietest = nearby <= max(2 * nearby.min(), power.max() * 1e-3)
            end = start + longest // 2 + MARGIN_STEPS + np.flatnonzero(is_quietest)[-1]
        end = min(end, sounding[sounding < end][-1] + 1 + MARGIN_STEPS)
        pieces.append(steps[start:end].ravel())
        sounding = sounding[sounding >= end]
    return pieces


@cache
def load_whisper() -> tuple[Any, Any]:
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    def load(**options: Any) -> tuple[Any, Any]:
        kinds = (WhisperProcessor, WhisperForConditionalGeneration)
        processor, model = (kind.from_pretrained(MODEL, **options) for kind in kinds)
        return processor, model

    try:
        return load(local_files_only=True)
    except (OSError, TypeError, ValueError):  # absent from the cache, or there only in part
        pass
    try:
        return load()
    except OSError as error:
        raise NotelakeError(
            f"{MODEL} (970 MB) could not be fetched from Hugging Face: {error}"
        ) from error
