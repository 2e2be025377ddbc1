"""The two steps of the compiled kernel that Numba does not vectorise well by itself.

They are written with LLVM's portable vectors, which become whatever the processor has. Both take
whole C-ordered arrays and flat positions, since a slice would cost a reference count.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

from fbetacut.core.learners.forest.tables import EDGES_AT_ONCE, LINE_BYTES

# Numba passes an intrinsic's first argument itself, which its annotations do not say.
intrinsic: Any = numba.extending.intrinsic


@intrinsic
def count_below(_: Any, edges: Any, start: Any, value: Any) -> Any:
    """`(edges[start : start + EDGES_AT_ONCE] < value).sum()`"""
    vector = ir.VectorType(ir.DoubleType(), EDGES_AT_ONCE)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        edges, start, value = _unpack(context, builder, signature, arguments)
        first = builder.insert_element(vector(None), value, cgutils.int32_t(0))
        everywhere = ir.VectorType(cgutils.int32_t, vector.count)(None)
        repeated = builder.shuffle_vector(first, first, everywhere)
        loaded = builder.load(_pointer(builder, edges, start, vector), align=1)
        below = builder.fcmp_ordered("<", loaded, repeated)
        count = builder.ctpop(builder.bitcast(below, ir.IntType(vector.count)))
        return builder.zext(count, cgutils.intp_t)

    return numba.intp(edges, numba.intp, numba.float64), generate


@intrinsic
def find_leaves(_: Any, table: Any, lines: Any, start: Any, count: Any, out: Any, slot: Any) -> Any:
    """`out[slot]` = each tree's lowest bit in the AND of `table[lines[start : start + count]]`"""
    bits = table.dtype.bitwidth
    vector = ir.VectorType(ir.IntType(bits), 8 * LINE_BYTES // bits)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        table, lines, start, count, out, slot = _unpack(context, builder, signature, arguments)
        table, out = (builder.bitcast(array, vector.as_pointer()) for array in (table, out))
        alive = cgutils.alloca_once_value(builder, vector([-1] * vector.count))
        with cgutils.for_range(builder, count) as loop:
            line = builder.load(builder.gep(lines, [builder.add(start, loop.index)]))
            masks = builder.load(builder.gep(table, [line]), align=1)
            builder.store(builder.and_(builder.load(alive), masks), alive)
        lowest_bit = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(vector, [vector, cgutils.bool_t]),
            f"llvm.cttz.v{vector.count}i{bits}",
        )
        leaves = builder.call(lowest_bit, [builder.load(alive), cgutils.true_bit])
        builder.store(leaves, builder.gep(out, [slot]), align=1)

    return numba.void(table, lines, numba.intp, numba.intp, out, numba.intp), generate


def _unpack(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each array as a pointer to its first item."""
    return [
        context.make_array(kind)(context, builder, argument).data
        if isinstance(kind, numba.types.Array)
        else argument
        for kind, argument in zip(signature.args, arguments, strict=True)
    ]


def _pointer(builder: Any, items: Any, position: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(items, [position]), vector.as_pointer())
