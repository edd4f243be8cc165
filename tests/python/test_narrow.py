"""int8, fp8 and grouped products."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import weft

FP8 = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]


@pytest.fixture
def codes(rng):
    return lambda dtype, *shape: rng.integers(0, 256, shape, np.uint8).view(dtype)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_int8_is_exact(codes, dtype):
    a, b = codes(dtype, 33, 300), codes(np.int8, 300, 21)
    expected = np.matmul(a, b, dtype=np.int32)
    assert_array_equal(weft.matmul(a, b), expected, strict=True)
    assert_array_equal(weft.matmul(a, weft.pack(b)), expected, strict=True)


def test_zero_points_scales_and_requantising(rng, codes, whole):
    a, b = codes(np.uint8, 9, 40), codes(np.int8, 40, 11)
    a_zeros, b_zeros = codes(np.uint8, 9, 1), codes(np.int8, 11)
    b_scale, bias = np.float32(2) ** rng.integers(-3, 0, 11).astype(np.float32), whole(11)
    expected = (a.astype(int) - a_zeros) @ (b.astype(int) - b_zeros) / 128 * b_scale + bias
    keywords = {"a_zero_points": a_zeros, "b_zero_points": b_zeros, "bias": bias}
    keywords |= {"a_scale": 1 / 128, "b_scale": b_scale}
    assert_array_equal(weft.matmul(a, b, **keywords), expected.astype(np.float32), strict=True)
    requantised = np.rint(expected).clip(-128, 127).astype(np.int8)
    assert_array_equal(weft.matmul(a, b, out_dtype=np.int8, **keywords), requantised, strict=True)


@pytest.fixture(params=["cpu", "cuda"])
def upload(request):
    try:
        return weft.Device(request.param).upload
    except ValueError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("dtype", FP8)
def test_fp8_arrays_of_numpy_and_pytorch(whole, dtype):
    a, b = whole(5, 40), whole(40, 7)
    for weights in (b.astype(dtype), weft.pack(b.astype(dtype))):
        assert_array_equal(weft.matmul(a.astype(dtype), weights, a_scale=2), 2 * a @ b, strict=True)
    torch = pytest.importorskip("torch")
    x, w = (torch.tensor(values).to(getattr(torch, dtype.__name__)) for values in (a, b))
    assert_array_equal(weft.matmul(x, w), a @ b)


@pytest.mark.parametrize("dtype", FP8)
def test_every_fp8_value_is_that_of_ml_dtypes(upload, dtype):
    values = np.arange(256, dtype=np.uint8).view(dtype)[:, None]
    result = weft.matmul(upload(values), upload(np.ones((1, 1), dtype))).download()
    assert_array_equal(result, values.astype(np.float32), strict=True)


def test_fp8_block_scales(upload, rng, whole):
    a, b = whole(5, 300), whole(300, 140)
    a_scales, b_scales = (2 ** rng.integers(0, 4, s).astype("f4") for s in ((5, 3), (3, 2)))
    scaled_a = a * a_scales.repeat(128, 1)[:, :300]
    scaled_b = b * b_scales.repeat(128, 0).repeat(128, 1)[:300, :140]
    a, b, a_scales = upload(a.astype(FP8[0])), upload(b.astype(FP8[1])), upload(a_scales)
    result = weft.matmul(a, b, a_block_scales=a_scales, b_block_scales=upload(b_scales))
    assert_array_equal(result.download(), scaled_a @ scaled_b)
    with pytest.raises(ValueError, match="b_block_scales"):
        weft.matmul(a, b, a_block_scales=a_scales, b_block_scales=upload(b_scales.T))


@pytest.mark.parametrize("prepare", [np.asarray, weft.pack, lambda b: weft.quantize(b, "int8", 16)])
def test_groups(whole, prepare):
    a, bias, sizes = whole(40, 32), whole(5, 1, 12), np.array([0, 8, 11, 0, 16], np.int32)
    b = prepare(whole(5, 32, 12))
    values = b if isinstance(b, np.ndarray) else b.dequantize()
    expected = np.zeros((40, 12))  # no group reaches the last rows
    for row, expert in enumerate(np.arange(5).repeat(sizes)):
        expected[row] = a[row] @ values[expert] + bias[expert]
    np.testing.assert_allclose(weft.matmul(a, b, group_sizes=sizes, bias=bias), expected, atol=1e-4)


def test_routing_each_token_to_two_experts(rng, whole):
    tokens, experts = whole(10, 16), whole(4, 16, 6)
    choices = np.array([rng.permutation(4)[:2] for _ in tokens])
    order = np.argsort(choices.ravel()).astype(np.int32)
    sizes = np.bincount(choices.ravel(), minlength=4).astype(np.int32)
    result = weft.matmul(tokens, experts, group_sizes=sizes, a_rows=order // 2, out_rows=order)
    assert_array_equal(
        result.reshape(10, 2, 6), np.einsum("tk,tckn->tcn", tokens, experts[choices])
    )
