"""Each context calls its sample with the names that it takes for granted, and checks the result."""

from types import SimpleNamespace

import numpy as np
from numpy.testing import assert_allclose

import weft


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def empty(sample):
    sample()


def arrays(sample):
    x, w, b = normal(5, 256), normal(256, 32), normal(32)
    names = sample(np=np, weft=weft, x=x, w=w, b=b, gate=w, up=-w)
    for name, right in {"y": x @ w, "first": x[:1] @ w + b}.items():
        assert_allclose(names.get(name, right), right, atol=1e-3)
    if "gram" in names:
        assert_allclose(names["gram"], np.triu(names["z"] @ names["z"].conj().T), atol=1e-3)


def experts(sample):
    tokens, weights = normal(3, 16), normal(4, 16, 8)
    choices = np.array([[3, 0], [1, 3], [0, 1]])
    y = sample(np=np, weft=weft, tokens=tokens, experts=weights, choices=choices)["y"]
    assert_allclose(
        y.reshape(3, 2, 8), np.einsum("tk,tckn->tcn", tokens, weights[choices]), atol=1e-4
    )


def checkpoint(sample):
    import gguf
    import torch

    kind = gguf.GGMLQuantizationType.Q4_0
    tensor = SimpleNamespace(data=gguf.quantize(normal(8, 64), kind), tensor_type=kind)
    layer = sample(weft=weft, tensor=tensor, bias=torch.ones(8))["layer"]
    assert_allclose(layer(torch.eye(64)), gguf.dequantize(tensor.data, kind).T + 1, atol=1e-5)


def model(sample):
    from torch import nn

    net = nn.Sequential(nn.Linear(128, 32), nn.GELU(), nn.Linear(32, 8))
    sample(weft=weft, model=net, x=normal(5, 256), w=normal(256, 32), b=normal(32))
    assert isinstance(net[0], weft.torch.PackedLinear)
