"""A folder on a disk or in an object store, behind one small interface."""

import errno
import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
from pyarrow import fs

from .errors import NotelakeError

UNFINISHED = re.compile(r".*\.[0-9a-f]{32}\.partial")  # as a kill leaves a file of `Store.create`


@dataclass(frozen=True)
class Store:
    """Small enough to send to a cluster's workers."""

    location: str  # an absolute path or a URI
    filesystem: fs.FileSystem
    root: str

    @property
    def is_local(self) -> bool:
        return "://" not in self.location

    def path(self, name: str = "") -> str:
        return f"{self.root}/{name}" if name else self.root

    def exists(self, name: str) -> bool:
        return self.filesystem.get_file_info(self.path(name)).type != fs.FileType.NotFound

    def list(self, folder: str = "") -> list[fs.FileInfo]:
        return self.filesystem.get_file_info(fs.FileSelector(self.path(folder), True))

    def open(self, name: str) -> pa.NativeFile:
        return self.filesystem.open_input_file(self.path(name))

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()

    def sha256(self, name: str) -> str | None:
        """None if there is no such file."""
        if not self.exists(name):
            return None
        with self.open(name) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @contextmanager
    def create(self, name: str) -> Iterator[pa.NativeFile]:
        """A file that takes its name only when it is whole."""
        path = self.path(name)
        # An upload shows only when it ends, and renaming one would copy it.
        partial = f"{path}.{uuid.uuid4().hex}.partial" if self.is_local else path
        with _naming_failures(path):
            if self.is_local:
                if os.path.isdir(path):
                    raise NotelakeError(f"{path} is a folder, where a file name is needed.")
                os.makedirs(os.path.dirname(path), exist_ok=True)
            stream = self.filesystem.open_output_stream(partial, compression=None)
        try:
            with stream:
                yield stream
            if self.is_local:
                os.replace(partial, path)
        except BaseException:
            with suppress(OSError):
                self.filesystem.delete_file(partial)
            raise

    def write(self, name: str, data: bytes) -> None:
        with self.create(name) as file:
            file.write(data)

    def delete(self, name: str) -> None:
        """Remove a file or a folder, if it is there."""
        kind = self.filesystem.get_file_info(self.path(name)).type
        with _naming_failures(self.path(name)):
            if kind == fs.FileType.Directory:
                self.filesystem.delete_dir(self.path(name))
            elif kind == fs.FileType.File:
                self.filesystem.delete_file(self.path(name))


@contextmanager
def _naming_failures(path: str) -> Iterator[None]:
    """Arrow's errors name a temporary file, and do not say what to do."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            advice = "it cannot be written to. Change its permissions, or use another folder"
            raise PermissionError(errno.EACCES, advice, os.path.dirname(path)) from error
        if error.errno:
            raise OSError(error.errno, os.strerror(error.errno), path) from error
        raise


def store_at(location: str | Path) -> Store:
    if "://" not in str(location):
        path = Path(location).expanduser().resolve()
        if path.is_file():
            raise NotelakeError(f"{location} is a file, where a folder is needed.")
        return Store(str(path), fs.LocalFileSystem(), path.as_posix())
    try:
        filesystem, root = fs.FileSystem.from_uri(quote(str(location), "/:"))
    except pa.ArrowException as error:
        raise NotelakeError(f"{location} cannot be opened: {error}") from error
    return Store(str(location).rstrip("/"), filesystem, root.rstrip("/"))


def folder_and_name(path: str | Path) -> tuple[Store, str]:
    """Of a file on a disk or at an address, whose `//` a Path would lose."""
    if "://" in str(path):
        folder, _, name = str(path).rpartition("/")
        return store_at(folder), name
    return store_at(Path(path).parent), Path(path).name


def write_file(path: str | Path, data: bytes) -> None:
    store, name = folder_and_name(path)
    store.write(name, data)
