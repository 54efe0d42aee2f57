"""Whether the systems were compared on equal terms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from .catalogue import COMPOSE, CONTINUE, SONG, TASKS
from .folder import HUMAN, Flag, Sample

MOST_LONGER, NOTICED_S = 1.25, 2.0
PROMPT_KEPT = 0.9  # the share of its notes

BySystem = dict[str, dict[str, list[Sample]]]  # and then by item


def fairness_flags(samples: Sequence[Sample]) -> list[Flag]:
    flags = []
    for task in TASKS:
        tried = _grouped([sample for sample in samples if sample.task == task])
        done = _grouped([s for s in samples if s.task == task and s.error is None])
        flags += [*_prompts(task, tried, done), *_lengths(task, done), *_budgets(task, tried)]
    return flags


def _grouped(samples: Sequence[Sample]) -> BySystem:
    grouped: BySystem = defaultdict(lambda: defaultdict(list))
    for sample in samples:
        grouped[sample.system][sample.item].append(sample)
    return {system: dict(items) for system, items in grouped.items()}


def _prompts(task: str, tried: BySystem, done: BySystem) -> Iterator[Flag]:
    items = {item for answers in done.values() for item in answers}
    for system in tried:
        samples = [sample for each in done.get(system, {}).values() for sample in each]
        remarks = []
        if missing := items - set(done.get(system, ())):
            remarks.append(
                f"has nothing for {len(missing)} of the {len(items)} items, such as {min(missing)}"
            )
        if n := sum(s.options.get("prompt_kept", 1) < PROMPT_KEPT for s in samples):
            remarks.append(f"lacks the prompt, or has changed it, in {n} of {len(samples)} files")
        n_quoted = sum(s.measures.get("quoted", 0) for s in samples)
        if task == CONTINUE and system == HUMAN and n_quoted:
            remarks.append(
                f"is in a checkpoint's training data for {n_quoted:g} of {len(samples)} prompts, "
                "so these are not held out"
            )
        n = sum(task == SONG and not s.options["has_stems"] for s in samples)
        if n and len(tried) > 1:
            remarks.append(f"has no stems for {n} of {len(samples)} songs, so the mix was measured")
        yield from (Flag("prompts", task, [system], f"{system} {remark}.") for remark in remarks)


def _lengths(task: str, done: BySystem) -> Iterator[Flag]:
    """Compositions are asked for in bars, and may take them at any tempo."""
    unit, noticed = ("bars", 1) if task == COMPOSE else ("s", NOTICED_S)

    def length(samples: list[Sample]) -> float:
        return median(
            len(s.bar_lines_s) - 1 if task == COMPOSE else s.seconds or 0 for s in samples
        )

    systems = list(done)
    for place, first in enumerate(systems):
        for second in systems[place + 1 :]:
            shared = [item for item in done[first] if item in done[second]]
            pairs = [
                (item, length(done[first][item]), length(done[second][item])) for item in shared
            ]
            unequal = [
                (item, a, b)
                for item, a, b in pairs
                if max(a, b) > MOST_LONGER * min(a, b) and abs(a - b) > noticed
            ]
            if unequal:
                item, a, b = max(unequal, key=lambda pair: abs(pair[1] - pair[2]))
                message = (
                    f"{first} and {second} differ in length on {len(unequal)} of {len(shared)} items: "
                    f"{a:.0f} against {b:.0f} {unit} on {item}."
                )
                yield Flag("length", task, [first, second], message)


def _budgets(task: str, tried: BySystem) -> Iterator[Flag]:
    """How many tries each had at an item. A human has one, and that is no advantage."""
    tries = {
        system: {
            item: sum(s.options.get("candidates", 1) for s in each) for item, each in items.items()
        }
        for system, items in tried.items()
        if system != HUMAN
    }
    for item in sorted({item for items in tries.values() for item in items}):
        budgets = {system: items[item] for system, items in tries.items() if item in items}
        if len(set(budgets.values())) > 1:
            counts = ", ".join(f"{system} {n}" for system, n in budgets.items())
            message = f"The systems had unequal numbers of candidates, as on {item}: {counts}."
            yield Flag("budget", task, list(budgets), message)
            return
