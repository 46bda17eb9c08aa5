"""Eight float32 numbers that the processor works on in one instruction.

numba would take them one at a time, so this module teaches it a vector type, with the usual
operators. A plain number beside a vector stands for eight copies. LLVM lowers the type to
whatever the processor offers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
Lanes = Any
_VECTOR, _HALF = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.FloatType(), WIDTH // 2)


class _VectorType(types.Type):
    pass


_lanes, _truths = _VectorType("Lanes"), _VectorType("Truths")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        vector = _VECTOR if numba_type == _lanes else ir.VectorType(ir.IntType(1), WIDTH)
        super().__init__(manager, numba_type, vector)


def _vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    return [
        value if isinstance(kind, _VectorType) else _packed(context, builder, [(value, kind)] * 8)
        for value, kind in zip(arguments, signature.args, strict=True)
    ]


def _packed(context: Any, builder: Any, numbers: Any) -> Any:
    vector = ir.Constant(_VECTOR, None)
    for index, (value, kind) in enumerate(numbers):
        number = context.cast(builder, value, kind, types.float32)
        vector = builder.insert_element(vector, number, ir.IntType(32)(index))
    return vector


def _shuffled(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    indices = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(first, second, indices)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, offset: int = 0) -> Any:
    """Where row `arguments[1] + offset` of the contiguous table `arguments[0]` starts."""
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    row = builder.add(row, row.type(offset))
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(table.shape, 0))
    return builder.gep(builder.bitcast(table.data, _VECTOR.as_pointer()), [row])


def _load(typing_context: Any, table: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(table, row), generate


def _load_across(typing_context: Any, table: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def quarter(offset: int, half: int) -> Any:
            start = _address(context, builder, signature, arguments, offset)
            halves = builder.bitcast(start, _HALF.as_pointer())
            return builder.load(builder.gep(halves, [ir.IntType(32)(half)]), align=4)

        def interleaved(first: Any, second: Any, *orders: list[int]) -> list[Any]:
            return [_shuffled(builder, first, second, [*o, *(i + 4 for i in o)]) for o in orders]

        columns = []
        for half in range(2):
            a, b, c, d = (
                _shuffled(builder, quarter(row, half), quarter(row + 4, half), [*range(WIDTH)])
                for row in range(4)
            )
            singly = [0, 8, 1, 9], [2, 10, 3, 11]
            for ab, cd in zip(interleaved(a, b, *singly), interleaved(c, d, *singly), strict=True):
                columns += interleaved(ab, cd, [0, 1, 8, 9], [2, 3, 10, 11])
        return context.make_tuple(builder, signature.return_type, columns)

    return types.Tuple([_lanes] * WIDTH)(table, row), generate


def _store(typing_context: Any, table: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(table, row, value), generate


def _pack(typing_context: Any, *numbers: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = cgutils.unpack_tuple(builder, arguments[0])
        return _packed(context, builder, zip(values, signature.args[0], strict=True))

    return _lanes(types.StarArgTuple.from_types(numbers)), generate


def _unpack(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = [builder.extract_element(*arguments, ir.IntType(32)(i)) for i in range(WIDTH)]
        return context.make_tuple(builder, signature.return_type, numbers)

    return types.UniTuple(types.float32, WIDTH)(value), generate


def _where(typing_context: Any, condition: Any, chosen: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(*_vectors(context, builder, signature, arguments))

    return _lanes(condition, chosen, other), generate


def _largest(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        top = arguments[0]
        for distance in (4, 2, 1):
            other = _shuffled(builder, top, top, [index ^ distance for index in range(WIDTH)])
            top = builder.select(builder.fcmp_ordered(">", top, other), top, other)
        return builder.extract_element(top, ir.IntType(32)(0))

    return types.float32(value), generate


def _count_bits(typing_context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


def _define(operation: Any, result: Any, build: Callable[..., Any]) -> None:
    def typer(first: Any, second: Any) -> Any:
        return result if isinstance(first, _VectorType) or isinstance(second, _VectorType) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build(builder, *_vectors(context, builder, signature, arguments))

    type_callable(operation)(lambda _: typer)
    for kinds in [
        (_VectorType, _VectorType),
        (_VectorType, types.Number),
        (types.Number, _VectorType),
    ]:
        lower_builtin(operation, *kinds)(generate)


_define(operator.add, _lanes, ir.IRBuilder.fadd)
_define(operator.sub, _lanes, ir.IRBuilder.fsub)
_define(operator.mul, _lanes, ir.IRBuilder.fmul)
_define(operator.truediv, _lanes, ir.IRBuilder.fdiv)
_define(operator.and_, _truths, ir.IRBuilder.and_)
_define(operator.gt, _truths, lambda builder, *both: builder.fcmp_ordered(">", *both))
_define(operator.ge, _truths, lambda builder, *both: builder.fcmp_ordered(">=", *both))

load: Any = intrinsic(_load)  # load(table, row), from a float32 table of WIDTH columns
load_across: Any = intrinsic(_load_across)  # the eight columns of the eight rows from `row` on
store: Any = intrinsic(_store)  # store(table, row, lanes)
pack: Any = intrinsic(_pack)  # pack(*numbers); the lanes after them are 0
unpack: Any = intrinsic(_unpack)  # the eight numbers, as a tuple
where: Any = intrinsic(_where)
largest: Any = intrinsic(_largest)
count_bits: Any = intrinsic(_count_bits)
