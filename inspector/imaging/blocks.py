"""A block of 64 bytes as one value in a kernel, held in as few registers as the processor has.

LLVM's own vectoriser spends more on entering and leaving a short loop than on the loop. Nothing
here checks bounds. After editing this file, delete the `__pycache__` folders.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from inspector.imaging.simd import BYTES, block_at, broadcast, intrinsic


class _BlockType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("block")


_BLOCK = _BlockType()
register_model(_BlockType)(lambda manager, kind: models.PrimitiveModel(manager, kind, BYTES))


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _pure(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _context, builder, _signature, args: emit(builder, *args)


@intrinsic
def load(_typing: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(block_at(context, builder, signature.args[0], *args), align=1)

    return _BLOCK(array, types.int64), generate


@intrinsic
def store(_typing: Any, array: Any, offset: Any, block: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], block_at(context, builder, signature.args[0], *args[:2]), align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, _BLOCK), generate


@intrinsic
def filled(_typing: Any, level: Any) -> Any:
    return _BLOCK(types.uint8), _pure(broadcast)


@intrinsic
def higher(_typing: Any, one: Any, other: Any) -> Any:
    return _BLOCK(_BLOCK, _BLOCK), _pure(lambda b, *v: _call(b, "llvm.umax.v64i8", BYTES, *v))


@intrinsic
def lower(_typing: Any, one: Any, other: Any) -> Any:
    return _BLOCK(_BLOCK, _BLOCK), _pure(lambda b, *v: _call(b, "llvm.umin.v64i8", BYTES, *v))


@intrinsic
def choose(_typing: Any, bits: Any, where_set: Any, where_clear: Any) -> Any:
    """Take byte i from the first block if bit i is set, and else from the second."""

    def emit(builder: Any, word: Any, *blocks: Any) -> Any:
        return builder.select(builder.bitcast(word, ir.VectorType(ir.IntType(1), 64)), *blocks)

    return _BLOCK(types.uint64, _BLOCK, _BLOCK), _pure(emit)


@intrinsic
def tally(_typing: Any, counts: Any, block: Any, levels: Any, most: Any) -> Any:
    """Add to each count what its byte exceeds its level by, up to `most`. Counts wrap after 255."""

    def emit(builder: Any, counts: Any, block: Any, levels: Any, most: Any) -> Any:
        excess = _call(builder, "llvm.usub.sat.v64i8", BYTES, block, levels)
        return builder.add(counts, _call(builder, "llvm.umin.v64i8", BYTES, excess, most))

    return _BLOCK(_BLOCK, _BLOCK, _BLOCK, _BLOCK), _pure(emit)


@intrinsic
def total(_typing: Any, block: Any) -> Any:
    def emit(builder: Any, block: Any) -> Any:
        wide = builder.zext(block, ir.VectorType(ir.IntType(16), 64))
        return _call(builder, "llvm.vector.reduce.add.v64i16", ir.IntType(16), wide)

    return types.uint16(_BLOCK), _pure(emit)


@intrinsic
def highest(_typing: Any, block: Any) -> Any:
    emit = _pure(lambda b, v: _call(b, "llvm.vector.reduce.umax.v64i8", ir.IntType(8), v))
    return types.uint8(_BLOCK), emit
