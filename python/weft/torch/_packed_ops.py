"""Packed weights as PyTorch's machinery needs to see them: as operators, and as a tensor."""

import weakref
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from .. import _core
from .._weights import Packed

# An operator takes only tensors and numbers, so it is given the id of the weights.
live_weights: weakref.WeakValueDictionary[int, Packed] = weakref.WeakValueDictionary()


def enrol(packed: Packed) -> int:
    live_weights[id(packed)] = packed
    return id(packed)


def decode(packed: Packed) -> Tensor:
    host = torch.empty(packed.shape, dtype=getattr(torch, packed.dtype), device="cpu")
    _core.unpack(packed, host)
    return host.to(packed.device.name)


def apply_packed(
    x: Tensor,
    packed: Packed,
    bias: Tensor | None,
    activation: str | None,
    factor: Tensor | None,
    reproducible: bool,
    precision: str,
) -> Tensor:
    """activation(x @ packed + bias) * factor"""
    return _core.matmul(
        x,
        packed,
        out_dtype=x.dtype,
        bias=bias,
        activation=activation,
        ops=None if factor is None else (("mul", factor),),
        reproducible=reproducible,
        precision=precision,
    )


@torch.library.custom_op("weft::linear", mutates_args=())
def linear_op(
    x: Tensor,
    weights: int,
    columns: int,
    bias: Tensor | None,
    activation: str | None,
    factor: Tensor | None,
    reproducible: bool,
    precision: str,
) -> Tensor:
    with torch.no_grad():
        packed = live_weights[weights]
        return apply_packed(x, packed, bias, activation, factor, reproducible, precision)


@torch.library.custom_op("weft::linear_transposed", mutates_args=())
def transposed_op(y: Tensor, weights: int, columns: int) -> Tensor:
    with torch.no_grad():
        return _core.matmul(y, decode(live_weights[weights]).T, out_dtype=y.dtype)


def shape_of_result(x: Tensor, weights: int, columns: int, *rest: object) -> Tensor:
    return x.new_empty((*x.shape[:-1], columns))


def remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, ctx.weights, _, _, activation, factor, *_ = inputs
    ctx.keep_alive = live_weights[ctx.weights]
    ctx.columns = x.shape[-1]
    if activation or factor is not None:
        raise ValueError("weft::linear has no gradient with an activation or a factor")


def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    to_x = transposed_op(grad, ctx.weights, ctx.columns) if ctx.needs_input_grad[0] else None
    to_bias = grad.sum_to_size(grad.shape[-1:]) if ctx.needs_input_grad[3] else None
    return to_x, None, None, to_bias, None, None, None, None


linear_op.register_fake(shape_of_result)
transposed_op.register_fake(shape_of_result)
linear_op.register_autograd(backward, setup_context=remember)


class DecodedOnUse(Tensor):
    """Stands in for a layer's weight, of which models often ask only the dtype or the shape."""

    packed: Packed
    transposed: bool

    @staticmethod
    def __new__(cls: Any, packed: Packed, transposed: bool, dtype: torch.dtype) -> "DecodedOnUse":
        shape = packed.shape[::-1] if transposed else packed.shape
        self: DecodedOnUse = cls._make_wrapper_subclass(
            cls, shape, dtype=dtype, device=packed.device.name
        )
        self.packed, self.transposed = packed, transposed
        return self

    def decoded(self) -> Tensor:
        values = decode(self.packed).to(self.dtype)
        return values.T.contiguous() if self.transposed else values

    # Having this also keeps nn.TransformerEncoderLayer off the path that bypasses its layers.
    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunctionSubclass():
            return func(*args, **kwargs or {})

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func._schema.is_mutable and isinstance(args[0], cls):
            raise TypeError("packed weights are read-only: load_state_dict replaces them")
        args, kwargs = tree_map_only(cls, cls.decoded, (args, kwargs or {}))
        return func(*args, **kwargs)
