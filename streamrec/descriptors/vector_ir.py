"""Emission of LLVM vector instructions, for numba intrinsics."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils


class ArrayEmitter:
    """Emits unchecked, unaligned accesses to a numba array. An index is an int or an IR value."""

    def __init__(self, context: Any, builder: Any, array_type: Any, value: Any) -> None:
        self._context, self._builder, self._array_type = context, builder, array_type
        self._view = context.make_array(array_type)(context, builder, value)
        self.shape = cgutils.unpack_tuple(builder, self._view.shape)

    def load_value(self, value_type: Any, *index: Any) -> Any:
        return self._builder.load(self._get_pointer(value_type, index), align=1)

    def store_value(self, value: Any, *index: Any) -> None:
        self._builder.store(value, self._get_pointer(value.type, index), align=1)

    def _get_pointer(self, value_type: Any, index: tuple[Any, ...]) -> Any:
        indices = [cgutils.intp_t(i) if isinstance(i, int) else i for i in index]
        pointer = cgutils.get_item_pointer(
            self._context, self._builder, self._array_type, self._view, indices
        )
        return self._builder.bitcast(pointer, value_type.as_pointer())


@contextmanager
def emit_loop(builder: Any, start: int, stop: Any) -> Iterator[Any]:
    """Emit the block as a loop body, and yield its index.

    Unrolling is disabled: in a body that uses every vector register, it only adds spills.
    """
    with cgutils.for_range(builder, stop, cgutils.intp_t(start)) as loop:
        yield loop.index
        last_block = builder.block
    module = builder.module
    option = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
    # LLVM requires one node per loop, whose first operand is the node itself.
    node = module.add_metadata([ir.MetaDataString(module, last_block.name)])
    node.operands = node, option
    last_block.terminator.set_metadata("llvm.loop", node)
