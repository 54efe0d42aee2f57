"""The network: its sizes, what each output may depend on, and its routes."""

import numpy as np
import pytest
import torch
from small_cadence import batch_of, crop_of, untrained, waltz

from notelake.features.analysis.plan_contract import COLUMN, FIELD_SIZES, Plan
from notelake.features.cadence import bar_cues, layout
from notelake.features.epc import contract as epc
from notelake.models import delta_net
from notelake.models.sizes import N_EVENTS, TILE
from notelake.training.cadence import count_parameters

N_STEPS = 256


@pytest.fixture(scope="module")
def model():
    return untrained().requires_grad_(False)


@pytest.fixture(scope="module")
def crop():
    return crop_of(waltz())


@pytest.mark.parametrize("millions", [12, 40, 85, 748])
def test_a_preset_has_the_size_of_its_name(millions):
    assert count_parameters(f"cadence-{millions}m") == pytest.approx(millions * 1e6, rel=0.05)


def test_both_forms_of_the_recurrence_agree_and_so_do_their_gradients():
    torch.manual_seed(0)
    n_steps = delta_net.CHUNK + 9
    gates = -torch.rand(2, n_steps, 2), torch.rand(2, n_steps, 2)
    inputs = [
        x.requires_grad_() for x in (torch.randn(2, n_steps, 256), *gates, torch.randn(4, 192))
    ]
    results, weights = [], torch.randn(2, n_steps, 64)
    for form in (delta_net.FusedOnCpu.apply, delta_net.mixed_by_torch):
        out = form(*inputs)
        results.append([out, *torch.autograd.grad(out, inputs, weights)])
    for fused, plain in zip(*results, strict=True):
        assert (fused - plain).abs().max() < 1e-3 * plain.abs().max()


def test_the_recurrence_is_the_gated_delta_rule():
    torch.manual_seed(0)  # five chunks, with a memory that outlasts them
    q, k, v = torch.nn.functional.normalize(torch.randn(3, 300, 8), dim=-1)
    decay, beta, memory, expected = (
        torch.rand(300) ** 0.01,
        torch.rand(300) / 20,
        torch.zeros(8, 8),
        [],
    )
    for t in range(300):
        memory = decay[t] * (torch.eye(8) - beta[t] * k[t].outer(k[t])) @ memory
        memory += beta[t] * k[t].outer(v[t])
        expected.append(memory.T @ q[t])
    found = delta_net.chunked_delta_rule(*(x[None, :, None] for x in (q, k, v, decay.log(), beta)))
    assert torch.allclose(found[0, :, 0], torch.stack(expected), atol=1e-5)


@pytest.mark.parametrize("field", range(1, epc.N_FIELDS))
def test_no_output_depends_on_a_later_event_or_field(model, crop, field):
    row = 120 + np.argmax(crop.tokens[120:, epc.KIND] == epc.NOTE)
    changed = crop.tokens.copy()
    changed[row, field] = 2 if changed[row, field] == 1 else changed[row, field] - 1
    changed[row + epc.FIELD_DELAYS[field] + 1 :] = 0
    before, after = (
        model(batch_of([crop._replace(tokens=tokens)], N_STEPS))[0].surprises[0]
        for tokens in (crop.tokens, changed)
    )
    in_order = ((before - after)[1:, list(layout.FIELD_ORDER)].abs() > 1e-4).flatten()
    step, place = row + epc.FIELD_DELAYS[field], layout.FIELD_ORDER.index(field)
    assert in_order.int().argmax() == (step - 1) * epc.N_FIELDS + place


@pytest.mark.parametrize("name", ["relation", "lag", "key", "root_1", "root_2", "tension"])
def test_the_planner_depends_on_no_later_bar_or_field(model, crop, name):
    values, field = crop.plan.values.copy(), COLUMN[name]
    values[9, field] = 1 + values[9, field] % (FIELD_SIZES[field] - 1)
    plans = crop.plan, Plan(values, crop.plan.confidences)
    before, after = (model(batch_of([crop._replace(plan=plan)], N_STEPS))[1][0] for plan in plans)
    in_order = ((before - after)[:, list(bar_cues.ORDER)].abs() > 1e-5).flatten()
    assert in_order.int().argmax() == 9 * len(FIELD_SIZES) + bar_cues.ORDER.index(field)


def test_a_crop_is_scored_alike_whatever_shares_its_batch(model, crop):
    alone, planned = model(batch_of([crop], N_STEPS))
    second, both = model(batch_of([crop_of(waltz(9, 333)), crop], N_STEPS))
    assert torch.allclose(alone.surprises[0, 1:], second.surprises[1, 1:], atol=1e-4)
    assert torch.allclose(planned[0], both[1], atol=1e-4)


def test_a_tile_reads_its_routes_and_no_more_however_long_the_piece():
    long = crop_of(waltz(100))
    long.plan.values[:, COLUMN["lag"]], long.plan.confidences[:] = 37, 255
    batch = batch_of([long], 1024)
    bar_of = batch["places"][0, :, 0].numpy()
    tile = int(np.argmax(bar_of[batch["firsts"]] == 70))
    events, first = batch["events"][tile].numpy(), int(batch["firsts"][tile])
    assert len(events) == N_EVENTS and set(range(first - 48, first + TILE)) <= set(events)
    assert {70 - 37, 70 - 8, 70 - 4, 70 - 2} <= set(bar_of[events]) and 50 not in bar_of[events]
    summarised = {
        step for start, stop in batch["spans"][tile].tolist() for step in range(start, stop)
    }
    assert summarised == set(range(first))
    assert {33, 69, 70, 77} <= set(batch["planned"][tile].tolist())
    assert len(batch["firsts"]) < 1024 / TILE + 100


@pytest.mark.parametrize("axis", range(4))
def test_attention_depends_on_differences_of_each_position(crop, axis):
    model = untrained().requires_grad_(False)
    for block in model.renderer.backbone.blocks[1::2]:
        block.mixer.slots.weight[:, :32] = 0  # what is added to a key by its slot does not turn

    def scored(move):
        batch = batch_of([crop], N_STEPS)
        batch["positions"][..., axis] += move
        return model(batch)[0].surprises[0, 1:]

    assert (scored(torch.arange(N_STEPS) * 0.13) - scored(0)).abs().max() > 0.01
    assert torch.allclose(scored(0.37), scored(0), atol=1e-3)


def test_it_runs_in_bfloat16(crop):
    model, batch = untrained(), batch_of([crop], 64)
    exact = model(batch)[0].surprises.mean()
    with torch.autocast("cpu", torch.bfloat16):
        rendered, planned = model(batch)
    (rendered.surprises.mean() + planned.mean()).backward()
    assert rendered.surprises.mean().item() == pytest.approx(exact.item(), rel=0.02)
