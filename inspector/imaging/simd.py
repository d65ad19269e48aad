"""Instructions that numba has no spelling for, as portable LLVM IR.

LLVM lowers each to what the processor has. None checks bounds. After editing this file, delete
the `__pycache__` folders: cached kernels keep the old instructions.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic as _intrinsic

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _intrinsic
BYTES = ir.VectorType(ir.IntType(8), 64)


def block_at(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), BYTES.as_pointer())


def broadcast(builder: Any, byte: Any) -> Any:
    first = builder.insert_element(BYTES(ir.Undefined), byte, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 64)(None))


@intrinsic
def block_above(_typing: Any, pixels: Any, offset: Any, level: Any) -> Any:
    """Return a word whose bit i says whether byte `offset + i` exceeds `level`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = builder.load(block_at(context, builder, signature.args[0], *args[:2]), align=1)
        levels = broadcast(builder, args[2])
        return builder.bitcast(builder.icmp_unsigned(">", block, levels), ir.IntType(64))

    return types.uint64(pixels, types.int64, types.uint8), generate


@intrinsic
def copy_block(_typing: Any, target: Any, to: Any, source: Any, offset: Any) -> Any:
    """Copy 64 bytes from `source[offset:]` to `target[to:]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = builder.load(block_at(context, builder, signature.args[2], *args[2:]), align=1)
        builder.store(block, block_at(context, builder, signature.args[0], *args[:2]), align=1)
        return context.get_dummy_value()

    return types.none(target, types.int64, source, types.int64), generate


@intrinsic
def count_ones(_typing: Any, word: Any) -> Any:
    """Return the number of set bits."""
    return types.int64(types.uint64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@intrinsic
def lowest_one(_typing: Any, word: Any) -> Any:
    """Return the place of the lowest set bit, or 64 for zero."""
    defined_at_zero = ir.IntType(1)(0)
    return (
        types.int64(types.uint64),
        lambda _c, builder, _s, args: builder.cttz(args[0], defined_at_zero),
    )


@intrinsic
def word_above(_typing: Any, pixels: Any, offset: Any, level: Any) -> Any:
    """As `block_above`, but safe up to the end of the array, past which bits are zero."""

    def guarded(pixels: Any, offset: Any, level: Any) -> Any:
        if offset + 64 <= pixels.size:
            return block_above(pixels, offset, level)
        word = types.uint64(0)
        for bit in range(pixels.size - offset):
            word |= types.uint64(pixels[offset + bit] > level) << bit
        return word

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.compile_internal(builder, guarded, signature, args)

    return types.uint64(pixels, types.int64, types.uint8), generate
