"""Finding the file that a typed path means."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

Steps = tuple[str, ...]

AS_TYPED = str.maketrans("\\‘’“”–—", "/''\"\"--")  # word processors change quotes and dashes


class PathFinder:
    """Exact paths come first. Then letter case, slashes and leading folders may differ, and the
    suffix may be missing, as may the zeros that a spreadsheet takes from `007`."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = set(paths)

    def find(self, typed: str) -> list[str]:
        """All that fit equally well."""
        if typed in self.paths:
            return [typed]
        # A spreadsheet may add an apostrophe, and Windows' "Copy as path" adds quotes.
        for spelling in dict.fromkeys([typed, typed.removeprefix("'"), typed.strip('"')]):
            *folders, name = wanted = _steps(spelling)
            by_folder = self._by_name.get(name, {})
            fits: dict[tuple[int, bool, bool], list[str]] = defaultdict(list)
            for folder in ("", folders[-1]) if folders else by_folder:
                for steps, path in by_folder.get(folder, []):
                    n = min(len(steps), len(wanted))
                    if steps[-n:-1] == wanted[-n:-1]:
                        fits[n, steps[-1] == name, len(steps) == len(wanted)].append(path)
            if fits:
                return sorted(fits[max(fits)])
        return []

    @cached_property
    def _by_name(self) -> dict[str, dict[str, list[tuple[Steps, str]]]]:
        """And then by the folder that holds it, since a whole corpus may call its files alike."""
        by_name: dict[str, dict[str, list[tuple[Steps, str]]]] = defaultdict(dict)
        for path in self.paths:
            steps = _steps(path)
            folder, stem = "".join(steps[-2:-1]), steps[-1].rpartition(".")[0]
            for name in {steps[-1], stem, stem.lstrip("0") if stem.isdecimal() else ""} - {""}:
                by_name[name].setdefault(folder, []).append((steps, path))
        return by_name


def _steps(path: str) -> Steps:
    plain = unicodedata.normalize("NFKC", path).casefold().translate(AS_TYPED)
    return tuple(step.strip() for step in plain.split("/") if step not in ("", ".")) or ("",)
