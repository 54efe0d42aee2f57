"""Thirty-two float32 values as one, for kernels that must keep them in vector registers.

numba vectorises long loops well, but not the short nested ones of a recurrence. Lanes add,
subtract, multiply and divide with each other and with numbers. Places are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .jit import inlined

N_LANES = 32
VECTOR: Any = ir.VectorType(ir.FloatType(), N_LANES)
FLAGS = ("contract",)  # a product and a sum may become one instruction
Lanes = Any


def _compiled(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Callers leave out the definition's first argument."""
    return intrinsic(definition)  # type: ignore[return-value]


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


LANES = LanesType()


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, place_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), place_type, strict=True)
    place = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    first = cgutils.get_item_pointer(context, builder, array_type, array, place)
    vector: Any = ir.VectorType(context.get_data_type(array_type.dtype), N_LANES)
    return builder.bitcast(first, vector.as_pointer())


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return _shuffled(builder, first, [0] * N_LANES)


def _shuffled(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.VectorType(ir.IntType(32), len(places))(places)
    )


@_compiled
def load(_: Any, array: Any, place: Any) -> Any:
    """From a place (a tuple) onwards, in a C-ordered array of float32 or int16."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_pointer(context, builder, signature, arguments), align=2)
        return value if array.dtype == types.float32 else builder.sitofp(value, VECTOR)

    if array.layout == "C" and array.dtype in (types.float32, types.int16):
        return LANES(array, place), generate


@_compiled
def store(_: Any, array: Any, place: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _as_lanes(context, builder, arguments[2], value)
        builder.store(lanes, _pointer(context, builder, signature, arguments), align=4)

    if array.layout == "C" and array.dtype == types.float32:
        return types.void(array, place, value), generate


@_compiled
def spread(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _as_lanes(context, builder, arguments[0], number)

    return LANES(number), generate


@_compiled
def total(_: Any, lanes: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while (half := vector.type.count // 2) > 0:
            parts = (_shuffled(builder, vector, [*range(a, a + half)]) for a in (0, half))
            vector = builder.fadd(*parts, flags=FLAGS)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(lanes), generate


def _define(symbol: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    @type_callable(symbol)
    def _(_: Any) -> Any:
        return lambda left, right: LANES if LANES in (left, right) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

    for kinds in (LANES, LANES), (LANES, types.Number), (types.Number, LANES):
        lower_builtin(symbol, *kinds)(generate)


def larger(left: Lanes, right: Lanes) -> Lanes: ...


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=FLAGS))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=FLAGS))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=FLAGS))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(larger, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@inlined
def sigmoid(x: Lanes) -> Lanes:
    """exp(-x) is the 64th power of exp(-x / 64), whose series is short."""
    x = larger(larger(x, -20) * (-1 / 64), -20 / 64)
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
    for _ in range(6):
        power = power * power
    return 1 / (1 + power)
