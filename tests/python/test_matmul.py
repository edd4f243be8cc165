"""The keywords of matmul, and its errors."""

import array
import math
import sys
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

import weft


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "silu": lambda x: x * sigmoid(x),
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "swiglu": lambda x: ACTIVATIONS["silu"](x[:, :4]) * x[:, 4:],
    "geglu": lambda x: ACTIVATIONS["gelu"](x[:, :4]) * x[:, 4:],
}


@pytest.mark.parametrize("name", ACTIVATIONS)
@pytest.mark.parametrize("packed", [False, True])
def test_activations(rng, name, packed):
    a, b, bias = rng.normal(size=(5, 6)), rng.normal(size=(6, 8)), rng.normal(size=8)
    weights = weft.pack(b, gated=name.endswith("glu")) if packed else b
    result = weft.matmul(a, weights, bias=bias, activation=name)
    np.testing.assert_allclose(result, ACTIVATIONS[name](a @ b + bias), rtol=1e-12, atol=1e-13)


def test_every_listed_op(whole):
    a, b, old = whole(5, 6), whole(6, 8), whole(5, 4)
    rows, low, high = whole(5, 1), whole(8) - 9, whole(8) + 9
    x = np.minimum(np.maximum((a @ b + 1) * 2 * rows, low), high) + low
    x = np.clip(np.where(x < 0, x / 4, x), -2, 3)
    expected = np.maximum(x[:, :4], 0) * x[:, 4:] + 3 * old
    ops = [("scale", 2), ("mul", rows), ("max", low), ("min", high), ("add", low)]
    ops += [("leaky_relu", 0.25), ("clamp", -2, 3), ("gate", "relu"), ("add_output", 3)]
    np.testing.assert_array_equal(weft.matmul(a, b, bias=np.float32(1), ops=ops, out=old), expected)


@pytest.mark.parametrize(
    "dtype", ["float16", "bfloat16", ml_dtypes.bfloat16, np.dtype("f8"), float]
)
def test_out_dtype(whole, dtype):
    a, b = whole(3, 4), whole(4, 5)
    result = weft.matmul(a, b, out_dtype=dtype)
    np.testing.assert_array_equal(result, (a @ b).astype(dtype), strict=True)


@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_out_dtype_by_the_librarys_name(name, dtype):
    assert weft.matmul(np.eye(2), np.eye(2), out_dtype=name).dtype == dtype


@pytest.mark.parametrize("zero", [{"a_scale": 0}, {"b_scale": 0.0}, {"ops": [("scale", 0)]}])
def test_only_an_alpha_of_zero_hides_nans(zero):
    a, b = np.array([[np.nan], [2]]), np.ones((1, 1))
    np.testing.assert_array_equal(weft.matmul(a, b, **zero), [[np.nan], [0]])
    np.testing.assert_array_equal(weft.Plan(a, b, **zero)(a, b), [[np.nan], [0]])
    np.testing.assert_array_equal(weft.Plan(a, b, a_scale=2)(a, b, a_scale=0), [[np.nan], [0]])
    np.testing.assert_array_equal(weft.matmul(a, b, alpha=0, **zero), [[0], [0]])


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, weft.Device().upload])
def test_numbers_take_the_precision_of_the_arrays(wrap):
    def host(result):
        return result.download() if isinstance(result, weft.DeviceArray) else result

    single, double = wrap(np.ones((1, 1), np.float32)), wrap(np.ones((1, 1)))
    assert "f32" in weft.explain(single, single, bias=0.1).partition(":")[0]
    assert host(weft.matmul(single, single, bias=0.1, ops=[("min", 2)])) == np.float32(1.1)
    assert host(weft.matmul(single, double, bias=0.1)) == 1.1
    assert host(weft.matmul(single, single, bias=0.1, out_dtype=float)) == 1.1
    codes = wrap(np.full((1, 1), 5, np.int8))
    assert host(weft.matmul(codes, codes, a_zero_points=3, bias=0.5)) == 10.5


def test_the_operator_takes_packed_weights(whole):
    a, b = whole(3, 4), whole(4, 5)
    np.testing.assert_array_equal(a @ weft.pack(b), a @ b, strict=True)


def test_a_device_array_is_transposed_in_place(whole):
    a, b, upload = whole(3, 4), whole(2, 5, 4), weft.Device().upload
    result = weft.matmul(upload(a.T).T, upload(b).mT)
    np.testing.assert_array_equal(result.mT.download(), b @ a.T)
    with pytest.raises(ValueError, match="mT for batches"):
        _ = result.T


def test_the_residual_may_be_the_output(whole):
    a, b, y = whole(30, 40), whole(40, 50), whole(30, 50)
    expected = a @ b + y
    np.testing.assert_array_equal(weft.matmul(a, b, residual=y, out=y), expected)


