import numpy as np
import pytest
from pianist import BAR_S, performance, scrambled

from notelake.features.analysis.results import Beats
from notelake.features.analysis.stored import row_of
from notelake.features.analysis.whole import Given, analyze_piece, prefix_of
from notelake.inference.batch.cuts import excerpt, find_cuts
from notelake.inference.measures.join import held_notes_kept, pedal_kept

PIECE = performance()


def cuts(kind, piece=PIECE, bars=((4, 0.5),) * 17, seconds=4):
    """Each bar has so many beats of such a length."""
    beats = [(place == 0, length_s) for n, length_s in bars for place in range(n)]
    is_downbeat, lengths_s = map(np.array, zip(*beats, strict=True))
    ones = np.ones(len(beats))
    given = Given(Beats(np.cumsum(lengths_s) - lengths_s, is_downbeat, ones, ones, "annotation"))
    found = find_cuts(piece, row_of(analyze_piece(piece, given)), kind, seconds)
    return np.array(found).reshape(-1, 2)


@pytest.mark.parametrize(("kind", "phase_s"), [("bar_line", 1.96), ("mid_bar", 0.96)])
def test_cuts_lie_just_before_their_beat_and_leave_enough_music(kind, phase_s):
    start_s, at_s = cuts(kind).T
    assert len(at_s) == 12 and at_s % BAR_S == pytest.approx(phase_s)
    assert at_s.min() >= 4 and at_s.max() <= 28 and start_s[-1] % BAR_S == pytest.approx(1.96)
    assert not len(cuts(kind, seconds=30))


def test_under_sustain_a_key_and_the_pedal_are_down_in_the_excerpt():
    start_s, at_s = cuts("under_sustain")[-1]
    piece, join_s = excerpt(PIECE, start_s, at_s + 4), at_s - start_s
    prompt = prefix_of(piece, join_s)
    assert held_notes_kept(prompt, piece, join_s) == pedal_kept(prompt, piece, join_s) == 1


def test_a_prompt_reaches_back_to_the_motif_that_returns():
    assert cuts("before_return", scrambled(PIECE, 8, 24)).tolist() == [[0, pytest.approx(23.96)]]
    assert not len(cuts("before_return", scrambled(PIECE)))


@pytest.mark.parametrize(("after", "at_s"), [((3, 0.5), 18.96), ((4, 0.25), 17.96)])
def test_a_change_of_meter_or_tempo_is_heard_for_two_bars(after, at_s):
    bars = ((4, 0.5),) * 8 + (after,) * round(18 / (after[0] * after[1]))
    assert cuts("tempo_or_meter_change", bars=bars)[:, 1] == pytest.approx([at_s])
    assert not len(cuts("tempo_or_meter_change"))


def test_an_excerpt_starts_with_the_pedal_as_it_was():
    piece = excerpt(PIECE, 5, 7)
    assert (piece.pedals.time_us[0], piece.pedals.value[0], piece.notes.onset_us[0]) == (0, 127, 0)
    assert piece.seconds == 2
