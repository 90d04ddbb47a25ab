"""Explicit SIMD for kernels. A `Vector` is 64 bytes of numbers held as one value: 8 doubles or 16 singles.

The compiler vectorises long loops by itself, but keeps no block of sums in registers and leaves short loops scalar.
LLVM maps these vectors to whatever the processor has. Arrays are contiguous and indexed as if flat, with no checks.

The operations are numba intrinsics, which only kernels can call. The first parameter of each is numba's typing context,
which callers leave out, and the others are the types of the arguments. `emit` writes the LLVM instructions.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic, models, register_model

Vector: TypeAlias = Any
VECTOR_BYTES = 64
SINGLES = 16  # float32 values in a vector
HAS_WIDE_REGISTERS = bool(binding.get_host_cpu_features().get("avx512f"))  # a whole vector fits in one register
_FUSED = ("contract",)  # lets LLVM fuse a multiplication and an addition


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.lanes = dtype, 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


def _model(manager: Any, vector: _VectorType) -> Any:
    element = manager.lookup(vector.dtype).get_value_type()
    return models.PrimitiveModel(manager, vector, ir.VectorType(element, vector.lanes))


register_model(_VectorType)(_model)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic  # numba's decorator, typed for mypy


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    assert array_type.is_c_contig  # checked when the kernel is compiled, so it costs nothing to run
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [at])


def _broadcast(builder: Any, number: Any, like: Any) -> Any:
    lanes = ir.VectorType(ir.IntType(32), like.type.count)
    first = builder.insert_element(like, number, lanes.element(0))
    return builder.shuffle_vector(first, first, lanes(None))


@_intrinsic
def lanes_of(_: Any, array: Any) -> Any:
    """How many of the array's numbers fill a vector. Unlike its `itemsize`, this is a constant to the compiler."""
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, _VectorType(array.dtype).lanes)


@_intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The vector that starts at index `at` of the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.bitcast(_address(context, builder, array, *values), pointer), align=1)

    return _VectorType(array.dtype)(array, types.intp), emit


@_intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write the vector to the array, starting at index `at`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, _VectorType(array.dtype)), emit


@_intrinsic
def element(_: Any, array: Any, at: Any) -> Any:
    """The number at index `at`, without numba's test for a negative index."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return context.unpack_value(builder, array.dtype, _address(context, builder, array, *values))

    return array.dtype(array, types.intp), emit


@_intrinsic
def filled(_: Any, array: Any, number: Any) -> Any:
    """A vector of the array's type, with the number in every lane."""
    vector = _VectorType(array.dtype)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _broadcast(builder, values[1], context.get_value_type(vector)(None))

    return vector(array, array.dtype), emit


@_intrinsic
def plus_scaled(_: Any, total: Any, weight: Any, vector: Any) -> Any:
    """total + weight * vector, where `weight` is a single number."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        product = builder.fmul(_broadcast(builder, values[1], values[2]), values[2], flags=_FUSED)
        return builder.fadd(values[0], product, flags=_FUSED)

    return vector(vector, vector.dtype, vector), emit


@_intrinsic
def plus_product(_: Any, total: Any, vector: Any, other: Any) -> Any:
    """total + vector * other, lane by lane."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.fadd(values[0], builder.fmul(values[1], values[2], flags=_FUSED), flags=_FUSED)

    return total(total, vector, other), emit


@_intrinsic
def at_least(_: Any, vector: Any, least: Any) -> Any:
    """The vector, with each lane that is below the number `least` raised to it."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        bound = _broadcast(builder, values[1], values[0])
        return builder.select(builder.fcmp_ordered("<", values[0], bound), bound, values[0])

    return vector(vector, vector.dtype), emit


@_intrinsic
def inner(_: Any, vector: Any, other: Any) -> Any:
    """The inner product of two vectors."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        products, lanes = builder.fmul(*values), vector.lanes
        while lanes := lanes // 2:
            picks = ir.VectorType(ir.IntType(32), lanes)
            halves = (picks([picks.element(start + lane) for lane in range(lanes)]) for start in (0, lanes))
            products = builder.fadd(*(builder.shuffle_vector(products, products, half) for half in halves))
        return builder.extract_element(products, ir.IntType(32)(0))

    return vector.dtype(vector, other), emit
