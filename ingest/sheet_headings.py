"""The title and composer that a MusicXML score gives itself, read without parsing its music."""

import io
import zipfile
from contextlib import suppress
from xml.etree import ElementTree

from .listing import Facts
from .sources import READ_ERRORS

HEADING_BYTES = 1 << 14


def heading_of(data: bytes) -> Facts:
    found: dict[str, str] = {}
    with suppress(*READ_ERRORS, SyntaxError, ValueError, LookupError):  # the reader will say why
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                names = [
                    n for n in archive.namelist() if n.lower().endswith("xml") and "/" not in n
                ]
                with archive.open(names[0]) as file:
                    data = file.read(HEADING_BYTES)
        for _, element in ElementTree.iterparse(io.BytesIO(data[:HEADING_BYTES].lstrip())):
            if text := " ".join((element.text or "").split()):
                found.setdefault(element.get("type", element.tag), text)
    title = found.get("work-title") or found.get("movement-title")
    return {
        fact: text for fact, text in (("title", title), ("composer", found.get("composer"))) if text
    }
