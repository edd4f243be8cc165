"""Random shapes, types, strides and mistakes, beside numpy.matmul."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import weft

FLOATS = st.sampled_from([np.float16, np.float32, np.float64])
SEEDS = st.integers(0, 2**32)
FITTING_SHAPES = hnp.mutually_broadcastable_shapes(
    signature=np.matmul.signature, max_dims=3, min_side=0, max_side=9
)
ANY_SHAPE = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=3)


@st.composite
def arrays(draw, shape, dtype, writable=False):
    """Whole numbers, so that sums are exact, behind permuted, padded, negative or zero strides."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 2, -1, -3] + [0] * (not writable))) for _ in shape]
    room = [max(size * abs(step), 1) for size, step in zip(shape, steps, strict=True)]
    values = np.random.default_rng(draw(SEEDS)).integers(-4, 5, [room[axis] for axis in order])
    stored = np.asarray(values, dtype).transpose(np.argsort(order).astype(int))
    view = stored[..., *(slice(None, None, step or 1) for step in steps)]
    view = view[..., *(slice(size) for size in shape)]
    return view if writable else np.broadcast_to(view, shape)


def assert_same(result, expected):
    assert type(result) is type(expected)
    np.testing.assert_array_equal(result, expected, strict=True)


@settings(max_examples=300)
@given(st.data(), FITTING_SHAPES, FLOATS, FLOATS)
def test_products(data, shapes, a_type, b_type):
    a = data.draw(arrays(shapes.input_shapes[0], a_type))
    b = data.draw(arrays(shapes.input_shapes[1], b_type))
    assert_same(weft.matmul(a, b), np.matmul(a, b))


@given(st.data(), st.tuples(*[st.integers(1, 150)] * 3), st.sampled_from([np.float32, np.float64]))
def test_larger_products_packed_or_not(data, sizes, dtype):
    m, n, k = sizes
    a, b = data.draw(arrays((m, k), dtype)), data.draw(arrays((k, n), dtype))
    assert_same(weft.matmul(a, b), a @ b)
    assert_same(weft.matmul(a, weft.pack(b)), a @ b)


@given(st.data(), FITTING_SHAPES, FLOATS, FLOATS, st.sampled_from([0, 1, -2]))
def test_out_and_the_epilogue(data, shapes, in_type, out_type, beta):
    a, b = (data.draw(arrays(shape, in_type)) for shape in shapes.input_shapes)
    shape = shapes.result_shape
    out = data.draw(arrays(shape, out_type, writable=True))
    bias, residual = data.draw(arrays(shape[-1:], in_type)), data.draw(arrays(shape, out_type))
    expected = np.maximum(0.5 * np.matmul(a, b, dtype=float) + beta * out + bias, 0) + residual
    keywords = {"alpha": 0.5, "beta": beta, "bias": bias, "residual": residual}
    assert weft.matmul(a, b, out=out, activation="relu", **keywords) is out
    np.testing.assert_array_equal(out, expected)


@settings(max_examples=400)
@given(ANY_SHAPE, ANY_SHAPE)
def test_the_same_shapes_are_refused(a_shape, b_shape):
    a, b = np.ones(a_shape), np.ones(b_shape)
    try:
        expected = np.matmul(a, b)
    except ValueError:
        with pytest.raises(ValueError, match=r"^matmul: [ab] is"):
            weft.matmul(a, b)
    else:
        assert_same(weft.matmul(a, b), expected)


@settings(max_examples=200)
@given(hnp.scalar_dtypes(), hnp.scalar_dtypes())
def test_types_are_promoted_or_named(a_type, b_type):
    a, b = np.ones((2, 3), a_type), np.ones((3, 2), b_type)
    if all(dtype.kind == "f" and dtype.itemsize <= 8 for dtype in (a_type, b_type)):
        assert_same(weft.matmul(a, b), np.matmul(a, b))
    elif a_type.name in ("int8", "uint8") and b_type.name == "int8":
        assert_same(weft.matmul(a, b), np.matmul(a, b, dtype=np.int32))
    else:
        with pytest.raises(TypeError) as error:
            weft.matmul(a, b)
        assert a_type.name in str(error.value) or b_type.name in str(error.value)


@pytest.mark.parametrize(
    ("other", "expected"),
    [(ml_dtypes.bfloat16,) * 2, (np.float16, np.float32), (np.float32,) * 2, (np.float64,) * 2],
)
def test_bfloat16(whole, other, expected):
    a, b = whole(5, 7), whole(7, 3)
    assert_same(
        weft.matmul(a.astype(ml_dtypes.bfloat16), b.astype(other)), (a @ b).astype(expected)
    )
