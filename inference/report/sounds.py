"""Audio in the one compressed form that every browser plays."""

import lameenc
import numpy as np
import soxr

from ...music.audio import SAMPLE_RATE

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
