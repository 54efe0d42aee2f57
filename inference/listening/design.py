"""What a test asks, and of which samples. No score has a say in which are chosen."""

import random
import secrets
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import combinations, cycle, islice, zip_longest

from ...support.errors import NotelakeError
from ..batch.catalogue import COMPOSE, CONTINUE, SONG, TASKS
from ..batch.folder import HUMAN, Batch, Sample
from ..report.page import is_blocked

PAIRED, MUSHRA = KINDS = ("paired", "mushra")
JOIN = "join"
QUESTIONS = {  # in the order asked: the join comes first, before anyone has heard what follows it
    JOIN: {
        "name": "The first two bars",
        PAIRED: "Which carries on more naturally at the mark?",
        MUSHRA: "How naturally does each carry on at the mark?",
    },
    CONTINUE: {
        "name": "Continuations",
        PAIRED: "Which continues the opening better, from the mark to the end?",
        MUSHRA: "How well does each continue the opening, from the mark to the end?",
    },
    COMPOSE: {
        "name": "Compositions",
        PAIRED: "Which is the better piece of music?",
        MUSHRA: "How good is each as a piece of music?",
    },
    SONG: {
        "name": "Songs",
        PAIRED: "Which is the better song, in its singing and accompaniment?",
        MUSHRA: "How good is each song, in its singing and accompaniment?",
    },
}
TEST, CHECK, REPEAT = "test", "check", "repeat"
MIN_CHECKS, MIN_REPEATS, TRIALS_PER_EXTRA = 4, 2, 10
MAX_SYSTEMS, MAX_TRIALS = 11, 400

Round = tuple[Sample, ...]  # one answer from each system to the same request


@dataclass(frozen=True)
class Clip:
    name: str  # of its file: random, and never used twice
    system: str
    sample_id: str
    is_anchor: bool = False  # this sample, spoiled


@dataclass(frozen=True)
class Trial:
    id: str
    question: str
    prompt: str  # trials that share one are resampled together
    round: int
    role: str
    clips: tuple[Clip, ...]
    seconds: float = 0.0
    mark_s: float = 0.0  # where the prompt ends


def choose_rounds(
    batch: Batch, task: str | None, systems: list[str], n_prompts: int, seed: int
) -> tuple[list[Round], int]:
    """Also gives the number of requests left out because a system has no answer to them."""
    known = [system.name for system in batch.systems]
    if unknown := [name for name in systems if name not in known]:
        raise NotelakeError(f"The batch has no system {unknown[0]}. It has {', '.join(known)}.")
    if task not in (None, *TASKS):
        raise NotelakeError(f"There is no task {task}. Use {', '.join(TASKS)}.")
    rounds, n_left_out, chance = [], 0, random.Random(seed)
    for each in [task] if task else TASKS:
        samples = [s for s in batch.samples if s.task == each and s.system in (systems or known)]
        needed = {sample.system for sample in samples} - {HUMAN}
        answers = defaultdict(lambda: defaultdict(list))
        for sample in chance.sample(samples, len(samples)):
            own = answers[sample.item]
            if sample.error is None and not is_blocked(batch, sample):
                own[sample.system].append(sample)
        whole = [own for own in answers.values() if needed <= own.keys() and len(own) > 1]
        n_left_out += len(answers) - len(whole) if whole else 0
        whole.sort(key=lambda own: HUMAN not in own)
        by_item = [zip(*(own[n] for n in known if n in own), strict=False) for own in whole]
        rounds += islice((r for turn in zip_longest(*by_item) for r in turn if r), n_prompts)
    if not rounds:
        raise NotelakeError(
            "A test needs two systems, or one and the human performances, that answered the same "
            "request. This batch has no such pair among the systems and tasks chosen."
        )
    if max(map(len, rounds)) > MAX_SYSTEMS:
        raise NotelakeError(f"A test holds at most {MAX_SYSTEMS} systems. Choose with --system.")
    return rounds, n_left_out


def plan_trials(rounds: list[Round], kind: str, seed: int) -> list[Trial]:
    """In an order, and with names, that say nothing."""
    chance, trials, checks = random.Random(seed), [], []
    for number, samples in enumerate(rounds):
        first = samples[0]
        prompt = f"{first.item} {number}" if first.task == COMPOSE else first.item
        clips = [Clip("", sample.system, sample.id) for sample in samples]
        reference = next((clip for clip in clips if clip.system == HUMAN), chance.choice(clips))
        anchor = replace(reference, is_anchor=True)
        for question in (JOIN, CONTINUE) if first.task == CONTINUE else (first.task,):
            sets = [(*clips, anchor)] if kind == MUSHRA else combinations(clips, 2)
            trials += [Trial("", question, prompt, number, TEST, tuple(own)) for own in sets]
            checks.append(Trial("", question, prompt, number, CHECK, (reference, anchor)))
    if kind == PAIRED:
        n_extra = len(trials) // TRIALS_PER_EXTRA
        repeats = chance.sample(trials, min(max(n_extra, MIN_REPEATS), len(trials)))
        trials += [replace(trial, role=REPEAT) for trial in repeats]
        trials += islice(cycle(chance.sample(checks, len(checks))), max(n_extra, MIN_CHECKS))
    if len(trials) > MAX_TRIALS:
        raise NotelakeError(
            f"That would be {len(trials):,} questions, and the limit is {MAX_TRIALS}. "
            "Take fewer prompts or systems, or --kind mushra."
        )
    return sorted(map(_blinded, trials), key=lambda trial: trial.id)


def _blinded(trial: Trial) -> Trial:
    clips = (replace(clip, name=secrets.token_hex(8)) for clip in trial.clips)
    return replace(trial, id=secrets.token_hex(8), clips=tuple(sorted(clips, key=lambda c: c.name)))