def test_a_reproducible_row_is_the_same_in_any_batch(normal):
    a, b = normal(70, 1000), normal(1000, 90)
    together = weft.matmul(a, b, reproducible=True)
    for weights in (b, np.asfortranarray(b), weft.pack(b)):
        for rows in (slice(3, 4), slice(3, 20), 3):
            alone = weft.matmul(a[rows], weights, reproducible=True)
            np.testing.assert_array_equal(alone, together[rows])


class OnlyDLPack:
    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__

    __dlpack__ = None


class OldDLPack:
    def __init__(self, values):
        self.values, self.__dlpack_device__ = values, values.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.values.__dlpack__()


@pytest.mark.parametrize("wrap", [OnlyDLPack, OldDLPack, memoryview])
def test_foreign_arrays_are_viewed_in_place(whole, wrap):
    a, b, out = whole(4, 10)[::-1, ::2], whole(3, 5).T, whole(4, 6)
    np.testing.assert_array_equal(weft.matmul(wrap(a), wrap(b)), a @ b)
    weft.matmul(wrap(a), wrap(b), out=wrap(out[:, 1::2]))
    np.testing.assert_array_equal(out[:, 1::2], a @ b)
    with pytest.raises(ValueError, match="out overlaps a"):  # which no copy would
        weft.matmul(wrap(out[:, :3]), np.eye(3), out=out[:, 2:5])


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDLPack, memoryview])
def test_a_read_only_out_is_refused(wrap):
    out = np.zeros((2, 2))
    out.flags.writeable = False
    with pytest.raises(ValueError, match="out is read-only"):
        weft.matmul(np.eye(2), np.eye(2), out=wrap(out))
    assert not out.any()


class CopiedOnExport(OnlyDLPack):
    device = "cpu"

    def __init__(self, values):
        super().__init__(values)
        self.__dlpack__ = lambda **keywords: values.__dlpack__(**keywords, copy=True)

    def __array_namespace__(self):
        return SimpleNamespace(
            float64=float, empty=lambda shape, **_: CopiedOnExport(np.empty(shape))
        )


def test_a_result_is_never_written_into_a_copy():
    with pytest.raises(ValueError, match="out was exported as a copy"):
        weft.matmul(np.eye(2), np.eye(2), out=CopiedOnExport(np.eye(2)))
    with pytest.raises(ValueError, match="new array was exported as a copy"):
        weft.matmul(CopiedOnExport(np.eye(2)), np.eye(2))


def test_lists_buffers_and_awkward_arrays(whole):
    assert weft.matmul([1.0, 2.0], array.array("f", [3, 4])) == 11
    records = np.zeros((3, 4), [("flag", "u1"), ("value", "f4")])
    records["value"] = a = whole(3, 4)
    np.testing.assert_array_equal(weft.matmul(records["value"], a.T.astype(">f4")), a @ a.T)


A, B = np.ones((4, 3), np.float32), np.ones((3, 2), np.float32)
HUGE = np.broadcast_to(np.float32(1), (2**25, 1))
MISTAKES = [
    (ValueError, "^matmul: a is 4x3 but b is 4x3: the inner sizes must match$", {"b": A}),
    (ValueError, "inner sizes", {"a": HUGE, "b": np.broadcast_to(HUGE.T, (2, 2**25))}),
    (MemoryError, "allocate", {"a": HUGE, "b": HUGE.T}),
    (ValueError, "^matmul: out is 4x3 but", {"out": A.copy()}),
    (ValueError, "^matmul: bias is 4x3, which does not broadcast", {"alpha": 2, "bias": A}),
    (ValueError, "a has 9 axes", {"a": np.ones((1,) * 8 + (3,))}),
    (ValueError, "beta .* needs out", {"beta": 1}),
    (ValueError, "'mish', which is not one of relu, gelu, .*geglu$", {"activation": "mish"}),
    (ValueError, "even number of columns", {"b": B[:, :1], "activation": "swiglu"}),
    (ValueError, "b was packed without `gated`", {"b": weft.pack(B), "activation": "swiglu"}),
    (ValueError, "a is packed", {"a": weft.pack(A)}),
    (ValueError, "clamp takes 2 parameters", {"ops": [("clamp", 1)]}),
    (ValueError, "at most 16 ops", {"ops": [("add", B[0])] * 17}),
    (ValueError, "threads is 0", {"threads": 0}),
    (ValueError, "^matmul: kernel is .* no such kernel", {"kernel": "abacus"}),
    (ValueError, "precision is 'some'", {"precision": "some"}),
    (ValueError, "byte-swapped", {"out": np.ones((4, 2), ">f4")}),
    (ValueError, "need group_sizes", {"a_rows": np.zeros(1, np.int32)}),
    (ValueError, "a_scale has 4 columns", {"b": A.T, "a_scale": A[:, 0]}),
    (ValueError, "a_zero_points is 4294967296", {"a_zero_points": 2**32}),
    (TypeError, "a is int64", {"a": [[1, 2, 3]]}),
    (TypeError, "a is bool", {"a": OnlyDLPack(A > 0)}),
    (TypeError, "weft.gemm takes complex", {"a": A + 0j}),
    (TypeError, "a NoneType is none", {"b": None}),
    (TypeError, "bias is int32", {"bias": np.ones(2, np.int32)}),
    (TypeError, "the output is int32", {"out_dtype": np.int32}),
    (
        TypeError,
        "out is float64 but out_dtype is float32",
        {"out": A @ B * [1.0], "out_dtype": "f4"},
    ),
    (TypeError, "cannot write into a list", {"out": [[0.0] * 2] * 4}),
    (TypeError, "alpha is 1j", {"alpha": 1j}),
    (TypeError, "no keyword 'gamma'", {"gamma": 1}),
    (TypeError, "did not come from weft", {"b": weft.Packed()}),
]


