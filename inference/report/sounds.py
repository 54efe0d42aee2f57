"""Excerpts of pieces, and audio in the one compressed form that every browser plays."""

from dataclasses import replace

import lameenc
import numpy as np
import soxr

from ...music.audio import SAMPLE_RATE
from ...music.piece import US_PER_S, Piece, select

LAME_FAST = 7  # five times as fast as the setting that libsndfile fixes
MP3_DELAY_SAMPLES = 1105  # of silence that the encoder and the decoder put in front


def mp3_bytes(audio: np.ndarray, rate: int, kilobits_per_s: int) -> bytes:
    """At a constant bit rate and without tags: the size tells nothing but the length."""
    encoder = lameenc.Encoder()
    encoder.set_bit_rate(kilobits_per_s)
    encoder.set_in_sample_rate(rate)
    encoder.set_out_sample_rate(rate)
    encoder.set_channels(audio.shape[1])
    encoder.set_quality(LAME_FAST)
    encoder.silence()
    audio = audio if rate == SAMPLE_RATE else soxr.resample(audio, SAMPLE_RATE, rate, "MQ")
    pcm = (np.clip(audio, -1, 1) * 32767).astype("<i2")
    return bytes(encoder.encode(pcm.tobytes()) + encoder.flush())


def excerpt(piece: Piece, start_s: float, end_s: float) -> Piece:
    """The notes struck in this time, on a clock that starts with it, and the pedals as they stand."""
    start_us, end_us = round(start_s * US_PER_S), round(end_s * US_PER_S)
    onset_us, pedals = piece.notes.onset_us, select(piece.pedals, piece.pedals.time_us < end_us)
    notes = select(piece.notes, (start_us <= onset_us) & (onset_us < end_us))
    return replace(
        piece,
        notes=notes._replace(
            onset_us=notes.onset_us - start_us,
            duration_us=np.minimum(notes.duration_us, end_us - notes.onset_us),
        ),
        pedals=pedals._replace(time_us=np.maximum(pedals.time_us - start_us, 0)),
    )
