"""Each measure of piano music gets worse when the thing that it measures is spoiled."""

from dataclasses import replace

import numpy as np
import pytest
from pianist import BAR_S, changed, performance, scrambled, thinned

from notelake.features.analysis.plan_text import read_plan
from notelake.features.analysis.whole import prefix_of
from notelake.inference.batch.piano_measures import join_measures, whole_measures
from notelake.inference.measures import join
from notelake.inference.measures.obedience import obedience
from notelake.inference.measures.structure import bar_similarity, heard_analysis
from notelake.music.piece import Pedals, columns, concatenate, select

PIECE, JOIN_S = performance(), 17.1
PROMPT = prefix_of(PIECE, JOIN_S)
LINES_S = BAR_S * np.arange(18)


def whole(piece, from_s=0.0):
    return whole_measures(piece, heard_analysis(piece), from_s)


def joined(piece):
    return join_measures(PROMPT, piece, JOIN_S)


def test_notes_and_pedal_that_are_cut_off_or_stuck_at_the_join():
    assert joined(PIECE)["held_notes_kept"] == joined(PIECE)["pedal_kept"] == 1
    after = select(PIECE.notes, PIECE.notes.onset_us > JOIN_S * 1e6)
    lift = columns(Pedals, [JOIN_S * 1e6], [64], [0], [0])
    cut = replace(
        PIECE, notes=concatenate([PROMPT.notes, after]), pedals=concatenate([PROMPT.pedals, lift])
    )
    assert joined(cut)["held_notes_kept"] == joined(cut)["pedal_kept"] == 0
    stuck = replace(changed(PIECE, 16, 16.1, duration_us=lambda d: 12e6), pedals=PROMPT.pedals)
    assert (joined(stuck)["held_notes_kept"], joined(stuck)["pedal_kept"]) == (0.25, 0)


def test_a_join_in_silence_has_nothing_to_keep():
    prompt = prefix_of(PIECE, 15.99)
    assert np.isnan(join.held_notes_kept(prompt, PIECE, 15.99))
    assert np.isnan(join.pedal_kept(prompt, PIECE, 15.99))


def test_a_late_entry_widens_the_gap():
    assert joined(PIECE)["join_gap_s"] == pytest.approx(0.15)
    late = changed(PIECE, JOIN_S, onset_us=lambda t: t + 2e6)
    assert joined(late)["join_gap_s"] == pytest.approx(2.15)


def test_a_bad_seam_shows_apart_from_the_rest():
    good = joined(PIECE)
    bad = joined(changed(PIECE, JOIN_S, 19, pitch=lambda p: p + 25, velocity=lambda v: v - 50))
    assert bad["seam_harmony"] < good["seam_harmony"] - 0.15
    assert bad["seam_register"] > good["seam_register"] + 5
    assert bad["seam_velocity"] > good["seam_velocity"] + 10
    assert all(bad[name] == good[name] for name in good if name.startswith("later"))
    sparse = joined(thinned(PIECE, JOIN_S))
    assert all(sparse[name] > good[name] + 1 for name in ("seam_density", "later_density"))


def test_scrambled_pitches_lose_form_and_cadences_and_gain_tension():
    good, bad = whole(PIECE), whole(scrambled(PIECE))
    assert good["self_similarity"] > 0.75 > 0.45 > bad["self_similarity"]
    assert good["motif_recurrence"] > 0.7 > 0.1 > bad["motif_recurrence"]
    assert good["cadences"] > 1.5 and bad["cadences"] < 1
    assert bad["tension"] > good["tension"] + 0.3
    assert whole(scrambled(PIECE, 16))["tension_range"] > good["tension_range"] + 0.3


def test_a_motif_is_known_in_another_key():
    plain, moved = whole(PIECE), whole(performance((0, 2, 5, 7)))
    assert moved["motif_recurrence"] > 0.6
    assert moved["transposed_recurrence"] > 0.6 > 0.05 > plain["transposed_recurrence"]
    assert whole(performance((0, 0, 3, 3)), 16)["prompt_recall"] > 0.9
    assert whole(scrambled(PIECE, 16), 16)["prompt_recall"] < 0.1


def test_the_picture_shows_the_phrases():
    alike = bar_similarity(PIECE, LINES_S)
    assert np.allclose(alike, alike.T) and np.allclose(np.diagonal(alike, 4)[:12], 1)
    assert np.diagonal(alike, 2).max() < 0.5


def test_a_piece_that_breaks_off_has_no_ending():
    assert whole(PIECE)["ending"] == 0.75  # it does not thin out
    assert whole(prefix_of(PIECE, 29.4))["ending"] == 0


def test_density_dynamics_and_pedal():
    good = whole(PIECE)
    assert (good["density"], good["pedal_share"]) == pytest.approx((181 / 35, 16 * 1.8 / 35))
    assert good["pedal_changes"] == pytest.approx(16 * 60 / 35) and good["velocity_spread"] > 5
    flat = whole(replace(changed(thinned(PIECE), velocity=lambda v: 30), pedals=columns(Pedals)))
    assert flat["density"] < good["density"] / 2 and flat["velocity"] == 30
    assert flat["velocity_spread"] == flat["pedal_share"] == flat["pedal_changes"] == 0


def test_disobedience_shows_in_the_bars_where_it_happens():
    rows = [f"{n + 1},4,2.75,68,{c},{c}" for n, c in enumerate("CFGC" * 4)] + ["17,,,,,"]
    plan = read_plan("\n".join(["bar,beats,density,register,chord_1,chord_2", *rows]).encode(), "")
    good = obedience(PIECE, plan, LINES_S)
    assert good.density[:16] == pytest.approx(2.75) and np.isnan(good.planned_density[16])
    assert good.chord_tone_share > 0.85 and good.density_error < 0.15 and good.register_error < 2
    high = obedience(changed(PIECE, 16, pitch=lambda p: p + 13), plan, LINES_S, from_s=16)
    assert len(high.register) == 9 and high.register_error > 12 and high.chord_tone_share < 0.15
    assert obedience(thinned(PIECE), plan, LINES_S).density_error > 1.3
    assert obedience(prefix_of(PIECE, 8), plan, LINES_S).density[4:16].max() == 0
