"""One module per corpus layout. Each recognises its own files, wherever they lie in a source."""

from . import aria, asap, giantmidi, lakh, maestro, medleydb, musdb, openewld, pop909

LAYOUTS = {
    module.LAYOUT.name: module.LAYOUT
    for module in (asap, pop909, maestro, giantmidi, aria, lakh, openewld, medleydb, musdb)
}
PLAIN = "plain"
