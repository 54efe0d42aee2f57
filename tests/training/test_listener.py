from pathlib import Path

import numpy as np
import pytest
import torch

from notelake.features.audio.network import forward, layer_shapes, network_inputs
from notelake.music.chords import parse_chord, symbol
from notelake.music.keys import C_MAJOR, parse_key
from notelake.music.piece import Notes, Piece, Tracks, columns
from notelake.music.song import ChordSpan, Melody, Song
from notelake.music.timeline import Timeline
from notelake.support.errors import NotelakeError
from notelake.training.listener import descent, fitting, scores, studio, takes


def lead_sheet(meter=(4, 4), bars="C F G7 C " * 6):
    timeline = Timeline((meter,) * len(bars.split()))
    starts_q, ends_q = timeline.bar_starts_q[:-1], timeline.bar_starts_q[1:]
    chords = [parse_chord(name) for name in bars.split()]
    melody = Melody(starts_q, ends_q, np.array([60 + chord.root for chord in chords]))
    spans = tuple(map(ChordSpan, starts_q, ends_q, chords))
    return scores.from_lead_sheet(Song(timeline, melody, ((0.0, C_MAJOR),), chords=spans))


@pytest.mark.parametrize(("meter", "beats_per_bar"), [((4, 4), 4), ((3, 4), 3), ((6, 8), 2)])
def test_labels_follow_the_notes_through_every_variation(meter, beats_per_bar):
    fits, offsets_s = [], []
    for seed in range(25):
        take = takes.varied_take(lead_sheet(meter), 16, np.random.default_rng(seed))
        assert set(np.diff(np.flatnonzero(take.is_downbeat))) == {beats_per_bar}
        tune = take.notes[(take.notes["part"] == scores.MELODY) & (take.notes["start"] > 0.1)]
        for start_s, _, pitch, *_ in tune[tune["start"] < 15.9].tolist():
            offsets_s.append(np.abs(take.beats_s[take.is_downbeat] - start_s).min())
            sounding = [chord for at_s, chord in take.chords if at_s < start_s + 0.1][-1:]
            fits += [(chord.root + chord.bass) % 12 == pitch % 12 for chord in sounding]
    assert len(fits) > 50
    assert all(fits)
    assert max(offsets_s) < 0.05


def test_a_key_is_trusted_only_with_its_ending():
    assert lead_sheet(bars="C E7 Am").keys == ((0.0, parse_key("Am")),)
    assert lead_sheet(bars="C F G7").keys == ()
    minor = scores.in_parallel_minor(lead_sheet(bars="C F G7 C"))
    assert [symbol(chord) for _, chord in minor.chords[1:]] == ["Cm", "Fm", "G7", "Cm"]


def test_a_file_off_its_grid_is_left_out():
    def drums(first_us, every_us):
        onsets_us, ones = first_us + np.arange(120) * every_us, np.ones(120)
        notes = columns(Notes, onsets_us, 1000 * ones, [36, 38] * 60, 90 * ones, 0 * ones)
        return scores.from_multitrack(Piece(notes, tracks=columns(Tracks, [0], [9], [0])))

    assert drums(0, 500_000).beat_lengths_s == pytest.approx(0.5)
    assert drums(0, 437_000) is drums(500_000, 500_000) is drums(0, 1_000_000) is None


def test_numpy_and_torch_agree_and_harmony_transposes():
    rng, weights = np.random.default_rng(0), {}
    for name, shape in layer_shapes().items():
        weights[f"{name}.weight"] = rng.normal(0, 0.05, shape)
        weights[f"{name}.bias"] = rng.normal(0, 0.05, shape[1])
    bands, pitches = network_inputs(rng.random((100, 64)), rng.random((20, 84)))
    plain = forward(weights, bands, pitches)
    tensors = {name: torch.from_numpy(weight) for name, weight in weights.items()}
    in_torch = forward(tensors, torch.from_numpy(bands), torch.from_numpy(pitches), torch)
    for ours, theirs in zip(plain, in_torch, strict=True):
        np.testing.assert_allclose(ours, theirs.numpy(), atol=1e-9)
    higher = forward(weights, bands, np.roll(pitches, 5, 1))
    np.testing.assert_allclose(higher.key[:, :12], np.roll(plain.key[:, :12], 5, 1), atol=1e-9)


def test_fitting_learns_the_beats(monkeypatch):
    t = np.arange(16_000, dtype=np.float32) / 16_000
    pings = np.sin(2 * np.pi * 8.18 * 2 ** (np.arange(24, 259, 5) / 12 % 9)[:, None] * t)
    samples = (pings * np.exp(-8 * t)).astype(np.float32)
    monkeypatch.setattr(studio, "_samples", lambda *_: samples)
    monkeypatch.setattr(fitting, "BATCH_SIZE", 1)
    monkeypatch.setattr(descent, "WARM_UP_STEPS", 2)
    examples = fitting.render_examples([([lead_sheet()], 1.0)], 1, Path(), seed=1)
    weights = fitting.fit(examples, steps=30, seed=0)
    inputs = network_inputs(examples.bands[0].astype("f4"), examples.pitches[0].astype("f4"))
    beat = forward(weights, *inputs).beat
    assert beat[examples.beat[0] == 1].mean() > beat[examples.beat[0] == 0].mean() + 2


def test_a_missing_soundfont_is_named(tmp_path):
    take = takes.take_of(lead_sheet(), 0, 2)
    with pytest.raises(NotelakeError, match="absent"):
        studio.synthesized(take.notes, take.programs, 2, tmp_path / "absent.sf2", is_dry=True)
