"""A folder, a file, a zip or a tar as a stream of members. Nothing is ever unpacked to disk."""

import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from ..support.errors import NotelakeError
from ..support.text import decode

MAX_EXPANSION = 500  # times the archive's size; the public corpora expand less than 20 times
FREE_EXPANSION_BYTES = 256 << 20
ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar(\.(gz|bz2|xz))?|tgz|tbz2|txz)$", re.I)
NOT_ENTERED = re.compile(r"\.git|\.Trash(es|-\d+)?|\$RECYCLE\.BIN", re.I)
ZIP_IS_ENCRYPTED, ZIP_NAME_IS_UTF8 = 0x1, 0x800
READ_ERRORS = (
    *(OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile),
    *(zlib.error, lzma.LZMAError, UnicodeError),
)


@dataclass(frozen=True, slots=True)
class Member:
    path: str
    size_bytes: int
    open: Callable[[], IO[bytes]]
    is_fleeting: bool = False  # a tar's member can be opened only until the next one is drawn


@dataclass(frozen=True)
class Source:
    home: Path  # a folder or an archive
    lone_files: tuple[Path, ...] = ()  # of that folder, if only some are wanted

    @property
    def path(self) -> Path:
        return self.lone_files[0] if len(self.lone_files) == 1 else self.home

    @property
    def name(self) -> str:
        """That of its corpus, unless the user gives one."""
        return printable(ARCHIVE_SUFFIX.sub("", os.path.basename(os.path.abspath(self.home))))


def grouped(paths: Iterable[Path]) -> list[Source]:
    """Lone files of one folder are one source, so that stems and labels find each other."""
    sources: dict[tuple[Path, bool], list[Path]] = {}
    for path in dict.fromkeys(paths):
        is_whole = path.is_dir() or bool(ARCHIVE_SUFFIX.search(path.name))
        sources.setdefault((path if is_whole else path.parent, is_whole), []).append(path)
    return [
        Source(home, () if is_whole else tuple(own)) for (home, is_whole), own in sources.items()
    ]


def members(source: Source, skip_folder: str, keep_open: ExitStack) -> Iterator[Member]:
    """`skip_folder` is the lake, which may lie inside its source."""
    if source.lone_files:
        for file in source.lone_files:
            yield Member(printable(file.name), file.stat().st_size, partial(open, file, "rb"))
    elif source.home.is_dir():
        yield from _walk(str(source.home), "", {os.path.realpath(source.home), skip_folder})
    else:
        yield from _archive(source.home, keep_open)


def _archive(path: Path, keep_open: ExitStack) -> Iterator[Member]:
    limit_bytes, total_bytes = max(FREE_EXPANSION_BYTES, MAX_EXPANSION * path.stat().st_size), 0
    try:
        for member in (_zip if path.suffix.lower() == ".zip" else _tar)(path, keep_open):
            total_bytes += member.size_bytes
            if total_bytes > limit_bytes:
                raise NotelakeError(
                    f"{path} expands to over {MAX_EXPANSION} times its size, which is the "
                    "limit. If you trust it, unpack it and ingest the folder."
                )
            yield member
    except READ_ERRORS as error:
        raise NotelakeError(
            f"{path} is damaged or cut short: {error}. Download or copy it again."
        ) from error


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
        try:
            size_bytes = entry.stat().st_size if entry.is_file() else None
            is_folder = entry.is_dir()
        except OSError:  # a link to itself, or a file that has just gone
            size_bytes, is_folder = None, False
        if size_bytes is not None:
            yield Member(path, size_bytes, partial(open, entry.path, "rb", 0))
        elif not is_folder:
            yield Member(path, 0, partial(_fail, OSError(0, "not a regular file")))
        elif (real := os.path.realpath(entry.path)) in visited or NOT_ENTERED.fullmatch(entry.name):
            continue
        else:
            yield from _walk(entry.path, f"{path}/", visited | {real})


def _fail(error: OSError) -> IO[bytes]:
    raise error


def _zip(source: Path, keep_open: ExitStack) -> Iterator[Member]:
    archive = keep_open.enter_context(zipfile.ZipFile(source))
    locked = partial(_fail, OSError(0, "locked by a password"))
    for info, name in zip(archive.infolist(), _zip_names(archive.infolist()), strict=True):
        if not name.endswith("/"):
            file = locked if info.flag_bits & ZIP_IS_ENCRYPTED else partial(archive.open, info)
            yield Member(_inside(name), info.file_size, file)


def _zip_names(infos: list[zipfile.ZipInfo]) -> list[str]:
    """Unless a flag says UTF-8, names are in the encoding of the computer that packed them.

    One guess is made for all, since each alone is too short to tell.
    """
    unsure = list(dict.fromkeys(info.filename for info in infos if _has_local_name(info)))
    guesses = decode("\n".join(unsure).encode("cp437")).split("\n") if unsure else []
    # A name that the guess cannot read stays as it is, so that no two become one.
    read = {old: new for old, new in zip(unsure, guesses, strict=False) if "\ufffd" not in new}
    return [read.get(info.filename, info.filename).replace("\\", "/") for info in infos]


def _has_local_name(info: zipfile.ZipInfo) -> bool:
    """From Python 3.12, `filename` may come from an extra field in Unicode."""
    is_unicode = info.flag_bits & ZIP_NAME_IS_UTF8 or info.filename != info.orig_filename
    return not (is_unicode or info.filename.isascii() or "\n" in info.filename)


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
