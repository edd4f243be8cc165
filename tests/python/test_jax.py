import numpy as np
import pytest

import weft

jax = pytest.importorskip("jax")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_jax_arrays_give_jax_arrays(whole, dtype):
    a, b = whole(2, 5, 6), whole(6, 7)
    x, w = jax.numpy.asarray(a, dtype), jax.numpy.asarray(b, dtype)
    first, second = weft.matmul(x, w), weft.matmul(x, weft.pack(w), alpha=2)
    assert isinstance(first, jax.Array)
    assert (first.dtype, first.device) == (dtype, x.device)
    np.testing.assert_array_equal(first, a @ b)
    np.testing.assert_array_equal(second + 1, 2 * a @ b + 1)
    np.testing.assert_array_equal(weft.matmul(x, w, bias=1), a @ b + 1)
    assert not jax.numpy.zeros(first.shape, dtype).any()
    assert weft.pack(w).dequantize().device == x.device


def test_what_jax_cannot_do():
    x = jax.numpy.eye(2)
    with pytest.raises(TypeError, match="immutable"):
        weft.matmul(x, x, out=x + 1)
    with pytest.raises(TypeError, match="cannot be traced"):
        jax.jit(lambda y: weft.matmul(y, y))(x)
    with pytest.raises(TypeError, match="jax_enable_x64"):
        weft.matmul(x, x, out_dtype="float64")
