"""A song from a recorded vocal alone."""

import numpy as np
import pytest
from toy_voice import TUNE, notes_of, sung

from notelake.inference.song.from_vocal import song_of_vocal
from notelake.inference.song.plan import plan
from notelake.music.audio import SAMPLE_RATE, read_audio, resample
from notelake.support.errors import NotelakeError

BEATS_S = 0.9 + np.arange(33) * 0.55
NOTES = np.vstack([[BEATS_S[0] - 0.55, BEATS_S[0] - 0.06, 55], notes_of(TUNE, BEATS_S)])


def take_of(notes):
    return resample(sung(notes, 16_000), 16_000, SAMPLE_RATE)[:, None]


def test_the_take_lies_on_the_songs_clock_with_its_pickup_before_a_bar_line():
    take = take_of(NOTES)
    song, notices = song_of_vocal(take, "take.wav")
    assert song.melody.pitch.tolist() == NOTES[:, 2].tolist()
    assert set(song.timeline.meters) == {(4, 4)} and len(song.timeline.tempos) == 1
    assert song.melody.start_q[:3] == pytest.approx([3, 4, 5.5], abs=0.08)
    assert not (song.keys or song.chords or song.sections)
    assert notices == ["take.wav is sung at 109 bpm. If you count it otherwise, give --bpm."]
    for each in (song, plan(song)):
        origin_s = each.timeline.seconds(each.origin_q)
        assert 0 <= origin_s <= each.timeline.end_s - len(take) / SAMPLE_RATE
        sung_s = each.timeline.seconds(each.melody.start_q) - origin_s
        assert sung_s == pytest.approx(NOTES[:, 0], abs=0.04)


def test_the_timeline_follows_a_flat_singer_who_slows_down():
    notes = notes_of(TUNE, np.cumsum(np.linspace(0.5, 0.62, 33)))
    song, notices = song_of_vocal(take_of(notes - [0, 0, 0.4]), "take.wav", bpm=108)
    written = notes_of(TUNE, np.arange(33.0))[:, 0]
    assert song.melody.start_q == pytest.approx(written + 4, abs=0.13)
    assert "moving between" in notices[0] and "cents flat" in notices[-1]


def test_a_singer_who_swings_gets_compound_time():
    tune = np.column_stack([TUNE[:12, 0], np.tile([2 / 3, 1 / 3, 2 / 3, 1 / 3, 1, 1], 2)])
    song, notices = song_of_vocal(take_of(notes_of(tune, BEATS_S[:25])), "take.wav", bpm=109)
    assert set(song.timeline.meters) == {(12, 8)} and "swings" in notices[-1]
    assert np.diff(song.timeline.seconds(song.timeline.beats_q)) == pytest.approx(0.55, abs=0.01)


@pytest.mark.parametrize(
    ("take", "message"),
    [
        (lambda: np.zeros((0, 2)), "is silent"),
        (lambda: np.zeros((SAMPLE_RATE, 2)), "is silent"),
        (lambda: np.random.default_rng(0).normal(0, 0.1, (4 * SAMPLE_RATE, 1)), "No singing"),
        (lambda: take_of(NOTES[:4]), "too little singing"),
        (lambda: np.full((SAMPLE_RATE, 1), np.nan), "NaN"),
    ],
)
def test_what_is_not_singing_is_refused(take, message):
    with pytest.raises(NotelakeError, match=message):
        song_of_vocal(take(), "take.wav")


def test_a_band_is_refused_and_its_singer_is_not(corpora):
    folder = corpora / "medleydb-musicdelta" / "Rock"
    with pytest.raises(NotelakeError, match="not one voice alone"):
        song_of_vocal(read_audio(folder / "official_mix.flac"), "mix.flac")
    assert (
        len(song_of_vocal(read_audio(folder / "vocals.flac"), "vocals.flac")[0].melody.pitch) > 10
    )
