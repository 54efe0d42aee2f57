"""The files that raters download. Each is taken whole, or refused with the reason."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...support.errors import NotelakeError
from ...support.provenance import check_format, write_json
from ...support.store import store_at
from ...support.text import decode
from .design import PAIRED
from .key import Key

ANSWERS, ANSWERS_FORMAT = "answers", 1
MAX_FILE_BYTES = 1_000_000
RATER_CODE = re.compile(r"[0-9a-f]{10}")
BEST = 100
CHOICES = ([0, BEST], [BEST // 2, BEST // 2])  # a paired answer, as scores


@dataclass(frozen=True)
class Answers:
    test: str
    rater: str  # a random code that the page drew
    is_musician: bool
    has_headphones: bool
    revision: int  # how many times an answer was given or changed
    scores: dict[str, dict[str, int]]  # from 0 to 100, by trial and by clip


@dataclass(frozen=True)
class Imported:
    raters: list[Answers]  # all so far
    n_new: int
    n_duplicates: int  # of a rater's files, only the latest counts
    refused: list[str]


def import_answers(key: Key, folder: Path, sources: Sequence[str | Path]) -> Imported:
    """Add the answers in these files and folders to those kept in `folder`."""
    test_id, kept, refused = key.id, {}, []
    for path in sorted((folder / ANSWERS).glob("*.json")):
        answers = read_answers(path, key, test_id)
        kept[answers.rater] = answers
    before, n_read = dict(kept), 0
    for path in list(_files(sources)):
        try:
            answers = read_answers(path, key, test_id)
            earlier = kept.get(answers.rater)
            if earlier and earlier.revision == answers.revision and earlier != answers:
                raise NotelakeError(
                    f"{path} disagrees with another file of the rater {answers.rater}, which is kept."
                )
        except NotelakeError as error:
            refused.append(str(error))
            continue
        n_read += 1
        if not earlier or answers.revision > earlier.revision:
            kept[answers.rater] = answers
    for code, answers in kept.items():
        if answers != before.get(code):
            write_json(store_at(folder / ANSWERS), f"{code}.json", ANSWERS_FORMAT, asdict(answers))
    n_new = len(kept) - len(before)
    return Imported([kept[code] for code in sorted(kept)], n_new, n_read - n_new, refused)


def _files(sources: Sequence[str | Path]) -> Iterator[Path]:
    for source in map(Path, sources):
        if not source.exists():
            raise NotelakeError(f"{source} does not exist.")
        if not source.is_dir():
            yield source
        elif found := sorted(path for path in source.rglob("[!.]*") if _is_answers(path)):
            yield from found
        else:
            raise NotelakeError(f"{source} holds no answers: they are .json files.")


def _is_answers(path: Path) -> bool:
    """Mail programs and editors may add .txt."""
    return path.is_file() and ".json" in (suffix.lower() for suffix in path.suffixes)


def read_answers(path: Path, key: Key, test_id: str) -> Answers:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise NotelakeError(f"{path} is too large to be a rater's answers.")
    try:
        content = json.loads(decode(path.read_bytes()))
        check_format(int(content.pop("format")), ANSWERS_FORMAT, f"{path} holds answers")
        answers = Answers(**content)
    except (
        ValueError,
        OverflowError,
        KeyError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        cause = f" ({error})" if isinstance(error, json.JSONDecodeError) else ""
        raise NotelakeError(
            f"{path} is damaged, or is not a rater's answers{cause}. Ask for it again."
        ) from error
    if answers.test != test_id:
        raise NotelakeError(f"{path} answers another test than {test_id}.")
    if fault := _fault(answers, key):
        raise NotelakeError(f"{path} is damaged: {fault}. Ask for it again.")
    return answers


def _fault(answers: Answers, key: Key) -> str | None:
    fields: tuple[Any, ...] = tuple(vars(answers).values())
    if tuple(map(type, fields)) != (str, str, bool, bool, int, dict):
        return "a field is of the wrong type"
    if not RATER_CODE.fullmatch(answers.rater):
        return "its rater has no code"
    clips = {trial.id: {clip.name for clip in trial.clips} for trial in key.trials}
    for trial_id, scores in answers.scores.items():
        if not isinstance(scores, dict) or set(scores) != clips.get(trial_id):
            return "it answers a question that the test does not ask"
        if not all(type(score) is int and 0 <= score <= BEST for score in scores.values()):
            return f"a score is not a whole number from 0 to {BEST}"
        if key.kind == PAIRED and sorted(scores.values()) not in CHOICES:
            return "a choice is neither clip, nor a tie"
    return None if answers.scores else "it holds no answer"
