"""Compiled kernels on disk. This is numba's cache with two changes, which a test pins.

numba looks only at a kernel's own file, so after an upgrade it would go on running the old
constants and callees from other files. And it sets up its whole compiler just to load a kernel,
which takes half of a short command's time.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

_at_first_miss: set[Callable[[], None]] = set()


class KernelCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        kept = self._load_overload(sig, target_context)
        while kept is None and _at_first_miss:
            _at_first_miss.pop()()
        return kept

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        ingredients = b"\0".join(_ingredients(self._py_func, set()))
        return *super()._index_key(sig, codegen), hashlib.sha256(ingredients).hexdigest()


def keep_on_disk(dispatcher: Any) -> Callable[..., Any]:
    dispatcher._cache = KernelCache(dispatcher.py_func)
    return dispatcher


@contextmanager
def at_first_compilation(action: Callable[[], None]) -> Iterator[None]:
    """Call `action` once, if meanwhile any thread needs a kernel that is not on disk."""
    _at_first_miss.add(action)
    try:
        yield
    finally:
        _at_first_miss.discard(action)


def _ingredients(function: FunctionType, seen: set[int]) -> Iterator[bytes]:
    """The source and the constants that are compiled into a function, through all that it calls."""
    package = function.__module__.partition(".")[0]
    names = list(_names_in(function.__code__))
    values = [function.__globals__.get(name) for name in names]
    for module in [value for value in values if isinstance(value, ModuleType)]:
        if module.__name__.startswith(package):
            values += [getattr(module, name, None) for name in names]
    for value in (*values, *function.__annotations__.values()):
        if isinstance(value, np.ndarray):
            yield value.tobytes()
        elif isinstance(value, int | float | str | tuple | slice | np.generic):
            yield repr(value).encode()
        elif callable(value) and str(getattr(value, "__module__", "")).startswith(package):
            value = inspect.unwrap(value)
            if id(value) not in seen and isinstance(value, type | FunctionType):
                seen.add(id(value))
                yield _file_digest(inspect.getfile(value))
                if isinstance(value, FunctionType):
                    yield from _ingredients(value, seen)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


@cache
def _file_digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()
