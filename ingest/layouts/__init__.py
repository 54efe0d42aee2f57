"""One module per corpus layout. Each recognises its own files, wherever they lie in a source."""

from . import (
    aria,
    asap,
    diffsinger,
    giantmidi,
    lakh,
    maestro,
    medleydb,
    musdb,
    opencpop,
    openewld,
    pjs,
    pop909,
    pop909_cl,
    pop909_structure,
    telemelody,
)

_FOR_NOTES = (asap, pop909, pop909_cl, pop909_structure, maestro, giantmidi, aria, lakh, openewld)
_FOR_VOICES = (pjs, opencpop, diffsinger)  # Opencpop has a table that DiffSinger would take
LAYOUTS = {
    module.LAYOUT.name: module.LAYOUT
    for module in (*_FOR_NOTES, telemelody, medleydb, musdb, *_FOR_VOICES)
}
PLAIN = "plain"
