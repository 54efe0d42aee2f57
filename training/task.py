"""What a model brings to the training loop."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from types import UnionType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar, get_args, get_type_hints

from torch import Tensor, nn

from ..support.errors import NotelakeError
from ..support.provenance import Provenance
from ..support.tables import column_name
from .checkpoints import Checkpoint

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Batch = dict[str, Tensor]
Settings = TypeVar("Settings", bound="DataclassInstance")
KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class Loss(NamedTuple):
    objective: Tensor  # the mean to minimise, auxiliary terms included
    total: Tensor  # total / count is the reported figure, in the task's unit
    count: Tensor  # type: ignore[assignment]
    parts: dict[str, Tensor]  # further means to log


class Task(Protocol):
    """Parameters that need no gradient are neither optimised nor saved."""

    model: nn.Module
    blocks: list[nn.Module]  # the repeated units, which are sharded, compiled and trained by Muon
    description: dict[str, Any]  # stored with the weights, to build the model again; has "name"
    unit: str  # of the figure that is reported, such as "bits per note"
    learning_rate: float  # the default
    parents: list[Provenance]  # the shards, and any pretrained parts

    def batch(self, number: int) -> Batch:
        """Decided by the number alone. It runs in a thread, so it leaves torch's random state be."""
        ...

    def validation_batches(self, is_final: bool) -> Iterator[Batch]: ...

    def loss(self, model: nn.Module, batch: Batch) -> Loss:
        """Calls `model`, which may be wrapped, exactly once. Torch's random state is seeded for it."""
        ...

    def baselines(self) -> dict[str, float]:
        """Simple models' figures on the final validation batches."""
        ...


@dataclass(frozen=True)
class Setup:
    """What a task is made from. Torch is seeded before that, and `init` is loaded after it."""

    shards: str
    model: str
    batch_size: int | None = None  # None is the task's default
    context: int | None = None
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    init: Checkpoint | None = None


def by_plain_name(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Names may be typed in any case, and with hyphens."""
    plain = {column_name(name): value for name, value in settings.items()}
    if len(plain) < len(settings):
        raise NotelakeError(f"Two of {', '.join(settings)} are the same name. Remove one.")
    return plain


def settings_as(kind: type[Settings], settings: Mapping[str, Any]) -> Settings:
    """Fill a dataclass of bool, int, float and str fields, from values or from text as typed."""
    hints, names = get_type_hints(kind), [known.name for known in fields(kind)]
    for name in settings:
        if name not in names:
            raise NotelakeError(f"No setting is called {name}. Choose from {', '.join(names)}.")
    return kind(**{name: _value_as(hints[name], name, value) for name, value in settings.items()})


def _value_as(hint: Any, name: str, value: Any) -> Any:
    if isinstance(hint, UnionType):  # as in `int | None`
        return None if value is None else _value_as(get_args(hint)[0], name, value)
    text = str(value).strip()
    if hint is str and isinstance(value, str):
        return text
    if hint is bool and text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if (hint is float and math.isfinite(number)) or (hint is int and number.is_integer()):
        return hint(number)
    advice = " Write decimals with a point." * (hint is float and "," in text)
    raise NotelakeError(f"{name} must be {KINDS[hint]}, not {value!r}.{advice}")
