"""The whole data pipeline in one call."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..catalog.audits import Finding, audit
from ..catalog.families import Families, dedup
from ..catalog.lake import Lake
from ..catalog.splits import Split, split
from ..ingest.run import Ingested, ingest
from .rehearsal import rehearsing
from .shard_writer import WrittenShards, write_shards

if TYPE_CHECKING:
    from .analyze import Analyzed


@dataclass(frozen=True)
class Built:
    ingested: list[Ingested]
    families: Families
    analyzed: "Analyzed | None"
    split: Split
    findings: list[Finding]
    shards: WrittenShards


def build(
    lake: Lake | str | Path,
    *sources: str | Path,
    out: str | Path | None = None,
    license: str | None = None,
    rights: str | None = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    analyze: bool = False,
    on_result: Callable[[Any], None] = lambda result: None,
) -> Built:
    """Ingest, dedup, split, audit and write EPC shards. `on_result` hears of each as it ends.

    EPC has no use for audio, so recordings are left where they are. `analyze` gives the shards plans.
    """

    def tell(result: Any) -> Any:
        on_result(result)
        return result

    terms: dict[str, Any] = {"license": license, "rights": rights}
    with rehearsing(analyze):
        return Built(
            tell(ingest(lake, *sources, **terms, scheduler=scheduler, audio=False)),
            tell(dedup(lake, scheduler=scheduler)),
            tell(_analyzed(lake, scheduler)) if analyze else None,
            tell(split(lake, scheduler=scheduler)),
            tell(audit(lake)),
            tell(write_shards(lake, out=out, overwrite=overwrite, scheduler=scheduler)),
        )


def _analyzed(lake: Lake | str | Path, scheduler: str | None) -> "Analyzed":
    from .analyze import analyze  # a plain build does not pay for loading it

    return analyze(lake, scheduler=scheduler, audio=False)
