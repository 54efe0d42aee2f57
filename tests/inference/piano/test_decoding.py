"""The cached decoder against the network that was trained, and the rules that it keeps."""

from dataclasses import replace

import numpy as np
import pytest
from small_cadence import batch_of, player_from, untrained, waltz

from notelake.features.analysis.plan_contract import Plan
from notelake.features.epc import contract as epc
from notelake.features.epc.decoder import decode
from notelake.inference.measures.obedience import obedience
from notelake.inference.piano.planning import complete_plan
from notelake.inference.piano.playing import perform
from notelake.inference.piano.rendering import render
from notelake.inference.piano.requests import NO_BARS, composition, continuation
from notelake.inference.piano.sampling import Sampling, dice_of, draw
from notelake.inference.piano.wishes import Wishes, no_numbers
from notelake.training.crops import Crop


@pytest.fixture(scope="module")
def model():
    return untrained().requires_grad_(False)


@pytest.mark.parametrize("without", ["", "retrieval"])
def test_cached_decoding_equals_the_full_forward_pass(model, without):
    player = player_from(model, has_retrieval=not without)
    passage = continuation(player, waltz(40), 50.3, 240, Wishes(), Sampling(1, 1)).passage
    played, (values, lines, _) = render(player, [passage])[0], passage.schedule
    n_steps = len(played.tokens) - 8
    plan = Plan(values.astype(np.uint8), np.full(values.shape, 255, np.uint8))
    batch = batch_of([Crop(played.tokens, plan, lines, 0, False, 0)], n_steps, without=without)
    surprises = model(batch)[0].surprises[0].numpy()
    rows, fields = np.nonzero(played.draft.surprises[: n_steps - 3])
    assert len(rows) > 2000 and set(fields) == set(range(epc.N_FIELDS))
    expected = surprises[rows + np.take(epc.FIELD_DELAYS, fields), fields]
    assert np.abs(played.draft.surprises[rows, fields] - expected).max() < 2e-3


def test_and_so_does_the_planners(model):
    planned = complete_plan(player_from(model), no_numbers(160), NO_BARS, True, Sampling(1, 1))
    plan, tokens = Plan(planned.values, planned.values), np.array([[epc.START] + [0] * 8], np.uint8)
    batch = batch_of([Crop(tokens, plan, np.arange(161) * 500, 0, False, 0)], 160 * 16)
    surprises, is_drawn = model(batch)[1][0].numpy(), planned.surprises > 0
    assert is_drawn.sum() > 2000
    assert np.abs(planned.surprises - surprises)[is_drawn].max() < 2e-3


def test_even_an_untrained_model_keeps_the_grammar_and_strands_nothing(model):
    player, requests = player_from(model), []
    for seed in range(20):
        sampling = Sampling(1 + seed % 2, 1, seed)
        requests.append(continuation(player, waltz(), 9.1 + seed / 7, 20, Wishes(), sampling))
        requests.append(composition(player, 1 + seed % 5, Wishes(), sampling))
    for take in perform(player, requests):
        pedals, notes = decode(take.tokens).pedals, take.piece.notes
        assert take.tokens[-1, epc.KIND] == epc.END
        assert all(pedals[pedals[:, 1] == pedal][-1, 2] == 0 for pedal in set(pedals[:, 1]))
        assert (
            notes.duration_us.max() < 20e6 and 21 <= notes.pitch.min() <= notes.pitch.max() <= 108
        )
        if take.join_s is None:  # no bar is skipped, however the model would like to
            assert (obedience(take.piece, take.plan, take.bar_lines_s).density > 0).mean() > 0.7


def test_a_take_is_the_same_alone_and_in_a_batch(model):
    player = player_from(model)
    requests = [composition(player, 2 + seed, Wishes(), Sampling(seed=seed)) for seed in range(5)]
    for request, take in zip(requests, perform(player, requests), strict=True):
        assert np.array_equal(take.tokens, perform(player, [request])[0].tokens)
    other = replace(requests[4], passage=replace(requests[4].passage, sampling=Sampling(seed=9)))
    assert not np.array_equal(take.tokens, perform(player, [other])[0].tokens)


@pytest.mark.parametrize(
    ("temperature", "top_p", "expected"),
    [
        (1, 1, [0.1, 0.6, 0, 0.3]),
        (1, 0.8, [0, 2 / 3, 0, 1 / 3]),
        (0.5, 1, [1 / 46, 36 / 46, 0, 9 / 46]),
        (0, 1, [0, 1, 0, 0]),
    ],
)
def test_temperature_and_top_p(temperature, top_p, expected):
    dice, logits = dice_of(Sampling(temperature, top_p), 0), np.log(np.float32([0.1, 0.6, 1, 0.3]))
    logits[2] = -np.inf
    counts = np.bincount([draw(logits.copy(), dice) for _ in range(4000)], minlength=4)
    assert counts / 4000 == pytest.approx(expected, abs=0.025) and counts[2] == 0
