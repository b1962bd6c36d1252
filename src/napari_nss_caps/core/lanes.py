"""Sixteen float32 values that numba keeps in vector registers and computes on as one.

Numba vectorizes loops by itself only when their sums stay in memory, which routing cannot afford,
and is slow with complex numbers. LLVM splits these vectors to suit any processor. Everything here
works inside kernels only.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_jitable, register_model

intrinsic: Callable[[Any], Any] = extending.intrinsic  # Callers pass no typing context.

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = [*cgutils.unpack_tuple(builder, arguments[1]), cgutils.intp_t(0)]
    first = cgutils.get_item_pointer(context, builder, signature.args[0], array, index)
    return builder.bitcast(first, _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]`, for a float32 array whose last axis has `LANES` values."""
    return _LANES(array, index), lambda *call: call[1].load(_address(*call), align=4)


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.none(array, index, _LANES), generate


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """`number` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_FLOATS(None), arguments[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, _INTEGERS(None))

    return _LANES(types.float32), generate


def _unary(emit: Callable[..., Any], result: Any = _LANES) -> Any:
    return intrinsic(lambda typing, a: (result(_LANES), lambda *call: emit(call[1], *call[3])))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(
        lambda typing, a, b: (_LANES(_LANES, _LANES), lambda *call: emit(call[1], *call[3]))
    )


def _llvm(builder: Any, name: str, *arguments: Any, result: Any = _FLOATS) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, arguments, fastmath=("reassoc",))


def _power_of_two(builder: Any, whole: Any) -> Any:
    exponent = builder.add(builder.fptosi(whole, _INTEGERS), _INTEGERS([127] * LANES))
    return builder.bitcast(builder.shl(exponent, _INTEGERS([23] * LANES)), _FLOATS)


def _overload_operator(symbol: Any, instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")
_overload_operator(operator.truediv, "fdiv")
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
sqrt = _unary(lambda builder, a: _llvm(builder, "sqrt", a))
total = _unary(
    lambda builder, a: _llvm(
        builder, "vector.reduce.fadd", ir.FloatType()(-0.0), a, result=ir.FloatType()
    ),
    types.float32,
)
swap_pairs = _unary(
    lambda builder, a: builder.shuffle_vector(a, a, _INTEGERS([i ^ 1 for i in range(LANES)]))
)
_round = _unary(lambda builder, a: _llvm(builder, "rint", a))
_two_to_the = _unary(_power_of_two)


@register_jitable
def exp(x: Any) -> Any:
    """e to the `x`, for x up to 0. It stops at e^-40, since subnormal numbers are slow."""
    x = maximum(splat(-40), x)
    whole = _round(x * splat(1 / math.log(2)))
    rest, series = x - whole * splat(math.log(2)), splat(1)
    for order in range(7, 0, -1):
        series = splat(1) + series * (rest * splat(1 / order))
    return series * _two_to_the(whole)
