"""How hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
Int = Any  # in compiled code, a Python int or any of NumPy's


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def lean(function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references to its many arrays.

    Its machine code is inlined in its callers, since passing those arrays costs more than its work.
    """
    options = {"nogil": True, "cache": True, "error_model": "numpy", "_nrt": False}
    return cast(Function, numba.njit(forceinline=True, **options)(function))


def inlined(function: Function) -> Function:
    """A small part of a kernel. Inlining spares the reference counting of its array arguments."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def interpreted(function: Function) -> Function:
    """A compiled function as plain Python, to apply its formula to whole arrays."""
    return cast(Any, function).py_func
