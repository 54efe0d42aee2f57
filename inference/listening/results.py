"""What the raters prefer, with confidence intervals, musicians apart from other listeners."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from ...support.errors import NotelakeError
from ...support.provenance import write_json
from ...support.store import store_at, write_file
from ...support.tables import csv_bytes
from ..batch.folder import BATCH_FILE
from ..report.page import LISTENING, LISTENING_FORMAT, results_page, write_report
from ..report.statistics import MIN_UNITS, Estimate, Z, crossed_mean
from .answers import BEST, Answers, Imported, import_answers
from .design import MUSHRA, TEST, Trial
from .key import Key, key_folder, read_key
from .reliability import krippendorff_alpha, score_table, screen

RESULTS_PAGE, RATINGS_TABLE = "results.html", "ratings.csv"
ANCHOR = None  # among the systems

Groups = dict[str, list[Answers]]
Scores = dict[str | None, int]  # a rater's in one trial, by system


@dataclass(frozen=True)
class Ratings:
    imported: Imported
    results: dict[str, Any]  # as in the batch's `listening` folder
    page: Path
    report: Path | None  # None if the batch is no longer where it was


def import_ratings(
    test: str | Path, answers: Sequence[str | Path] = (), batch: str | Path | None = None
) -> Ratings:
    """Add these answers to those imported before, and write the results of all."""
    key, folder = read_key(test), key_folder(test)
    if batch is not None and not (Path(batch) / BATCH_FILE).exists():
        raise NotelakeError(f"{batch} is not a batch folder: it has no {BATCH_FILE}.")
    imported = import_answers(key, folder, answers)
    if not imported.raters:
        why = " ".join(imported.refused) or "Give the files that the raters downloaded."
        raise NotelakeError(f"There are no answers to analyse. {why}")
    results = analyse(key, imported.raters)
    write_file(folder / RESULTS_PAGE, results_page(key.title, results).encode())
    write_file(folder / RATINGS_TABLE, _table(key, imported.raters, results["raters"]))
    source, report = Path(batch or folder / key.batch_path).resolve(), None
    if (source / BATCH_FILE).exists():
        write_json(store_at(source / LISTENING), f"{key.id}.json", LISTENING_FORMAT, results)
        report = write_report(source)
    return Ratings(imported, results, folder / RESULTS_PAGE, report)


def analyse(key: Key, everyone: list[Answers]) -> dict[str, Any]:
    raters = screen(key, everyone)
    counted = [own for own, rater in zip(everyone, raters, strict=True) if not rater.excluded]
    groups = {
        "all": counted,
        "musicians": [own for own in counted if own.is_musician],
        "others": [own for own in counted if not own.is_musician],
    }
    questions = (_question(key, question, groups) for question in key.questions)
    return {
        "id": key.id,
        "batch_id": key.batch_id,
        "kind": key.kind,
        "flags": key.flags,
        "n_left_out": key.n_left_out,
        "min_units": MIN_UNITS,
        "tier": key.tier,
        "credits": key.credits,
        "n_trials": len(key.trials),
        "groups": {name: len(members) for name, members in groups.items()},
        "questions": [question for question in questions if question["preferences"]],
        "raters": [asdict(rater) for rater in raters],
    }


def _question(key: Key, question: dict[str, str], groups: Groups) -> dict[str, Any]:
    trials = [t for t in key.trials if t.question == question["id"] and t.role == TEST]
    n_prompts, scores, preferences = len({trial.prompt for trial in trials}), [], []
    for system in [*key.systems, ANCHOR] if key.kind == MUSHRA else []:
        estimates = {name: _score(trials, members, system) for name, members in groups.items()}
        if estimates["all"]:
            scores.append({"system": system or "Anchor (spoiled)", "estimates": estimates})
    for pair in combinations(key.systems, 2):
        if not (overall := _preference(trials, groups["all"], *pair)):
            continue
        first, second = pair if overall.mean >= 0.5 else pair[::-1]
        estimates = {name: _preference(trials, own, first, second) for name, own in groups.items()}
        surest = estimates["all"] and estimates["all"].low
        is_clear = min(overall.n, n_prompts) >= MIN_UNITS and (surest or 0) > 0.5
        preferences.append(
            {"first": first, "second": second, "estimates": estimates, "is_clear": is_clear}
        )
    return question | {
        "n_prompts": n_prompts,
        "scores": sorted(scores, key=lambda score: -score["estimates"]["all"].mean),
        "preferences": preferences,
        "alpha": {
            name: krippendorff_alpha(score_table(trials, own)) for name, own in groups.items()
        },
    }


def _score(trials: list[Trial], raters: list[Answers], system: str | None) -> Estimate | None:
    values = _by_rater_and_prompt(trials, raters, lambda scores: scores.get(system))
    return None if np.isnan(values).all() else crossed_mean(values).within(0, BEST)


def _preference(
    trials: list[Trial], raters: list[Answers], first: str, second: str
) -> Estimate | None:
    """The share of judgements that put the first above the second. A tie counts half."""

    def won(scores: Scores) -> float | None:
        both = first in scores and second in scores
        return (np.sign(scores[first] - scores[second]) + 1) / 2 if both else None

    values = _by_rater_and_prompt(trials, raters, won)
    if not (n := int((~np.isnan(values)).sum())):
        return None
    share = crossed_mean(values)
    if share.low is None or share.high is None:
        return share
    # A few unanimous answers resample to themselves. Wilson's interval knows better.
    middle = (n * share.mean + Z**2 / 2) / (n + Z**2)
    reach = Z * math.sqrt(n * share.mean * (1 - share.mean) + Z**2 / 4) / (n + Z**2)
    low, high = min(share.low, middle - reach), max(share.high, middle + reach)
    return share._replace(low=low, high=high).within(0, 1)


def _by_rater_and_prompt(
    trials: list[Trial], raters: list[Answers], value_of: Callable[[Scores], float | None]
) -> np.ndarray:
    prompts, found = sorted({trial.prompt for trial in trials}), defaultdict(list)
    for row, answers in enumerate(raters):
        for trial in (trial for trial in trials if trial.id in answers.scores):
            given = answers.scores[trial.id]
            scores = {ANCHOR if c.is_anchor else c.system: given[c.name] for c in trial.clips}
            if (value := value_of(scores)) is not None:
                found[row, prompts.index(trial.prompt)].append(value)
    table = np.full((len(raters), len(prompts)), np.nan)
    for place, values in found.items():
        table[place] = sum(values) / len(values)
    return table


def _table(key: Key, everyone: list[Answers], raters: list[dict[str, Any]]) -> bytes:
    columns = "rater is_musician excluded question trial role prompt system sample is_anchor score"
    rows = (
        (
            *(answers.rater, answers.is_musician, rater["excluded"]),
            *(trial.question, trial.id, trial.role, trial.prompt),
            *(clip.system, clip.sample_id, clip.is_anchor, answers.scores[trial.id][clip.name]),
        )
        for answers, rater in zip(everyone, raters, strict=True)
        for trial in key.trials
        if trial.id in answers.scores
        for clip in trial.clips
    )
    return csv_bytes([columns.split(), *rows])
