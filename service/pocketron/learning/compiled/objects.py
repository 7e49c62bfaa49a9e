"""Python's C API, for compiled code that holds the interpreter's lock. An object is its `id`."""

import ctypes
from collections.abc import Sequence
from typing import Any

from numba import types

from pocketron.learning.compiled.compiling import inlined

_OBJECT = types.intp


def _declare(name: str, result: Any, *arguments: Any) -> Any:
    return types.ExternalFunction(name, result(*arguments))


# These give a reference that the caller must `release`; or 0, and leave an error to `clear`.
item = _declare("PyObject_GetItem", _OBJECT, _OBJECT, _OBJECT)
item_at = _declare("PySequence_GetItem", _OBJECT, _OBJECT, types.intp)
new_float = _declare("PyFloat_FromDouble", _OBJECT, types.float64)
new_text = _declare("PyUnicode_FromStringAndSize", _OBJECT, types.intp, types.intp)
call = _declare("PyObject_CallOneArg", _OBJECT, _OBJECT, _OBJECT)
# These give one that is good only until more Python code runs.
dict_item = _declare("PyDict_GetItemWithError", _OBJECT, _OBJECT, _OBJECT)
tuple_item = _declare("PyTuple_GetItem", _OBJECT, _OBJECT, types.intp)
next_entry = _declare("PyDict_Next", types.intc, _OBJECT, types.intp, types.intp, types.intp)

hold, release = (_declare(name, types.void, _OBJECT) for name in ("Py_IncRef", "Py_DecRef"))
length = _declare("PyObject_Size", types.intp, _OBJECT)
type_of = _declare("PyObject_Type", _OBJECT, _OBJECT)
as_float = _declare("PyFloat_AsDouble", types.float64, _OBJECT)
as_integer = _declare("PyLong_AsSsize_t", types.intp, _OBJECT)
text_length = _declare("PyUnicode_GetLength", types.intp, _OBJECT)
copy_text = _declare("PyUnicode_AsUCS4", types.intp, _OBJECT, types.intp, types.intp, types.intc)
as_utf8 = _declare("PyUnicode_AsUTF8", types.CPointer(types.uint8), _OBJECT)
bytes_size = _declare("PyBytes_Size", types.intp, _OBJECT)
as_integers = _declare("PyBytes_AsString", types.CPointer(types.int64), _OBJECT)
has_error, clear = _declare("PyErr_Occurred", _OBJECT), _declare("PyErr_Clear", types.void)
_fetch = _declare("PyErr_Fetch", types.void, types.intp, types.intp, types.intp)


@inlined
def keep_error(address: int) -> None:
    """In three words there, for `raise_kept`."""
    _fetch(address, address + 8, address + 16)


def raise_kept(words: Sequence[int]) -> None:
    ctypes.pythonapi.PyErr_Restore(*map(ctypes.c_void_p, words))
