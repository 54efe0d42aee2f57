"""The measures of songs that need a large pretrained model. A later run adds any that were missed."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...music.audio import SAMPLE_RATE, read_audio
from ...support.parallel import Workers
from ...support.progress import progress
from .folder import Sample
from .outside import audio_in
from .samples import WORDS, home_of, reason_of, save, with_measures, without

JUDGES = {
    "whisper": ("phoneme_error_rate",),
    "audiobox": ("enjoyment", "usefulness", "complexity", "quality"),
    "clap": ("clap",),
}
# Each model uses every core by itself, and is to be loaded once.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Judge:
    name: str
    clap_model: str | None

    def load(self, _: object = None) -> str | None:
        """Gives the reason, if it cannot."""
        try:
            with _ONE_AT_A_TIME:
                from transformers import logging

                logging.set_verbosity_error()  # its remarks and bars would cut through ours
                logging.disable_progress_bar()
                if self.name == "whisper":
                    from ..measures.words import load_whisper

                    load_whisper()
                elif self.name == "audiobox":
                    from ..measures.aesthetics import load_rater

                    load_rater()
                else:
                    from ..measures.style import MODEL, load_clap

                    load_clap(self.clap_model or MODEL)
        except Exception as error:
            return reason_of(error)
        return None

    def judge(self, batch: Path, sample: Sample) -> Sample:
        try:
            with _ONE_AT_A_TIME:
                values = self._values(batch / home_of(sample.id), sample.options.get("style", ""))
        except Exception as error:
            return without(sample, JUDGES[self.name], reason_of(error))
        return save(with_measures(sample, dict(zip(JUDGES[self.name], values, strict=True))), batch)

    def _values(self, home: Path, style: str) -> Sequence[float]:
        mix = home / "song" / "song.wav"
        if self.name == "whisper":
            from ..measures.words import phoneme_errors

            vocal = read_audio(audio_in(mix.parent, "vocal") or mix)
            return [phoneme_errors((home / WORDS).read_text("utf-8"), vocal, SAMPLE_RATE).rate]
        if self.name == "audiobox":
            from ..measures.aesthetics import aesthetics

            return aesthetics(read_audio(mix), SAMPLE_RATE)
        from ..measures.style import MODEL, clap_similarity

        return [clap_similarity(style, read_audio(mix), SAMPLE_RATE, self.clap_model or MODEL)]


def judged(
    samples: Sequence[Sample],
    batch: Path,
    skip: Collection[str],
    clap_model: str | None,
    pool: Workers,
) -> list[Sample]:
    by_id = {sample.id: sample for sample in samples}
    for name, measures in JUDGES.items():
        judge, due = Judge(name, clap_model), []
        for sample in [s for s in by_id.values() if s.song and measures[0] not in s.measures]:
            if reason := _needless(name, sample, batch, skip):
                by_id[sample.id] = without(sample, measures, reason)
            else:
                due.append(sample)
        if not due:
            continue
        with progress(f"Listening with {name}", len(due)) as advance:
            if reason := next(pool.map(judge.load, [None])):
                by_id |= {sample.id: without(sample, measures, reason) for sample in due}
                continue
            for sample in pool.map(partial(judge.judge, batch), due):
                by_id[sample.id] = sample
                advance()
    return list(by_id.values())


def _needless(name: str, sample: Sample, batch: Path, skip: Collection[str]) -> str | None:
    """Why the model need not even be fetched."""
    if name in skip:
        return f"Left out by --skip {name}."
    if name == "whisper" and not (batch / home_of(sample.id) / WORDS).read_bytes().strip():
        return "It has no lyrics."
    if name == "clap" and not sample.options.get("style"):
        return "Its job has no style text."
    return None
