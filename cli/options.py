"""Arguments that several commands share."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    parquet = "parquet"


RowsFormat = Annotated[Format, Option(help="How to write the rows.")]
RowsOut = Annotated[str | None, Option(metavar="FILE", help="[default: standard output]")]
LakePath = Annotated[str, Argument(metavar="LAKE", help="The lake: a folder, or an s3:// address.")]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on this Dask cluster, whose workers can reach the lake."),
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace an output folder made with other inputs or settings.")
]
License = Annotated[str | None, Option(metavar="SPDX", help="The data set's license: CC-BY-4.0.")]
Rights = Annotated[
    str | None,
    Option(metavar="cleared|uncleared", help="Whether the rights in the works are cleared."),
]
ShardsOut = Annotated[
    str | None, Option(metavar="SHARDS", help="The shard folder.  [default: inside the lake]")
]
Separator = Annotated[
    str,
    Option(
        metavar="MODEL",
        help="The Demucs model for mixes: a name on the hub, or a safetensors file.",
    ),
]
SplitName = Annotated[str, Option(metavar="NAME", help="The split's name.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
