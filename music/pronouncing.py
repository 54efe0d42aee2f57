"""Words as espeak-ng and pypinyin read them, for the singer and the composer alike."""

import threading
from functools import cache, lru_cache
from typing import Any

_ESPEAK_LOCK = threading.Lock()  # its state belongs to the whole process


@lru_cache(maxsize=10_000)
def english_ipa(text: str) -> str:
    with _ESPEAK_LOCK:
        return " ".join(map("".join, _phonemizer().phonemize("en-us", text)))


def pinyin_of(text: str) -> list[str]:
    """One for each character, with a tone number; "" where there is none."""
    from pypinyin import Style, lazy_pinyin

    return lazy_pinyin(text, Style.TONE3, errors=_blanks, neutral_tone_with_five=True)


def _blanks(text: str) -> Any:
    return [""] * len(text)


@cache
def _phonemizer() -> Any:
    from piper_tts.phonemize_espeak import EspeakPhonemizer

    return EspeakPhonemizer()
