import numpy as np
import pytest
import torch
from midi_files import random_piece
from torch.nn import functional

from notelake.examples.corpus import FIGURES, perform
from notelake.examples.tunes import TUNES
from notelake.features.epc import contract as epc
from notelake.features.epc.encoder import encode
from notelake.features.epc.performance import performance_of
from notelake.models.attention import LocalAttention
from notelake.models.delta_net import GatedDeltaNet, chunked_delta_rule, recurrent_delta_rule
from notelake.training.cadence import collate, new_renderer


@pytest.fixture
def renderer():
    """With no weight at zero, as some are before training."""
    torch.manual_seed(0)
    renderer = new_renderer("cadence-tiny")
    for parameter in renderer.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return renderer


@pytest.fixture
def batch():
    return collate([encode(performance_of(perform(TUNES[0], 0, FIGURES[0])))[:300]])


@pytest.mark.parametrize("n_steps", [2, 64, 150])
@pytest.mark.parametrize("forgetting", [0.01, 8.0])
def test_the_chunked_rule_equals_the_recurrent_one_and_so_do_their_gradients(n_steps, forgetting):
    torch.manual_seed(0)
    q, k, v = torch.randn(3, 2, 3, n_steps, 16)
    gates = -forgetting * torch.rand(2, 3, n_steps), torch.rand(2, 3, n_steps)
    inputs = [
        x.requires_grad_()
        for x in (q, functional.normalize(k, dim=-1), v, *gates, torch.randn(2, 3, 16, 16))
    ]
    results = []
    for rule in (chunked_delta_rule, recurrent_delta_rule):
        out, memory = rule(*inputs)
        results.append([out, memory, *torch.autograd.grad(out.sin().sum() + memory.sum(), inputs)])
    torch.testing.assert_close(*results, atol=2e-4, rtol=1e-3)


def test_the_preset_has_its_size_and_its_three_to_one_pattern():
    with torch.device("meta"):
        renderer = new_renderer("cadence-12m")
    assert sum(p.numel() for p in renderer.parameters()) == pytest.approx(12e6, rel=0.05)
    mixers = [type(block.mixer) for block in renderer.backbone.blocks]
    assert mixers == 2 * ([GatedDeltaNet] * 3 + [LocalAttention])
    assert renderer.embedding.num_embeddings <= 640


@torch.no_grad()
def test_cached_decoding_equals_the_full_pass(renderer, batch):
    steps = renderer.to_steps(batch["records"])
    parts, states = [], None
    for stretch in steps.split([70, *[1] * 100, 133], dim=1):
        hidden, states = renderer.read(stretch, states)
        parts.append(hidden)
    torch.testing.assert_close(torch.cat(parts, 1), renderer.read(steps)[0], atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_attention_sees_its_window_and_no_further():
    torch.manual_seed(0)
    attention, x = LocalAttention(16, 2, window=8), torch.randn(1, 40, 16)
    changed = x.clone()
    changed[0, 13] += 1
    differs = (attention(x)[0] - attention(changed)[0]).abs().sum(-1)[0] > 1e-6
    assert differs.nonzero().flatten().tolist() == list(range(13, 21))


@pytest.mark.parametrize("field", range(epc.N_FIELDS))
@torch.no_grad()
def test_a_field_reaches_all_that_is_chosen_after_it_and_nothing_before(renderer, field):
    batch = collate([encode(performance_of(random_piece(0)))])
    records, everything, row = batch["records"], torch.ones_like(batch["targets"]), 100
    changed = records.clone()
    changed[0, row, [field, -1] if field == epc.PITCH else field] += 1
    order = renderer.config.field_order
    change = (renderer(records, everything) - renderer(changed, everything))[0][:, order].flatten()
    place = (row + epc.FIELD_DELAYS[field] - 1) * epc.N_FIELDS + order.index(field)
    assert change[:place].abs().max() < 1e-5
    assert (change[place : place + 2 * epc.N_FIELDS].abs() > 1e-6).all()


def test_bfloat16_gives_about_the_same_loss_and_finite_gradients(renderer):
    batch = collate([encode(performance_of(random_piece(0)))[:40]])
    exact = renderer(batch["records"], batch["targets"]).sum()
    with torch.autocast("cpu", torch.bfloat16):
        loss = renderer(batch["records"], batch["targets"]).sum()
    loss.backward()
    assert loss.item() == pytest.approx(exact.item(), rel=0.01)
    assert all(np.isfinite(p.grad.numpy()).all() for p in renderer.parameters())
