"""The composer as a task for the training loop."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from ..features.melody import prints, steps
from ..features.melody.attributes import NAMES, attributes_of, class_edges, classes_of
from ..features.melody.bank import BANK_SIZE, reference_of, stored
from ..features.melody.lead import FREE, VERSION, Lead, without_repeats
from ..features.melody.lessons import Lesson, lesson_of
from ..features.melody.shard_reader import open_melody_shards, read_leads, read_prints
from ..features.melody.steps import FIELDS, N_HINTS, WORDS, Prompt
from ..features.shard_format import Shards
from ..models.melody import MelodyNetwork, Vocabulary
from ..models.melody_sizes import PRESETS
from ..support.errors import NotelakeError
from .melody_ngram import ngram_bits
from .task import Batch, Loss, Setup, settings_as

VOCABULARY = Vocabulary(
    sum(steps.STEP_SIZES),
    sum(steps.CONDITION_SIZES),
    sum(steps.GIVEN_SIZES),
    steps.N_GIVEN,
    [sum(sizes) for sizes in steps.VIEW_SIZES],
)
BATCH_SIZE, CONTEXT, LEARNING_RATE = 12, 96, 0.003
# The share of lines in which each hint is told, and of crops that are told the words alone.
HINT_SHARES, WORDS_ALONE_SHARE = (0.9, 0.8, 0.85, 0.9, 0.9, 0.95), 0.2
N_INTERIM_SONGS, MOST_VALIDATION_NOTES, FEWEST_BANK_LINES = 16, 1024, 4


@dataclass(frozen=True)
class MelodySettings:
    dropout: float = 0.1
    wordless_weight: float = 0.5  # how often a note without words is drawn, against one with


class MelodyTask:
    unit = "bits per note"

    def __init__(self, shards: Shards, setup: Setup, settings: MelodySettings) -> None:
        self.seed, self.batch_size = setup.seed, setup.batch_size or BATCH_SIZE
        self.context = setup.context or CONTEXT
        whole = read_leads(shards, "train")
        self.leads = [without_repeats(lead) for lead in whole]
        self.held_out = [without_repeats(lead) for lead in read_leads(shards, "validation")]
        values = [attributes_of(lead) for lead in self.leads]
        # Earlier weights know the classes by their own edges.
        edges = (
            np.array(setup.init.model["edges"]) if setup.init else class_edges(np.vstack(values))
        )
        self.classes = [classes_of(each, edges) for each in values]
        weights = [1 if lead.setting.language else settings.wordless_weight for lead in self.leads]
        self.shares = np.cumsum(np.multiply(weights, [len(x.notes.pitch) for x in self.leads]))

        network = MelodyNetwork(PRESETS[setup.model], VOCABULARY, settings.dropout)
        self.model: nn.Module = network
        self.blocks: list[nn.Module] = list(network.blocks)
        self.learning_rate, self.parents = LEARNING_RATE, [shards.provenance]
        inherited = prints.records_from(setup.init.model["prints"]) if setup.init else []
        self.description: dict[str, Any] = {
            "name": setup.model,
            "size": asdict(network.size),
            "melody_version": VERSION,
            "edges": edges.tolist(),
            "bank": [stored(reference_of(lead, edges)) for lead in _for_bank(whole)],
            "prints": prints.stored([*read_prints(shards), *inherited]),
        }

    def batch(self, number: int) -> Batch:
        random = np.random.default_rng([self.seed, number])
        return collated([self._crop(random) for _ in range(self.batch_size)])

    def validation_batches(self, is_final: bool) -> Iterator[Batch]:
        """Told the words alone, as the baselines are."""
        for lead in self.held_out[: None if is_final else N_INTERIM_SONGS]:
            yield collated([lesson_of(words_alone(lead), slice(MOST_VALIDATION_NOTES))])

    def loss(self, model: nn.Module, batch: Batch) -> Loss:
        bits, n_notes = field_bits(model, batch), (batch["targets"][..., steps.PITCH] >= 0).sum()
        parts: dict[str, torch.Tensor] = dict(zip(FIELDS, bits.detach() / n_notes, strict=True))
        return Loss(bits.sum() / n_notes, bits.sum(), n_notes, parts)

    def baselines(self) -> dict[str, float]:
        scored = {
            name: np.vstack([each[:MOST_VALIDATION_NOTES] for each in bits])
            for name, bits in ngram_bits(self.leads, self.held_out).items()
        }
        return {name: float(bits.sum(1).mean()) for name, bits in scored.items()}

    def _crop(self, random: np.random.Generator) -> Lesson:
        song = int(np.searchsorted(self.shares, random.random() * self.shares[-1], "right"))
        lead, classes = self.leads[song], self.classes[song]
        if random.random() < WORDS_ALONE_SHARE:
            prompt = words_alone(lead)
        else:
            hints = random.random((len(classes), N_HINTS)) < HINT_SHARES
            is_told = random.random(classes.shape) < random.uniform(0.2, 1.2)
            prompt = Prompt(lead, classes * is_told, hints)
        n_spare = max(len(lead.notes.pitch) - self.context, 0)
        # Drawn from beyond both ends, so that first and last notes are seen as often as any.
        first = np.clip(
            random.integers(-self.context // 2, n_spare + self.context // 2 + 1), 0, n_spare
        )
        return lesson_of(prompt, slice(first, first + self.context))


def words_alone(lead: Lead) -> Prompt:
    n_lines = len(lead.lines.label)
    hints = np.tile(np.arange(N_HINTS) == WORDS, (n_lines, 1))
    return Prompt(lead, np.zeros((n_lines, len(NAMES)), int), hints)


def collated(lessons: Sequence[Lesson]) -> Batch:
    def padded(arrays: list[np.ndarray], value: int = 0) -> torch.Tensor:
        return pad_sequence([torch.tensor(each) for each in arrays], True, value)

    batch = {
        name: padded([getattr(x, name) for x in lessons])
        for name in ("steps", "conditions", "given")
    }
    batch |= {name: padded([x.cells[field] for x in lessons]) for field, name in enumerate(FIELDS)}
    return batch | {"targets": padded([lesson.targets for lesson in lessons], -1)}


def field_bits(model: nn.Module, batch: Batch) -> torch.Tensor:
    """[field], summed over the batch."""
    cells = [batch[name] for name in FIELDS]
    logits = model(batch["steps"], batch["conditions"], batch["given"], cells)
    nats = [
        functional.cross_entropy(each.flatten(0, 1), targets, ignore_index=-1, reduction="sum")
        for each, targets in zip(logits, batch["targets"].flatten(0, 1).T, strict=True)
    ]
    return torch.stack(nats) / math.log(2)


def melody_task(setup: Setup) -> MelodyTask:
    if setup.model not in PRESETS:
        raise NotelakeError(f"No model is called {setup.model}. Choose from {', '.join(PRESETS)}.")
    settings = settings_as(MelodySettings, setup.settings)
    if not (0 <= settings.dropout < 1 and settings.wordless_weight > 0):
        raise NotelakeError("dropout must be from 0 to below 1, and wordless_weight above 0.")
    shards = open_melody_shards(setup.shards)
    if not len(shards.rows_of("train")):
        raise NotelakeError(f"{setup.shards} has no train part.")
    return MelodyTask(shards, setup, settings)


def _for_bank(leads: list[Lead]) -> list[Lead]:
    """Those that keep time, and among them those with words first. The shards are shuffled."""
    timed = [
        lead
        for lead in leads
        if lead.setting.meter != FREE and lead.lines.is_timed.sum() >= FEWEST_BANK_LINES
    ]
    return sorted(timed, key=lambda lead: not lead.setting.language)[:BANK_SIZE]
