"""torch.ops.weft.matmul, with its shapes and its gradients."""

from typing import Any

import torch
from torch import Tensor

from .. import _core

GATES = {"swiglu": "silu", "geglu": "gelu"}


@torch.library.custom_op("weft::matmul", mutates_args=())
def matmul_op(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    alpha: float = 1.0,
    activation: str | None = None,
    out_dtype: torch.dtype | None = None,
    reproducible: bool = False,
    precision: str = "full",
) -> Tensor:
    with torch.no_grad():
        return _core.matmul(
            a,
            b,
            bias=bias,
            residual=residual,
            alpha=alpha,
            activation=activation,
            out_dtype=out_dtype,
            reproducible=reproducible,
            precision=precision,
        )


@matmul_op.register_fake
def matmul_shape(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    alpha: float = 1.0,
    activation: str | None = None,
    out_dtype: torch.dtype | None = None,
    reproducible: bool = False,
    precision: str = "full",
) -> Tensor:
    shape = list(torch.matmul(a.float(), b.float()).shape)
    if activation in GATES:
        shape[-1] //= 2
    if a.element_size() > 1:
        promoted = torch.promote_types(a.dtype, b.dtype)
    else:
        has_ops = bias is not None or residual is not None or alpha != 1 or activation is not None
        promoted = torch.float32 if has_ops or a.is_floating_point() else torch.int32
    return a.new_empty(shape, dtype=out_dtype or promoted)


def activate(activation: str, z: Tensor) -> Tensor:
    if activation == "gelu_tanh":
        return torch.nn.functional.gelu(z, approximate="tanh")
    result: Tensor = getattr(torch.ops.aten, activation)(z)
    return result


def through_activation(activation: str, grad: Tensor, z: Tensor) -> Tensor:
    """The gradient of the activation's input z, from that of its output."""
    if activation in GATES:
        first, second = z.chunk(2, -1)
        to_first = through_activation(GATES[activation], grad * second, first)
        return torch.cat([to_first, grad * activate(GATES[activation], first)], -1)
    if activation == "relu":
        return torch.where(z <= 0, 0, grad)
    if activation == "tanh":
        return grad * (1 - z.tanh().square())
    if activation in ("sigmoid", "silu"):
        s = z.sigmoid()
        return grad * s * (1 - s if activation == "sigmoid" else 1 + z * (1 - s))
    form = "tanh" if activation == "gelu_tanh" else "none"
    result: Tensor = torch.ops.aten.gelu_backward(grad, z, approximate=form)
    return result


def remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, b, bias, residual, ctx.alpha, ctx.activation, _, ctx.reproducible, ctx.precision = inputs
    ctx.residual_shape = None if residual is None else residual.shape
    ctx.save_for_backward(a, b, bias)


def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    a, b, bias = ctx.saved_tensors
    wanted = [*ctx.needs_input_grad, False, False]  # trailing defaults may have been dropped

    def product(x: Tensor, y: Tensor, **keywords: Any) -> Tensor:
        mode = {"reproducible": ctx.reproducible, "precision": ctx.precision}
        return matmul(x, y, alpha=ctx.alpha, **mode, **keywords)

    to_residual = grad.sum_to_size(ctx.residual_shape) if wanted[3] else None
    if ctx.activation:  # the forward pass never stored what went into it
        grad = through_activation(ctx.activation, grad, product(a, b, bias=bias))
    to_bias = grad.sum_to_size(bias.shape) if wanted[2] else None

    grad = grad.unsqueeze(-1) if b.ndim == 1 else grad
    grad = grad.unsqueeze(-2) if a.ndim == 1 else grad
    left = a.unsqueeze(0) if a.ndim == 1 else a
    right = b.unsqueeze(1) if b.ndim == 1 else b
    to_a = to_b = None
    if wanted[0]:
        to_a = product(grad, right.mT).sum_to_size(left.shape).reshape(a.shape)
    if wanted[1]:
        if right.ndim == 2:  # one long product, rather than one for each batch and their sum
            left, grad = left.flatten(0, -2), grad.flatten(0, -2)
        to_b = product(left.mT, grad).sum_to_size(right.shape).reshape(b.shape)
    return to_a, to_b, to_bias, to_residual, None, None, None, None, None


matmul_op.register_autograd(backward, setup_context=remember)


def matmul(
    a: Tensor,
    b: Tensor,
    *,
    out_dtype: torch.dtype | None = None,
    alpha: float = 1.0,
    bias: Tensor | None = None,
    activation: str | None = None,
    residual: Tensor | None = None,
    reproducible: bool = False,
    precision: str = "full",
) -> Tensor:
    """activation(alpha * a @ b + bias) + residual, for autograd and torch.compile."""
    result: Tensor = matmul_op(
        a, b, bias, residual, alpha, activation, out_dtype, reproducible, precision
    )
    return result
