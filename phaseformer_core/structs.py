"""NumPy records declared as annotated classes, so that kernels have typed arguments.

    class Plan(Struct):
        age: int
        actions: np.ndarray = array(64, 2)

`Plan.zeros()` is one such record. Python and kernels both read and write its fields as attributes.
"""

from typing import Any, ClassVar, TypeVar, cast

import numpy as np

S = TypeVar("S", bound="Struct")

_SCALARS: dict[object, type] = {bool: np.bool_, int: np.int64, float: np.float64}


class Struct:
    """Base of the declarations. A field is a bool, an int, a float, a Struct or an `array`."""

    dtype: ClassVar[np.dtype]

    def __init_subclass__(cls) -> None:
        kinds = cls.__annotations__
        if taken := set(kinds) & set(dir(np.record)):
            raise TypeError(f"{cls.__name__}: NumPy would hide the fields {taken}; rename them")
        fields = [(name, vars(cls).get(name, _dtype(kind))) for name, kind in kinds.items()]
        cls.dtype = np.dtype((np.record, np.dtype(fields, align=True)))

    @classmethod
    def zeros(cls: type[S]) -> S:
        return cast(S, np.zeros(1, cls.dtype)[0])


def array(*shape: int, of: type = float) -> Any:
    """Declare a field that is an array. `of` is a scalar type or a Struct."""
    return np.uint8 if of is bool else _dtype(of), shape  # Numba has no nested arrays of bool


def _dtype(kind: Any) -> Any:
    is_struct = isinstance(kind, type) and issubclass(kind, Struct)
    return kind.dtype if is_struct else _SCALARS.get(kind, kind)