@pytest.mark.parametrize(("error", "sentence", "keywords"), MISTAKES, ids=[m[1] for m in MISTAKES])
def test_mistakes(error, sentence, keywords):
    before = sys.getrefcount(A), sys.getrefcount(B)
    with pytest.raises(error, match=sentence):
        weft.matmul(**{"a": A, "b": B} | keywords)
    assert (sys.getrefcount(A), sys.getrefcount(B)) == before


def test_no_reference_leaks(whole):
    a, b, out = whole(4, 4), whole(4, 4), whole(4, 4)
    watched = (a, b, out, weft.pack(b), np.dtype(ml_dtypes.bfloat16))

    def use():
        weft.matmul(OnlyDLPack(a), memoryview(b), out=out, bias=a, ops=[("mul", b)])
        weft.matmul(a, watched[3], out_dtype=watched[4])
        weft.Plan(a, b)(a, b)

    use()
    before = list(map(sys.getrefcount, watched))
    use()
    assert list(map(sys.getrefcount, watched)) == before


def test_explain_names_a_kernel_that_can_be_forced(whole):
    a, b = whole(64, 64), whole(64, 64)
    kernel = weft.explain(a, b).partition(":")[0]
    assert weft.Device().kernels[kernel] is None
    assert weft.explain(a, b, kernel="generic").startswith("generic")
    np.testing.assert_array_equal(weft.matmul(a, b, kernel=kernel), a @ b)


def test_plans(whole):
    a, b, bias = whole(300, 200), whole(200, 100), whole(100)
    plan = weft.Plan(a, b, bias=bias, activation="relu")
    workspace = np.empty(plan.workspace_size, np.uint8)
    np.testing.assert_array_equal(plan(a, b, workspace=workspace), np.maximum(a @ b + bias, 0))
    np.testing.assert_array_equal(plan(a[:5], b, bias=-bias), np.maximum(a[:5] @ b - bias, 0))
    with pytest.raises(ValueError, match="the plan is for at most 300x200"):
        plan(whole(301, 200), b)
    with pytest.raises(ValueError, match="make 1 ops, but the plan's made 2"):
        plan(a, b, bias=None)
    with pytest.raises(TypeError, match="threads was fixed"):
        plan(a, b, threads=1)


def test_gemm(whole):
    a, b, out = (whole(5, 5) + 1j * whole(5, 5) for _ in range(3))
    expected = np.triu(2j * a.conj() @ b + (1 - 1j) * out) + np.tril(out, -1)
    weft.gemm(a, b, out, alpha=2j, beta=1 - 1j, conjugate_a=True, triangle="upper")
    np.testing.assert_array_equal(out, expected)
    np.testing.assert_array_equal(weft.gemm(a, b, out, conjugate_b=True), a @ b.conj())
    np.testing.assert_array_equal(weft.gemm(a, b, triangle="lower"), np.tril(a @ b))
    with pytest.raises(ValueError, match="no such kernel"):
        weft.gemm(a, b, kernel="abacus")
    with pytest.raises(ValueError, match="a is 5x5, b is 4x5 and out is 5x5"):
        weft.gemm(a, b[:4], out)
    with pytest.raises(TypeError, match="alpha or beta is complex"):
        weft.gemm(a.real, b.real, out.real, alpha=1j)


def test_a_plan_takes_an_alpha_of_one_and_a_beta_of_zero():
    ones, out = np.ones((2, 2), np.float32), np.full((2, 2), np.nan, np.float32)
    plan = weft.Plan(ones, ones, out=out, alpha=2, beta=1)
    assert (plan(ones, ones, alpha=1, beta=0) == 2).all()
    assert (plan(ones, ones) == 6).all()


def test_a_run_cannot_drop_its_plans_zero_points():
    ones = np.ones((2, 2), np.int8)
    plan = weft.Plan(ones, ones, a_zero_points=np.int32(3))
    assert (plan(ones, ones) == -4).all()
    with pytest.raises(ValueError, match="zero points"):
        plan(ones, ones, a_zero_points=None)
