"""Beats, bars and the kind of material, on music whose every beat is known."""

from dataclasses import replace

import numpy as np
import pytest
from midi_files import piano, random_piece, unrelated

from notelake.catalog.splits import split
from notelake.features.analysis import beat_network
from notelake.features.analysis.beat_repeats import shared_by_repeats
from notelake.features.analysis.beats import divides_in_three, find_beats
from notelake.features.analysis.fitting.beat_fit import fit_beats
from notelake.features.analysis.onsets import onsets_of, played_of
from notelake.features.analysis.performance import is_performed, is_piano
from notelake.features.paths import nearest
from notelake.music.midi_reader import read_midi
from notelake.music.piece import Meters, Notes, Piece, Tempos, Tracks, columns, select
from notelake.support.errors import NotelakeError

CHORDS = ((48, 4), (53, 4), (55, 4), (48, 4), (45, 3), (50, 3), (43, 4), (48, 4))  # root, third


def dance(counts, beat_s=0.55, rubato=0.0, start_s=0.0, parts=2, seed=0):
    """A bass on each downbeat, chords on the other beats, and a tune. With beats and downbeats."""
    random = np.random.default_rng(seed)
    n_beats = sum(counts)
    lengths_s = beat_s * np.exp(rubato * np.sin(np.arange(n_beats) / 4))
    edges_s = start_s + np.append(0, np.cumsum(lengths_s))
    firsts, rows = np.cumsum([0, *counts])[:-1], []
    for bar, (first, count) in enumerate(zip(firsts, counts, strict=True)):
        root, third = CHORDS[(bar + seed) % len(CHORDS)]
        tones = root + np.array([0, third, 7, 12])
        rows += [(first, count - 0.1, root - 12, 84), (first, 0.95, root + 24, 88)]
        for beat in range(first + 1, first + count):
            rows += [(beat, 0.6, tone, 58) for tone in tones[1:]]
            rows += [
                (beat + part / parts, 0.9 / parts, random.choice(tones) + 24, 62 if part else 74)
                for part in range(parts)
            ]
    start, length, pitch, velocity = np.array(rows).T
    start_s, end_s = (
        np.interp(at, np.arange(n_beats + 1), edges_s) for at in (start, start + length)
    )
    if rubato:
        start_s = np.abs(start_s + random.normal(0, 0.008, len(rows)))
        velocity += random.integers(-7, 8, len(rows))
    rows = sorted(zip(1000 * start_s, 1000 * (end_s - start_s), pitch, velocity, strict=True))
    return piano(rows), edges_s[:-1], edges_s[firsts]


def declared(piece, quarter_s, meter):
    tempos = columns(Tempos, [0], [round(quarter_s * 1e6)])
    return replace(piece, tempos=tempos, meters=columns(Meters, [0], *([n] for n in meter)))


def f1(given_s, found_s):
    n_right = np.count_nonzero(nearest(found_s, given_s)[1] < 0.07)
    return 2 * n_right / (len(given_s) + len(found_s))


def scores(found, beats_s, downbeats_s):
    return f1(beats_s, found.time_s), f1(downbeats_s, found.time_s[found.is_downbeat])


@pytest.mark.parametrize(
    ("counts", "beat_s"),
    [([3] * 24, 0.55), ([4] * 20, 0.9), ([4] * 12 + [3] * 14, 0.9), ([5] * 16, 0.55)],
)
def test_beats_and_bars_are_tracked_through_rubato(counts, beat_s):
    """The bars of four are slow, since quick ones may be heard in two."""
    piece, *known = dance(counts, beat_s, rubato=0.15, start_s=1.0)
    found = find_beats(piece)
    assert found.source == "tracked" and not found.is_compound
    assert min(scores(found, *known)) > 0.9


def test_compound_time_is_tracked():
    piece, *known = dance([2] * 30, beat_s=0.7, rubato=0.08, parts=3)
    found = find_beats(piece)
    assert found.is_compound and scores(found, *known)[0] > 0.9
    assert not divides_in_three(np.arange(0, 9, 0.25), np.arange(10.0))


