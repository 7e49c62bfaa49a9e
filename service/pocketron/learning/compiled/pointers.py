"""Teaches numba to take an `Arrays` as one pointer, and to call a function by its address.

Handing it the arrays themselves would cost more, on every call, than learning a sample does.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import imputils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, intrinsic, models, register_model, unbox
from numba.np.arrayobj import populate_array

from pocketron.learning.compiled.arrays import Arrays, Column, Part, Table

_WORD = ir.IntType(64)


class Pointer(types.Type):  # type: ignore[misc]
    def __init__(self, kind: type[Arrays]) -> None:
        self.kind = kind
        super().__init__(f"{kind.__module__}.{kind.__name__}")

    def type_of(self, name: str) -> Any:
        declared = self.kind.declared.get(name)
        if isinstance(declared, Part):
            return Pointer(declared.kind)
        if isinstance(declared, Table):
            return types.Array(from_dtype(declared.dtype), len(declared.shape), "C")
        return declared and from_dtype(np.dtype(declared.type))

    def place(self, builder: Any, pointer: Any, name: str, of: Any, word: int = 0) -> Any:
        offset = self.kind.layout.fields[name][1] + 8 * word  # type: ignore[index]
        return builder.bitcast(builder.gep(pointer, [_WORD(offset)]), of.as_pointer())


class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = Pointer

    def generic_resolve(self, owner: Pointer, name: str) -> Any:
        return owner.type_of(name)


def _get(context: Any, builder: Any, owner: Pointer, pointer: Any, name: str) -> Any:
    declared, kind = owner.kind.declared[name], owner.type_of(name)
    if isinstance(declared, Column):
        place = owner.place(builder, pointer, name, context.get_data_type(kind))
        return context.unpack_value(builder, kind, place)

    def fixed(of: Any, word: int = 0) -> Any:
        """Only Python moves an array, so this can be read once for a whole loop."""
        value = builder.load(owner.place(builder, pointer, name, of, word))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(declared, Part):
        return fixed(context.get_value_type(kind))
    array = context.make_array(kind)(context, builder)
    shape = [
        _WORD(size) if isinstance(size, int) else fixed(_WORD, word)
        for word, size in enumerate(declared.shape, 1)
    ]
    strides = [_WORD(declared.dtype.itemsize)]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], size))
    data = fixed(array.data.type)
    populate_array(array, data, shape, strides, strides[-1], meminfo=None)
    return array._getvalue()


def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (owner, given), (pointer, value) = signature.args, arguments
    kind = owner.type_of(name)
    place = owner.place(builder, pointer, name, context.get_data_type(kind))
    context.pack_value(builder, kind, context.cast(builder, value, given, kind), place)


def _call(_: Any, *arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function, *given = values
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        builder.call(builder.inttoptr(function, kind.as_pointer()), given)
        return context.get_dummy_value()

    return types.none(*arguments), generate


register_model(Pointer)(models.OpaqueModel)
infer_getattr(_Attributes)
imputils.lower_getattr_generic(Pointer)(_get)
imputils.lower_setattr_generic(Pointer)(_set)
unbox(Pointer)(lambda _, address, c: NativeValue(c.pyapi.long_as_voidptr(address)))

# call(function, owner, argument), where the first two are addresses.
call: Callable[[int, int, Arrays], None] = intrinsic(
    lambda context, function, owner, argument: _call(context, function, owner, argument)
)
