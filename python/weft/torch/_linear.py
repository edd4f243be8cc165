"""A linear layer over packed weights."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor, nn

from .._weights import Packed, pack, quantize
from ._matmul import activate
from ._packed_ops import DecodedOnUse, apply_packed, enrol, linear_op


@dataclasses.dataclass(frozen=True)
class Recipe:
    """How a layer packs its weights, now and whenever they are loaded or moved."""

    encoding: str | None = None
    group: int | None = None
    zero_points: bool = False

    def __call__(self, weights: Tensor) -> Packed:
        if self.encoding is None:
            return pack(weights)
        if self.encoding in ("bfloat16", "float16"):
            return pack(weights.to(getattr(torch, self.encoding)))
        return quantize(weights, self.encoding, self.group, zero_points=self.zero_points)


class PackedLinear(nn.Module):
    """x @ weights + bias, for K x N weights from weft.pack or weft.quantize, which stay frozen.

    `weight` and the state dict have them as N x K if `transposed`, like nn.Linear's, in `dtype`.
    """

    def __init__(
        self,
        weights: Packed,
        bias: Tensor | None = None,
        *,
        dtype: torch.dtype | None = None,
        transposed: bool = True,
        reproducible: bool = False,
        precision: str = "full",
    ) -> None:
        super().__init__()
        if len(weights.shape) != 2 or weights.gated:
            raise ValueError(f"a linear layer needs one matrix without a gate, not {weights}")
        self.in_features, self.out_features = weights.shape
        self.transposed, self.reproducible, self.precision = transposed, reproducible, precision
        self.recipe = Recipe(*weights._quantized_by)
        if bias is not None and not isinstance(bias, nn.Parameter):
            bias = nn.Parameter(bias, requires_grad=False)
        self.bias = bias
        self._hold(weights, dtype or getattr(torch, weights.dtype))

    def _hold(self, packed: Packed, dtype: torch.dtype) -> None:
        self.packed = packed
        self.handle = enrol(packed)
        self.weight = DecodedOnUse(packed, self.transposed, dtype)

    def _repack(self, weight: Tensor) -> None:
        self._hold(self.recipe(weight.T if self.transposed else weight), weight.dtype)

    def forward(
        self, x: Tensor, activation: str | None = None, factor: Tensor | None = None
    ) -> Tensor:
        """activation(x @ weights + bias) * factor"""
        bias, mode = self._parameters.get("bias"), (self.reproducible, self.precision)
        y: Tensor
        if torch.is_grad_enabled() and any(
            t is not None and t.requires_grad for t in (x, bias, factor)
        ):
            y = linear_op(x, self.handle, self.out_features, bias, None, None, *mode)
            y = activate(activation, y) if activation else y
            return y if factor is None else y * factor
        # The dispatcher costs more than many products, so only tracers go through it.
        if torch.compiler.is_compiling() or type(x) is not Tensor or torch.jit.is_tracing():
            y = linear_op(x, self.handle, self.out_features, bias, activation, factor, *mode)
            return y
        return apply_packed(x, self.packed, bias, activation, factor, *mode)

    def extra_repr(self) -> str:
        kind = self.packed.encoding or self.packed.dtype
        return f"{self.in_features} -> {self.out_features}, {kind}, bias={self.bias is not None}"

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        old = self.weight
        new = fn(torch.empty(0, dtype=old.dtype, device=old.device))
        if new.device == old.device and (new.dtype == old.dtype or self.packed.encoding):
            self._hold(self.packed, new.dtype)
        else:
            self._repack(fn(old.decoded()))
        super()._apply(fn, recurse)
        return self

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        destination[prefix + "weight"] = self.weight.decoded()
        super()._save_to_state_dict(destination, prefix, keep_vars)

    def _load_from_state_dict(self, state: Any, prefix: str, *lists: Any) -> None:
        _, _, missing, _, errors = lists
        key, old = prefix + "weight", self.weight
        if key not in state:
            missing.append(key)
        elif state[key].shape != old.shape:
            errors.append(f"size mismatch for {key}: {state[key].shape} is not {old.shape}")
        else:
            self._repack(state[key].to(old.device, old.dtype))
        rest = {name: value for name, value in state.items() if name != key}
        super()._load_from_state_dict(rest, prefix, *lists)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"packed": None, "weight": self.weight.decoded()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._repack(state["weight"])

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The copy shares the weights, which are immutable."""
        twin = memo[id(self)] = type(self).__new__(type(self))
        memo[id(self.weight)] = self.weight
        twin.__dict__.update(copy.deepcopy(self.__dict__, memo))
        return twin