def test_beats_go_on_through_a_rest():
    piece, beats_s, _ = dance([3] * 22, rubato=0.02)
    is_resting = np.abs(piece.notes.onset_us / 1e6 - beats_s[34]) < 0.9
    found = find_beats(Piece(select(piece.notes, ~is_resting)))
    assert f1(beats_s, found.time_s) > 0.98
    assert found.confidence[nearest(found.time_s, beats_s[34])[0]] < np.median(found.confidence)


def sharing_with(onset, pitches):
    """The onsets of a tune that get some of what is said of that one."""
    piece = piano([(200 * n, 150, pitch, 80) for n, pitch in enumerate(pitches)])
    logits = np.eye(len(pitches), dtype=np.float32)
    shared = shared_by_repeats(logits, onsets_of(played_of(piece)).cues)
    assert shared.sum(axis=1) == pytest.approx(1)
    return np.flatnonzero(shared[:, onset]).tolist()


def test_a_figure_shares_its_beats_with_its_return_in_any_key_but_a_trill_does_not():
    figure = np.array([60, 64, 62, 69, 67, 72, 71])
    assert sharing_with(2, [*figure, 40, 90, 51, *(figure + 3)]) == [2, 12]
    assert sharing_with(8, [60, 62] * 12) == [8]


@pytest.mark.parametrize(
    ("meter", "count", "quarters", "parts"),
    [((3, 4), 3, 1, 2), ((6, 8), 2, 1.5, 3), ((2, 2), 2, 2, 4), ((4, 4), 4, 1, 2)],
)
def test_a_grid_that_fits_is_taken_as_written(meter, count, quarters, parts):
    piece, beats_s, downbeats_s = dance([count] * 16, beat_s=0.66, parts=parts)
    found = find_beats(declared(piece, 0.66 / quarters, meter))
    assert found.source == "grid" and found.is_compound == (meter == (6, 8))
    assert found.time_s == pytest.approx(beats_s, abs=1e-3)
    assert found.time_s[found.is_downbeat] == pytest.approx(downbeats_s, abs=1e-3)


@pytest.mark.parametrize(("meter", "late_beats"), [((1, 4), 0.37), ((4, 4), 0.5), ((4, 4), 1)])
def test_the_tempo_is_kept_where_only_phase_or_bars_are_wrong(meter, late_beats):
    piece, beats_s, downbeats_s = dance([4] * 20, beat_s=0.6, start_s=0.6 * late_beats)
    found = find_beats(declared(piece, 0.6, meter))
    assert found.source == "tracked"
    assert found.time_s == pytest.approx(beats_s, abs=2e-3)
    assert scores(found, beats_s, downbeats_s)[1] > 0.95


def test_a_default_tempo_that_fits_by_chance_is_not_believed():
    piece, *known = dance([3] * 24, beat_s=2 / 3)  # its eighths are triplets at 120
    found = find_beats(piece)
    assert found.source == "tracked" and min(scores(found, *known)) > 0.9


def test_noise_gets_less_confidence_than_a_dance():
    noise, music = find_beats(random_piece(1)), find_beats(dance([3] * 24, rubato=0.1)[0])
    assert noise.confidence.mean() + 0.1 < music.confidence.mean()


def odd_pieces():
    steady = dance([4] * 8, beat_s=0.5)[0]
    drums = replace(steady, tracks=columns(Tracks, [0], [9], [0]))
    return {
        "one note": piano([(700, 10, 60, 80)]),
        "one long note": piano([(0, 3_600_000, 0, 1)]),
        "a flurry": piano([(70 * n, 5, 127 * (n % 2), 127) for n in range(4)]),
        "a blur": piano([(3 * n, 2, n % 128, 64) for n in range(900)]),
        "a day": piano([(n * 8_600_007, 100, 60 + n, 80) for n in range(10)]),
        "drums": drums,
        "a wild tempo": declared(steady, 1e-6, (1, 64)),
        "a slow tempo": declared(steady, 16, (255, 1)),
    }


