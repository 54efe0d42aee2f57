"""What was played elsewhere: other systems' folders, and the true continuations of the prompts."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...features.analysis.whole import prefix_of
from ...music.midi_reader import read_midi
from ...music.midi_writer import midi_bytes
from ...music.piece import US_PER_S
from ...support.errors import NotelakeError
from ...support.store import write_file
from ...support.tables import csv_bytes
from ..memorisation.files import MIDI_SUFFIXES
from .catalogue import COMPOSE, CONTINUE, SONG
from .folder import HUMAN
from .jobs import Job
from .naming import OF_SYSTEM, folded

AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg")
LONG_ENOUGH = 0.9  # of the length asked for
REQUEST_COLUMNS = ("at", "seconds", "bars", "key", "tempo", "meter", "form", "style", "chords")


def requests_of(jobs: Sequence[Job]) -> dict[str, Job]:
    """For each item, a job with only what was asked, at the usual length."""
    by_item = defaultdict(list)
    for job in jobs:
        by_item[job.item].append(job)
    requests = {}
    for item, (first, *others) in by_item.items():
        dropped = (*OF_SYSTEM, *["seed"] * (first.task != COMPOSE))
        options = {name: value for name, value in first.options.items() if name not in dropped}
        if first.task == CONTINUE:
            options["seconds"] = statistics.mode(j.options["seconds"] for j in (first, *others))
        requests[item] = replace(first, options=options, output=None, candidates=1)
    return requests


def outside_jobs(
    system: str, folder: Path, requests: dict[str, Job], candidates: int
) -> tuple[list[Job], list[str]]:
    """A file or song folder answers the item that its name begins with: ITEM.mid, ITEM_2.mid, ITEM/1.mid."""
    if not folder.is_dir():
        raise NotelakeError(f"--outside {system}: {folder} is not a folder.")
    items = {folded(item): item for item in requests}
    jobs, strays, n_answers = [], [], Counter[str]()
    for output in _outputs(folder):
        name = output.relative_to(folder).as_posix()
        item = _item_of(name, items) or _item_of(output.name, items)
        is_midi = output.suffix.lower() in MIDI_SUFFIXES
        if item is None or is_midi == (requests[item].task == SONG):
            strays.append(name)
            continue
        request = requests[item]
        options = {"seed": n_answers[item]} | request.options
        n_answers[item] += 1
        jobs.append(
            replace(request, options=options, system=system, output=output, candidates=candidates)
        )
    if not jobs:
        example = next(iter(requests.values()))
        raise NotelakeError(
            f"No file in {folder} is named after an item of this batch, as "
            f"{example.item}{'.wav' if example.task == SONG else '.mid'} would be."
        )
    unmatched = (
        f"Of {system}'s files, {len(strays)} answer no item, such as {min(strays, default='')}."
    )
    return jobs, [unmatched] * bool(strays)


def true_continuations(requests: dict[str, Job]) -> list[Job]:
    """Where the prompt's file goes on for as long as was asked."""
    jobs = []
    for request in (each for each in requests.values() if each.task == CONTINUE):
        options = request.options
        try:
            last_s = read_midi(options["prompt"]).notes.onset_us[-1] / US_PER_S
        except (KeyError, NotelakeError, OSError):  # its jobs will fail, and say why
            continue
        if "at" in options and last_s >= options["at"] + LONG_ENOUGH * options["seconds"]:
            jobs.append(replace(request, system=HUMAN, output=options["prompt"]))
    return jobs


def write_requests(requests: dict[str, Job], folder: Path) -> None:
    """What to give another system: the prompts without what follows them, and a table of all items."""
    rows = []
    for item, job in requests.items():
        options, name = job.options, ""
        try:
            if job.task == CONTINUE:
                source = read_midi(options["prompt"])
                prompt = prefix_of(source, options["at"]) if "at" in options else source
                write_file(folder / (name := f"{item}.mid"), midi_bytes(prompt))
            elif job.task == SONG:
                score = options["prompt"]
                write_file(folder / (name := item + score.suffix), score.read_bytes())
        except (KeyError, NotelakeError, OSError):
            name = ""
        given = (options.get(column, "") for column in REQUEST_COLUMNS)
        rows.append([item, job.task, name, *(v.name if isinstance(v, Path) else v for v in given)])
    write_file(folder / "items.csv", csv_bytes([["id", "task", "prompt", *REQUEST_COLUMNS], *rows]))


def audio_in(folder: Path, stem: str) -> Path | None:
    return next(filter(Path.is_file, (folder / (stem + end) for end in AUDIO_SUFFIXES)), None)


def _outputs(folder: Path) -> list[Path]:
    found = []
    for path in sorted(each for each in folder.absolute().iterdir() if each.name[0] != "."):
        if path.is_dir():
            found += [path] if audio_in(path, "song") else _outputs(path)
        elif path.suffix.lower() in MIDI_SUFFIXES + AUDIO_SUFFIXES:
            found.append(path)
    return found


def _item_of(name: str, items: dict[str, str]) -> str | None:
    """The longest that fits."""
    name = folded(name) + "/"
    ends = (end for end in range(len(name) - 1, 0, -1) if not name[end].isalnum())
    return next((items[name[:end]] for end in ends if name[:end] in items), None)
