"""A curriculum: stages of training that start from one another. docs/training.md has the format."""

import re
import tomllib
from dataclasses import dataclass, field, fields, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from ..support.errors import NotelakeError
from ..support.text import decode
from .checkpoints import ROLES
from .task import by_plain_name, settings_as

SHIPPED = Path(__file__).parent / "curricula"
NAME = re.compile(r"\w[\w-]{0,63}")  # it names a folder
MAX_BYTES, MAX_STAGES = 1_000_000, 100


@dataclass(frozen=True)
class Stage:
    name: str = ""
    start: str | None = None  # `from` in the file; None starts afresh, or from --init
    share: float = 1.0
    learning_rate_factor: float = 1.0
    context: int | None = None
    batch_size: int | None = None
    role: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)


KEYS = ["from" if known.name == "start" else known.name for known in fields(Stage)]


def read_curriculum(source: str | Path) -> list[Stage]:
    """From a TOML file, or by the name of one that ships."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.toml")}
    path = Path(source).expanduser()
    if not path.is_file() and (path := shipped.get(str(source).lower())) is None:
        raise NotelakeError(
            f"There is no curriculum {source}. Give a TOML file, or {' or '.join(shipped)}."
        )
    if path.stat().st_size > MAX_BYTES:
        raise NotelakeError(f"{source} is over {MAX_BYTES:,} bytes, too long for a curriculum.")
    try:
        content = by_plain_name(tomllib.loads("\n".join(decode(path.read_bytes()).splitlines())))
    except tomllib.TOMLDecodeError as error:
        raise NotelakeError(f"{source} is not valid TOML: {error}.") from error
    tables = content.pop("stage", None)
    if content or not (isinstance(tables, list) and 0 < len(tables) <= MAX_STAGES):
        stray = f", but it has {next(iter(content))}" if content else ""
        raise NotelakeError(f"{source} must hold 1 to {MAX_STAGES} [[stage]] tables only{stray}.")
    stages: dict[str, Stage] = {}
    for number, table in enumerate(tables, 1):
        try:
            stage = _stage(table, stages)
        except NotelakeError as error:
            raise NotelakeError(f"{source}, stage {number}: {error}") from error
        stages[stage.name] = stage
    return list(stages.values())


def _stage(table: Any, earlier: dict[str, Stage]) -> Stage:
    table = _table(table)
    settings = _table(table.pop("settings", {}))
    if unknown := [key for key in table if key not in KEYS]:
        raise NotelakeError(
            f"A stage has no {unknown[0]}, only {', '.join(KEYS)}. "
            "The task's settings go under [stage.settings]."
        )
    if missing := [key for key in ("name", "share") if key not in table]:
        raise NotelakeError(f"It needs a {missing[0]}.")
    table["start"] = table.pop("from", next(reversed(earlier), None))
    stage, known = settings_as(Stage, table), {name.lower(): name for name in earlier}
    start = stage.start and known.get(stage.start.lower(), stage.start)
    stage = replace(stage, start=start, role=stage.role and stage.role.lower())
    if not NAME.fullmatch(stage.name) or stage.name.lower() in known:
        raise NotelakeError(
            f'It is called "{stage.name}". Give it a name of its own, of up to 64 letters, '
            "digits, _ and -."
        )
    if stage.start is not None and stage.start not in earlier:
        raise NotelakeError(f"It starts from {stage.start}, which is no stage before it.")
    if stage.role not in (None, *ROLES):
        raise NotelakeError(f"role must be {' or '.join(ROLES)}, not {stage.role!r}.")
    for key in ("share", "learning_rate_factor", "context", "batch_size"):
        if key in table and getattr(stage, key) <= 0:
            raise NotelakeError(f"{key} must be above 0.")
    parent = earlier[stage.start] if stage.start else Stage()
    return replace(
        stage,
        context=stage.context or parent.context,
        batch_size=stage.batch_size or parent.batch_size,
        role=stage.role or parent.role,
        settings=parent.settings | settings,
    )


def _table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise NotelakeError("A stage and its settings must be tables.")
    return by_plain_name(value)


def divided(
    stages: list[Stage], steps: int | None, minutes: float | None
) -> list[tuple[int | None, float | None]]:
    """Each stage's steps and minutes. Every stage gets a step, and the sums are kept."""
    if steps and steps < len(stages):
        raise NotelakeError(f"--steps must be at least {len(stages)}, one for each stage.")
    ends = list(accumulate((stage.share for stage in stages), initial=0.0))
    spare = (steps or 0) - len(stages)
    return [
        (
            steps and 1 + round(spare * end) - round(spare * start),
            minutes and minutes * (end - start),
        )
        for start, end in pairwise(end / ends[-1] for end in ends)
    ]
