"""The arrays that compiled kernels make. Importing this loads Numba.

Numba's own allocation would need Numba in every process that runs the code. So in a compiled kernel
`np` is `NUMPY`, whose arrays come from Python's raw allocator. Each thread keeps its blocks in a
chain, and frees them when the function that made them returns no array, or the outermost returns.
"""

# Numba's stubs describe its functions as Python sees them, and not as compiled code does.
# mypy: disable-error-code="attr-defined, call-arg, call-overload"
# mypy: disable-error-code="no-untyped-call, untyped-decorator"

import types as python_types
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import carray, types
from numba.extending import intrinsic, overload

MAKERS = frozenset({"arange", "copy", "empty", "full", "ones", "zeros"})
OPTIONS: Any = {
    "error_model": "numpy",
    "fastmath": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
"""Left unset, `fastmath` would be the first caller's. Wrappers take time to compile."""

_INLINED: Any = OPTIONS | {"forceinline": True}
_ALIGNMENT = 64
_LINK = np.dtype(np.intp)
_REFUSED = 1
"""Added to the address of the chain's last block, which is even, when memory has run out."""

_word = types.intp
_malloc = types.ExternalFunction("ogive_PyMem_RawMalloc", _word(_word))
_calloc = types.ExternalFunction("ogive_PyMem_RawCalloc", _word(_word, _word))
_free = types.ExternalFunction("ogive_PyMem_RawFree", types.void(_word))
_get = types.ExternalFunction("ogive_PyThread_tss_get", _word(_word))
_set = types.ExternalFunction("ogive_PyThread_tss_set", types.intc(_word, _word))


@intrinsic
def _key(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        module = builder.module
        key = module.globals.get("ogive_key") or ir.GlobalVariable(
            module, ir.IntType(8), "ogive_key"
        )
        return builder.ptrtoint(key, context.get_value_type(_word))

    return _word(), emit


@intrinsic
def _pointer(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(types.voidptr))

    return types.voidptr(_word), emit


@intrinsic
def _copy_bytes(_: Any, target: Any, source: Any, size: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = context.get_value_type(types.voidptr)
        ends = [builder.inttoptr(address, pointer) for address in args[:2]]
        copy = builder.module.declare_intrinsic("llvm.memcpy", [pointer, pointer, args[2].type])
        builder.call(copy, [*ends, args[2], ir.IntType(1)(0)])

    return types.void(_word, _word, _word), emit


@numba.njit(**OPTIONS)
def _allocate(size: float, is_zeroed: bool) -> int:
    """The size is a float, so that the product of a shape cannot overflow."""
    last = _get(_key())
    block = 0
    if 0 <= size < 2.0**53:
        padded = int(size) + 2 * _ALIGNMENT
        block = _calloc(padded, 1) if is_zeroed else _malloc(padded)
    if not block:
        _set(_key(), last + _REFUSED)
        raise MemoryError
    carray(_pointer(block), 1, _LINK)[0] = last
    _set(_key(), block)
    return (block + _ALIGNMENT) & -_ALIGNMENT


@numba.njit(**OPTIONS)
def release(mark: int) -> bool:
    """Free the blocks made since the chain ended at `mark`. Tell whether memory had run out."""
    last = _get(_key())
    block = last & ~_REFUSED
    while block != mark:
        previous = carray(_pointer(block), 1, _LINK)[0]
        _free(block)
        block = previous
    _set(_key(), mark)
    return last & _REFUSED != 0


@numba.njit(**OPTIONS)
def handed_over(address: int, size: int) -> int:
    """The address of a copy that the caller will own, or 0 if there is no room."""
    block = _malloc(size + 1)
    if block:
        _copy_bytes(block, address, size)
    return block


def scoped(helper: Any) -> Any:
    """The helper, freeing its arrays as it returns, so that a loop over it takes no more memory."""

    def call(*args: Any) -> Any:
        mark = _get(_key())
        answer = helper(*args)
        if _holds_no_array(answer):
            release(mark)
        return answer

    return numba.njit(call, **_INLINED)


@intrinsic
def _holds_no_array(_: Any, value: Any) -> Any:
    parts = value.types if isinstance(value, types.BaseTuple) else [value]
    is_plain = all(
        isinstance(part, types.Number | types.Boolean | types.NoneType) for part in parts
    )
    return types.boolean(value), lambda *_: ir.IntType(1)(int(is_plain))


@intrinsic
def _count(_: Any, shape: Any) -> Any:
    """The product of a shape's lengths, as a float."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_tuple = isinstance(shape, types.BaseTuple)
        product = ir.DoubleType()(1)
        for at, kind in enumerate(shape.types if is_tuple else [shape]):
            length = builder.extract_value(args[0], at) if is_tuple else args[0]
            length = context.cast(builder, length, kind, types.float64)
            is_negative = builder.fcmp_ordered("<", length, product.type(0))
            length = builder.select(is_negative, product.type(np.nan), length)
            product = builder.fmul(product, length)
        return product

    return types.float64(shape), emit


def _element(dtype: Any) -> np.dtype[Any]:
    """The NumPy dtype that an argument of this Numba type names."""
    if isinstance(dtype, types.NumberClass | types.DType):
        return np.dtype(str(dtype.dtype))
    raise numba.TypingError(f"Give a kernel's array a NumPy dtype, such as np.int64; got {dtype}.")


def _maker(is_zeroed: np.bool_) -> Callable[..., Any]:
    """Numba would compile `_allocate` again for each plain bool."""

    def make(shape: Any, dtype: Any = None) -> Any: ...

    @overload(make, jit_options=_INLINED, strict=False)
    def _(shape: Any, dtype: Any = None) -> Any:
        element = np.dtype(np.float64) if dtype is None else _element(dtype)
        itemsize = element.itemsize

        def made(shape: Any, dtype: Any = None) -> Any:
            return carray(_pointer(_allocate(_count(shape) * itemsize, is_zeroed)), shape, element)

        return made

    return make


_empty = _maker(is_zeroed=np.False_)
_zeros = _maker(is_zeroed=np.True_)


def _full(shape: Any, value: Any, dtype: Any = None) -> Any: ...


@overload(_full, jit_options=_INLINED, strict=False)
def _(shape: Any, value: Any, dtype: Any = None) -> Any:
    element = np.dtype(str(types.unliteral(value))) if dtype is None else _element(dtype)

    def made(shape: Any, value: Any, dtype: Any = None) -> Any:
        array = _empty(shape, element)
        array[:] = value
        return array

    return made


@numba.njit(**_INLINED)
def _ones(shape: Any, dtype: Any = np.float64) -> Any:
    return _full(shape, 1, dtype)


@numba.njit(**_INLINED)
def _copy(array: Any) -> Any:
    copy = _empty(array.shape, array.dtype)
    for at in np.ndindex(array.shape):
        copy[at] = array[at]
    return copy


@numba.njit(**_INLINED)
def _arange(stop: int) -> Any:
    array = _empty(max(stop, 0), np.int64)
    for at in range(stop):
        array[at] = at
    return array


def _ravel(array: Any) -> Any: ...


@overload(_ravel, jit_options=_INLINED, strict=False)
def _(array: Any) -> Any:
    if array.layout != "C":
        raise numba.TypingError("In a kernel, np.ravel takes only a C-contiguous array.")

    def made(array: Any) -> Any:
        flat = carray(_pointer(np.intp(array.ctypes.data)), array.size, array.dtype)
        return _sharing_owner(flat, array)

    return made


@intrinsic
def _sharing_owner(_: Any, view: Any, array: Any) -> Any:
    """The view, keeping the array's memory alive if Numba's runtime owns it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        owner = context.make_helper(builder, array, args[1]).meminfo
        place = context.data_model_manager[view].get_field_position("meminfo")
        shared = builder.insert_value(args[0], owner, place)
        context.nrt.incref(builder, view, shared)
        return shared

    return view(view, array), emit


NUMPY = python_types.ModuleType("ogive_numpy")
vars(NUMPY).update({name: getattr(np, name) for name in np.__all__ if name in vars(np)})
vars(NUMPY).update(empty=_empty, zeros=_zeros, full=_full, ones=_ones)
vars(NUMPY).update(arange=_arange, copy=_copy, ravel=_ravel)
