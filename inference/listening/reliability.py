"""Whether raters can be trusted: each alone, and all together."""

from dataclasses import dataclass

import numpy as np

from .answers import Answers
from .design import REPEAT, TEST, Trial
from .key import Key

MIN_CHECKS = 2


@dataclass(frozen=True)
class Rater:
    code: str
    is_musician: bool
    has_headphones: bool
    n_answered: int
    n_checks: int
    n_passed: int  # the anchor was rated below the sample that it was made from
    n_repeats: int
    n_alike: int  # a repeated pair got the same answer
    correlation: float | None  # with the mean of the other raters who are counted
    excluded: str | None  # the reason


def screen(key: Key, everyone: list[Answers]) -> list[Rater]:
    """Only the checks exclude. Disagreeing with the others is no fault."""
    checks = [
        [_passes(t, own) for t in key.trials if t.id in own.scores and _has_anchor(t)]
        for own in everyone
    ]
    reasons = [_exclusion(key, passes) for passes in checks]
    scores = score_table([trial for trial in key.trials if trial.role == TEST], everyone)
    raters = []
    for i, (own, passes) in enumerate(zip(everyone, checks, strict=True)):
        others = [j for j, reason in enumerate(reasons) if j != i and reason is None]
        repeats = _repeats(key, own)
        raters.append(
            Rater(
                own.rater,
                own.is_musician,
                own.has_headphones,
                len(own.scores),
                len(passes),
                sum(passes),
                len(repeats),
                sum(repeats),
                _correlation(scores[i], scores[others]),
                reasons[i],
            )
        )
    return raters


def score_table(trials: list[Trial], everyone: list[Answers]) -> np.ndarray:
    """Raters by clips, with NaN for no answer. Anchors are left out: they would flatter agreement."""
    clips = [(t.id, clip.name) for t in trials for clip in t.clips if not clip.is_anchor]
    rows = [[own.scores.get(t, {}).get(name, np.nan) for t, name in clips] for own in everyone]
    return np.array(rows, float).reshape(len(everyone), len(clips))


def krippendorff_alpha(scores: np.ndarray) -> float | None:
    """For interval data, of raters by units. None where nothing varies or nothing is rated twice."""
    scores = scores[:, (~np.isnan(scores)).sum(0) > 1]
    if not scores.size or not (expected := np.nanvar(scores, ddof=1)):
        return None
    observed = np.average(np.nanvar(scores, 0, ddof=1), weights=(~np.isnan(scores)).sum(0))
    return float(1 - observed / expected)


def _has_anchor(trial: Trial) -> bool:
    return any(clip.is_anchor for clip in trial.clips)


def _passes(trial: Trial, answers: Answers) -> bool:
    source = next(clip.sample_id for clip in trial.clips if clip.is_anchor)
    scores = {
        c.is_anchor: answers.scores[trial.id][c.name] for c in trial.clips if c.sample_id == source
    }
    return scores[True] < scores[False]


def _exclusion(key: Key, passes: list[bool]) -> str | None:
    if len(passes) < min(MIN_CHECKS, sum(map(_has_anchor, key.trials))):
        return "answered too few checks"
    if passes.count(False) > key.max_failed_share * len(passes):
        return f"failed {passes.count(False)} of {len(passes)} checks"
    return None


def _repeats(key: Key, answers: Answers) -> list[bool]:
    given: dict[str, dict[tuple[str, ...], dict[str, int]]] = {TEST: {}, REPEAT: {}}
    for trial in key.trials:
        if trial.role in given and trial.id in answers.scores:
            scores = {clip.sample_id: answers.scores[trial.id][clip.name] for clip in trial.clips}
            given[trial.role][trial.question, *sorted(scores)] = scores
    return [given[TEST][pair] == own for pair, own in given[REPEAT].items() if pair in given[TEST]]


def _correlation(own: np.ndarray, others: np.ndarray) -> float | None:
    is_shared = ~np.isnan(own) & ~np.isnan(others).all(0)
    if is_shared.sum() < 3:
        return None
    own, rest = own[is_shared], np.nanmean(others[:, is_shared], 0)
    return float(np.corrcoef(own, rest)[0, 1]) if own.std() and rest.std() else None
