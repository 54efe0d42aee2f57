"""Small CADENCE models with random weights, and music to give them."""

from dataclasses import asdict

import numpy as np
import torch
from midi_files import piano

from notelake.features.analysis.stored import plan_of, row_of
from notelake.features.analysis.whole import analyze_piece
from notelake.features.cadence import layout
from notelake.features.epc.encoder import encode
from notelake.features.epc.performance import performance_of
from notelake.inference.piano.player import player_of
from notelake.models.sizes import BackboneSize, Preset
from notelake.training.cadence import new_model
from notelake.training.cadence_batches import collate
from notelake.training.checkpoints import Checkpoint
from notelake.training.crops import Crop, Mix

# Two groups of attention heads, and two blocks of each kind.
SMALL = Preset(BackboneSize(128, 4, 64, 2, 2), BackboneSize(64, 2, 64))


def waltz(n_bars=24, beat_ms=500):
    """In C, whose chords and tune come round every four bars."""
    notes, pedals = [], []
    for bar in range(n_bars):
        start, root = 3 * beat_ms * bar, (48, 53, 55, 48)[bar % 4]
        notes.append((start, beat_ms, root - 12, 80))
        notes += [
            (start + beat * beat_ms, 300, root + i, 55) for beat in (1, 2) for i in (4, 7, 12)
        ]
        notes += [(start + i * beat_ms, beat_ms - 20, root + (24, 28, 31)[i], 85) for i in range(3)]
        pedals += [(start + 80, 64, 127), (start + 3 * beat_ms - 20, 64, 0)]
    return piano(notes, pedals)


def untrained(seed=0, preset=SMALL):
    """With no weight at zero, as some are before training."""
    torch.manual_seed(seed)
    model = new_model(preset)
    for parameter in model.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return model


def player_from(model, preset=SMALL, **about):
    usual = {"context": 256, "has_plans": True, "has_retrieval": True, "versions": layout.VERSIONS}
    weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    about = usual | {"name": "cadence-small", "sizes": asdict(preset)} | about
    return player_of(Checkpoint(weights, about, None), "the test's model")


def crop_of(piece):
    analysis = analyze_piece(piece)
    lines = np.rint(np.append(analysis.bars.start_s, piece.seconds) * 250).astype(int)
    return Crop(encode(performance_of(piece)), plan_of(row_of(analysis)), lines, 0, False, 0.0)


def batch_of(crops, n_steps, **settings):
    arrays = collate(
        [c._replace(tokens=c.tokens[:n_steps]) for c in crops], n_steps, Mix(**settings)
    )
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
