"""The three ways in which a function is compiled with numba."""

import inspect
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

from .kernel_cache import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])
Int = Any  # in compiled code, a Python int or any of NumPy's


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile.

    Loops are better in it than `sum`, `argmax` and the like, which make every command load SciPy.
    """
    return _compiled(function, error_model="numpy")


def lean(function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references to its many arrays.

    Its machine code is inlined in its callers, since passing those arrays costs more than its work.
    """
    return _compiled(function, error_model="numpy", _nrt=False, forceinline=True)


def inlined(function: Function) -> Function:
    """A small part of a kernel. Inlining spares the reference counting of its array arguments."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def interpreted(function: Function) -> Function:
    """A compiled function as plain Python, to apply its formula to whole arrays."""
    return inspect.unwrap(function)


def _compiled(function: Function, **options: Any) -> Function:
    """Other kernels reach it as an overload, which is much quicker to compile than a dispatcher:
    it has no wrapper for Python, and no further version for each constant that it is given."""

    @cache
    def dispatcher() -> Callable[..., Any]:
        own: dict[str, Any] = options | {"nogil": True, "no_cfunc_wrapper": True}
        return keep_on_disk(numba.njit(**own)(function))

    @wraps(function)
    def from_python(*arguments: Any, **named: Any) -> Any:
        return dispatcher()(*arguments, **named)

    register = overload(from_python, jit_options=cast(Any, options), strict=False)
    register(lambda *arguments, **named: function)
    return cast(Function, from_python)
