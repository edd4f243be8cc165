"""Plans, and the 2-D entry. matmul itself is C from end to end."""

from __future__ import annotations

from . import _core

TYPE_CHECKING = False  # the typing module is slow to import
if TYPE_CHECKING:
    from typing import Any, Literal

CONJUGATE_A, CONJUGATE_B = 1, 2
TRIANGLES = {None: 0, "upper": 4, "lower": 8}
FIXED_BY_PLAN = frozenset({"reproducible", "precision", "threads", "kernel", "allow_atomics"})


class Plan:
    """A choice of kernel, made once from matmul's arguments at their largest sizes.

    A call may bring smaller arrays, and new arrays or numbers for the plan's keywords.
    """

    workspace_size: int

    def __init__(self, a: object, b: object, **keywords: Any) -> None:
        self._handle, self.workspace_size = _core.create_plan(a, b, **keywords)
        self._b = b  # the plan refers to the format of packed weights
        self._keywords = keywords

    def __call__(self, a: object, b: object, *, workspace: object = None, **changes: Any) -> Any:
        """With a `workspace` of workspace_size uint8, libweft allocates nothing."""
        if fixed := FIXED_BY_PLAN.intersection(changes):
            raise TypeError(f"{min(fixed)} was fixed when the plan was made")
        return _core.run_plan(self._handle, workspace, a, b, **self._keywords | changes)


def gemm(
    a: Any,
    b: Any,
    out: Any = None,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    conjugate_a: bool = False,
    conjugate_b: bool = False,
    triangle: Literal["upper", "lower"] | None = None,
    reproducible: bool = False,
    precision: str = "full",
    threads: int | None = None,
    kernel: str | None = None,
) -> Any:
    """out = alpha * a @ b + beta * out, for matrices of one type, which may be complex.

    With `triangle`, the rest of `out` is neither read nor written, or in a new array is zero.
    """
    if triangle not in TRIANGLES:
        raise ValueError(f"triangle is {triangle!r}, which is not one of upper, lower")
    flags = CONJUGATE_A * bool(conjugate_a) | CONJUGATE_B * bool(conjugate_b) | TRIANGLES[triangle]
    if out is None:
        if beta:
            raise ValueError("beta adds the old output, so it needs out")
        out = new_output(a, b, zeroed=triangle is not None)
    factors = complex(alpha), complex(beta)
    _core.gemm(a, b, out, *factors, flags, reproducible, threads, precision, kernel)
    return out


def new_output(a: Any, b: Any, zeroed: bool) -> Any:
    from ._frameworks import adapter_for, dtype_name

    if any(len(getattr(matrix, "shape", ())) != 2 for matrix in (a, b)) or not hasattr(a, "dtype"):
        raise ValueError("gemm: without out, a and b must be arrays of two axes")
    return adapter_for(type(a)).allocate(a, (a.shape[0], b.shape[1]), dtype_name(a.dtype), zeroed)
