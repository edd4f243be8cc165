"""NumPy's and SciPy's wheels, unmodified, reach weft. Run: WEFT_VERBOSE=1 weft run pytest FILE"""

import re

import numpy as np
import pytest
from scipy.linalg import blas

NAMES = {np.float32: "f32", np.float64: "f64", np.complex64: "c64", np.complex128: "c128"}


def scipy(name, *operands, **options):
    return blas.get_blas_funcs(name, operands)(*operands, **options)


def scipy_with_alpha(name, *operands, **options):
    return blas.get_blas_funcs(name, operands)(1, *operands, **options)


# Each has its call, and the same sums for einsum, which uses no BLAS.
CASES = {
    "gemm": (lambda a, b: a @ b, lambda a, b: ("ik,kj", a, b)),
    "gemm of transposes": (lambda a, b: b.T @ a.T, lambda a, b: ("ik,kj->ji", a, b)),
    "gemv": (lambda a, b: a @ b[:, 0], lambda a, b: ("ik,k", a, b[:, 0])),
    "gemv from the left": (lambda a, b: a[0] @ b, lambda a, b: ("k,kj", a[0], b)),
    "syrk": (lambda a, b: a @ a.T, lambda a, b: ("ik,jk", a, a)),
    "dot": (lambda a, b: a[0] @ a[1], lambda a, b: ("k,k", a[0], a[1])),
    "vdot": (lambda a, b: np.vdot(a[0], a[1]), lambda a, b: ("k,k", a[0].conj(), a[1])),
    "scipy gemm": (
        lambda a, b: scipy_with_alpha("gemm", a, a, trans_a=2),
        lambda a, b: ("ki,kj", a.conj(), a),
    ),
    "scipy gemv": (
        lambda a, b: scipy_with_alpha("gemv", a, b[:, 0]),
        lambda a, b: ("ik,k", a, b[:, 0]),
    ),
    "scipy dot": (lambda a, b: scipy("dotu", a[0], a[1]), lambda a, b: ("k,k", a[0], a[1])),
}


def whole_numbers(shape, dtype):
    real, imaginary = np.random.default_rng(shape).integers(-3, 4, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


@pytest.mark.parametrize("dtype", NAMES)
@pytest.mark.parametrize("case", CASES)
def test_the_call_reaches_weft_and_is_right(case, dtype, capfd):
    call, sums = CASES[case]
    a, b = whole_numbers((210, 330), dtype), whole_numbers((330, 150), dtype)
    found = call(a, b)
    assert re.search(rf"^weft: 1 of \w+, {NAMES[dtype]} by", capfd.readouterr().err, re.MULTILINE)
    assert np.array_equal(found, np.einsum(*sums(a, b)))
