"""Telling the lake what was made from it, for code that must also run where there is no lake."""

from pathlib import Path

from ..support.errors import NotelakeError
from ..support.provenance import Provenance


def register_if_reachable(provenance: Provenance, location: str | Path) -> bool:
    if provenance.lake is None or not ("://" in provenance.lake or Path(provenance.lake).is_dir()):
        return False
    from ..catalog.artifacts import register

    try:
        register(provenance.lake, location)
    except (NotelakeError, OSError):
        return False
    return True
