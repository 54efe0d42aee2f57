"""The trainable singer as a task for the training loop."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..features.shard_format import Shards
from ..features.voice.distortion import distortion_db, to_mel_cepstrum, to_mel_scale
from ..features.voice.phonemes import SYMBOLS
from ..features.voice.stored import check_version, open_voice_shards
from ..features.voice.utterance import N_CUES, STRIDE, VERSION
from ..features.voice.vocoder import FRAME_RATE, N_BANDS, PERIODICITY_HZ
from ..models.voice import ENVELOPE_UNIT_DB, MAX_SINGERS, Ends, Singer, Size, Sung
from ..support.errors import NotelakeError
from .task import Batch, Loss, Setup, settings_as
from .voice_crops import Crops

SIZES = {"voice-small": Size(), "voice-large": Size(384, 4, 8, 0.1)}
ENDS = Ends(len(SYMBOLS), N_CUES, N_BANDS, len(PERIODICITY_HZ), STRIDE)
BATCH_SIZE, CONTEXT, MIN_CONTEXT, MAX_WIDTH, MAX_LAYERS = 12, 256, 16, 2048, 48
N_INTERIM_PHRASES, N_FINAL_PHRASES, PHRASES_PER_BATCH = 32, 1024, 16
PERIODICITY_WEIGHT, PITCH_WEIGHT, DURATION_WEIGHT = 0.7, 0.3, 0.3
MARGIN_WEIGHT = 0.3  # of the frames in the pauses around a phrase


class VoiceTask:
    unit = "dB of mel-cepstral distortion"
    learning_rate = 3e-3

    def __init__(self, shards: Shards, setup: Setup) -> None:
        earlier = setup.init.model if setup.init else {}
        size = settings_as(Size, earlier.get("size", asdict(SIZES[setup.model])) | setup.settings)
        _check(size, setup.context or CONTEXT)
        self.batch_size, self.seed = setup.batch_size or BATCH_SIZE, setup.seed
        self.context = (setup.context or CONTEXT) // STRIDE * STRIDE
        singers = _numbered(shards.manifest["singers"], earlier.get("singers", {}))
        numbers = {name: singer["number"] for name, singer in singers.items()}
        self.train, self.held_out = (Crops(shards, it, numbers) for it in ("train", "validation"))
        network = Singer(size, ENDS)
        network.centre_db.copy_(torch.from_numpy(self.train.phoneme_means_db[1]))

        self.model: nn.Module = network
        self.blocks: list[nn.Module] = [*network.encoder, *network.decoder]
        self.parents = [shards.provenance]
        learned = {name for singer in singers.values() for name in singer.pop("phonemes")}
        self.description: dict[str, Any] = {
            "name": setup.model,
            "voice_version": VERSION,
            "size": asdict(size),
            "singers": singers,
            "phonemes": sorted({*learned, *earlier.get("phonemes", ())}),
        }
        self.to_cepstrum = torch.from_numpy(to_mel_cepstrum())
        weights = to_mel_scale().mean(1) + 0.2 / N_BANDS  # as the ear has it, and some for the air
        self.band_weights = torch.from_numpy(weights / weights.sum())

    def batch(self, number: int) -> Batch:
        random = np.random.default_rng([self.seed, number])
        return _tensors(self.train.draw(random, self.batch_size, self.context))

    def validation_batches(self, is_final: bool) -> Iterator[Batch]:
        rows = self.held_out.rows[: N_FINAL_PHRASES if is_final else N_INTERIM_PHRASES]
        for first in range(0, len(rows), PHRASES_PER_BATCH):
            yield _tensors(self.held_out.whole(rows[first : first + PHRASES_PER_BATCH]))

    def loss(self, model: nn.Module, batch: Batch) -> Loss:
        """Frames are made with the labelled durations."""
        made: Sung = model(batch)
        is_sung, error_db = batch["is_sung"], made.envelope_db - batch["envelope_db"]
        weights = MARGIN_WEIGHT + (1 - MARGIN_WEIGHT) * is_sung
        with torch.autocast(error_db.device.type, enabled=False):
            envelope_db = _mean(error_db.abs() @ self.band_weights.to(error_db), weights)
            distortion = (error_db.detach() @ self.to_cepstrum.to(error_db)).norm(dim=1)
        periodicity = _mean((made.periodicity - batch["periodicity"]).abs().mean(1), weights)
        has_pitch = batch["residual"].isfinite()
        pitch = _mean((made.residual - batch["residual"].nan_to_num()).abs(), has_pitch)
        duration = _mean((made.log_frames - batch["frames"].log()).abs(), batch["is_timed"])
        objective = envelope_db / ENVELOPE_UNIT_DB + PERIODICITY_WEIGHT * periodicity
        objective = objective + PITCH_WEIGHT * pitch + DURATION_WEIGHT * duration
        late_s = (made.log_frames.detach().exp() - batch["frames"]).abs() / FRAME_RATE
        parts = {
            "envelope_db": envelope_db,
            "periodicity": periodicity,
            "pitch_cents": 100 * pitch,
            "duration_ms": 1000 * _mean(late_s, batch["is_timed"]),
        }
        parts = {name: part.detach() for name, part in parts.items()}
        return Loss(objective, (distortion * is_sung).sum(), is_sung.sum(), parts)

    def baselines(self) -> dict[str, float]:
        means_db, distortions = self.train.phoneme_means_db[0], []
        for batch in self.validation_batches(is_final=True):
            guess_db = means_db[batch["symbol"][batch["phoneme"]].numpy()]
            distortion = distortion_db(batch["envelope_db"].numpy(), guess_db)
            distortions.append(distortion[batch["is_sung"].numpy()])
        return {"each phoneme's mean": float(np.concatenate(distortions).mean())}


def voice_task(setup: Setup) -> VoiceTask:
    if setup.model not in SIZES:
        raise NotelakeError(f"No model is called {setup.model}. Choose {' or '.join(SIZES)}.")
    shards = open_voice_shards(setup.shards)
    if not len(shards.rows_of("train")):
        raise NotelakeError(f"{setup.shards} has no train part.")
    if setup.init:
        check_version(setup.init.model["voice_version"], "--init")
    return VoiceTask(shards, setup)


def _check(size: Size, context: int) -> None:
    layers: Sequence[int] = size.encoder_layers, size.decoder_layers
    if not (1 <= size.width <= MAX_WIDTH and all(1 <= n <= MAX_LAYERS for n in layers)):
        raise NotelakeError(f"width is from 1 to {MAX_WIDTH}, and layers from 1 to {MAX_LAYERS}.")
    if not 0 <= size.dropout < 1:
        raise NotelakeError("dropout is at least 0, and below 1.")
    if context < MIN_CONTEXT:
        raise NotelakeError(f"--context is at least {MIN_CONTEXT} frames.")


def _numbered(singers: dict[str, Any], earlier: dict[str, Any]) -> dict[str, Any]:
    """Each with a row of the speaker embedding: its own from the earlier run, or a free one."""
    if len(singers) > MAX_SINGERS:
        raise NotelakeError(f"The shards have {len(singers)} singers. The limit is {MAX_SINGERS}.")
    kept = {name: earlier[name]["number"] for name in singers if name in earlier}
    free = (number for number in count() if number not in kept.values())
    return {
        name: profile | {"number": kept[name] if name in kept else next(free)}
        for name, profile in singers.items()
    }


def _tensors(arrays: dict[str, np.ndarray]) -> Batch:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
