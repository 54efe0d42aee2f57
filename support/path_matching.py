"""Finding the file that a typed path means."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property


class PathFinder:
    """Exact paths come first. Then letter case, slashes, leading folders and the suffix may differ."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = set(paths)

    def find(self, typed: str) -> list[str]:
        """All that fit equally well."""
        if typed in self.paths:
            return [typed]
        for wanted in dict.fromkeys([_steps(typed), _steps(typed.removeprefix("'"))]):
            fits: dict[tuple[int, bool], list[str]] = defaultdict(list)
            for steps, path in self._by_name.get(wanted[-1], []):
                n = min(len(steps), len(wanted))
                if steps[-n:-1] == wanted[-n:-1]:
                    fits[n, len(steps) == len(wanted)].append(path)
            if fits:
                return sorted(fits[max(fits)])
        return []

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[tuple[str, ...], str]]]:
        by_name = defaultdict(list)
        for path in self.paths:
            steps = _steps(path)
            for name in {steps[-1], steps[-1].rpartition(".")[0]}:
                by_name[name].append((steps, path))
        return by_name


def _steps(path: str) -> tuple[str, ...]:
    plain = unicodedata.normalize("NFKC", path).casefold().replace("\\", "/")
    return tuple(step for step in plain.split("/") if step not in ("", ".")) or ("",)
