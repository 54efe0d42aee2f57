"""Training examples for the accompanist: crops of windows, with references drawn and parts dropped."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..features.sag.conditions import FRAME_S, N_FRAMES
from ..features.sag.frames import frames_of
from ..features.shard_format import Shards
from ..features.shard_samples import read_sample

BACKWARD_SHARE = 0.5  # of the windows that open with an intro
# Of other references. A section that is made again has both sides, and a long intro its own end.
BOTH_SIDES_SHARE, END_ONLY_SHARE = 0.15, 0.1
CLAUSE_DROPOUT = 0.05


@dataclass(frozen=True)
class Crop:
    arrays: dict[str, np.ndarray]
    prompts: list[str]


class Crops:
    """Windows overlap, so each stands for the frames before the next one starts."""

    def __init__(
        self,
        shards: Shards,
        part: str,
        names: Sequence[str],
        n_frames: int,
        dropout: dict[str, float],
    ) -> None:
        self.shards, self.names, self.n_frames, self.dropout = shards, names, n_frames, dropout
        rows = shards.rows_of(part)
        pieces, starts_s, lengths = (
            shards.index[name].to_numpy()[rows] for name in ("piece_id", "start_s", "n_frames")
        )
        order = np.lexsort((starts_s, pieces.astype(str)))
        self.rows, pieces, starts_s, lengths = (a[order] for a in (rows, pieces, starts_s, lengths))
        has_next = pieces == np.roll(pieces, -1)
        gaps = (np.roll(starts_s, -1) - starts_s) * has_next / FRAME_S
        self.spans = np.where(gaps > 0, gaps.round(), lengths)
        self.ends = np.cumsum(self.spans if n_frames < N_FRAMES else np.ones(len(rows)))

    def draw(self, seed: int, number: int) -> Crop:
        random, n = np.random.default_rng([seed, number]), self.n_frames
        place = np.searchsorted(self.ends, random.random() * self.ends[-1], "right")
        window, about = read_sample(self.shards, int(self.rows[place]))
        first = int(min(random.integers(self.spans[place]), max(window["mask"].sum() - n, 0)))
        frames = slice(first, first + n)
        ids = window["prompt_ids"][frames]
        sections = list(zip(about["sections"], about["prompts"], strict=True))[ids[0] : ids[-1] + 1]

        def stays(name: str) -> bool:
            return random.random() >= self.dropout.get(name, 0)

        has_any, has_text = stays("all"), stays("prompt")
        # Guidance asks for neither text nor conditions in every step, so that must not be rare.
        has_text = has_text and (has_any or random.random() < 0.5)
        kept = {name: stays(name) and has_any for name in self.names}
        mask, ids = window["mask"][frames], ids - ids[0]
        known = reference_frames(ids, mask, sections[0][0] == "intro", random)
        known &= kept.get("reference", False)
        kept |= {"reference": known.any()} if "reference" in kept else {}
        arrays = frames_of(window, self.names, first, n) | {
            "latents": window["latents"][:, frames].T.astype(np.float32),
            "mask": mask.copy(),
            "known": known,
            "prompt_ids": ids,
            "kept": np.array(list(kept.values()), np.float32),
        }
        prompts = [_varied(text, random) * (has_text and stays("prompt")) for _, text in sections]
        return Crop(arrays, prompts)


def reference_frames(
    sections: np.ndarray, mask: np.ndarray, opens_with_intro: bool, random: np.random.Generator
) -> np.ndarray:
    """The first section, or the second after an intro. A long section is continued from within."""
    n, frames = int(mask.sum()), np.arange(len(mask))
    if opens_with_intro and sections[-1] and random.random() < BACKWARD_SHARE:
        return (sections == 1) & mask
    lead, tail = (random.uniform(0.1, 0.4, 2) * n).astype(int)
    before = sections == 0 if (sections[:n] == 0).mean() < 0.75 else frames < lead
    after, lot = (frames >= n - tail // 2) & mask, random.random()
    if lot < END_ONLY_SHARE:
        return (frames >= n - tail) & mask
    return before | after if lot < END_ONLY_SHARE + BOTH_SIDES_SHARE else before


def _varied(prompt: str, random: np.random.Generator) -> str:
    """People say less than captions do."""
    clauses = [clause for clause in prompt.split(", ") if random.random() >= CLAUSE_DROPOUT]
    return ", ".join(clauses)