@pytest.mark.parametrize("name", odd_pieces())
def test_any_piece_gets_beats_that_cover_it(name):
    piece = odd_pieces()[name]
    found = find_beats(piece)
    assert len({len(column) for column in found[:4]}) == 1 and (np.diff(found.time_s) > 0.05).all()
    assert 0 <= found.time_s[0] < piece.notes.onset_us[0] / 1e6 + 1
    assert piece.seconds - 6 < found.time_s[-1] <= piece.seconds
    assert all(((sure > 0) & (sure < 1)).all() for sure in found[2:4])
    assert all(0.5 <= answer(piece)[1] < 1 for answer in (is_performed, is_piano))


def test_a_piece_without_notes_gets_one_doubtful_beat():
    assert find_beats(Piece(columns(Notes))).confidence.tolist() == [0.2]


def test_long_pieces_are_run_in_blocks_that_join(monkeypatch):
    piece = dance([3] * 120, rubato=0.1)[0]
    whole = find_beats(piece)
    monkeypatch.setattr(beat_network, "BLOCK", 200)
    assert f1(whole.time_s, find_beats(piece).time_s) > 0.99


def test_playing_is_told_from_sequencing():
    assert is_performed(dance([3] * 24, rubato=0.1)[0])[0]
    assert not is_performed(dance([3] * 24, beat_s=0.537)[0])[0]  # on no grid that the file knows


def test_a_band_is_not_a_piano_even_with_every_program_at_zero():
    piece = dance([4] * 12)[0]
    assert is_piano(piece)[0]
    assert not is_piano(replace(piece, tracks=columns(Tracks, [0], [0], [40])))[0]
    parts = columns(Notes, *(np.repeat(column, 5) for column in piece.notes))
    parts.track[:] = np.arange(len(parts.track)) % 5
    parts.pitch[:] += np.array([-12, 0, 0, 12, 24], np.int8)[parts.track]
    assert not is_piano(Piece(parts, tracks=columns(Tracks, range(5), range(5), [0] * 5)))[0]


def test_a_tracker_fitted_from_a_lake_finds_the_beats_of_another_dance(add, lake, tmp_path):
    files = {}
    for seed in range(6):
        piece, beats_s, downbeats_s = dance([3 + seed % 2] * 16, rubato=0.1, seed=seed)
        files[f"{seed}.mid"] = piece
        files[f"{seed}.beats.txt"] = "".join(f"{at} {2 - (at in downbeats_s)}\n" for at in beats_s)
    add(files)
    split(lake, ratios=(1, 0, 0))
    assert len(fit_beats(lake, tmp_path / "out").piece_ids) == 6
    weights = beat_network.load_weights(tmp_path / "out" / beat_network.WEIGHTS_FILE)
    piece, *known = dance([3] * 20, rubato=0.1, seed=9)
    assert scores(find_beats(piece, weights), *known)[0] > 0.9


def test_fitting_refuses_a_lake_without_beats(add, lake, tmp_path):
    add(unrelated(3))
    split(lake, ratios=(1, 0, 0))
    with pytest.raises(NotelakeError, match="known beats"):
        fit_beats(lake, tmp_path / "out")


def test_other_files_are_refused_as_weights(tmp_path):
    np.savez(tmp_path / "other.npz", numbers=np.ones(3))
    for name in ("other.npz", "absent.npz"):
        with pytest.raises(NotelakeError, match="beat tracker"):
            beat_network.load_weights(tmp_path / name)


def test_asap_scores_have_a_grid_and_performances_do_not(corpora):
    for score in sorted(corpora.glob("asap/Bach/Fugue/*/midi_score.mid"))[:5]:
        written, played = read_midi(score), read_midi(min(score.parent.glob("[A-Z]*.mid")))
        assert (find_beats(written).source, find_beats(played).source) == ("grid", "tracked")
        assert (is_performed(written)[0], is_performed(played)[0]) == (False, True)
