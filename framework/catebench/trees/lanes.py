"""Eight float32 sums that the processor adds in one instruction.

A histogram bin holds several sums. numba would add them one at a time, so this module teaches
it a vector type. LLVM lowers it to whatever the processor offers.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 8
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Where row `arguments[1]` of the contiguous table `arguments[0]` starts."""
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(table.shape, 0))
    return builder.gep(builder.bitcast(table.data, _VECTOR.as_pointer()), [row])


def _load(typing_context: Any, table: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(table, row), generate


def _store(typing_context: Any, table: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(table, row, value), generate


def _zeros(typing_context: Any) -> Any:
    return _lanes(), lambda *_: ir.Constant(_VECTOR, None)


def _add(typing_context: Any, first: Any, second: Any) -> Any:
    return _lanes(first, second), lambda _, builder, __, arguments: builder.fadd(*arguments)


def _subtract(typing_context: Any, first: Any, second: Any) -> Any:
    return _lanes(first, second), lambda _, builder, __, arguments: builder.fsub(*arguments)


def _lane(typing_context: Any, value: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return types.float32(value, index), generate


load: Any = intrinsic(_load)  # load(table, row), from a float32 table of WIDTH columns
store: Any = intrinsic(_store)  # store(table, row, lanes)
zeros: Any = intrinsic(_zeros)
add: Any = intrinsic(_add)
subtract: Any = intrinsic(_subtract)
lane: Any = intrinsic(_lane)  # lane(lanes, index) is one of the sums
