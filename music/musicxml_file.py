"""The bytes of a MusicXML file, plain or compressed, into its XML."""

import io
import re
import zipfile
import zlib
from contextlib import suppress
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..support.errors import NotelakeError

MAX_XML_BYTES = 32 << 20
HEADING_BYTES = 1 << 14
CONTAINER = "META-INF/container.xml"
# Python's parser knows no encoding of several bytes but Unicode's, so not Shift JIS or GBK.
OTHER_ENCODING = re.compile(rb"<\?xml[^>]*encoding=[\"'](?!utf)([\w-]+)", re.I)
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(LookupError, ValueError, ElementTree.ParseError),
)


class Heading(NamedTuple):
    title: str = ""
    composer: str = ""


class Part(NamedTuple):
    name: str
    measures: list[Element]


def parts_of(data: bytes) -> list[Part]:
    """An error gives the reason alone."""
    try:
        xml = _unpacked(data, MAX_XML_BYTES + 1)
        if len(xml) > MAX_XML_BYTES:
            raise NotelakeError(f"over the limit of {MAX_XML_BYTES >> 20} MiB")
        score = ElementTree.fromstring(_parsable(xml))
    except DAMAGE as error:
        raise NotelakeError(f"damaged MusicXML ({error})") from error
    if score.tag == "score-partwise":
        parts = [(part.get("id"), part.findall("measure")) for part in score.iterfind("part")]
    elif score.tag == "score-timewise":  # its measures hold parts, which hold the same music
        by_id: dict[str | None, list[Element]] = {}
        for part in score.iterfind("measure/part"):
            by_id.setdefault(part.get("id"), []).append(part)
        parts = list(by_id.items())
    else:
        raise NotelakeError("not a MusicXML score")
    names = {p.get("id"): p.findtext("part-name", "") for p in score.iterfind("*/score-part")}
    return [Part(" ".join(names.get(id, "").split()), measures) for id, measures in parts]


def heading_of(data: bytes) -> Heading:
    """Read from the file's opening alone. It is empty for a damaged file."""
    found: dict[str, str] = {}
    with suppress(*DAMAGE):
        parser = ElementTree.XMLPullParser()
        parser.feed(_parsable(_unpacked(data, HEADING_BYTES)))
        for _, element in parser.read_events():  # type: ignore[misc]
            if isinstance(element, Element) and (text := " ".join((element.text or "").split())):
                found.setdefault(element.get("type") or element.tag, text)
    title = found.get("work-title") or found.get("movement-title", "")
    return Heading(title, found.get("composer", ""))


def number_in(element: Element, path: str, default: float = 0.0) -> float:
    text = element.findtext(path)
    return float(text) if text and not text.isspace() else default


def _unpacked(data: bytes, n_bytes: int) -> bytes:
    if not data.startswith(b"PK"):
        return data[:n_bytes]
    with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open(_score_name(archive)) as file:
        return file.read(n_bytes)


def _score_name(archive: zipfile.ZipFile) -> str:
    """The one that the container names first, or else the outermost XML file."""
    names = archive.namelist()
    if CONTAINER in names:
        with archive.open(CONTAINER) as file:
            named = re.search(rb"full-path=[\"'](.*?)[\"']", file.read(HEADING_BYTES))
        if named and (name := named[1].decode(errors="replace")) in names:
            return name
    scores = [n for n in names if re.fullmatch(r"(?!META-INF|__MACOSX).*\.(music)?xml", n, re.I)]
    return min(scores, key=lambda name: name.count("/"), default="a score")


def _parsable(xml: bytes) -> bytes | str:
    declared = OTHER_ENCODING.match(xml := xml.lstrip())
    return xml.decode(declared[1].decode(), "replace") if declared else xml
