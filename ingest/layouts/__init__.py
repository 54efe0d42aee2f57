"""One module per corpus layout. Each recognises its own files, wherever they lie in a source."""

from . import (
    aria,
    asap,
    giantmidi,
    lakh,
    maestro,
    medleydb,
    musdb,
    openewld,
    pop909,
    pop909_cl,
    pop909_structure,
)

_FOR_NOTES = (asap, pop909, pop909_cl, pop909_structure, maestro, giantmidi, aria, lakh, openewld)
LAYOUTS = {module.LAYOUT.name: module.LAYOUT for module in (*_FOR_NOTES, medleydb, musdb)}
PLAIN = "plain"
