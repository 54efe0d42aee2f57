import numpy as np
import pytest

from notelake.inference.measures.aesthetics import aesthetics
from notelake.music.audio import SAMPLE_RATE, read_audio
from notelake.support.errors import NotelakeError


def test_a_real_song_scores_as_with_the_makers_code(corpora):
    path = sorted(corpora.glob("jamendolyrics/**/*.mp3"))[0]
    excerpt = read_audio(path)[60 * SAMPLE_RATE : 73 * SAMPLE_RATE + 1234]
    # From the model class of audiobox_aesthetics 0.0.4. The second window is a short one.
    assert aesthetics(excerpt, SAMPLE_RATE) == pytest.approx(
        (7.691, 7.658, 5.713, 8.190), abs=0.005
    )


@pytest.mark.parametrize("audio", [np.zeros(0), np.full(100, np.nan)])
def test_what_is_not_audio_is_refused(audio):
    with pytest.raises(NotelakeError, match="cannot be rated"):
        aesthetics(audio, SAMPLE_RATE)
