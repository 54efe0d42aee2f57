"""A folder, a file, a zip or a tar as a stream of members. Nothing is ever unpacked to disk."""

import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from ..support.errors import NotelakeError

MAX_EXPANSION = 500  # times the archive's size; the public corpora expand less than 20 times
FREE_EXPANSION_BYTES = 256 << 20
ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar(\.(gz|bz2|xz))?|tgz|tbz2|txz)$", re.I)
READ_ERRORS = (
    *(OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile),
    *(zlib.error, lzma.LZMAError),
)


@dataclass(frozen=True, slots=True)
class Member:
    path: str
    size_bytes: int
    open: Callable[[], IO[bytes]]
    is_fleeting: bool = False  # a tar's member can be opened only until the next one is drawn


def corpus_name(source: Path) -> str:
    """A folder's or an archive's name; for a lone MIDI file, its folder's."""
    source = Path(os.path.abspath(source))
    is_whole = source.is_dir() or ARCHIVE_SUFFIX.search(source.name)
    return printable(ARCHIVE_SUFFIX.sub("", source.name) if is_whole else source.parent.name)


def members(source: Path, skip_folder: str, keep_open: ExitStack) -> Iterator[Member]:
    """`skip_folder` is the lake, which may lie inside its source."""
    if source.is_dir():
        yield from _walk(str(source), "", {os.path.realpath(source), skip_folder})
    elif not ARCHIVE_SUFFIX.search(source.name):
        yield Member(printable(source.name), source.stat().st_size, partial(open, source, "rb"))
    else:
        limit, total = max(FREE_EXPANSION_BYTES, MAX_EXPANSION * source.stat().st_size), 0
        try:
            for member in (_zip if source.suffix.lower() == ".zip" else _tar)(source, keep_open):
                total += member.size_bytes
                if total > limit:
                    raise NotelakeError(
                        f"{source} expands to over {MAX_EXPANSION} times its size, which is the "
                        "limit. If you trust it, unpack it and ingest the folder."
                    )
                yield member
        except READ_ERRORS as error:
            raise NotelakeError(f"{source} is damaged or cut short: {error}") from error


def printable(name: str) -> str:
    """Bytes of a name that are not UTF-8 become escapes, so that different names stay different."""
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "backslashreplace")


def _walk(folder: str, prefix: str, visited: set[str]) -> Iterator[Member]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield Member(prefix or ".", 0, partial(_fail, error))
        return
    for entry in entries:
        path = prefix + printable(entry.name)
        if entry.is_file():
            yield Member(path, entry.stat().st_size, partial(open, entry.path, "rb", 0))
        elif not entry.is_dir():
            yield Member(path, 0, partial(_fail, OSError(0, "not a regular file")))
        elif entry.name != ".git" and (real := os.path.realpath(entry.path)) not in visited:
            yield from _walk(entry.path, f"{path}/", visited | {real})


def _fail(error: OSError) -> IO[bytes]:
    raise error


def _zip(source: Path, keep_open: ExitStack) -> Iterator[Member]:
    archive = keep_open.enter_context(zipfile.ZipFile(source))
    for info in archive.infolist():
        if not info.is_dir():
            # Many tools write UTF-8 names without the flag that says so.
            name = (
                info.filename
                if info.flag_bits & 0x800
                else os.fsdecode(info.filename.encode("cp437"))
            )
            yield Member(_inside(name), info.file_size, partial(archive.open, info))


def _tar(source: Path, keep_open: ExitStack) -> Iterator[Member]:
    archive = keep_open.enter_context(tarfile.open(source))  # noqa: SIM115
    for info in archive:
        if info.isfile() or info.islnk():
            file = partial(archive.extractfile, info)
            size = archive.getmember(info.linkname).size if info.islnk() else info.size
            yield Member(_inside(info.name), size, file, True)  # type: ignore[arg-type]
    # tarfile takes a missing or broken header for the end, but a whole archive ends in zeros.
    archive.fileobj.seek(archive.offset)  # type: ignore[union-attr]
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):  # type: ignore[union-attr]
        raise EOFError("it has no end marker")


def _inside(name: str) -> str:
    return printable(name).removeprefix("./")
