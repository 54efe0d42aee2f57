"""What a split holds and on what terms: a card for people, and Croissant 1.0 for programs."""

import hashlib
import json
from typing import Any

import pyarrow as pa

from ..support.pages import render
from .artifacts import terms_of
from .lake import Snapshot
from .splits import Split, latest_version, summary

TABLE = "metadata.csv"
CROISSANT = "http://mlcommons.org/croissant/"
CROISSANT_TERMS = (
    "citeAs",
    "column",
    "extract",
    "field",
    "fileObject",
    "key",
    "recordSet",
    "source",
)
CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": CROISSANT,
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in CROISSANT_TERMS},
}


def card_files(
    snapshot: Snapshot, name: str, version: int, rows: pa.Table, csv: bytes
) -> dict[str, bytes]:
    split, terms = summary(snapshot, name, version), terms_of(snapshot, rows.select(["piece_id"]))
    sources = snapshot.query(
        "SELECT corpus, license, rights, credit, count(*) AS n_pieces, sum(seconds) / 3600 AS hours "
        "FROM exported GROUP BY ALL ORDER BY ALL",
        exported=rows,
    )
    card = render(
        "catalog",
        "data_card.md",
        split=split,
        settings=latest_version(snapshot, name)[1],
        sources=sources.to_pylist(),
        notes_only=snapshot.last_note("family_rows")["notes_only"],
        **terms,
    )
    croissant = json.dumps(_croissant(split, terms, rows.schema, csv), indent=1, ensure_ascii=False)
    return {TABLE: csv, "README.md": card.encode(), "croissant.json": f"{croissant}\n".encode()}


def _croissant(
    split: Split, terms: dict[str, Any], schema: pa.Schema, csv: bytes
) -> dict[str, Any]:
    def field(column: pa.Field) -> dict[str, Any]:
        is_whole, is_real = pa.types.is_integer(column.type), pa.types.is_floating(column.type)
        return {
            "@type": "cr:Field",
            "@id": f"pieces/{column.name}",
            "name": column.name,
            "dataType": "sc:Integer" if is_whole else "sc:Float" if is_real else "sc:Text",
            "source": {"fileObject": {"@id": TABLE}, "extract": {"column": column.name}},
        }

    return {
        "@context": CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": f"{CROISSANT}1.0",
        "name": split.name,
        "version": f"{split.version}.0.0",
        "description": f"Music split by family of related works. Tier: {split.license_tier}.",
        "license": [
            name if name.startswith("LicenseRef-") else f"https://spdx.org/licenses/{name}.html"
            for name in terms["licenses"]
        ],
        "citeAs": "; ".join(terms["credits"]),
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": TABLE,
                "name": TABLE,
                "contentUrl": TABLE,
                "encodingFormat": "text/csv",
                "sha256": hashlib.sha256(csv).hexdigest(),
            }
        ],
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": "pieces",
                "name": "pieces",
                "key": {"@id": "pieces/piece_id"},
                "field": [field(column) for column in schema],
            }
        ],
    }
