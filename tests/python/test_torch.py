"""Tensors in weft.matmul, and the custom op."""

import os
import subprocess
import sys

import numpy as np
import pytest

import weft

torch = pytest.importorskip("torch")

ACTIVATIONS = [None, "relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh", "swiglu", "geglu"]


def leaves(*shapes):
    torch.manual_seed(0)
    return [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_tensors_give_tensors(whole, dtype):
    a, b = torch.tensor(whole(3, 9, 5), dtype=dtype)[:, 1::2], torch.tensor(whole(7, 5)).to(dtype).T
    for weights in (b, weft.pack(b)):
        torch.testing.assert_close(weft.matmul(a, weights), a @ b, rtol=0, atol=0)
    torch.testing.assert_close(weft.matmul(a, b, bias=2), a @ weft.pack(b) + 2, rtol=0, atol=0)
    assert torch.equal(weft.pack(b).dequantize(), b)
    assert weft.matmul(a, b, out_dtype=torch.float32).dtype == torch.float32


def test_the_result_is_of_the_kind_of_a():
    assert isinstance(weft.matmul(np.eye(2), torch.eye(2)), np.ndarray)
    assert isinstance(weft.matmul(torch.eye(2), np.eye(2)), torch.Tensor)


def test_a_lazily_negated_tensor():
    a = (torch.eye(2) * 1j).conj().imag
    assert a.is_neg()
    assert torch.equal(weft.matmul(a, torch.eye(2)), -torch.eye(2))


def test_autograd_is_never_misled():
    (weight,), x = leaves((2, 2)), torch.eye(2, dtype=torch.float64)
    with pytest.raises(ValueError, match=r"use weft\.torch\.matmul"):
        weft.matmul(x, weight)
    loss = (weight * x).sum()
    with torch.no_grad():
        weft.matmul(weight, weight, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize(
    "make", [lambda x: x.long(), lambda x: x.to("meta"), lambda x: x.to_sparse()]
)
def test_tensors_that_are_refused(make):
    with pytest.raises(TypeError, match=r"^a is (int64|not a strided array)"):
        weft.matmul(make(torch.eye(2)), torch.eye(2))


def test_tensors_run_on_the_threads_of_pytorch():
    script = """
import os, torch, weft
torch.set_num_threads(2)
x = torch.ones(600, 600) + 1
counts = [len(os.listdir("/proc/self/task"))]
assert "2 threads" in weft.explain(x, x).splitlines()[0]
for operand in (x, x.numpy()):
    assert (weft.matmul(operand, operand) == 2400).all()
    counts.append(len(os.listdir("/proc/self/task")))
assert counts[0] == counts[1] < counts[2], counts
torch.set_num_threads(1)
assert "1 thread" in weft.explain(x, x).splitlines()[0]
"""
    environment = os.environ | {"WEFT_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradients_of_the_epilogue(activation):
    def layer(a, b, bias, residual):
        keywords = {"bias": bias, "residual": residual, "activation": activation}
        return weft.torch.matmul(a, b, alpha=0.7, **keywords)

    inputs = leaves((2, 2, 3), (3, 4), (4,), (2, 1))
    assert torch.autograd.gradcheck(layer, inputs)
    assert torch.autograd.gradgradcheck(layer, inputs, fast_mode=True)


@pytest.mark.parametrize("a_shape", [(3,), (2, 3), (2, 1, 2, 3)])
@pytest.mark.parametrize("b_shape", [(3,), (3, 2), (3, 3, 2)])
def test_gradients_under_broadcasting(a_shape, b_shape):
    a, b = leaves(a_shape, b_shape)
    torch.testing.assert_close(weft.torch.matmul(a, b), a @ b)
    assert torch.autograd.gradcheck(weft.torch.matmul, (a, b))


def test_opcheck():
    op = weft.torch._matmul.matmul_op
    a, b, bias, residual = leaves((2, 5, 3), (3, 4), (4,), (5, 2))
    torch.library.opcheck(op, (a, b, bias, residual, 0.5, "swiglu"))
    torch.library.opcheck(op, (a[0, 0].detach().half(), b.detach().bfloat16()))
    torch.library.opcheck(op, (a.to(torch.int8), b.to(torch.int8)), test_utils="test_faketensor")


@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.slow)])
def test_compile(backend):
    def loss(a, b):
        return weft.torch.matmul(a.sin(), b.T, activation="gelu").sum()

    compiled = torch.compile(loss, fullgraph=True, dynamic=True, backend=backend)
    for rows in (5, 7):
        a, b = leaves((rows, 3), (4, 3))
        expected = torch.autograd.grad(torch.nn.functional.gelu(a.sin() @ b.T).sum(), (a, b))
        torch.testing.assert_close(torch.autograd.grad(compiled(a, b), (a, b)), expected)
