"""Making a test: a folder for the raters, and its key beside it."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...support.errors import NotelakeError
from ...support.pages import render
from ...support.progress import progress
from ...support.provenance import most_restricted
from ..batch.folder import Batch, read_batch
from ..piano_sound import piano_credit
from .answers import ANSWERS, ANSWERS_FORMAT
from .clips import KILOBITS_PER_S, LUFS, write_round
from .design import KINDS, PAIRED, QUESTIONS, Round, Trial, choose_rounds, plan_trials
from .key import (
    CLIPS,
    ID_PLACE,
    KEY_FILE,
    PAGE,
    Key,
    checksum,
    key_folder,
    read_key,
    write_key,
)

MAX_FAILED_SHARE = 0.15
SECONDS_RANGE = (2, 600)
ANSWERING_S = 5


@dataclass(frozen=True)
class MadeTest:
    folder: Path
    key_folder: Path
    key: Key
    minutes: float  # to hear every clip once, and answer
    megabytes: float


def make_test(
    batch: str | Path,
    out: str | Path,
    kind: str = PAIRED,
    task: str | None = None,
    systems: Sequence[str] = (),
    n_prompts: int = 8,
    seconds: float | None = None,
    seed: int = 0,
    soundfont: str | Path | None = None,
) -> MadeTest:
    """A test is never changed: the same call leaves it as it is, and another is refused."""
    if kind not in KINDS:
        raise NotelakeError(f"There is no kind of test {kind}. Use {' or '.join(KINDS)}.")
    if n_prompts < 1:
        raise NotelakeError("A test needs at least one prompt.")
    if seconds is not None and not SECONDS_RANGE[0] <= seconds <= SECONDS_RANGE[1]:
        raise NotelakeError("A clip holds from {} to {} seconds of music.".format(*SECONDS_RANGE))
    source, out, font = read_batch(batch), Path(out), Path(soundfont) if soundfont else None
    settings = {
        "task": task,
        "systems": sorted(systems),
        "prompts": n_prompts,
        "seconds": seconds,
        "seed": seed,
        "soundfont": font and checksum(font),
        "lufs": LUFS,
        "kilobits_per_s": KILOBITS_PER_S,
    }
    if _is_vacant(out):
        rounds, n_left_out = choose_rounds(source, task, list(systems), n_prompts, seed)
        key = _write(source, out, kind, settings, rounds, n_left_out, font)
    else:
        key = read_key(out)
        if (key.kind, key.batch_id, key.settings) != (kind, source.id, settings):
            raise NotelakeError(f"{out} holds another test, which is frozen. Give another folder.")
    return MadeTest(
        out,
        key_folder(out),
        key,
        sum(len(trial.clips) * trial.seconds + ANSWERING_S for trial in key.trials) / 60,
        sum((out / name).stat().st_size for name in key.checksums) / 1e6,
    )


def _is_vacant(out: Path) -> bool:
    secret = key_folder(out)
    if out.is_file():
        raise NotelakeError(f"{out} is a file, where a folder is needed.")
    if out.exists() and any(out.iterdir()):
        if (secret / KEY_FILE).exists():
            return False
        raise NotelakeError(f"{out} holds other files. Give a new or empty folder.")
    if secret.exists():
        # Raters may still have the test that it belongs to.
        also = " and their answers" * (secret / ANSWERS).exists()
        raise NotelakeError(
            f"{secret} is in the way: it may hold the only key to an earlier test{also}. "
            "Give another folder, or remove it."
        )
    return True


def _write(
    batch: Batch,
    out: Path,
    kind: str,
    settings: dict[str, Any],
    rounds: list[Round],
    n_left_out: int,
    font: Path | None,
) -> Key:
    planned = plan_trials(rounds, kind, settings["seed"])
    asked = {trial.question for trial in planned}
    questions = [
        {"id": name, "name": words["name"], "text": words[kind]}
        for name, words in QUESTIONS.items()
        if name in asked
    ]
    samples = [sample for each in rounds for sample in each]
    heard = [system for system in batch.systems if any(s.system == system.name for s in samples)]
    names, piano = [system.name for system in heard], piano_credit(font)
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
        draft = Path(scratch) / "test"
        trials = _write_clips(batch, rounds, planned, draft / CLIPS, settings["seconds"], font)
        page = _page(kind, questions, trials)
        (draft / PAGE).write_bytes(page.encode())
        files = sorted(path for path in draft.rglob("*") if path.is_file())
        key = Key(
            kind,
            batch.title,
            batch.id,
            os.path.relpath(batch.path.resolve(), key_folder(out)),
            settings,
            names,
            questions,
            trials,
            MAX_FAILED_SHARE,
            [
                flag.message
                for flag in batch.flags
                if flag.task in asked
                and len(set(flag.systems) & set(names)) >= len(flag.systems[:2])
            ],
            n_left_out,
            most_restricted([piano.license_tier, *(system.tier for system in heard)]),
            sorted({text for s in samples if s.provenance for text in s.provenance.credits}),
            {path.relative_to(draft).as_posix(): checksum(path) for path in files},
        )
        (draft / PAGE).write_bytes(page.replace(ID_PLACE, key.id).encode())
        made_ns = (draft / PAGE).stat().st_mtime_ns
        for path in files:
            os.utime(path, ns=(made_ns, made_ns))
        write_key(key, out)
        if out.exists():
            out.rmdir()
        draft.rename(out)
    return key


def _write_clips(
    batch: Batch,
    rounds: list[Round],
    planned: list[Trial],
    folder: Path,
    longest_s: float | None,
    font: Path | None,
) -> list[Trial]:
    folder.mkdir(parents=True)
    trials = []
    with progress("Rendering the clips", len(rounds)) as advance:
        for number, samples in enumerate(rounds):
            own = [trial for trial in planned if trial.round == number]
            trials += write_round(batch, samples, own, folder, longest_s, font)
            advance()
    return sorted(trials, key=lambda trial: trial.id)


def _page(kind: str, questions: list[dict[str, str]], trials: list[Trial]) -> str:
    """It is told only what a rater must see."""
    parts = [
        {
            "text": question["text"],
            "trials": [
                {
                    "id": trial.id,
                    "clips": [clip.name for clip in trial.clips],
                    "seconds": trial.seconds,
                    "mark": trial.mark_s,
                }
                for trial in trials
                if trial.question == question["id"]
            ],
        }
        for question in questions
    ]
    test = {"format": ANSWERS_FORMAT, "id": ID_PLACE, "isPaired": kind == PAIRED, "folder": CLIPS}
    return render("inference.listening", PAGE, test=test | {"parts": parts})
